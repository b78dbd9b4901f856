"""Figma's JSON: a whole file, a `/nodes` reply, or one node."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from msgspec.structs import replace

from ctxmode.errors import Unreadable
from ctxmode.modes.selection.readers import geometry
from ctxmode.modes.selection.readers.design import Design, Json, Layer, check_count, check_depth
from ctxmode.modes.selection.readers.element import Binding, Difference, Element
from ctxmode.modes.selection.readers.figma_boxes import Place, place_of
from ctxmode.modes.selection.readers.figma_styles import layout_of, property_of, style_of
from ctxmode.modes.selection.readers.token_files import read_variables, variables_in
from ctxmode.modes.selection.readers.tokens import UNRESOLVED
from ctxmode.modes.selection.readers.values import keyword
from ctxmode.modes.selection.readers.variants import DEFAULT, Families, state_differences

_TYPES = {"CANVAS": "page", "BOOLEAN_OPERATION": "shape", "REGULAR_POLYGON": "polygon"}
_TRIGGERS = {"ON_HOVER": "hover", "MOUSE_ENTER": "hover", "ON_PRESS": "pressed", "MOUSE_DOWN": "pressed"}
_STYLED = {"text": "text-style", "fills": "fill", "strokes": "stroke", "effect": "shadow", "grid": "guides"}
# An instance's own content and place, which say nothing of a state.
_OF_THE_INSTANCE = ("text", "size", "position", "width", "height", "grow", "align-self")


class Figma(Design):
    tool = "figma"

    def __init__(self, file: Json) -> None:
        super().__init__()
        self._components: dict[str, Json] = {}
        self._styles: dict[str, Json] = {}
        self._plain: dict[str, Element] = {}
        self._whole: dict[str, Element] = {}
        if "status" in file and (refusal := file.get("err") or file.get("message")):
            raise Unreadable(f"This is Figma's error, not a design: {file['status']} {refusal!s:.200}.")
        entries = [entry for entry in file["nodes"].values() if entry] if "nodes" in file else [file]
        for entry in entries:
            self._components |= entry.get("components", {}) | entry.get("componentSets", {})
            self._styles |= entry.get("styles", {}) if "document" in entry else {}
            root = {"id": "0:0", "type": "DOCUMENT"} | entry["document"] if "document" in entry else entry
            self._index(root, None, 0)
        if not self.layers:
            raise Unreadable(f"Figma's reply holds no node: it knows none of {', '.join(file['nodes'])}.")
        if variables := variables_in(file):
            read_variables(variables, self.tokens)
        self.tokens.version = str(file.get("version", ""))
        edit = {"at": file.get("lastModified")} | file.get("edit", {})
        self.edit = {key: str(edit.get(key) or "") for key in ("at", "by", "description")}
        masters = [layer for layer in self.layers.values() if layer.type == "component"]
        self._families = Families((layer.id, self._set_of(layer.id), layer.name) for layer in masters)
        self._fill_instances()

    def element(self, id: str) -> Element | None:
        if not (layer := self.layers.get(id)):
            return None
        element = self._with_states(self._built(layer))
        return replace(element, states=self._states(layer)) if layer.type == "component" else element

    def text_of(self, layer: Layer) -> str:
        return str(layer.raw.get("characters", ""))

    def _index(self, node: Json, parent: Layer | None, depth: int) -> None:
        check_depth(depth)
        kind = _TYPES.get(node["type"]) or node["type"].lower().replace("_", "-")
        layer = Layer(node["id"] + "", str(node.get("name") or ""), kind, parent, node)
        # A `/nodes` reply can hold a node twice. The copy with ancestors has a path.
        if parent or layer.id not in self.layers:
            self.layers[layer.id] = layer
        for child in node.get("children") or ():
            self._index(child, layer, depth + 1)

    def _fill_instances(self) -> None:
        """Figma gives an instance's children with overrides applied, unless the export left them out."""
        copies, made = [], count()
        for layer in self.layers.values():
            if "children" not in layer.raw and (master := self.layers.get(layer.raw.get("componentId", ""))):
                copies.append((layer, _copied_children(master.raw, master.raw, layer.raw, made)))
        for layer, children in copies:
            layer.raw["children"] = children
            self._index(layer.raw, layer.parent, len(layer.lineage))

    def _set_of(self, id: str) -> str:
        parent = self.layers[id].parent if id in self.layers else None
        inside = parent.id if parent and parent.type == "component-set" else ""
        return inside or self._components.get(id, {}).get("componentSetId") or ""

    def _name_of(self, id: str) -> str:
        return self.layers[id].name if id in self.layers else self._components.get(id, {}).get("name", "")

    def _built(self, layer: Layer) -> Element:
        if layer.id not in self._plain:
            place, modes = Place(), tuple[str, ...]()
            for outer in layer.lineage[:-1]:
                place, modes = place_of(outer.raw, place), _modes(outer.raw, modes)
            self._build(layer.raw, place, modes)
        return self._plain[layer.id]

    def _build(self, node: Json, outer: Place, modes: tuple[str, ...]) -> Element:
        if known := self._plain.get(node["id"]):
            return known
        layer, place, modes = self.layers[node["id"]], place_of(node, outer), _modes(node, modes)
        element = Element(layer.id, layer.name, layer.type, self.text_of(layer), place.box, place.canvas)
        element.layout, element.style = layout_of(node) | geometry.orientation(place.local), style_of(node)
        element.hidden = not node.get("visible", True)
        element.children = [self._build(child, place, modes) for child in node.get("children") or ()]
        element.attributes = dict(self._attributes(node, element))
        for name, binding in self._bindings(node, modes):
            if binding not in (bound := element.tokens.get(name, ())):
                element.tokens[name] = (*bound, binding)
        self._plain[layer.id] = element
        return element

    def _attributes(self, node: Json, element: Element) -> Iterator[tuple[str, str]]:
        if master := node.get("componentId"):
            names = filter(None, (self._name_of(self._set_of(master)), self._name_of(master)))
            yield "component", ": ".join(names) or master
            yield "component-id", master
        if description := self._components.get(element.id, {}).get("description"):
            yield "description", description
        if status := (node.get("devStatus") or {}).get("type"):
            yield "dev-status", keyword(status)
        for end in ("Start", "End") if element.type == "connector" else ():
            if target := node.get(f"connector{end}", {}).get("endpointNodeId"):
                yield keyword(end), target
        properties = node.get("componentProperties") or node.get("componentPropertyDefinitions") or {}
        for key, own in properties.items():
            name, value = key.partition("#")[0], own.get("value", own.get("defaultValue"))
            # Variants and texts that the component's name and the children already say are not repeated.
            is_said = own["type"] == "VARIANT" and f"{name}={value}" in self._name_of(master or "")
            is_said |= own["type"] == "TEXT" and any(inner.text == value for inner in element.walk())
            if not is_said and isinstance(value, str | bool):
                spelt = str(value).lower() if isinstance(value, bool) else self._name_of(value) or value
                yield f".{name}", " | ".join(own.get("variantOptions") or [spelt])
        for trigger, action in _actions(node):
            if not _state_entered(trigger, action):
                kind = keyword(action.get("navigation") or action["type"])
                target = action.get("destinationId") or action.get("url") or ""
                yield "on-" + keyword(trigger).removeprefix("on-"), f"{kind} {target}".strip()

    def _bindings(self, node: Json, modes: tuple[str, ...]) -> Iterator[tuple[str, Binding]]:
        for field, id in (node.get("styles") or {}).items():
            name = self._styles.get(id, {}).get("name")
            yield _STYLED.get(field, field), Binding((name or id,), problem="" if name else "unknown style")
        # Paints, their gradients' stops and effects hold aliases too, which the node's own list can lack.
        inner = {field: node.get(field) for field in ("fills", "strokes", "effects")}
        of_text = (node.get("style") or {}).get("boundVariables")
        for field, id in _aliases(node.get("boundVariables"), inner, of_text):
            token = self.tokens.find("", id)
            followed = self.tokens.follow(token, modes) if token else Binding((id,), problem=UNRESOLVED)
            yield property_of(field), replace(followed, id=id, chosen=modes)
        for field, name in (node.get("sharedPluginData") or {}).get("tokens", {}).items():
            if name and field not in ("hash", "version") and len(name) < 200:
                yield property_of(field), Binding((name.strip('"'),), problem=UNRESOLVED)

    def _with_states(self, plain: Element) -> Element:
        if not (whole := self._whole.get(plain.id)):
            # In a set, only the default variants list the others.
            is_listed = self._families.state.get(plain.id, DEFAULT) == DEFAULT
            states = self._states(self.layers[plain.id]) if is_listed else {}
            children = [self._with_states(child) for child in plain.children]
            whole = self._whole[plain.id] = replace(plain, states=states, children=children)
        return whole

    def _states(self, layer: Layer) -> dict[str, list[Difference]]:
        """Variants are compared with each other: an override outlives a change of state where they agree."""
        master = self.layers.get(layer.raw.get("componentId") or layer.id)
        # `State=Hover` says nothing outside a set.
        has_family = master and ("=" not in master.name or self._set_of(master.id))
        targets = self._families.others(master.id) if master and has_family else {}
        for trigger, action in (*_actions(master.raw if master else {}), *_actions(layer.raw)):
            if state := _state_entered(trigger, action):
                targets[state] = action.get("destinationId") or ""
        states = {}
        for state, id in targets.items():
            target = self.layers.get(id)
            states[state] = [Difference("variant", after=id if target else f"{id} (not in this file)")]
            if target:
                ignored = () if master else _OF_THE_INSTANCE
                found = state_differences(self._built(master or layer), self._built(target), ignored)
                states[state] += [one for one in found if not one.property.startswith(".")]
        return states


def _modes(node: Json, outer: tuple[str, ...]) -> tuple[str, ...]:
    """The modes of variables that hold inside a node, innermost first."""
    return (*(f"{group}={mode}" for group, mode in (node.get("explicitVariableModes") or {}).items()), *outer)


def _aliases(*groups: Json | None) -> Iterator[tuple[str, str]]:
    def ids(value: Any) -> Iterator[str]:
        if isinstance(value, dict) and value.get("type") == "VARIABLE_ALIAS":
            yield value["id"]
        elif value and type(value) in (dict, list):
            for inner in value.values() if isinstance(value, dict) else value:
                if type(inner) in (dict, list):
                    yield from ids(inner)

    for group in filter(None, groups):
        for field, value in (group | group.get("size", {})).items():
            yield from ((field, id) for id in ids(value) if field != "size")


def _actions(node: Json) -> Iterator[tuple[str, Json]]:
    for link in node.get("interactions") or node.get("reactions") or ():
        for action in filter(None, link.get("actions") or [link.get("action")]):
            yield (link.get("trigger") or {}).get("type", "ON_CLICK"), action


def _state_entered(trigger: str, action: Json) -> str | None:
    return _TRIGGERS.get(trigger) if action.get("navigation") in ("CHANGE_TO", "SWAP") else None


def _copied_children(node: Json, master: Json, instance: Json, made: Iterator[int]) -> list[Json]:
    """A component's children, moved to an instance and with its properties applied."""
    values, copies = instance.get("componentProperties") or {}, []
    start, end = master.get("absoluteBoundingBox"), instance.get("absoluteBoundingBox")
    for child in node.get("children") or ():
        check_count(next(made))
        copy = child | {"id": f"I{instance['id'].lstrip('I')};{child['id'].lstrip('I')}"}
        for field, key in (child.get("componentPropertyReferences") or {}).items():
            copy |= {field: values[key]["value"]} if key in values else {}
        if start and end and (own := child.get("absoluteBoundingBox")):
            copy["absoluteBoundingBox"] = own | {axis: own[axis] + end[axis] - start[axis] for axis in "xy"}
        copies.append(copy | {"children": _copied_children(child, master, instance, made)})
    return copies

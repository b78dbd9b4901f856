"""Figma's JSON: a whole file, a `/nodes` reply, or one node."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from msgspec.structs import replace

from ctxmode.errors import Unreadable
from ctxmode.modes.selection.checks import check_count, check_depth
from ctxmode.modes.selection.designs.design import Design, Layer
from ctxmode.modes.selection.designs.figma.boxes import Place, place_of
from ctxmode.modes.selection.designs.figma.styles import layout_of, property_of, style_of
from ctxmode.modes.selection.designs.variants import DEFAULT, Families, state_differences
from ctxmode.modes.selection.elements import geometry
from ctxmode.modes.selection.elements.element import Binding, Difference, Element
from ctxmode.modes.selection.elements.values import keyword
from ctxmode.modes.selection.schema import Change
from ctxmode.modes.selection.sources import Json
from ctxmode.modes.selection.tokens.aliases import UNRESOLVED, Modes
from ctxmode.modes.selection.tokens.files import read_variables, variables_in

_TYPES = {"CANVAS": "page", "BOOLEAN_OPERATION": "shape", "REGULAR_POLYGON": "polygon"}
_TRIGGERS = {"ON_HOVER": "hover", "MOUSE_ENTER": "hover", "ON_PRESS": "pressed", "MOUSE_DOWN": "pressed"}
_STYLE_PROPERTIES = {
    "text": "text-style",
    "fills": "fill",
    "strokes": "stroke",
    "effect": "shadow",
    "grid": "guides",
}
# An instance's own content and place, which say nothing of a state.
_OF_THE_INSTANCE = ("text", "size", "position", "width", "height", "grow", "align-self")
_LONGEST_TOKEN_NAME = 200  # Tokens Studio keeps whole files beside the names


class Figma(Design):
    """A design from Figma."""

    tool = "figma"

    def __init__(self, file: Json) -> None:
        super().__init__()
        self._components: dict[str, Json] = {}
        self._styles: dict[str, Json] = {}
        self._stateless: dict[str, Element] = {}
        self._with_states: dict[str, Element] = {}
        self._read_nodes(file)

        variables = variables_in(file)
        if variables:
            read_variables(variables, self.tokens)
        self.tokens.version = str(file.get("version", ""))
        edit = file.get("edit", {})
        self.last_edit = Change(
            at=str(edit.get("at") or file.get("lastModified") or ""),
            by=str(edit.get("by") or ""),
            description=str(edit.get("description") or ""),
        )
        self._families = Families()
        for layer in self.layers.values():
            if layer.type == "component":
                self._families.add(layer.id, layer.name, self._set_of(layer.id))
        self._fill_instances()

    def element(self, id: str) -> Element | None:
        layer = self.layers.get(id)
        if not layer:
            return None
        element = self._add_states(self._stateless_element(layer))
        if layer.type == "component":
            return replace(element, states=self._states(layer))
        return element

    def text_of(self, layer: Layer) -> str:
        return str(layer.raw.get("characters", ""))

    def has_struck_text(self, layer: Layer) -> bool:
        overrides = layer.raw.get("styleOverrideTable") or {}
        styles = [layer.raw.get("style")]
        styles += [overrides.get(str(key)) for key in set(layer.raw.get("characterStyleOverrides") or ())]
        return any(style.get("textDecoration") == "STRIKETHROUGH" for style in styles if style)

    def _read_nodes(self, file: Json) -> None:
        refusal = file.get("err") or file.get("message")
        if refusal and "status" in file:
            raise Unreadable(f"This is Figma's error, not a design: {file['status']} {refusal!s:.200}.")
        entries = filter(None, file["nodes"].values()) if "nodes" in file else [file]
        for entry in entries:
            self._components |= entry.get("components", {}) | entry.get("componentSets", {})
            if "document" in entry:
                self._styles |= entry.get("styles", {})
                self._index({"id": "0:0", "type": "DOCUMENT"} | entry["document"])
            else:
                self._index(entry)
        if not self.layers:
            raise Unreadable(f"Figma's reply holds no node: it knows none of {', '.join(file['nodes'])}.")

    def _index(self, node: Json, parent: Layer | None = None, depth: int = 0) -> None:
        check_depth(depth)
        if not isinstance(node["id"], str):
            raise TypeError("an id is not text")
        kind = _TYPES.get(node["type"]) or node["type"].lower().replace("_", "-")
        layer = Layer(id=node["id"], name=str(node.get("name") or ""), type=kind, parent=parent, raw=node)
        # A `/nodes` reply can hold a node twice. The copy with ancestors has a path.
        if parent or layer.id not in self.layers:
            self.layers[layer.id] = layer
        for child in node.get("children") or ():
            self._index(child, layer, depth + 1)

    def _fill_instances(self) -> None:
        """Figma gives an instance's children with overrides applied, unless the export left them out."""
        copies = []
        counter = count()
        for layer in self.layers.values():
            component = self.layers.get(layer.raw.get("componentId", ""))
            if component and "children" not in layer.raw:
                copies.append((layer, _copy_children(component.raw, layer.raw, counter)))
        for layer, children in copies:
            layer.raw["children"] = children
            self._index(layer.raw, layer.parent, len(layer.lineage))

    def _set_of(self, id: str) -> str:
        """The id of the set that a component is in, or ""."""
        layer = self.layers.get(id)
        if layer and layer.parent and layer.parent.type == "component-set":
            return layer.parent.id
        return self._components.get(id, {}).get("componentSetId") or ""

    def _name_of(self, id: str) -> str:
        if id in self.layers:
            return self.layers[id].name
        return self._components.get(id, {}).get("name") or ""

    def _stateless_element(self, layer: Layer) -> Element:
        if layer.id in self._stateless:
            return self._stateless[layer.id]
        place = Place()
        modes: Modes = ()
        for ancestor in layer.lineage[:-1]:
            place = place_of(ancestor.raw, place)
            modes = _modes_inside(ancestor.raw, modes)
        return self._build(layer.raw, place, modes)

    def _build(self, node: Json, parent_place: Place, parent_modes: Modes) -> Element:
        if node["id"] in self._stateless:
            return self._stateless[node["id"]]
        layer = self.layers[node["id"]]
        place = place_of(node, parent_place)
        modes = _modes_inside(node, parent_modes)
        element = Element(
            id=layer.id,
            name=layer.name,
            type=layer.type,
            text=self.text_of(layer),
            box=place.box,
            canvas=place.canvas,
            layout=layout_of(node) | geometry.orientation(place.local),
            style=style_of(node),
            hidden=layer.is_hidden,
            children=[self._build(child, place, modes) for child in node.get("children") or ()],
        )
        element.attributes = self._attributes(node) | self._component_properties(node, element) | _links(node)
        for name, binding in self._bindings(node, modes):
            bindings = element.tokens.get(name, ())
            if binding not in bindings:
                element.tokens[name] = (*bindings, binding)
        self._stateless[layer.id] = element
        return element

    def _attributes(self, node: Json) -> dict[str, str]:
        attributes = {
            "description": self._components.get(node["id"], {}).get("description"),
            "dev-status": keyword((node.get("devStatus") or {}).get("type") or ""),
            "start": node.get("connectorStart", {}).get("endpointNodeId"),
            "end": node.get("connectorEnd", {}).get("endpointNodeId"),
        }
        component = node.get("componentId")
        if component:
            names = filter(None, (self._name_of(self._set_of(component)), self._name_of(component)))
            attributes = {"component": ": ".join(names) or component, "component-id": component} | attributes
        return {name: value for name, value in attributes.items() if value}

    def _component_properties(self, node: Json, element: Element) -> dict[str, str]:
        """Less the variants and texts that the component's name and the children already show."""
        definitions = node.get("componentProperties") or node.get("componentPropertyDefinitions") or {}
        properties = {}
        for key, definition in definitions.items():
            name = key.partition("#")[0]
            value = definition.get("value", definition.get("defaultValue"))
            kind = definition["type"]
            if kind == "VARIANT" and f"{name}={value}" in self._name_of(node.get("componentId") or ""):
                continue
            if kind == "TEXT" and any(inner.text == value for inner in element.walk()):
                continue
            if isinstance(value, bool):
                properties[f".{name}"] = str(value).lower()
            elif isinstance(value, str):
                options = definition.get("variantOptions") or [self._name_of(value) or value]
                properties[f".{name}"] = " | ".join(options)
        return properties

    def _bindings(self, node: Json, modes: Modes) -> Iterator[tuple[str, Binding]]:
        """Its styles, its variables and Tokens Studio's tokens, each with the property that it sets."""
        for field, id in (node.get("styles") or {}).items():
            name = self._styles.get(id, {}).get("name")
            binding = Binding((name,)) if name else Binding((id,), problem="unknown style")
            yield _STYLE_PROPERTIES.get(field, field), binding
        for field, id in _bound_variables(node):
            token = self.tokens.find(id=id)
            binding = self.tokens.follow(token, modes) if token else Binding((id,), problem=UNRESOLVED)
            yield property_of(field), replace(binding, id=id, chosen=modes)
        for field, name in (node.get("sharedPluginData") or {}).get("tokens", {}).items():
            if name and field not in ("hash", "version") and len(name) < _LONGEST_TOKEN_NAME:
                yield property_of(field), Binding((name.strip('"'),), problem=UNRESOLVED)

    def _add_states(self, element: Element) -> Element:
        if element.id not in self._with_states:
            # In a set, only the default variants list the others.
            is_default = self._families.states.get(element.id, DEFAULT) == DEFAULT
            self._with_states[element.id] = replace(
                element,
                states=self._states(self.layers[element.id]) if is_default else {},
                children=[self._add_states(child) for child in element.children],
            )
        return self._with_states[element.id]

    def _states(self, layer: Layer) -> dict[str, list[Difference]]:
        """Variants are compared with each other: an override outlives a change of state where they agree."""
        component = self.layers.get(layer.raw.get("componentId") or layer.id)
        states = {}
        for state, id in self._state_targets(layer, component).items():
            if id not in self.layers:
                states[state] = [Difference("variant", after=f"{id} (not in this file)")]
                continue
            changed = state_differences(
                self._stateless_element(component or layer),
                self._stateless_element(self.layers[id]),
                ignored=() if component else _OF_THE_INSTANCE,
            )
            states[state] = [Difference("variant", after=id)]
            states[state] += [difference for difference in changed if not difference.property.startswith(".")]
        return states

    def _state_targets(self, layer: Layer, component: Layer | None) -> dict[str, str]:
        """The id of the node that shows each state."""
        targets = {}
        actions = list(_actions(layer.raw))
        if component:
            actions = [*_actions(component.raw), *actions]
            if "=" not in component.name or self._set_of(component.id):  # `State=Hover` needs a set
                targets = self._families.other_states(component.id)
        for trigger, action in actions:
            state = _state_entered(trigger, action)
            if state:
                targets[state] = action.get("destinationId") or ""
        return targets


def _modes_inside(node: Json, outer: Modes) -> Modes:
    """The modes of variables that hold inside a node, innermost first."""
    explicit = node.get("explicitVariableModes") or {}
    return (*(f"{collection}={mode}" for collection, mode in explicit.items()), *outer)


def _bound_variables(node: Json) -> Iterator[tuple[str, str]]:
    """Each field with the id of a variable that it uses."""
    bound = node.get("boundVariables") or {}
    fields = [*bound.items(), *bound.get("size", {}).items()]
    # Paints, their gradients' stops and effects hold aliases too, which the node's own list can lack.
    fields += [(field, node.get(field)) for field in ("fills", "strokes", "effects")]
    fields += ((node.get("style") or {}).get("boundVariables") or {}).items()
    for field, value in fields:
        if value and field != "size":
            for id in _alias_ids(value):
                yield field, id


def _alias_ids(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if value.get("type") == "VARIABLE_ALIAS":
            yield value["id"]
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            if type(inner) in (dict, list):
                yield from _alias_ids(inner)


def _actions(node: Json) -> Iterator[tuple[str, Json]]:
    """Each action of its prototype, with its trigger."""
    for interaction in node.get("interactions") or node.get("reactions") or ():
        trigger = (interaction.get("trigger") or {}).get("type", "ON_CLICK")
        for action in interaction.get("actions") or [interaction.get("action")]:
            if action:
                yield trigger, action


def _state_entered(trigger: str, action: Json) -> str | None:
    if action.get("navigation") not in ("CHANGE_TO", "SWAP"):
        return None
    return _TRIGGERS.get(trigger)


def _links(node: Json) -> dict[str, str]:
    """The actions that are not changes of state, such as `on-click`."""
    links = {}
    for trigger, action in _actions(node):
        if not _state_entered(trigger, action):
            kind = keyword(action.get("navigation") or action["type"])
            target = action.get("destinationId") or action.get("url") or ""
            links["on-" + keyword(trigger).removeprefix("on-")] = f"{kind} {target}".strip()
    return links


def _copy_children(component: Json, instance: Json, counter: Iterator[int]) -> list[Json]:
    """A component's children, moved to an instance and with its properties applied."""
    properties = instance.get("componentProperties") or {}
    start = component.get("absoluteBoundingBox")
    end = instance.get("absoluteBoundingBox")

    def copy(node: Json) -> Json:
        check_count(next(counter))
        copied = node | {"id": f"I{instance['id'].lstrip('I')};{node['id'].lstrip('I')}"}
        for field, key in (node.get("componentPropertyReferences") or {}).items():
            if key in properties:
                copied[field] = properties[key]["value"]
        bounds = node.get("absoluteBoundingBox")
        if start and end and bounds:
            copied["absoluteBoundingBox"] = bounds | {
                axis: bounds[axis] + end[axis] - start[axis] for axis in "xy"
            }
        copied["children"] = [copy(child) for child in node.get("children") or ()]
        return copied

    return [copy(child) for child in component.get("children") or ()]

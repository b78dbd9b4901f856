"""A Sketch document. A layer inside an instance has the id `INSTANCE/LAYER`."""

import math
from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

from ctxmode.modes.selection.readers import geometry
from ctxmode.modes.selection.readers.design import Design, Json, Layer, check_count, check_depth
from ctxmode.modes.selection.readers.element import Binding, Difference, Element
from ctxmode.modes.selection.readers.geometry import Matrix
from ctxmode.modes.selection.readers.sketch_archive import unarchived_text
from ctxmode.modes.selection.readers.sketch_styles import COLOUR, enabled, layout_of, style_of, text_runs
from ctxmode.modes.selection.readers.sketch_symbols import (
    Overrides,
    inside,
    overridden,
    overrides_of,
    resized,
)
from ctxmode.modes.selection.readers.tokens import DANGLING, Token
from ctxmode.modes.selection.readers.variants import Families, state_differences

_TYPES = {"artboard": "frame", "symbolMaster": "component", "symbolInstance": "instance", "oval": "ellipse"}
_TYPES |= {"shapeGroup": "shape", "shapePath": "vector", "bitmap": "image"}
_TYPES |= {"MSImmutableHotspotLayer": "hotspot"}
_SHORT = 8  # characters of a UUID


class _Within(NamedTuple):
    turn: Matrix
    counter: Iterator[int]
    prefix: str = ""
    overrides: Overrides = {}  # noqa: RUF012
    symbols: tuple[str, ...] = ()
    """Those being drawn, of which none may hold itself."""
    has_states: bool = True


class Sketch(Design):
    tool = "sketch"

    def __init__(self, document: Json) -> None:
        super().__init__()
        self._masters: dict[str, Json] = {}
        self._built: dict[str, Element] = {}
        self._states: dict[str, dict[str, list[Difference]]] = {}
        for root in document["pages"] + [one["symbolMaster"] for one in document.get("foreignSymbols") or ()]:
            self._index(root, None, 0)
        styles = _shared(document, "layerStyles", "foreignLayerStyles")
        styles += _shared(document, "layerTextStyles", "foreignTextStyles")
        self._styles = {style["do_objectID"]: style for style in styles}
        for swatch in _shared(document, "sharedSwatches", "foreignSwatches"):
            value = {channel[0]: swatch["value"][channel] for channel in ("red", "green", "blue", "alpha")}
            self.tokens.by_id[swatch["do_objectID"]] = self.tokens.add(Token(swatch["name"], value))
        self._families = Families((id, "", master["name"]) for id, master in self._masters.items())
        self._full = {id[:_SHORT]: id for id in self.layers}
        self._full = self._full if len(self._full) == len(self.layers) else {}

    def element(self, id: str) -> Element | None:
        steps = [self._full.get(step.upper(), step) for step in id.split("/")]
        if not (layer := self.layers.get(steps[0])):
            return None
        if layer.id not in self._built:
            check_count(self._size(layer.raw, {}))
            turn = Matrix()
            for outer in layer.lineage[:-1]:
                turn = turn.after(_local(outer.raw))
            self._built[layer.id] = self._build(layer.raw, _Within(turn, count()), 0)
        return next((one for one in self._built[layer.id].walk() if one.id == "/".join(steps)), None)

    def text_of(self, layer: Layer) -> str:
        overrides = (own.get("stringValue") for own in overrides_of(layer.raw).values())
        return " ".join(filter(None, (_string(layer.raw), *overrides)))

    def path(self, id: str) -> list[str]:
        instance, *steps = id.split("/")
        names = super().path(instance)
        for step in steps:
            is_on_a_page = self.layers[step].lineage[0].type == "page"
            names += super().path(step)[2 if is_on_a_page else 1 :]  # what is below its symbol
        return names

    def short(self, id: str) -> str:
        return "/".join(step[:_SHORT] for step in id.split("/")) if self._full and id.isupper() else id

    def _index(self, raw: Json, parent: Layer | None, depth: int) -> None:
        check_depth(depth)
        kind = "frame" if raw.get("groupBehavior") and raw["_class"] == "group" else raw["_class"] + ""
        layer = Layer(
            raw["do_objectID"] + "", str(raw.get("name") or ""), _TYPES.get(kind, kind), parent, raw
        )
        self.layers[layer.id] = layer
        if kind == "symbolMaster":
            self._masters[raw["symbolID"]] = raw
        if archived := raw.get("attributedString", {}).get("archivedAttributedString"):
            raw["attributedString"] = unarchived_text(archived)
        for child in raw.get("layers") or ():
            self._index(child, layer, depth + 1)

    def _size(self, raw: Json, sizes: dict[str, int]) -> int:
        """How many elements it would be drawn as, swapped symbols aside."""
        if raw["_class"] != "symbolInstance":
            return 1 + sum(self._size(child, sizes) for child in raw.get("layers") or ())
        if (symbol := raw.get("symbolID", "")) not in sizes:
            sizes[symbol] = 1  # for a symbol that holds itself
            sizes[symbol] = self._size(self._masters[symbol], sizes) if symbol in self._masters else 1
        return sizes[symbol]

    def _build(self, drawn: Json, within: _Within, depth: int, frame: Json | None = None) -> Element:
        check_depth(depth)
        check_count(next(within.counter))
        layer = self.layers[drawn["do_objectID"]]
        own = within.overrides.get(layer.id)
        raw = dict(overridden(drawn, own, self._styles) if own else drawn)
        raw["frame"] = frame or drawn["frame"]
        local, size = _local(raw), (raw["frame"]["width"], raw["frame"]["height"])
        element = Element(within.prefix + layer.id, layer.name, layer.type, _string(raw))
        element.hidden, element.attributes = not raw.get("isVisible", True), raw.get("unapplied", {})
        within, holder = within._replace(turn=within.turn.after(local)), drawn
        if layer.type != "page":
            element.box, element.canvas = geometry.unturned(local, *size), geometry.bounds(within.turn, *size)
            element.layout = layout_of(raw) | geometry.orientation(local)
            element.style = style_of(raw, is_operand=bool(layer.parent and layer.parent.type == "shape"))
        if target := raw.get("flow", {}).get("destinationArtboardID"):
            element.attributes["on-click"] = f"navigate {self.short(target)}"
        element.tokens = self._bindings(raw)
        if (symbol := raw.get("symbolID", "")) and within.has_states:
            element.states = self._states_of(symbol)
        if layer.type == "instance":
            master = self._masters.get(symbol)
            if master is None or symbol in within.symbols:
                problem = "holds itself" if master else "not in this file"
                element.attributes["component"] = f"{symbol} ({problem})"
                return element
            holder = master
            self._take_from(master, element, size)
            within = within._replace(prefix=element.id + "/", symbols=(*within.symbols, symbol))
            within = within._replace(overrides=inside(raw, within.overrides))
        element.children = [
            self._build(child, within, depth + 1, resized(child, holder["frame"], raw["frame"]))
            for child in holder.get("layers") or ()
        ]
        return element

    def _take_from(self, master: Json, instance: Element, size: tuple[float, float]) -> None:
        instance.attributes["component"] = master["name"]
        instance.attributes["component-id"] = self.short(master["do_objectID"])
        instance.layout = {k: v for k, v in layout_of(master).items() if k != "pinned"} | instance.layout
        is_resized = size != (master["frame"]["width"], master["frame"]["height"])
        if is_resized and instance.layout.keys() & {"direction", "smart-layout"}:
            instance.attributes["inner-boxes"] = "approximate"
        if master.get("includeBackgroundColorInInstance", True):
            instance.style = style_of(master) | instance.style
            instance.tokens = self._bindings(master) | instance.tokens

    def _states_of(self, symbol: str) -> dict[str, list[Difference]]:
        def drawn(id: str) -> Element:
            return self._build(self._masters[id], _Within(Matrix(), count(), has_states=False), 0)

        if symbol not in self._states:
            self._states[symbol] = {
                state: [
                    Difference("variant", after=self.short(self._masters[other]["do_objectID"])),
                    *state_differences(drawn(symbol), drawn(other)),
                ]
                for state, other in self._families.others(symbol).items()
            }
        return self._states[symbol]

    def _bindings(self, raw: Json) -> dict[str, tuple[Binding, ...]]:
        style = raw.get("style") or {}
        letters = [{"color": run["attributes"].get(COLOUR)} for run in text_runs(raw)]
        behind = [{"color": raw["backgroundColor"]}] if raw.get("hasBackgroundColor") else []
        paints = {
            "fill": enabled(style, "fills") + letters + behind,
            "stroke": enabled(style, "borders"),
            "shadow": enabled(style, "shadows") + enabled(style, "innerShadows"),
        }
        found = {}
        for name, own in paints.items():
            stops = (one["gradient"]["stops"] if one.get("fillType") == 1 else [one] for one in own)
            swatches = ((stop.get("color") or {}).get("swatchID") for stop in chain(*stops))
            if ids := dict.fromkeys(filter(None, swatches)):
                found[name] = tuple(map(self._swatch, ids))
        if shared := self._styles.get(raw.get("sharedStyleID") or style.get("sharedObjectID", "")):
            found["text-style" if raw["_class"] == "text" else "layer-style"] = (Binding((shared["name"],)),)
        return found

    def _swatch(self, id: str) -> Binding:
        token = self.tokens.by_id.get(id)
        return self.tokens.follow(token) if token else Binding((id,), problem=DANGLING)


def _shared(document: Json, own: str, foreign: str) -> list[Json]:
    copies = [one.get("localSharedStyle") or one["localSwatch"] for one in document.get(foreign) or ()]
    return [*(document.get(own) or {}).get("objects", ()), *copies]


def _string(layer: Json) -> str:
    return str(layer.get("attributedString", {}).get("string", ""))


def _local(layer: Json) -> Matrix:
    """Sketch turns a layer anticlockwise about its centre, and then flips it."""
    if layer["_class"] == "page":
        return Matrix()
    x, y, width, height = (layer["frame"][key] for key in ("x", "y", "width", "height"))
    across, down = (-1 if layer.get(f"isFlipped{axis}") else 1 for axis in ("Horizontal", "Vertical"))
    turned = Matrix(a=across, d=down).after(geometry.turn(-math.radians(layer.get("rotation", 0))))
    return turned.centred((width, height), (x + width / 2, y + height / 2))

"""A Sketch document. A layer inside an instance has the id `INSTANCE/LAYER`."""

import math
from collections.abc import Iterator
from itertools import count

from msgspec import Struct, field
from msgspec.structs import replace

from ctxmode.modes.selection.checks import check_count, check_depth
from ctxmode.modes.selection.designs.design import Design, Layer
from ctxmode.modes.selection.designs.sketch.archive import ArchivedText
from ctxmode.modes.selection.designs.sketch.styles import (
    COLOUR,
    GRADIENT_FILL,
    enabled,
    layout_of,
    string_of,
    style_of,
    text_runs,
)
from ctxmode.modes.selection.designs.sketch.symbols import (
    Overrides,
    overridden,
    overrides_inside,
    overrides_of,
    resized,
)
from ctxmode.modes.selection.designs.variants import Families, state_differences
from ctxmode.modes.selection.elements import geometry
from ctxmode.modes.selection.elements.element import Binding, Difference, Element
from ctxmode.modes.selection.elements.geometry import Matrix
from ctxmode.modes.selection.sources import Json
from ctxmode.modes.selection.tokens.aliases import DANGLING, Token

_TYPES = {
    "artboard": "frame",
    "symbolMaster": "component",
    "symbolInstance": "instance",
    "oval": "ellipse",
    "shapeGroup": "shape",
    "shapePath": "vector",
    "bitmap": "image",
    "MSImmutableHotspotLayer": "hotspot",
}
_DISPLAY_P3 = 2  # a document's `colorSpace`
_SHORT_ID = 8  # characters of a UUID


class _Surroundings(Struct):
    """What the layers around one decide for it."""

    world: Matrix = Matrix()
    depth: int = 0
    id_prefix: str = ""
    overrides: Overrides = {}
    symbols: tuple[str, ...] = ()
    """Those being drawn, of which none may hold itself."""
    has_states: bool = True
    counter: Iterator[int] = field(default_factory=count)


class Sketch(Design):
    """A design from Sketch."""

    tool = "sketch"

    def __init__(self, document: Json) -> None:
        super().__init__()
        self._masters: dict[str, Json] = {}
        self._elements: dict[str, Element] = {}
        self._states: dict[str, dict[str, list[Difference]]] = {}
        self._families = Families()
        self._is_p3 = document.get("colorSpace") == _DISPLAY_P3
        for page in document["pages"]:
            self._index(page)
        for symbol in document.get("foreignSymbols") or ():
            self._index(symbol["symbolMaster"])
        for symbol_id, master in self._masters.items():
            self._families.add(symbol_id, master["name"])

        styles = _shared(document, "layerStyles", "foreignLayerStyles")
        styles += _shared(document, "layerTextStyles", "foreignTextStyles")
        self._styles = {style["do_objectID"]: style for style in styles}
        for swatch in _shared(document, "sharedSwatches", "foreignSwatches"):
            colour = swatch["value"]
            value = {"r": colour["red"], "g": colour["green"], "b": colour["blue"], "a": colour["alpha"]}
            self.tokens.by_id[swatch["do_objectID"]] = self.tokens.add(Token(swatch["name"], value))

        self._full_ids = {id[:_SHORT_ID]: id for id in self.layers}
        if len(self._full_ids) < len(self.layers):  # two ids start alike, so none is shortened
            self._full_ids = {}

    def element(self, id: str) -> Element | None:
        steps = [self._full_ids.get(step.upper(), step) for step in id.split("/")]
        layer = self.layers.get(steps[0])
        if not layer:
            return None
        if layer.id not in self._elements:
            check_count(self._count_elements(layer.raw, {}))
            world = Matrix()
            for ancestor in layer.lineage[:-1]:
                world = world.after(_transform(ancestor.raw))
            self._elements[layer.id] = self._build(layer.raw, _Surroundings(world))
        full_id = "/".join(steps)
        element = next((inner for inner in self._elements[layer.id].walk() if inner.id == full_id), None)
        if element and self._is_p3:  # in sRGB, the same hex digits are a duller colour
            return replace(element, style={"color-space": "display-p3"} | element.style)
        return element

    def text_of(self, layer: Layer) -> str:
        overrides = [values.get("stringValue") for values in overrides_of(layer.raw).values()]
        return " ".join(filter(None, (string_of(layer.raw), *overrides)))

    def has_struck_text(self, layer: Layer) -> bool:
        return any(run["attributes"].get("strikethroughStyle") for run in text_runs(layer.raw))

    def is_drawn(self, id: str) -> bool:
        # Overrides decide what an instance shows, so its element is asked, and not its symbol's layers.
        outermost = id.partition("/")[0]
        element = self.element(outermost)
        if not element or not super().is_drawn(outermost):
            return False
        return any(visible.id == id for visible in element.walk_visible())

    def path(self, id: str) -> list[str]:
        instance, *steps = id.split("/")
        names = super().path(instance)
        for step in steps:
            below_page = [layer.name for layer in self.layers[step].lineage if layer.type != "page"]
            names += below_page[1:]  # the instance stands for its symbol
        return names

    def short_id(self, id: str) -> str:
        if not self._full_ids or not id.isupper():
            return id
        return "/".join(step[:_SHORT_ID] for step in id.split("/"))

    def _index(self, raw: Json, parent: Layer | None = None, depth: int = 0) -> None:
        check_depth(depth)
        id = raw["do_objectID"]
        kind = raw["_class"]
        if not isinstance(id, str) or not isinstance(kind, str):
            raise TypeError("an id or a class is not text")
        if kind == "group" and raw.get("groupBehavior"):
            kind = "frame"
        layer = Layer(
            id=id, name=str(raw.get("name") or ""), type=_TYPES.get(kind, kind), parent=parent, raw=raw
        )
        self.layers[id] = layer
        if kind == "symbolMaster":
            self._masters[raw["symbolID"]] = raw
        archived = raw.get("attributedString", {}).get("archivedAttributedString")
        if archived:
            raw["attributedString"] = ArchivedText(archived).as_json()
        for child in raw.get("layers") or ():
            self._index(child, layer, depth + 1)

    def _count_elements(self, raw: Json, by_symbol: dict[str, int]) -> int:
        """How many elements it would be drawn as, swapped symbols aside."""
        if raw["_class"] != "symbolInstance":
            return 1 + sum(self._count_elements(child, by_symbol) for child in raw.get("layers") or ())
        symbol = raw.get("symbolID", "")
        if symbol not in by_symbol:
            by_symbol[symbol] = 1  # for a symbol that is missing, or holds itself
            if symbol in self._masters:
                by_symbol[symbol] = self._count_elements(self._masters[symbol], by_symbol)
        return by_symbol[symbol]

    def _build(self, saved: Json, around: _Surroundings, frame: Json | None = None) -> Element:
        """`frame` replaces the saved one, for a layer in an instance that was resized."""
        check_depth(around.depth)
        check_count(next(around.counter))
        layer = self.layers[saved["do_objectID"]]
        raw = overridden(saved, around.overrides.get(layer.id, {}), self._styles)
        raw["frame"] = frame or saved["frame"]
        element = Element(
            id=around.id_prefix + layer.id,
            name=layer.name,
            type=layer.type,
            text=string_of(raw),
            attributes=raw["unapplied"],
            tokens=self._bindings(raw),
            hidden=not raw.get("isVisible", True),
        )
        local = _transform(raw)
        inside = replace(around, world=around.world.after(local), depth=around.depth + 1)
        if layer.type != "page":
            element.box = geometry.unturned(local, *_size(raw))
            element.canvas = geometry.bounds(inside.world, *_size(raw))
            element.layout = layout_of(raw) | geometry.orientation(local)
            element.style = style_of(raw, is_operand=layer.is_operand)
        target = raw.get("flow", {}).get("destinationArtboardID")
        if target:
            element.attributes["on-click"] = f"navigate {self.short_id(target)}"
        symbol = raw.get("symbolID", "")
        if symbol and around.has_states:
            element.states = self._states_of(symbol)

        container = saved
        if layer.type == "instance":
            if symbol not in self._masters or symbol in around.symbols:
                problem = "holds itself" if symbol in self._masters else "not in this file"
                element.attributes["component"] = f"{symbol} ({problem})"
                return element
            container = self._masters[symbol]
            self._inherit(element, container, is_resized=_size(raw) != _size(container))
            inside.id_prefix = element.id + "/"
            inside.symbols = (*around.symbols, symbol)
            inside.overrides = overrides_inside(raw, around.overrides)
        for child in container.get("layers") or ():
            child_frame = resized(child, container["frame"], raw["frame"])
            element.children.append(self._build(child, inside, child_frame))
        return element

    def _inherit(self, instance: Element, master: Json, *, is_resized: bool) -> None:
        """Give an instance what its symbol sets, unless it sets that itself."""
        instance.attributes["component"] = master["name"]
        instance.attributes["component-id"] = self.short_id(master["do_objectID"])
        layout = layout_of(master)
        layout.pop("pinned", None)
        instance.layout = layout | instance.layout
        if is_resized and instance.layout.keys() & {"direction", "smart-layout"}:
            instance.attributes["inner-boxes"] = "approximate"
        if master.get("includeBackgroundColorInInstance", True):
            instance.style = style_of(master) | instance.style
            instance.tokens = self._bindings(master) | instance.tokens

    def _states_of(self, symbol: str) -> dict[str, list[Difference]]:
        def draw(symbol: str) -> Element:
            return self._build(self._masters[symbol], _Surroundings(has_states=False))

        if symbol not in self._states:
            states = {}
            for state, other in self._families.other_states(symbol).items():
                variant = Difference("variant", after=self.short_id(self._masters[other]["do_objectID"]))
                states[state] = [variant, *state_differences(draw(symbol), draw(other))]
            self._states[symbol] = states
        return self._states[symbol]

    def _bindings(self, raw: Json) -> dict[str, tuple[Binding, ...]]:
        style = raw.get("style") or {}
        fills = enabled(style, "fills") + [{"color": run["attributes"].get(COLOUR)} for run in text_runs(raw)]
        if raw.get("hasBackgroundColor"):
            fills.append({"color": raw["backgroundColor"]})
        paints_by_property = {
            "fill": fills,
            "stroke": enabled(style, "borders"),
            "shadow": enabled(style, "shadows") + enabled(style, "innerShadows"),
        }
        bindings = {}
        for name, paints in paints_by_property.items():
            ids = dict.fromkeys(_swatch_ids(paints))
            if ids:
                bindings[name] = tuple(map(self._swatch, ids))
        shared = self._styles.get(raw.get("sharedStyleID") or style.get("sharedObjectID", ""))
        if shared:
            name = "text-style" if raw["_class"] == "text" else "layer-style"
            bindings[name] = (Binding((shared["name"],)),)
        return bindings

    def _swatch(self, id: str) -> Binding:
        token = self.tokens.by_id.get(id)
        return self.tokens.follow(token) if token else Binding((id,), problem=DANGLING)


def _swatch_ids(paints: list[Json]) -> Iterator[str]:
    for paint in paints:
        stops = paint["gradient"]["stops"] if paint.get("fillType") == GRADIENT_FILL else [paint]
        for stop in stops:
            id = (stop.get("color") or {}).get("swatchID")
            if id:
                yield id


def _shared(document: Json, local_key: str, foreign_key: str) -> list[Json]:
    """The document's styles or swatches of one kind, and its copies of its libraries'."""
    local = (document.get(local_key) or {}).get("objects", ())
    copies = [
        entry.get("localSharedStyle") or entry["localSwatch"] for entry in document.get(foreign_key) or ()
    ]
    return [*local, *copies]


def _size(layer: Json) -> tuple[float, float]:
    return layer["frame"]["width"], layer["frame"]["height"]


def _transform(layer: Json) -> Matrix:
    """Sketch turns a layer anticlockwise about its centre, and then flips it."""
    if layer["_class"] == "page":
        return Matrix()
    flip = Matrix(
        a=-1 if layer.get("isFlippedHorizontal") else 1, d=-1 if layer.get("isFlippedVertical") else 1
    )
    turn = geometry.turn(-math.radians(layer.get("rotation", 0)))
    width, height = _size(layer)
    centre = (layer["frame"]["x"] + width / 2, layer["frame"]["y"] + height / 2)
    return flip.after(turn).centred((width, height), centre)

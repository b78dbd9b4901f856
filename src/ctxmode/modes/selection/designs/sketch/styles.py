"""A Sketch layer's fields as layout and style, in the words that Figma's get."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from ctxmode.modes.selection.elements import values
from ctxmode.modes.selection.elements.values import number, sides
from ctxmode.modes.selection.sources import Json

COLOUR = "MSAttributedStringColorAttribute"
FONT = "MSAttributedStringFontAttribute"
TEXT_CASE = "MSAttributedStringTextTransformAttribute"
SOLID_FILL = 0
GRADIENT_FILL = 1

# Sketch numbers its choices. These are their names in order, with "" for one that is not worth saying.
_DIRECTIONS = ("row", "column")
_ANCHORS = ("start", "center", "end")
_JUSTIFICATIONS = ("", "center", "end", "space-between", "space-around", "space-evenly")
_ALIGNMENTS = ("", "center", "end", "stretch", "", "")
_SIZINGS = ("", "hug", "fill", "")
_STROKE_ALIGNMENTS = ("center", "inside", "outside")
_STROKE_CAPS = ("", "round", "square")
_STROKE_JOINS = ("", "round", "bevel")
_OPERATIONS = ("union", "subtract", "intersect", "exclude")
_BLURS = ("blur", "motion-blur", "zoom-blur", "background-blur")
_GRADIENTS = ("linear", "radial", "angular")
_TEXT_ALIGNMENTS = ("", "right", "center", "justified", "")
_VERTICAL_ALIGNMENTS = ("", "center", "bottom")
_TEXT_CASES = ("", "upper", "lower")
_BLENDS = (
    "",
    "darken",
    "multiply",
    "color-burn",
    "lighten",
    "screen",
    "color-dodge",
    "overlay",
    "soft-light",
    "hard-light",
    "difference",
    "exclusion",
    "hue",
    "saturation",
    "color",
    "luminosity",
    "plus-darker",
    "plus-lighter",
)
_NO_OPERATION = -1

_SIDES = ("top", "right", "bottom", "left")
# Sketch keeps the other sides' old values when padding is uniform or paired.
_PADDED_SIDES = {0: ("top", "top", "top", "top"), 1: ("top", "left", "top", "left")}
_HUGGED_BY_TEXT = {0: ("width", "height"), 1: ("height",)}
_WEIGHTS = {
    "thin": "100",
    "ultralight": "200",
    "extralight": "200",
    "light": "300",
    "regular": "400",
    "medium": "500",
    "semibold": "600",
    "demibold": "600",
    "bold": "700",
    "extrabold": "800",
    "heavy": "800",
    "black": "900",
}
_LARGEST_RADIUS = 1e9  # a fully round corner is saved as the largest float

_NEAR_PIN = 1
_FAR_PIN = 4
_RIGID_SIZINGS = (0, 1)  # fixed, and hug
# In older files, the bits of `resizingConstraint` for the near edge, the size and the far edge. 0 is pinned.
_CONSTRAINT_BITS = {"horizontal": (4, 2, 1), "vertical": (32, 16, 8)}
_UNCONSTRAINED = 0b111111


class Pins(NamedTuple):
    """What stays as it is along one axis when a layer's parent is resized."""

    near: bool
    size: bool
    far: bool


def pins_of(layer: Json, axis: str) -> Pins:
    edges = layer.get(f"{axis}Pins")
    if edges is None:
        constraint = int(layer.get("resizingConstraint", _UNCONSTRAINED))
        return Pins(*(not constraint & bit for bit in _CONSTRAINT_BITS[axis]))
    near = bool(int(edges) & _NEAR_PIN)
    far = bool(int(edges) & _FAR_PIN)
    is_rigid = layer.get(f"{axis}Sizing", 0) in _RIGID_SIZINGS
    return Pins(near=near, size=is_rigid and not (near and far), far=far)


def _choice(names: tuple[str, ...], value: object) -> str:
    if value is None:
        return ""
    by_number: dict[object, str] = dict(enumerate(names))
    return by_number.get(value, str(value))


def _flag(value: object) -> str:
    return "true" if value else ""


def _without_defaults(properties: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in properties.items() if value not in ("", "0")}


def layout_of(layer: Json) -> dict[str, str]:
    group = layer.get("groupLayout") or {}
    smart_layout = f"{_choice(_DIRECTIONS, group.get('axis'))} {_choice(_ANCHORS, group.get('layoutAnchor'))}"
    pins = (*pins_of(layer, "horizontal"), *pins_of(layer, "vertical"))
    padded_sides = _PADDED_SIDES.get(layer.get("paddingSelection", -1), _SIDES)
    layout = {
        "direction": _choice(_DIRECTIONS, group.get("flexDirection")),
        "gap": number(group.get("allGuttersGap", 0)),
        "wrap": _flag(group.get("wrappingEnabled")),
        "cross-gap": number(group.get("crossAxisGutterGap", 0)),
        "justify": _choice(_JUSTIFICATIONS, group.get("justifyContent")),
        "align": _choice(_ALIGNMENTS, group.get("alignItems")),
        "positioning": "absolute" if (layer.get("flexItem") or {}).get("ignoreLayout") else "",
        "smart-layout": smart_layout.strip(),
        "padding": sides([layer.get(f"{side}Padding", 0) for side in padded_sides]),
        "width": _choice(_SIZINGS, layer.get("horizontalSizing")),
        "height": _choice(_SIZINGS, layer.get("verticalSizing")),
        "pinned": " ".join(compress(("left", "width", "right", "top", "height", "bottom"), pins)),
        "fixed": _flag(layer.get("isFixedToViewport")),
    }
    for axis in _HUGGED_BY_TEXT.get(layer.get("textBehaviour", -1), ()):
        layout[axis] = layout[axis] or "hug"
    return _without_defaults(layout)


def enabled(style: Json, kind: str) -> list[Json]:
    """A style's fills, borders or shadows that are on: top first, as CSS lists them."""
    return [entry for entry in reversed(style.get(kind) or ()) if entry.get("isEnabled", True)]


def style_of(layer: Json, *, is_operand: bool = False) -> dict[str, str]:
    style = layer.get("style") or {}
    context = style.get("contextSettings") or {}
    fills = [_paint(fill) for fill in enabled(style, "fills")]
    if layer.get("hasBackgroundColor"):
        fills.append(_colour(layer["backgroundColor"]))
    is_tint = layer["_class"] in ("group", "symbolInstance") and not layer.get("groupBehavior")
    properties = {
        "tint" if is_tint else "fill": ", ".join(fills),
        "image": layer.get("image", {}).get("_ref", ""),
        **_strokes(style),
        "radius": _radius(layer, style),
        "shadow": ", ".join(_shadows(style)),
        "blend": _choice(_BLENDS, context.get("blendMode")),
        "mask": _flag(layer.get("hasClippingMask")),
    }
    operation = layer.get("booleanOperation", _NO_OPERATION)
    if is_operand and operation != _NO_OPERATION:
        properties["operation"] = _choice(_OPERATIONS, operation)
    for blur in reversed(style.get("blurs") or [style.get("blur")]):
        if blur and blur.get("isEnabled", True):
            properties[_choice(_BLURS, blur.get("type", 0))] = number(blur.get("radius", 0))
    # A text layer's own fills cover the colour of its letters.
    properties = _text_style(layer, style) | _without_defaults(properties)
    if context.get("opacity", 1) != 1:
        properties["opacity"] = number(context["opacity"])
    return properties


def _strokes(style: Json) -> dict[str, str]:
    borders = enabled(style, "borders")
    if not borders:
        return {}
    options = style.get("borderOptions", {})
    return {
        "stroke": ", ".join(map(_paint, borders)),
        "stroke-width": ", ".join(number(border.get("thickness", 1)) for border in borders),
        "stroke-align": ", ".join(
            _choice(_STROKE_ALIGNMENTS, border.get("position", 0)) for border in borders
        ),
        "stroke-dash": " ".join(map(number, options.get("dashPattern", ()))),
        "stroke-cap": _choice(_STROKE_CAPS, options.get("lineCapStyle")),
        "stroke-join": _choice(_STROKE_JOINS, options.get("lineJoinStyle")),
    }


def string_of(layer: Json) -> str:
    return str(layer.get("attributedString", {}).get("string", ""))


def text_runs(layer: Json) -> list[Json]:
    """The stretches of a layer's text that each have one style."""
    runs: list[Json] = layer.get("attributedString", {}).get("attributes") or []
    shared = (layer.get("style") or {}).get("textStyle", {}).get("encodedAttributes")
    if not runs and shared:
        return [{"location": 0, "length": 0, "attributes": shared}]
    return runs


def _text_style(layer: Json, style: Json) -> dict[str, str]:
    runs = text_runs(layer)
    if layer["_class"] != "text" or not runs:
        return {}
    font = _font(runs[0]["attributes"])
    described = []
    for run in runs:
        text = values.utf16_part(string_of(layer), run["location"], run["length"])
        described.append(values.text_run(text, _font(run["attributes"]), font))
    alignment = _choice(_VERTICAL_ALIGNMENTS, style.get("textStyle", {}).get("verticalAlignment"))
    return font | _without_defaults({"vertical-align": alignment, "runs": ", ".join(filter(None, described))})


def _font(attributes: Json) -> dict[str, str]:
    font = attributes.get(FONT, {}).get("attributes", {})
    paragraph = attributes.get("paragraphStyle", {})
    name = font.get("name") or ""
    weight = re.sub("italic|oblique", "", name.partition("-")[2].lower())  # as in Inter-BoldItalic
    decorations = [line for line in ("underline", "strikethrough") if attributes.get(f"{line}Style")]
    properties = {
        "fill": _colour(attributes[COLOUR]) if COLOUR in attributes else "",
        "font-family": name,
        "font-size": number(font.get("size") or 0),
        "font-weight": _WEIGHTS.get(weight, ""),
        "line-height": number(paragraph.get("maximumLineHeight") or 0),
        "letter-spacing": number(attributes.get("kerning") or 0),
        "paragraph-spacing": number(paragraph.get("paragraphSpacing") or 0),
        "text-align": _choice(_TEXT_ALIGNMENTS, paragraph.get("alignment")),
        "text-case": _choice(_TEXT_CASES, attributes.get(TEXT_CASE)),
        "text-decoration": " ".join(decorations),
    }
    return _without_defaults(properties)


def _radius(layer: Json, style: Json) -> str:
    points = (layer.get("path") or layer).get("points") or ()
    radii = style.get("corners", {}).get("radii") or [point.get("cornerRadius", 0) for point in points]
    if not any(radii):
        return number(layer.get("fixedRadius", 0))
    if max(radii) > _LARGEST_RADIUS:
        return "max"
    if len(radii) == len(_SIDES):
        return sides(radii)
    return " ".join(dict.fromkeys(map(number, radii)))


def _shadows(style: Json) -> Iterator[str]:
    for kind in ("shadows", "innerShadows"):
        for shadow in enabled(style, kind):
            lengths = [shadow.get(name, 0) for name in ("offsetX", "offsetY", "blurRadius", "spread")]
            is_inner = kind == "innerShadows" or shadow.get("isInnerShadow", False)
            yield values.shadow(lengths, _colour(shadow["color"]), is_inner=is_inner)


def _colour(value: Json, opacity: float = 1.0) -> str:
    return values.colour(value["red"], value["green"], value["blue"], value.get("alpha", 1) * opacity)


def _paint(paint: Json) -> str:
    kind = paint.get("fillType", SOLID_FILL)
    opacity = paint.get("contextSettings", {}).get("opacity", 1)
    if kind == SOLID_FILL:
        return _colour(paint["color"], opacity)
    if kind != GRADIENT_FILL:
        return f"image({paint.get('image', {}).get('_ref', '')})"
    gradient = paint["gradient"]
    points = [_point(gradient["from"]), _point(gradient["to"])]
    stops = [(_colour(stop["color"], opacity), stop["position"]) for stop in gradient["stops"]]
    return values.gradient(_choice(_GRADIENTS, gradient.get("gradientType", 0)), points, stops)


def _point(text: str) -> list[float]:
    """From `{0.5, 1}`."""
    return [float(part) for part in text.strip("{}").split(",")]

"""A Sketch layer's fields as layout and style, in the words that Figma's get."""

import re
from collections.abc import Iterator
from itertools import compress

from ctxmode.modes.selection.readers.design import Json
from ctxmode.modes.selection.readers.values import colour, gradient, number, run, shadow, sides, utf16_part

COLOUR, FONT = "MSAttributedStringColorAttribute", "MSAttributedStringFontAttribute"
_BLENDS = (
    "normal darken multiply color-burn lighten screen color-dodge overlay soft-light hard-light difference "
    "exclusion hue saturation color luminosity plus-darker plus-lighter"
)
_JUSTIFIED = "- center end space-between space-around space-evenly"
_BLURS = "blur motion-blur zoom-blur background-blur"
# Sketch keeps the other sides' old values when padding is uniform or paired.
_PADDED = {0: "top top top top", 1: "top left top left", 2: "top right bottom left"}
_WEIGHTS = {"thin": 100, "ultralight": 200, "extralight": 200, "light": 300, "regular": 400, "medium": 500}
_WEIGHTS |= {"semibold": 600, "demibold": 600, "bold": 700, "extrabold": 800, "heavy": 800, "black": 900}
# The bits of `resizingConstraint`, where 0 means fixed: the near edge, the size, the far edge.
_BITS = {"horizontal": (4, 2, 1), "vertical": (32, 16, 8)}


def _word(words: str, value: object) -> str:
    """The name of one of Sketch's numbered choices; `-` stands for one that is not worth saying."""
    names: dict[object, str] = dict(enumerate(words.split()))
    return "" if value is None else names.get(value, str(value)).strip("-")


def _given(properties: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in properties.items() if value and value != "0"}


def pins(layer: Json, axis: str) -> tuple[bool, bool, bool]:
    """Whether its near edge, its size and its far edge stay as they are when its parent is resized."""
    if (edges := layer.get(f"{axis}Pins")) is not None:
        near, far = bool(int(edges) & 1), bool(int(edges) & 4)
        return near, layer.get(f"{axis}Sizing", 0) in (0, 1) and not (near and far), far
    near, size, far = (not int(layer.get("resizingConstraint", 63)) & bit for bit in _BITS[axis])
    return near, size, far


def layout_of(layer: Json) -> dict[str, str]:
    group = layer.get("groupLayout") or {}
    smart = _word("row column", group.get("axis")), _word("start center end", group.get("layoutAnchor"))
    held = (*pins(layer, "horizontal"), *pins(layer, "vertical"))
    padded = _PADDED.get(layer.get("paddingSelection", 2), _PADDED[2])
    hugs = {0: ("hug", "hug"), 1: ("", "hug")}.get(layer.get("textBehaviour", 2), ("", ""))
    return _given(
        {
            "direction": _word("row column", group.get("flexDirection")),
            "gap": number(group.get("allGuttersGap", 0)),
            "wrap": "true" if group.get("wrappingEnabled") else "",
            "cross-gap": number(group.get("crossAxisGutterGap", 0)),
            "justify": _word(_JUSTIFIED, group.get("justifyContent")),
            "align": _word("- center end stretch - -", group.get("alignItems")),
            "positioning": "absolute" if (layer.get("flexItem") or {}).get("ignoreLayout") else "",
            "smart-layout": " ".join(smart).strip(),
            "padding": sides([layer.get(f"{side}Padding", 0) for side in padded.split()]),
            "width": _word("- hug fill -", layer.get("horizontalSizing")) or hugs[0],
            "height": _word("- hug fill -", layer.get("verticalSizing")) or hugs[1],
            "pinned": " ".join(compress(("left", "width", "right", "top", "height", "bottom"), held)),
            "fixed": "true" if layer.get("isFixedToViewport") else "",
        }
    )


def enabled(style: Json, kind: str) -> list[Json]:
    """Top first, as CSS lists them."""
    return [one for one in reversed(style.get(kind) or ()) if one.get("isEnabled", True)]


def style_of(layer: Json, is_operand: bool = False) -> dict[str, str]:
    style = layer.get("style") or {}
    context, borders = style.get("contextSettings") or {}, enabled(style, "borders")
    fills = [_paint(fill) for fill in enabled(style, "fills")]
    fills += [_colour(layer["backgroundColor"])] if layer.get("hasBackgroundColor") else []
    blurs = style.get("blurs") or filter(None, [style.get("blur")])
    blurs = [blur for blur in blurs if blur.get("isEnabled", True)][::-1]
    line = style.get("borderOptions", {}) if borders else {}
    operation = layer.get("booleanOperation", -1) if is_operand else -1
    is_tint = layer["_class"] in ("group", "symbolInstance") and not layer.get("groupBehavior")
    found = {
        "tint" if is_tint else "fill": ", ".join(fills),
        "image": layer.get("image", {}).get("_ref", ""),
        "stroke": ", ".join(map(_paint, borders)),
        "stroke-width": ", ".join(number(border.get("thickness", 1)) for border in borders),
        "stroke-align": ", ".join(_word("center inside outside", one.get("position", 0)) for one in borders),
        "stroke-dash": " ".join(map(number, line.get("dashPattern", ()))),
        "stroke-cap": _word("- round square", line.get("lineCapStyle")),
        "stroke-join": _word("- round bevel", line.get("lineJoinStyle")),
        "radius": _radius(layer, style),
        "shadow": ", ".join(_shadows(style)),
        "blend": _word(_BLENDS, context.get("blendMode") or None),
        "mask": "true" if layer.get("hasClippingMask") else "",
        "operation": _word("union subtract intersect exclude -", operation % 5),
        **{_word(_BLURS, blur.get("type", 0)): number(blur.get("radius", 0)) for blur in blurs},
    }
    opacity = {"opacity": number(context["opacity"])} if context.get("opacity", 1) != 1 else {}
    # A text layer's own fills cover the colour of its letters.
    return _text_style(layer, style) | _given(found) | opacity


def text_runs(layer: Json) -> list[Json]:
    shared = (layer.get("style") or {}).get("textStyle", {}).get("encodedAttributes")
    runs: list[Json] = layer.get("attributedString", {}).get("attributes") or []
    return runs or ([{"location": 0, "length": 0, "attributes": shared}] if shared else [])


def _text_style(layer: Json, style: Json) -> dict[str, str]:
    if layer["_class"] != "text" or not (runs := text_runs(layer)):
        return {}
    font, text = _font(runs[0]["attributes"]), layer["attributedString"]["string"]
    apart = [
        run(utf16_part(text, one["location"], one["length"]), _font(one["attributes"]), font) for one in runs
    ]
    vertical = _word("- center bottom", style.get("textStyle", {}).get("verticalAlignment"))
    return font | _given({"vertical-align": vertical, "runs": ", ".join(filter(None, apart))})


def _font(attributes: Json) -> dict[str, str]:
    font, paragraph = attributes.get(FONT, {}).get("attributes", {}), attributes.get("paragraphStyle", {})
    name = font.get("name") or ""
    lines = [line for line in ("underline", "strikethrough") if attributes.get(f"{line}Style")]
    weight = _WEIGHTS.get(re.sub("italic|oblique", "", name.partition("-")[2].lower()), "")
    return _given(
        {
            "fill": _colour(attributes[COLOUR]) if COLOUR in attributes else "",
            "font-family": name,
            "font-size": number(font.get("size") or 0),
            "font-weight": str(weight),
            "line-height": number(paragraph.get("maximumLineHeight") or 0),
            "letter-spacing": number(attributes.get("kerning") or 0),
            "paragraph-spacing": number(paragraph.get("paragraphSpacing") or 0),
            "text-align": _word("- right center justified -", paragraph.get("alignment")),
            "text-case": _word("- upper lower", attributes.get("MSAttributedStringTextTransformAttribute")),
            "text-decoration": " ".join(lines),
        }
    )


def _radius(layer: Json, style: Json) -> str:
    points = (layer.get("path") or layer).get("points") or ()
    radii = style.get("corners", {}).get("radii") or [point.get("cornerRadius", 0) for point in points]
    if any(radius > 1e9 for radius in radii):
        return "max"
    if len(radii) == 4 and any(radii):
        return sides(radii)
    return " ".join(dict.fromkeys(map(number, radii))) if any(radii) else number(layer.get("fixedRadius", 0))


def _shadows(style: Json) -> Iterator[str]:
    for kind in ("shadows", "innerShadows"):
        for one in enabled(style, kind):
            lengths = (one.get(name, 0) for name in ("offsetX", "offsetY", "blurRadius", "spread"))
            yield shadow(kind != "shadows" or one.get("isInnerShadow", False), lengths, _colour(one["color"]))


def _colour(value: Json, opacity: float = 1.0) -> str:
    return colour(value["red"], value["green"], value["blue"], value.get("alpha", 1) * opacity)


def _paint(paint: Json) -> str:
    kind, opacity = paint.get("fillType", 0), paint.get("contextSettings", {}).get("opacity", 1)
    if kind == 0:
        return _colour(paint["color"], opacity)
    if kind != 1:
        return f"image({paint.get('image', {}).get('_ref', '')})"
    own = paint["gradient"]
    points = [[float(part) for part in own[end].strip("{}").split(",")] for end in ("from", "to")]
    stops = [(_colour(stop["color"], opacity), stop["position"]) for stop in own["stops"]]
    return gradient(_word("linear radial angular", own.get("gradientType", 0)), points, stops)

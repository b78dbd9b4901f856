"""A Figma node's fields as layout and style. What is at Figma's default is left out."""

import math
from itertools import groupby
from typing import Any, NamedTuple

from ctxmode.modes.selection.elements import values
from ctxmode.modes.selection.elements.values import keyword, number, percent, sides
from ctxmode.modes.selection.sources import Json


class Field(NamedTuple):
    """How one of Figma's fields is shown."""

    property: str
    default: object = None


_LAYOUT = {
    "layoutMode": Field("direction", "NONE"),
    "layoutWrap": Field("wrap", "NO_WRAP"),
    "itemSpacing": Field("gap"),
    "counterAxisSpacing": Field("cross-gap"),
    "primaryAxisAlignItems": Field("justify", "MIN"),
    "counterAxisAlignItems": Field("align", "MIN"),
    "counterAxisAlignContent": Field("align-content", "AUTO"),
    "layoutSizingHorizontal": Field("width", "FIXED"),
    "layoutSizingVertical": Field("height", "FIXED"),
    "layoutAlign": Field("align-self", "INHERIT"),
    "layoutGrow": Field("grow"),
    "layoutPositioning": Field("positioning", "AUTO"),
    "clipsContent": Field("clip"),
    "overflowDirection": Field("overflow", "NONE"),
    "scrollBehavior": Field("scroll", "SCROLLS"),
    "isFixed": Field("fixed"),
    "itemReverseZIndex": Field("first-on-top"),
    "strokesIncludedInLayout": Field("strokes-in-layout"),
    "minWidth": Field("min-width"),
    "maxWidth": Field("max-width"),
    "minHeight": Field("min-height"),
    "maxHeight": Field("max-height"),
    "gridRowCount": Field("grid-row-count"),
    "gridColumnCount": Field("grid-column-count"),
    "gridRowGap": Field("grid-row-gap"),
    "gridColumnGap": Field("grid-column-gap"),
    "gridColumnsSizing": Field("grid-columns-sizing", "AUTO"),
    "gridRowsSizing": Field("grid-rows-sizing", "AUTO"),
    "gridRowSpan": Field("grid-row-span", 1),
    "gridColumnSpan": Field("grid-column-span", 1),
    "gridRowAnchorIndex": Field("grid-row-anchor-index"),
    "gridColumnAnchorIndex": Field("grid-column-anchor-index"),
    "gridChildHorizontalAlign": Field("grid-child-horizontal-align", "AUTO"),
    "gridChildVerticalAlign": Field("grid-child-vertical-align", "AUTO"),
}
_STYLE = {
    "cornerRadius": Field("radius"),
    "cornerSmoothing": Field("smoothing"),
    "blendMode": Field("blend", "NORMAL"),
    "isMask": Field("mask"),
    "maskType": Field("mask", "ALPHA"),
    "shapeType": Field("shape"),
    "connectorLineType": Field("line"),
    "booleanOperation": Field("operation", "UNION"),
}
_STROKE = {
    "strokeWeight": Field("stroke-width"),
    "strokeAlign": Field("stroke-align"),
    "strokeDashes": Field("stroke-dash"),
    "strokeCap": Field("stroke-cap", "NONE"),
    "strokeJoin": Field("stroke-join", "MITER"),
}
_FONT = {
    "fontFamily": Field("font-family"),
    "fontSize": Field("font-size"),
    "fontWeight": Field("font-weight"),
    "italic": Field("italic"),
    "fontStyle": Field("font-style", "Regular"),
    "lineHeightPx": Field("line-height"),
    "textAlignHorizontal": Field("text-align", "LEFT"),
    "textAlignVertical": Field("vertical-align", "TOP"),
    "letterSpacing": Field("letter-spacing"),
    "textCase": Field("text-case", "ORIGINAL"),
    "textDecoration": Field("text-decoration", "NONE"),
    "textTruncation": Field("text-truncation", "DISABLED"),
    "maxLines": Field("max-lines"),
    "paragraphSpacing": Field("paragraph-spacing"),
    "paragraphIndent": Field("paragraph-indent"),
    "listSpacing": Field("list-spacing"),
    "fontVariantPosition": Field("font-variant-position", "NORMAL"),
}
_WORDS = {"HORIZONTAL": "row", "VERTICAL": "column", "MIN": "start", "MAX": "end", "WRAP": "true"}
_GUIDE_FIELDS = ("sectionSize", "count", "gutterSize", "offset", "alignment")
_PADDING_FIELDS = ("paddingTop", "paddingRight", "paddingBottom", "paddingLeft")
# The fields that a variable, or Tokens Studio, may be bound to.
_BOUND_PROPERTIES = {
    **{name: field.property for name, field in (_LAYOUT | _STYLE | _STROKE | _FONT).items()},
    **dict.fromkeys(_PADDING_FIELDS, "padding"),
    **dict.fromkeys(("topLeftRadius", "topRightRadius", "bottomRightRadius", "bottomLeftRadius"), "radius"),
    "rectangleCornerRadii": "radius",
    "borderRadius": "radius",
    "individualStrokeWeights": "stroke-width",
    "fills": "fill",
    "textRangeFills": "runs",
    "strokes": "stroke",
    "border": "stroke",
    "spacing": "gap",
    "effects": "shadow",
    "boxShadow": "shadow",
    "characters": "text",
    "x": "width",
    "y": "height",
}
_FULL_TURN = 360


def property_of(field: str) -> str:
    return _BOUND_PROPERTIES.get(field) or keyword(field)


def _read(node: Json, fields: dict[str, Field]) -> dict[str, str]:
    properties = {}
    for name, field in fields.items():
        value = node.get(name)
        if value and value != field.default:
            is_proper_name = name in ("fontFamily", "fontStyle")
            properties[field.property] = value if is_proper_name else _format(value)
    return properties


def _format(value: Any) -> str:
    if value is True:
        return "true"
    if isinstance(value, list):
        return " ".join(map(_format, value))
    if not isinstance(value, str):
        return number(value)
    if value.isupper():
        return _WORDS.get(value) or keyword(value)
    return value


def layout_of(node: Json) -> dict[str, str]:
    layout = _read(node, _LAYOUT)
    padding = [node.get(field) or 0 for field in _PADDING_FIELDS]
    if any(padding):
        layout["padding"] = sides(padding)

    if "layoutSizingHorizontal" not in node:
        layout |= dict.fromkeys(_hugged_axes(node), "hug")
    elif "fill" in (layout.get("width"), layout.get("height")):
        # These are how older files say `fill`.
        layout.pop("grow", None)
        if layout.get("align-self") == "stretch":
            del layout["align-self"]

    constraints = node.get("constraints") or {}
    pins = (constraints.get("horizontal", "LEFT"), constraints.get("vertical", "TOP"))
    if pins != ("LEFT", "TOP"):
        layout["constraints"] = " ".join(dict.fromkeys(map(keyword, pins)))
    for grid in node.get("layoutGrids") or ():
        fields = ("sectionSize",) if grid["pattern"] == "GRID" else _GUIDE_FIELDS
        settings = [f"{keyword(field)}={_format(grid[field])}" for field in fields if grid.get(field)]
        layout[f"guides-{keyword(grid['pattern'])}"] = " ".join(settings)
    return layout


def _hugged_axes(node: Json) -> list[str]:
    """The sizes that follow the content, as older files say it."""
    resize = (node.get("style") or {}).get("textAutoResize")
    if resize:
        return [axis for axis in ("width", "height") if axis.upper() in resize]
    if node.get("layoutMode") == "HORIZONTAL":
        fields = {"width": "primaryAxisSizingMode", "height": "counterAxisSizingMode"}
    elif node.get("layoutMode") == "VERTICAL":
        fields = {"height": "primaryAxisSizingMode", "width": "counterAxisSizingMode"}
    else:
        return []
    return [axis for axis, field in fields.items() if node.get(field) != "FIXED"]


def style_of(node: Json) -> dict[str, str]:
    style = _fills(node) | _arc(node.get("arcData") or {}) | _strokes(node) | _read(node, _STYLE)
    if style.get("blend") == "pass-through":  # a group's default
        del style["blend"]
    corners = node.get("rectangleCornerRadii") or ()
    if any(corners):
        style["radius"] = sides(corners)
    if node.get("opacity", 1) != 1:
        style["opacity"] = number(node["opacity"])
    for effect in _visible(node.get("effects")):
        name, value = _effect(effect)
        style[name] = f"{style[name]}, {value}" if name in style else value
    if node.get("style"):
        style |= _text_style(node, fill=style.get("fill", "none"))
    return style


def _fills(node: Json) -> dict[str, str]:
    style = {}
    fill = _paints(node.get("fills", node.get("background")))
    if fill:
        style["fill"] = fill
    elif "fills" not in node and (node.get("backgroundColor") or {}).get("a"):
        style["fill"] = _colour(node["backgroundColor"])
    regions = (node.get("fillOverrideTable") or {}).values()
    region_fills = dict.fromkeys(_paints(region.get("fills")) for region in regions if region)
    others = [other for other in region_fills if other not in ("", fill)]
    if others:
        style["region-fill"] = ", ".join(others)
    return style


def _arc(arc: Json) -> dict[str, str]:
    style = {}
    start = math.degrees(arc.get("startingAngle", 0))
    end = math.degrees(arc.get("endingAngle", 0))
    if round(end - start) % _FULL_TURN:
        style["arc"] = f"{number(start)} to {number(end)}"
    if arc.get("innerRadius"):
        style["inner-radius"] = percent(arc["innerRadius"])
    return style


def _strokes(node: Json) -> dict[str, str]:
    stroke = _paints(node.get("strokes"))
    if not stroke:
        return {}
    style = {"stroke": stroke} | _read(node, _STROKE)
    weights = node.get("individualStrokeWeights")
    if weights:
        style["stroke-width"] = sides([weights[side] for side in ("top", "right", "bottom", "left")])
    return style


def _text_style(node: Json, fill: str) -> dict[str, str]:
    font = _font(node["style"])
    base = font | {"fill": fill}
    overrides = node.get("styleOverrideTable") or {}
    runs = []
    start = 0
    for key, characters in groupby(node.get("characterStyleOverrides") or ()):
        length = len(list(characters))
        override = overrides.get(str(key))
        if override:
            text = values.utf16_part(node.get("characters", ""), start, length)
            runs.append(values.text_run(text, {"fill": fill} | _font(node["style"] | override), base))
        start += length
    list_kinds = set(node.get("lineTypes") or ()) - {"NONE"}
    if list_kinds:
        font["list"] = " ".join(sorted(map(keyword, list_kinds)))
    if any(runs):
        font["runs"] = ", ".join(filter(None, runs))
    return font


def _font(style: Json) -> dict[str, str]:
    font = _read(style, _FONT)
    if style.get("textAutoResize") == "TRUNCATE":
        font["text-truncation"] = "ending"
    link = style.get("hyperlink")
    if link:
        font["link"] = link.get("url") or link.get("nodeID", "")
    flags = style.get("opentypeFlags")
    if flags:
        font["font-features"] = " ".join(f"{flag.lower()}={value}" for flag, value in flags.items())
    fill = _paints(style.get("fills"))
    if fill:
        font["fill"] = fill
    return font


def _visible(entries: list[Json] | None) -> list[Json]:
    return [entry for entry in entries or () if entry.get("visible", True)]


def _colour(value: Json, opacity: float = 1.0) -> str:
    return values.colour(value["r"], value["g"], value["b"], value.get("a", 1) * opacity)


def _paints(paints: list[Json] | None) -> str:
    """The visible paints, top first, as CSS lists them."""
    return ", ".join(map(_paint, reversed(_visible(paints))))


def _paint(paint: Json) -> str:
    kind = paint.get("type", "SOLID")
    opacity = paint.get("opacity", 1)
    if kind == "SOLID":
        text = _colour(paint["color"], opacity)
    elif kind.startswith("GRADIENT_"):
        ends = paint.get("gradientHandlePositions", ())[:2]
        points = [(point["x"], point["y"]) for point in ends]
        stops = [(_colour(stop["color"], opacity), stop["position"]) for stop in paint["gradientStops"]]
        text = values.gradient(kind.removeprefix("GRADIENT_").lower(), points, stops)
    else:
        words = [paint.get("imageRef") or paint.get("sourceNodeId"), keyword(paint.get("scaleMode", ""))]
        if opacity != 1:
            words.append(percent(opacity))
        filters = {"rotation": paint.get("rotation")} | (paint.get("filters") or {})
        words += [f"{name}={number(value)}" for name, value in filters.items() if value]
        text = f"{kind.lower()}({' '.join(filter(None, words))})"
    blend = paint.get("blendMode", "NORMAL")
    return text if blend == "NORMAL" else f"{text} {keyword(blend)}"


def _effect(effect: Json) -> tuple[str, str]:
    """Its property, and its value."""
    kind = effect.get("type", "INNER_SHADOW")
    radius = effect.get("radius", 0)
    if kind.endswith("_SHADOW"):
        lengths = (effect["offset"]["x"], effect["offset"]["y"], radius, effect.get("spread", 0))
        return "shadow", values.shadow(lengths, _colour(effect["color"]), is_inner=kind == "INNER_SHADOW")
    if kind.endswith("_BLUR"):
        blur = number(radius)
        if effect.get("blurType") == "PROGRESSIVE":
            blur = f"{number(effect['startRadius'])} to {blur}"
        return keyword(kind).removeprefix("layer-"), blur
    words = [
        f"{keyword(name)}={number(value)}" for name, value in effect.items() if type(value) in (int, float)
    ]
    if "color" in effect:
        words.append(_colour(effect["color"]))
    return keyword(kind), " ".join(words)

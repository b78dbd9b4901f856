"""A Figma node's fields as layout and style. What is at Figma's default is left out."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ctxmode.modes.selection.readers.design import Json
from ctxmode.modes.selection.readers.values import (
    colour,
    gradient,
    keyword,
    number,
    run,
    shadow,
    sides,
    utf16_part,
)

# Figma's field: our property, and the values that are not worth saying.
_Table = dict[str, tuple[str, tuple[object, ...]]]
_LAYOUT: _Table = {
    "layoutMode": ("direction", ("NONE",)),
    "layoutWrap": ("wrap", ("NO_WRAP",)),
    "itemSpacing": ("gap", ()),
    "counterAxisSpacing": ("cross-gap", ()),
    "primaryAxisAlignItems": ("justify", ("MIN",)),
    "counterAxisAlignItems": ("align", ("MIN",)),
    "counterAxisAlignContent": ("align-content", ("AUTO",)),
    "layoutSizingHorizontal": ("width", ("FIXED",)),
    "layoutSizingVertical": ("height", ("FIXED",)),
    "layoutAlign": ("align-self", ("INHERIT",)),
    "layoutGrow": ("grow", ()),
    "layoutPositioning": ("positioning", ("AUTO",)),
    "clipsContent": ("clip", ()),
    "overflowDirection": ("overflow", ("NONE",)),
    "scrollBehavior": ("scroll", ("SCROLLS",)),
    "isFixed": ("fixed", ()),
    "itemReverseZIndex": ("first-on-top", ()),
    "strokesIncludedInLayout": ("strokes-in-layout", ()),
    **{
        field: (keyword(field), (1,) if field.endswith("Span") else ("AUTO",))
        for field in (
            *("minWidth", "maxWidth", "minHeight", "maxHeight", "gridRowCount", "gridColumnCount"),
            *("gridRowGap", "gridColumnGap", "gridColumnsSizing", "gridRowsSizing", "gridRowSpan"),
            *("gridColumnSpan", "gridRowAnchorIndex", "gridColumnAnchorIndex"),
            *("gridChildHorizontalAlign", "gridChildVerticalAlign"),
        )
    },
}
_STYLE: _Table = {
    "cornerRadius": ("radius", ()),
    "cornerSmoothing": ("smoothing", ()),
    "blendMode": ("blend", ("NORMAL", "PASS_THROUGH")),
    "isMask": ("mask", ()),
    "maskType": ("mask", ("ALPHA",)),
    "shapeType": ("shape", ()),
    "connectorLineType": ("line", ()),
    "booleanOperation": ("operation", ("UNION",)),
}
_STROKE: _Table = {
    "strokeWeight": ("stroke-width", ()),
    "strokeAlign": ("stroke-align", ()),
    "strokeDashes": ("stroke-dash", ()),
    "strokeCap": ("stroke-cap", ("NONE",)),
    "strokeJoin": ("stroke-join", ("MITER",)),
}
_FONT: _Table = {
    **{field: (keyword(field), ()) for field in ("fontFamily", "fontSize", "fontWeight", "italic")},
    "fontStyle": ("font-style", ("Regular",)),
    "lineHeightPx": ("line-height", ()),
    "textAlignHorizontal": ("text-align", ("LEFT",)),
    "textAlignVertical": ("vertical-align", ("TOP",)),
    **{
        field: (keyword(field), ("NONE", "ORIGINAL", "DISABLED", "NORMAL"))
        for field in (
            *("letterSpacing", "textCase", "textDecoration", "textTruncation", "maxLines"),
            *("paragraphSpacing", "paragraphIndent", "listSpacing", "fontVariantPosition"),
        )
    },
}
_WORDS = {"HORIZONTAL": "row", "VERTICAL": "column", "MIN": "start", "MAX": "end", "WRAP": "true"}
_GUIDES = ("sectionSize", "count", "gutterSize", "offset", "alignment")
_PADDING = ("paddingTop", "paddingRight", "paddingBottom", "paddingLeft")
_BOUND = {
    **{field: name for table in (_LAYOUT, _STYLE, _STROKE, _FONT) for field, (name, _) in table.items()},
    **dict.fromkeys(_PADDING, "padding"),
    **dict.fromkeys(("topLeftRadius", "topRightRadius", "bottomRightRadius", "bottomLeftRadius"), "radius"),
    **{"rectangleCornerRadii": "radius", "borderRadius": "radius", "individualStrokeWeights": "stroke-width"},
    **{"fills": "fill", "textRangeFills": "runs", "strokes": "stroke", "border": "stroke", "spacing": "gap"},
    **{"effects": "shadow", "boxShadow": "shadow", "characters": "text", "x": "width", "y": "height"},
}


def property_of(field: str) -> str:
    return _BOUND.get(field) or keyword(field)


def _read(node: Json, table: _Table) -> dict[str, str]:
    return {
        name: value if field in ("fontFamily", "fontStyle") else _spelt(value)
        for field, (name, usual) in table.items()
        if (value := node.get(field)) and value not in usual
    }


def _spelt(value: Any) -> str:
    if isinstance(value, str):
        return _WORDS.get(value) or (keyword(value) if value.isupper() else value)
    if isinstance(value, list):
        return " ".join(map(_spelt, value))
    return "true" if value is True else number(value)


def layout_of(node: Json) -> dict[str, str]:
    layout = _read(node, _LAYOUT)
    if any(padding := [node.get(field) or 0 for field in _PADDING]):
        layout["padding"] = sides(padding)
    if "layoutSizingHorizontal" in node:
        # These are how older files say `fill`.
        if "fill" in (layout.get("width"), layout.get("height")):
            layout.pop("grow", None)
            if layout.get("align-self") == "stretch":
                del layout["align-self"]
    elif resize := (node.get("style") or {}).get("textAutoResize"):
        layout |= {axis: "hug" for axis in ("width", "height") if axis.upper() in resize}
    elif layout.get("direction") in ("row", "column"):
        axes = ("width", "height")[:: 1 if layout["direction"] == "row" else -1]
        modes = zip(axes, map(node.get, ("primaryAxisSizingMode", "counterAxisSizingMode")), strict=True)
        layout |= {axis: "hug" for axis, mode in modes if mode != "FIXED"}
    pins = node.get("constraints") or {}
    if (pair := (pins.get("horizontal", "LEFT"), pins.get("vertical", "TOP"))) != ("LEFT", "TOP"):
        layout["constraints"] = " ".join(dict.fromkeys(map(keyword, pair)))
    for grid in node.get("layoutGrids") or ():
        own = _GUIDES[:1] if grid["pattern"] == "GRID" else _GUIDES
        facts = (f"{keyword(field)}={_spelt(grid[field])}" for field in own if grid.get(field))
        layout[f"guides-{keyword(grid['pattern'])}"] = " ".join(facts)
    return layout


def style_of(node: Json) -> dict[str, str]:
    style = {}
    if fill := _paints(node.get("fills", node.get("background"))):
        style["fill"] = fill
    elif "fills" not in node and (node.get("backgroundColor") or {}).get("a"):
        style["fill"] = _colour(node["backgroundColor"])
    regions = (_paints(own.get("fills")) for own in (node.get("fillOverrideTable") or {}).values() if own)
    if others := dict.fromkeys(one for one in regions if one and one != fill):
        style["region-fill"] = ", ".join(others)
    if arc := node.get("arcData"):
        start, end = (math.degrees(arc.get(name, 0)) for name in ("startingAngle", "endingAngle"))
        style |= {"arc": f"{number(start)} to {number(end)}"} if round(end - start) % 360 else {}
        style |= {"inner-radius": f"{number(arc['innerRadius'] * 100)}%"} if arc.get("innerRadius") else {}
    if stroke := _paints(node.get("strokes")):
        style |= {"stroke": stroke} | _read(node, _STROKE)
        if each := node.get("individualStrokeWeights"):
            style["stroke-width"] = sides([each[side] for side in ("top", "right", "bottom", "left")])
    style |= _read(node, _STYLE)
    if any(corners := node.get("rectangleCornerRadii") or ()):
        style["radius"] = sides(corners)
    if node.get("opacity", 1) != 1:
        style["opacity"] = number(node["opacity"])
    for name, value in _effects(node.get("effects") or []):
        style[name] = f"{style[name]}, {value}" if name in style else value
    return style | _text_style(node, style) if node.get("style") else style


def _text_style(node: Json, style: dict[str, str]) -> dict[str, str]:
    font, table = _font(node["style"]), node.get("styleOverrideTable") or {}
    base, runs, start = font | {"fill": style.get("fill", "none")}, [], 0
    for key, same in groupby(node.get("characterStyleOverrides") or ()):
        length = len(list(same))
        if own := table.get(str(key)):
            text = utf16_part(node.get("characters", ""), start, length)
            runs.append(run(text, {"fill": base["fill"]} | _font(node["style"] | own), base))
        start += length
    if kinds := set(node.get("lineTypes") or ()) - {"NONE"}:
        font["list"] = " ".join(sorted(map(keyword, kinds)))
    return font | ({"runs": ", ".join(filter(None, runs))} if any(runs) else {})


def _font(style: Json) -> dict[str, str]:
    font = _read(style, _FONT)
    if style.get("textAutoResize") == "TRUNCATE":
        font["text-truncation"] = "ending"
    if link := style.get("hyperlink"):
        font["link"] = link.get("url") or link.get("nodeID", "")
    if flags := style.get("opentypeFlags"):
        font["font-features"] = " ".join(f"{flag.lower()}={on}" for flag, on in flags.items())
    return font | ({"fill": fill} if (fill := _paints(style.get("fills"))) else {})


def _colour(value: Json, opacity: float = 1.0) -> str:
    return colour(value["r"], value["g"], value["b"], value.get("a", 1) * opacity)


def _paints(paints: list[Json] | None) -> str:
    """The visible paints, top first, as CSS lists them."""
    return ", ".join(_paint(paint) for paint in reversed(paints or ()) if paint.get("visible", True))


def _paint(paint: Json) -> str:
    kind, opacity = paint.get("type", "SOLID"), paint.get("opacity", 1)
    if kind == "SOLID":
        text = _colour(paint["color"], opacity)
    elif kind.startswith("GRADIENT_"):
        points = [(point["x"], point["y"]) for point in paint.get("gradientHandlePositions", ())[:2]]
        stops = [(_colour(stop["color"], opacity), stop["position"]) for stop in paint["gradientStops"]]
        text = gradient(kind.removeprefix("GRADIENT_").lower(), points, stops)
    else:
        filters = {"rotation": paint.get("rotation")} | (paint.get("filters") or {})
        facts = (
            paint.get("imageRef") or paint.get("sourceNodeId"),
            keyword(paint.get("scaleMode", "")),
            f"{number(opacity * 100)}%" if opacity != 1 else "",
            *(f"{name}={number(value)}" for name, value in filters.items() if value),
        )
        text = f"{kind.lower()}({' '.join(filter(None, facts))})"
    blend = paint.get("blendMode", "NORMAL")
    return text if blend == "NORMAL" else f"{text} {keyword(blend)}"


def _effects(effects: list[Json]) -> Iterator[tuple[str, str]]:
    for effect in (one for one in effects if one.get("visible", True)):
        kind, radius = effect.get("type", "INNER_SHADOW"), effect.get("radius", 0)
        if kind.endswith("_SHADOW"):
            lengths = (effect["offset"]["x"], effect["offset"]["y"], radius, effect.get("spread", 0))
            yield "shadow", shadow(kind == "INNER_SHADOW", lengths, _colour(effect["color"]))
        elif kind.endswith("_BLUR"):
            start = f"{number(effect['startRadius'])} to " if effect.get("blurType") == "PROGRESSIVE" else ""
            yield keyword(kind).removeprefix("layer-"), start + number(radius)
        else:
            facts = [f"{keyword(k)}={number(v)}" for k, v in effect.items() if type(v) in (int, float)]
            yield keyword(kind), " ".join([*facts, _colour(effect["color"])] if "color" in effect else facts)

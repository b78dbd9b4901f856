"""What an instance does to its symbol's layers: overrides, and resizing."""

from typing import Any

from ctxmode.modes.selection.designs.sketch.styles import COLOUR, FONT, Pins, pins_of, string_of, text_runs
from ctxmode.modes.selection.sources import Json

Overrides = dict[str, dict[str, Any]]
"""By the path of layer ids below an instance, then by what is overridden."""


def overrides_of(instance: Json) -> Overrides:
    overrides: Overrides = {}
    for override in instance.get("overrideValues") or ():
        path, _, kind = override["overrideName"].rpartition("_")
        overrides.setdefault(path, {})[kind] = override["value"]
    return overrides


def overrides_inside(instance: Json, outer: Overrides) -> Overrides:
    """The overrides for an instance's layers. Those of the instances around it win."""
    overrides = overrides_of(instance)
    prefix = instance["do_objectID"] + "/"
    for path, values in outer.items():
        if path.startswith(prefix):
            overrides.setdefault(path.removeprefix(prefix), {}).update(values)
    return overrides


def overridden(layer: Json, values: dict[str, Any], shared_styles: dict[str, Json]) -> Json:
    """A copy of the layer. What cannot be applied is kept under `unapplied`."""
    layer = layer | {"unapplied": {}}
    # A shared style comes first, so that single properties can be laid over it.
    for kind in sorted(values, key=lambda kind: not kind.endswith("Style")):
        fields = _overridden_fields(layer, kind, values[kind], shared_styles)
        if fields is None:
            layer["unapplied"][f"override-{kind}"] = str(values[kind])
        else:
            layer |= fields
    return layer


def _overridden_fields(layer: Json, kind: str, value: Any, shared_styles: dict[str, Json]) -> Json | None:
    style = layer.get("style") or {}
    runs = text_runs(layer)
    match kind:
        case "stringValue":
            return {"attributedString": {"string": value, "attributes": runs[:1]}}
        case "symbolID":
            return {"symbolID": value} if value else {"isVisible": False}
        case "isVisible" | "image":
            return {kind: value}
        case "layerStyle" | "textStyle" if value in shared_styles:
            fields = {"style": shared_styles[value]["value"], "sharedStyleID": value}
            if "attributedString" in layer:
                fields["attributedString"] = {"string": string_of(layer)}
            return fields
        case "fillColor":
            return {"style": style | {"fills": [{"color": value}]}}
        case "textColor":
            return _restyled_text(layer, {COLOUR: value})
        case "textSize" if runs:
            font = runs[0]["attributes"].get(FONT, {}).get("attributes", {})
            return _restyled_text(layer, {FONT: {"attributes": font | {"size": float(value)}}})
    # Any other is the colour of one paint, such as `color:fill-0`.
    paint_kind, _, index = kind.removeprefix("color:").partition("-")
    paints = list(style.get(f"{paint_kind}s") or ())
    if not index.isdigit() or int(index) >= len(paints):
        return None
    paints[int(index)] = paints[int(index)] | {"color": value}
    return {"style": style | {f"{paint_kind}s": paints}}


def _restyled_text(layer: Json, attributes: Json) -> Json:
    runs = [run | {"attributes": run["attributes"] | attributes} for run in text_runs(layer)]
    return {"attributedString": {"string": string_of(layer), "attributes": runs}}


def resized(layer: Json, drawn_in: Json, now_in: Json) -> Json:
    """The layer's frame when the frame that it was drawn in takes another size."""
    frame = dict(layer["frame"])
    for axis, start, extent in (("horizontal", "x", "width"), ("vertical", "y", "height")):
        old = drawn_in[extent]
        new = now_in[extent]
        if old and old != new:
            offset, size = _resize_span(
                frame[start], frame[extent], pins=pins_of(layer, axis), old=old, new=new
            )
            frame[start] = offset
            frame[extent] = max(size, 0)
    return frame


def _resize_span(offset: float, size: float, *, pins: Pins, old: float, new: float) -> tuple[float, float]:
    """A layer's offset and size along one axis, when its parent's size goes from `old` to `new`."""
    growth = new - old
    if pins.near and pins.far:
        return offset, size + growth
    if pins.size and pins.near:
        return offset, size
    if pins.size and pins.far:
        return offset + growth, size
    if pins.size:
        centre = (offset + size / 2) * new / old
        return centre - size / 2, size
    if pins.near:
        scale = (new - offset) / (old - offset) if old != offset else 1
        return offset, size * scale
    if pins.far:
        end = offset + size
        scale = (end + growth) / end if end else 1
        return offset * scale, size * scale
    return offset * new / old, size * new / old

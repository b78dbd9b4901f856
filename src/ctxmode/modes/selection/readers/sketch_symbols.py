"""What an instance does to its symbol's layers: overrides, and resizing."""

from typing import Any

from ctxmode.modes.selection.readers.design import Json
from ctxmode.modes.selection.readers.sketch_styles import COLOUR, FONT, pins, text_runs

Overrides = dict[str, dict[str, Any]]
"""By the path of layer ids below an instance, then by what is overridden."""


def overrides_of(instance: Json) -> Overrides:
    found: Overrides = {}
    for override in instance.get("overrideValues") or ():
        path, _, kind = override["overrideName"].rpartition("_")
        found.setdefault(path, {})[kind] = override["value"]
    return found


def inside(instance: Json, outer: Overrides) -> Overrides:
    """The overrides for an instance's layers. Those of the instances around it win."""
    found, prefix = overrides_of(instance), instance["do_objectID"] + "/"
    for path, values in outer.items():
        if path.startswith(prefix):
            found[path.removeprefix(prefix)] = found.get(path.removeprefix(prefix), {}) | values
    return found


def overridden(layer: Json, values: dict[str, Any], shared_styles: dict[str, Json]) -> Json:
    """A copy of the layer. What cannot be applied is kept under `unapplied`."""
    layer = layer | {"unapplied": {}}
    # A shared style comes first, so that single properties can be laid over it.
    for kind, value in sorted(values.items(), key=lambda item: not item[0].endswith("Style")):
        style = layer.get("style") or {}
        paints, _, index = kind.removeprefix("color:").partition("-")
        if kind == "stringValue":
            layer |= _restyled(layer, {}, value)
        elif kind == "symbolID":
            layer |= {"symbolID": value} if value else {"isVisible": False}
        elif kind in ("isVisible", "image"):
            layer[kind] = value
        elif kind in ("layerStyle", "textStyle") and value in shared_styles:
            layer |= {"style": shared_styles[value]["value"], "sharedStyleID": value}
            if "attributedString" in layer:
                layer["attributedString"] = {"string": layer["attributedString"]["string"]}
        elif kind == "fillColor":
            layer["style"] = style | {"fills": [{"color": value}]}
        elif kind == "textColor":
            layer |= _restyled(layer, {COLOUR: value})
        elif kind == "textSize" and (runs := text_runs(layer)):
            font = runs[0]["attributes"].get(FONT, {}).get("attributes", {})
            layer |= _restyled(layer, {FONT: {"attributes": font | {"size": float(value)}}})
        elif index.isdigit() and int(index) < len(before := style.get(paints + "s") or ()):
            after = [one | {"color": value} if at == int(index) else one for at, one in enumerate(before)]
            layer["style"] = style | {paints + "s": after}
        else:
            layer["unapplied"][f"override-{kind}"] = str(value)
    return layer


def _restyled(layer: Json, attributes: Json, string: str | None = None) -> Json:
    runs = [one | {"attributes": one["attributes"] | attributes} for one in text_runs(layer)]
    text = layer.get("attributedString", {}).get("string", "") if string is None else string
    return {"attributedString": {"string": text, "attributes": runs if string is None else runs[:1]}}


def resized(layer: Json, drawn_in: Json, now_in: Json) -> Json:
    """The layer's frame when the frame that it was drawn in takes another size."""
    frame = dict(layer["frame"])
    for axis, start, extent in (("horizontal", "x", "width"), ("vertical", "y", "height")):
        old, new, at, size = drawn_in[extent], now_in[extent], frame[start], frame[extent]
        if old == new or not old:
            continue
        near, is_fixed, far = pins(layer, axis)
        if near and far:
            size += new - old
        elif is_fixed:
            at = at if near else at + new - old if far else (at + size / 2) * new / old - size / 2
        elif near:
            size *= (new - at) / (old - at) if old != at else 1
        elif far:
            scale = (at + size + new - old) / (at + size) if at + size else 1
            at, size = at * scale, size * scale
        else:
            at, size = at * new / old, size * new / old
        frame[start], frame[extent] = at, max(size, 0)
    return frame

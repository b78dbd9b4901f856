"""Where a Figma node is. An export may state its transform and size, its bounds, or both."""

from typing import NamedTuple

from ctxmode.modes.selection.readers import geometry
from ctxmode.modes.selection.readers.design import Json
from ctxmode.modes.selection.readers.element import Box
from ctxmode.modes.selection.readers.geometry import Matrix


class Place(NamedTuple):
    world: Matrix = Matrix()
    """From the node's coordinates to the canvas. The offset holds only if it `is_known`."""
    is_known: bool = False
    local: Matrix = Matrix()
    box: Box | None = None
    canvas: Box | None = None


def place_of(node: Json, outer: Place) -> Place:
    if node["type"] in ("DOCUMENT", "CANVAS"):
        return Place(is_known=True)
    stated, size, seen = _transform(node), _size(node), node.get("absoluteBoundingBox")
    local = stated or geometry.turn(node.get("rotation") or 0)
    world = outer.world.after(local)
    if not seen or seen["x"] is None:
        if not (stated and size):
            return Place(world, False, local)
        canvas = geometry.bounds(world, *size) if outer.is_known else None
        return Place(world, outer.is_known, local, geometry.unturned(local, *size), canvas)
    canvas = geometry.rounded(seen["x"], seen["y"], seen["width"], seen["height"])
    if not (size := size or geometry.size_within(world, seen["width"], seen["height"])):
        return Place(world, False, local, None, canvas)
    centre = seen["x"] + seen["width"] / 2, seen["y"] + seen["height"] / 2
    if outer.is_known:
        local = local.centred(size, outer.world.undo(*centre))
    box = geometry.unturned(local, *size) if stated or outer.is_known else None
    return Place(world.centred(size, centre), True, local, box, canvas)


def _transform(node: Json) -> Matrix | None:
    if not (rows := node.get("relativeTransform")) or None in (*rows[0], *rows[1]):
        return None
    (a, c, e), (b, d, f) = rows
    return Matrix(a, b, c, d, e, f)


def _size(node: Json) -> tuple[float, float] | None:
    size = node.get("size")
    return (size["x"], size["y"]) if size and size["x"] is not None else None

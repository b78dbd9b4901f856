"""Where a Figma node is. An export may state its transform and size, its bounds, or both."""

from typing import NamedTuple

from ctxmode.modes.selection.elements import geometry
from ctxmode.modes.selection.elements.element import Box
from ctxmode.modes.selection.elements.geometry import Matrix
from ctxmode.modes.selection.sources import Json


class Place(NamedTuple):
    """What is known of where a node is."""

    world: Matrix = Matrix()
    """From the node's coordinates to the canvas. Its offset holds only if the place `is_known`."""
    local: Matrix = Matrix()
    """From the node's coordinates to its parent's."""
    is_known: bool = False
    box: Box | None = None
    canvas: Box | None = None


def place_of(node: Json, parent: Place) -> Place:
    if node["type"] in ("DOCUMENT", "CANVAS"):
        return Place(is_known=True)
    transform = _stated_transform(node)
    size = _stated_size(node)
    local = transform or geometry.turn(node.get("rotation") or 0)
    world = parent.world.after(local)

    bounds = node.get("absoluteBoundingBox")
    if not bounds or bounds["x"] is None:
        if not transform or not size:
            return Place(world, local)
        canvas = geometry.bounds(world, *size) if parent.is_known else None
        return Place(
            world, local, is_known=parent.is_known, box=geometry.unturned(local, *size), canvas=canvas
        )

    canvas = geometry.rounded(bounds["x"], bounds["y"], bounds["width"], bounds["height"])
    size = size or geometry.size_within(world, bounds["width"], bounds["height"])
    if not size:
        return Place(world, local, canvas=canvas)
    centre = (bounds["x"] + bounds["width"] / 2, bounds["y"] + bounds["height"] / 2)
    if parent.is_known:
        local = local.centred(size, parent.world.undo(*centre))
    box = geometry.unturned(local, *size) if transform or parent.is_known else None
    return Place(world.centred(size, centre), local, is_known=True, box=box, canvas=canvas)


def _stated_transform(node: Json) -> Matrix | None:
    rows = node.get("relativeTransform")
    if not rows or any(None in row for row in rows):
        return None
    (a, c, e), (b, d, f) = rows
    return Matrix(a, b, c, d, e, f)


def _stated_size(node: Json) -> tuple[float, float] | None:
    size = node.get("size")
    if not size or size["x"] is None:
        return None
    return size["x"], size["y"]

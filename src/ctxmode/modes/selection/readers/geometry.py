"""Transforms between an element, its parent and the canvas."""

import math
from typing import NamedTuple

from ctxmode.modes.selection.readers.element import Box
from ctxmode.modes.selection.readers.values import number


class Matrix(NamedTuple):
    """(x, y) goes to (a·x + c·y + e, b·x + d·y + f), as in SVG."""

    a: float = 1.0
    b: float = 0.0
    c: float = 0.0
    d: float = 1.0
    e: float = 0.0
    f: float = 0.0

    def apply(self, x: float, y: float) -> tuple[float, float]:
        return self.a * x + self.c * y + self.e, self.b * x + self.d * y + self.f

    def undo(self, x: float, y: float) -> tuple[float, float]:
        a, b, c, d, e, f = self
        scale = a * d - b * c or 1.0
        return (d * (x - e) - c * (y - f)) / scale, (a * (y - f) - b * (x - e)) / scale

    def after(self, inner: "Matrix") -> "Matrix":
        a, b, c, d, _, _ = self
        p, q, r, s, x, y = inner
        return Matrix(a * p + c * q, b * p + d * q, a * r + c * s, b * r + d * s, *self.apply(x, y))

    def centred(self, size: tuple[float, float], centre: tuple[float, float]) -> "Matrix":
        """The same turn and flip, moved to put the centre of a box of this size there."""
        (a, b, c, d, _, _), (width, height), (x, y) = self, size, centre
        return Matrix(a, b, c, d, x - (a * width + c * height) / 2, y - (b * width + d * height) / 2)


def turn(clockwise_radians: float) -> Matrix:
    cos, sin = math.cos(clockwise_radians), math.sin(clockwise_radians)
    return Matrix(cos, sin, -sin, cos)


def rounded(x: float, y: float, width: float, height: float) -> Box:
    return Box(round(x, 2) + 0.0, round(y, 2) + 0.0, round(width, 2), round(height, 2))


def unturned(matrix: Matrix, width: float, height: float) -> Box:
    x, y = matrix.apply(width / 2, height / 2)
    return rounded(x - width / 2, y - height / 2, width, height)


def bounds(matrix: Matrix, width: float, height: float) -> Box:
    x, y = matrix.apply(width / 2, height / 2)
    across = abs(matrix.a) * width + abs(matrix.c) * height
    down = abs(matrix.b) * width + abs(matrix.d) * height
    return rounded(x - across / 2, y - down / 2, across, down)


def size_within(matrix: Matrix, across: float, down: float) -> tuple[float, float] | None:
    """The size that has these bounds once turned. At 45°, many have."""
    cos, sin = abs(matrix.a), abs(matrix.b)
    if abs(scale := cos * cos - sin * sin) < 0.01:
        return None
    return (across * cos - down * sin) / scale, (down * cos - across * sin) / scale


def orientation(matrix: Matrix) -> dict[str, str]:
    """As a flip and then a clockwise rotation in degrees, which is CSS's `rotate() scale()`."""
    found = {}
    sign = -1 if matrix.a * matrix.d < matrix.b * matrix.c else 1
    angle = round(math.degrees(math.atan2(sign * matrix.b, sign * matrix.a)), 2)
    if sign < 0 and abs(angle) > 90:
        found["flip"], angle = "vertical", angle - math.copysign(180, angle)
    elif sign < 0:
        found["flip"] = "horizontal"
    if angle:
        found["rotation"] = number(180 if angle == -180 else angle)
    return found

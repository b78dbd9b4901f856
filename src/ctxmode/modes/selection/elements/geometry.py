"""Transforms between an element, its parent and the canvas."""

import math
from functools import lru_cache
from typing import NamedTuple

from ctxmode.modes.selection.elements.element import Box
from ctxmode.modes.selection.elements.values import number

_DECIMALS = 2
_QUARTER_TURN = 90
_HALF_TURN = 180
_LEAST_DETERMINANT = 0.01


class Matrix(NamedTuple):
    """(x, y) goes to (a·x + c·y + e, b·x + d·y + f), as in SVG."""

    a: float = 1.0
    b: float = 0.0
    c: float = 0.0
    d: float = 1.0
    e: float = 0.0
    f: float = 0.0

    @property
    def determinant(self) -> float:
        return self.a * self.d - self.b * self.c

    def apply(self, x: float, y: float) -> tuple[float, float]:
        return self.a * x + self.c * y + self.e, self.b * x + self.d * y + self.f

    def undo(self, x: float, y: float) -> tuple[float, float]:
        scale = self.determinant or 1.0
        x -= self.e
        y -= self.f
        return (self.d * x - self.c * y) / scale, (self.a * y - self.b * x) / scale

    def after(self, inner: "Matrix") -> "Matrix":
        return Matrix(
            self.a * inner.a + self.c * inner.b,
            self.b * inner.a + self.d * inner.b,
            self.a * inner.c + self.c * inner.d,
            self.b * inner.c + self.d * inner.d,
            *self.apply(inner.e, inner.f),
        )

    def centred(self, size: tuple[float, float], centre: tuple[float, float]) -> "Matrix":
        """The same turn and flip, moved to put the centre of a box of this size there."""
        width, height = size
        x, y = centre
        left = x - (self.a * width + self.c * height) / 2
        top = y - (self.b * width + self.d * height) / 2
        return Matrix(self.a, self.b, self.c, self.d, left, top)


def turn(clockwise_radians: float) -> Matrix:
    cos = math.cos(clockwise_radians)
    sin = math.sin(clockwise_radians)
    return Matrix(cos, sin, -sin, cos)


def rounded(x: float, y: float, width: float, height: float) -> Box:
    return Box(_round(x), _round(y), _round(width), _round(height))


@lru_cache(maxsize=4096)  # a page repeats a few lengths many times, and `round` is slow
def _round(length: float) -> float:
    return round(length, _DECIMALS) + 0.0  # the sum turns -0.0 into 0.0


def unturned(matrix: Matrix, width: float, height: float) -> Box:
    """Where a box is before it is turned about its centre."""
    x, y = matrix.apply(width / 2, height / 2)
    return rounded(x - width / 2, y - height / 2, width, height)


def bounds(matrix: Matrix, width: float, height: float) -> Box:
    """The upright box around a turned one."""
    x, y = matrix.apply(width / 2, height / 2)
    across = abs(matrix.a) * width + abs(matrix.c) * height
    down = abs(matrix.b) * width + abs(matrix.d) * height
    return rounded(x - across / 2, y - down / 2, across, down)


def size_within(matrix: Matrix, across: float, down: float) -> tuple[float, float] | None:
    """The size that has these bounds once turned. None near 45°, where many have."""
    cos = abs(matrix.a)
    sin = abs(matrix.b)
    determinant = cos * cos - sin * sin
    if abs(determinant) < _LEAST_DETERMINANT:
        return None
    return (across * cos - down * sin) / determinant, (down * cos - across * sin) / determinant


def orientation(matrix: Matrix) -> dict[str, str]:
    """As a flip and then a clockwise rotation in degrees, which is CSS's `rotate() scale()`."""
    layout = {}
    is_flipped = matrix.determinant < 0
    sign = -1 if is_flipped else 1
    angle = round(math.degrees(math.atan2(sign * matrix.b, sign * matrix.a)), _DECIMALS)
    if is_flipped and abs(angle) > _QUARTER_TURN:
        layout["flip"] = "vertical"
        angle -= math.copysign(_HALF_TURN, angle)
    elif is_flipped:
        layout["flip"] = "horizontal"
    if angle == -_HALF_TURN:
        angle = _HALF_TURN
    if angle:
        layout["rotation"] = number(angle)
    return layout

"""Token values as text: DTCG's structured values, and Tokens Studio's arithmetic."""

import ast
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ctxmode.modes.selection.elements.values import FULL_CHANNEL, colour, number
from ctxmode.modes.selection.sources import Json


def _round_half_up(value: float, places: float = 0) -> float:
    scale = math.pow(10, places)
    return math.floor(value * scale + 0.5) / scale


_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "round": _round_half_up,
    "roundTo": _round_half_up,
    "floor": math.floor,
    "ceil": math.ceil,
    "abs": abs,
    "min": min,
    "max": max,
    "unit": float,
}
_LENGTH = re.compile(r"(?P<amount>[\d.]+)(?P<unit>px|rem|em|%|ms|pt|vw|vh)")
_ARITHMETIC = re.compile(r"[*^(]| [-+/] ")
_HEX_COLOUR = re.compile(r"#(?:(?P<short>\w{3})|(?P<long>\w{6})(?:\w\w)?)")
_ALPHA = re.compile(r"(\d*\.)?\d+%?")
_HEX_IN_RGBA = re.compile(r"rgba\(\s*(?P<hex>#\w+)\s*,\s*(?P<alpha>[\d.%]+)\s*\)")
_LONGEST_SUM = 200
_LARGE_NUMBER = 1e5  # near where the `g` format turns to exponents
_LEAST_BYTE_CHANNEL = 2  # Style Dictionary's channels run to 255, and Figma's to 1


def format_value(value: Any, format_part: Callable[[Any], str]) -> str:
    """`format_part` formats a value inside this one, which may be an alias."""
    if isinstance(value, list):
        return ", ".join(map(format_part, value))
    if isinstance(value, float):
        return _format_float(value)
    if not isinstance(value, dict):
        return str(value).lower()
    if {"r", "g", "b"} <= value.keys():
        channels = [float(format_part(value[name])) for name in "rgb"]
        full = FULL_CHANNEL if max(channels) >= _LEAST_BYTE_CHANNEL else 1
        red, green, blue = (channel / full for channel in channels)
        return colour(red, green, blue, value.get("a", 1))
    if {"value", "unit"} <= value.keys():
        return format_part(value["value"]) + str(value["unit"])
    if "colorSpace" in value:
        return _format_dtcg_colour(value, format_part)
    fields = ", ".join(f"{key} {format_part(part)}" for key, part in value.items())
    return f"({fields})"


def _format_dtcg_colour(value: Json, format_part: Callable[[Any], str]) -> str:
    channels = value.get("components") or value["channels"]
    alpha = value.get("alpha", 1)
    if value["colorSpace"] == "srgb":
        with suppress(ValueError):  # a channel may be "none"
            return colour(*(float(format_part(channel)) for channel in (*channels, alpha)))
    opacity = f" / {format_part(alpha)}" if alpha != 1 else ""
    return f"{value['colorSpace']}({' '.join(map(format_part, channels))}{opacity})"


def with_alpha(hex_colour: str, alpha: str) -> str:
    """The colour at that opacity, or "" when either cannot be read."""
    match = _HEX_COLOUR.fullmatch(hex_colour)
    if not match or not _ALPHA.fullmatch(alpha):
        return ""
    digits = match["long"] or "".join(digit * 2 for digit in match["short"])
    red, green, blue = (channel / FULL_CHANNEL for channel in bytes.fromhex(digits))
    opacity = float(alpha.removesuffix("%"))
    if alpha.endswith("%"):
        opacity /= 100
    return colour(red, green, blue, opacity)


def calculate(text: str) -> str:
    """Work out `4px * 2` and `rgba(#000, 0.3)`. Anything else is returned as it is."""
    if len(text) > _LONGEST_SUM or not _ARITHMETIC.search(text):
        return text
    faded = _HEX_IN_RGBA.fullmatch(text)
    if faded:
        return with_alpha(faded["hex"], faded["alpha"]) or text
    units = {length["unit"] for length in _LENGTH.finditer(text)}
    if len(units) > 1:
        return text
    # A bare number counts as pixels. Any other unit is marked, so that the two are not mixed.
    template = r"\g<amount>" if units == {"px"} else r"unit(\g<amount>)"
    expression = _LENGTH.sub(template, text).replace("^", "**").strip()
    try:
        result = _evaluate(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, KeyError, ArithmeticError):
        return text
    return _format_float(result) + "".join(units)


def _format_float(value: float) -> str:
    return f"{value:.6g}" if abs(value) < _LARGE_NUMBER else number(value)


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand)
        case ast.BinOp(left=left, op=op, right=right) if not _mixes_units(node):
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _FUNCTIONS[name](*map(_evaluate, arguments))
    raise ValueError("not arithmetic")


def _mixes_units(node: ast.BinOp) -> bool:
    """As `2em + 20` and `1000 / 20em` do."""
    left_has_unit = "unit(" in ast.unparse(node.left)
    right_has_unit = "unit(" in ast.unparse(node.right)
    if isinstance(node.op, ast.Add | ast.Sub):
        return left_has_unit != right_has_unit
    return isinstance(node.op, ast.Div) and right_has_unit

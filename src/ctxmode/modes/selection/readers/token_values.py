"""Token values as text: DTCG's structured values, and Tokens Studio's arithmetic."""

import ast
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ctxmode.modes.selection.readers.values import colour, number

_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **dict.fromkeys(
        ("round", "roundTo"), lambda x, places=0: math.floor(x * 10.0**places + 0.5) / 10.0**places
    ),
    **{"floor": math.floor, "ceil": math.ceil, "abs": abs, "min": min, "max": max, "unit": float},
}
_LENGTH = re.compile(r"([\d.]+)(px|rem|em|%|ms|pt|vw|vh)")
_ARITHMETIC = re.compile(r"[*^(]| [-+/] ")
_LONGEST_SUM = 200


def spelt(value: Any, part: Callable[[Any], str]) -> str:
    """`part` spells a value inside this one, which may be an alias."""
    if isinstance(value, list):
        return ", ".join(map(part, value))
    if not isinstance(value, dict):
        return _figure(value) if isinstance(value, float) else str(value).lower()
    if {"r", "g", "b"} <= value.keys():
        channels = [float(part(value[name])) for name in "rgb"]
        full = 255 if max(channels) >= 2 else 1  # Style Dictionary's run to 255, and Figma's to 1
        red, green, blue = (channel / full for channel in channels)
        return colour(red, green, blue, value.get("a", 1))
    if {"value", "unit"} <= value.keys():
        return part(value["value"]) + str(value["unit"])
    if "colorSpace" in value:
        channels, alpha = value.get("components") or value["channels"], value.get("alpha", 1)
        if value["colorSpace"] == "srgb":
            with suppress(ValueError):
                return colour(*(float(part(one)) for one in (*channels, alpha)))
        opacity = f" / {part(alpha)}" if alpha != 1 else ""
        return f"{value['colorSpace']}({' '.join(map(part, channels))}{opacity})"
    return "(" + ", ".join(f"{key} {part(inner)}" for key, inner in value.items()) + ")"


def with_alpha(hexadecimal: str, alpha: str) -> str:
    """The colour at that opacity, or "" when either cannot be read."""
    if not (re.fullmatch(r"#(\w{3}|\w{6}|\w{8})", hexadecimal) and re.fullmatch(r"(\d*\.)?\d+%?", alpha)):
        return ""
    digits = hexadecimal[1:7] if len(hexadecimal) > 4 else "".join(digit * 2 for digit in hexadecimal[1:])
    red, green, blue = (channel / 255 for channel in bytes.fromhex(digits))
    return colour(red, green, blue, float(alpha.rstrip("%")) / (100 if "%" in alpha else 1))


def computed(text: str) -> str:
    """Work out `4px * 2` and `rgba(#000, 0.3)`. Anything else is returned as it is."""
    if len(text) > _LONGEST_SUM or not _ARITHMETIC.search(text):
        return text
    if faded := re.fullmatch(r"rgba\(\s*(#\w+)\s*,\s*([\d.%]+)\s*\)", text):
        return with_alpha(faded[1], faded[2]) or text
    units = {unit for _, unit in _LENGTH.findall(text)}
    if len(units) > 1:
        return text
    # A bare number counts as pixels. Any other unit is marked, so that the two are not mixed.
    expression = _LENGTH.sub(r"\1" if units == {"px"} else r"unit(\1)", text).replace("^", "**")
    try:
        return _figure(_evaluate(ast.parse(expression.strip(), mode="eval").body)) + "".join(units)
    except (SyntaxError, ValueError, TypeError, KeyError, ArithmeticError):
        return text


def _figure(value: float) -> str:
    return f"{value:.6g}" if abs(value) < 1e5 else number(value)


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
    left, right = ("unit(" in ast.unparse(side) for side in (node.left, node.right))
    return left != right if isinstance(node.op, ast.Add | ast.Sub) else isinstance(node.op, ast.Div) and right

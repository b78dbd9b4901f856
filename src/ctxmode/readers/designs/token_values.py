"""Token values as text: DTCG's structured values, and Tokens Studio's arithmetic."""

import ast
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ctxmode.readers.designs.values import colour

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
    **{"floor": math.floor, "ceil": math.ceil, "abs": abs, "min": min, "max": max},
}
_UNIT = re.compile(r"(?<=\d)(px|rem|em|%|ms)")
_ARITHMETIC = re.compile(r"[*^(]| [-+/] ")
_LONGEST_SUM = 200


def spelt(value: Any, part: Callable[[Any], str]) -> str:
    """`part` spells a value inside this one, which may be an alias."""
    if isinstance(value, list):
        return ", ".join(map(part, value))
    if not isinstance(value, dict):
        return f"{value:.6g}" if isinstance(value, float) else str(value).lower()
    if {"r", "g", "b"} <= value.keys():
        return colour(value["r"], value["g"], value["b"], value.get("a", 1))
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
    if not (re.fullmatch(r"#(\w{3}|\w{6}|\w{8})", hexadecimal) and re.fullmatch(r"\d*\.?\d+%?", alpha)):
        return ""
    digits = hexadecimal[1:7] if len(hexadecimal) > 4 else "".join(digit * 2 for digit in hexadecimal[1:])
    red, green, blue = (channel / 255 for channel in bytes.fromhex(digits))
    return colour(red, green, blue, float(alpha.rstrip("%")) / (100 if "%" in alpha else 1))


def computed(text: str) -> str:
    """Work out `4px * 2` and `rgba(#000, 0.3)`. Anything else is returned as it is."""
    if faded := re.fullmatch(r"rgba\(\s*(#\w+)\s*,\s*([\d.%]+)\s*\)", text):
        return with_alpha(faded[1], faded[2]) or text
    units = set(_UNIT.findall(text))
    if len(units) > 1 or len(text) > _LONGEST_SUM or not _ARITHMETIC.search(text):
        return text
    try:
        result = _evaluate(ast.parse(_UNIT.sub("", text).replace("^", "**").strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, KeyError, ArithmeticError):
        return text
    return f"{result:.6g}{''.join(units)}"


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand)
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _FUNCTIONS[name](*map(_evaluate, arguments))
    raise ValueError("not arithmetic")

"""One spelling for numbers, colours, gradients and shadows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

FULL_CHANNEL = 255
_ROUND_UP = 0.501  # a channel saved as a 32-bit float can fall just short of its half
_WORD_BREAK = r"(?<=[a-z])(?=[A-Z])|_"


@lru_cache(maxsize=4096)
def number(value: float) -> str:
    """To two decimals, with no trailing zeros."""
    text = f"{value + 0.0:.2f}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def colour(red: float, green: float, blue: float, alpha: float = 1.0) -> str:
    """Hex from channels between 0 and 1, with alpha unless it is opaque."""
    channels = [_byte(red), _byte(green), _byte(blue)]
    if _byte(alpha) != FULL_CHANNEL:
        channels.append(_byte(alpha))
    return "#" + bytes(channels).hex()


def _byte(channel: float) -> int:
    return min(FULL_CHANNEL, max(0, int(channel * FULL_CHANNEL + _ROUND_UP)))


def percent(fraction: float) -> str:
    return f"{number(fraction * 100)}%"


def sides(values: Sequence[float]) -> str:
    """Four sides or corners, shortened as CSS does."""
    top, right, bottom, left = map(number, values)
    if left != right:
        return f"{top} {right} {bottom} {left}"
    if top != bottom:
        return f"{top} {right} {bottom}"
    return top if top == right else f"{top} {right}"


def gradient(kind: str, points: Iterable[Sequence[float]], stops: Iterable[tuple[str, float]]) -> str:
    """The points are its start and end, as fractions of the element's size."""
    line = " to ".join(f"{number(x)},{number(y)}" for x, y in points)
    colours = ", ".join(f"{tint} {percent(position)}" for tint, position in stops)
    return f"{kind}-gradient({line}, {colours})"


def shadow(lengths: Iterable[float], tint: str, *, is_inner: bool) -> str:
    text = " ".join([*map(number, lengths), tint])
    return f"inset {text}" if is_inner else text


def keyword(name: str) -> str:
    """`SPACE_BETWEEN` and `spaceBetween` as `space-between`."""
    return re.sub(_WORD_BREAK, "-", name).lower()


def text_run(text: str, style: Mapping[str, str], base: Mapping[str, str]) -> str:
    """A stretch of text with what sets it apart from the base style, or "" if nothing does."""
    changed = [name for name in {**style, **base} if style.get(name) != base.get(name)]
    if not changed or not text:
        return ""
    settings = " ".join(f"{name}={style.get(name, 'none')}" for name in changed)
    return f"“{text}” {settings}"


def utf16_part(text: str, start: float, length: float) -> str:
    """Figma and Sketch count text in UTF-16 units."""
    units = text.encode("utf-16-le", "surrogatepass")
    return units[2 * int(start) : 2 * int(start + length)].decode("utf-16-le", "ignore")


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2

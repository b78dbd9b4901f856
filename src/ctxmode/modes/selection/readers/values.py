"""One spelling for numbers, colours, gradients and shadows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache


@lru_cache(4096)
def number(value: float) -> str:
    return f"{value + 0.0:.2f}".rstrip("0").rstrip(".") if abs(value) >= 0.005 else "0"


def colour(red: float, green: float, blue: float, alpha: float = 1.0) -> str:
    """Hex from channels between 0 and 1, with alpha unless it is opaque."""
    channels = bytes(min(255, max(0, int(channel * 255 + 0.501))) for channel in (red, green, blue, alpha))
    return "#" + (channels[:3] if channels[3] == 255 else channels).hex()


def sides(values: Sequence[float]) -> str:
    """Four sides or corners, shortened as CSS does."""
    top, right, bottom, left = spelt = [number(value) for value in values]
    return " ".join(spelt if left != right else spelt[:3] if top != bottom else dict.fromkeys(spelt[:2]))


def gradient(kind: str, points: Iterable[Sequence[float]], stops: Iterable[tuple[str, float]]) -> str:
    """The points are its start and end, as fractions of the element's size."""
    line = " to ".join(f"{number(x)},{number(y)}" for x, y in points)
    return f"{kind}-gradient({line}, {', '.join(f'{c} {number(at * 100)}%' for c, at in stops)})"


def shadow(is_inner: bool, lengths: Iterable[float], tint: str) -> str:
    return f"{'inset ' if is_inner else ''}{' '.join(map(number, lengths))} {tint}"


def keyword(name: str) -> str:
    """`SPACE_BETWEEN` and `spaceBetween` as `space-between`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", "-", name).lower()


def run(text: str, own: Mapping[str, str], base: Mapping[str, str]) -> str:
    """A stretch of text with what sets it apart, or "" if nothing does."""
    apart = [f"{name}={own.get(name, 'none')}" for name in {**own, **base} if own.get(name) != base.get(name)]
    return f"“{text}” {' '.join(apart)}" if apart and text else ""


def utf16_part(text: str, start: float, length: float) -> str:
    """Both tools count text in UTF-16 units."""
    units = text.encode("utf-16-le", "surrogatepass")
    return units[2 * int(start) : 2 * int(start + length)].decode("utf-16-le", "ignore")

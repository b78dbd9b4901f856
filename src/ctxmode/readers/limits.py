"""How large a source may be for its structure to be read: that takes hundreds of bytes a line or value."""

from itertools import filterfalse

from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

_MOST_BYTES = 64 << 20
_MOST_LINES = 1_000_000
_MOST_VALUES = 5_000_000
_SEPARATORS = b"\n,;|\t[{<>"  # about one for each value or cell, and two for a tag
_NESTED_START = lazy_regex(rb"\s*[\[{]")
_WINDOWS = 64
_WINDOW_BYTES = 1 << 13


def passed_limit(*sources: Source) -> str:
    """The limit that these sources are over together, such as `64 MB`, or "" if there is none."""
    contents = [source.content for source in sources if not source.is_binary]
    size = sum(map(len, contents))
    if size > _MOST_BYTES:
        return f"{_MOST_BYTES >> 20} MB"
    if size <= _MOST_LINES:
        return ""
    if sum(map(estimated_values, contents)) > _MOST_VALUES:
        return f"{_MOST_VALUES:,} values"
    flat = filterfalse(_NESTED_START.match, contents)  # indenting gives JSON many lines, which cost nothing
    if sum(_estimated_count(content, b"\n") for content in flat) > _MOST_LINES:
        return f"{_MOST_LINES:,} lines"
    return ""


def estimated_values(content: bytes) -> float:
    """About how many values or cells it has, for a reader whose cost follows those and not its size."""
    return _estimated_count(content, _SEPARATORS)


def _estimated_count(content: bytes, marks: bytes) -> float:
    """How many of these bytes it has, going by windows that are spread through it."""
    starts = range(0, len(content), max(len(content) // _WINDOWS, _WINDOW_BYTES))
    sample = b"".join(content[start : start + _WINDOW_BYTES] for start in starts)
    return sum(map(sample.count, marks)) * len(content) / max(len(sample), 1)

"""JSON, JSON Lines, and values one after another as jq prints them."""

import json
import re
from bisect import bisect_right
from typing import TYPE_CHECKING, Any

from ctxmode.readers.signs import extension
from ctxmode.readers.tree import Document, Node
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_OPENING = lazy_regex(
    r"""
    ^[ \t]* (?:
        \{ \s* ["}]                                           # an object
      | \[ \s* ["\[\]{]                                       # an array of strings, arrays or objects
      | \[ \s* (?: -?[\d.eE+-]+ | true|false|null ) \s* [,\]]  # an array of other values
    )
    """,
    re.MULTILINE | re.VERBOSE,
)
_SPACE_BEFORE_VALUE = lazy_regex(r"\s*(?=[{\[])")
_LONGEST_PREAMBLE = 4200  # characters of warnings or headers that may come first
_CHARACTERS_PER_STRAY = 10  # at most a tenth of the text is not JSON
_VALUES_PER_STRAY = 10
_FREE_STRAYS = 3  # lines that are not JSON, however short the stream

# Strings are matched so that what is inside them is passed over.
_STRING = r'"(?>(?:[^"\\\n]++|\\.)*)"?'
_STRING_OR_COMMENT = lazy_regex(_STRING + r"|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_STRING_OR_TRAILING_COMMA = lazy_regex(_STRING + r"|,(?=\s*[}\]])")
_LONGEST_WITH_COMMENTS = 4 << 20  # characters

_IS_STRUCTURE = bytes(code in b'",[]{}' for code in range(256))
_BRACKET_TO_BRACE = 0x20  # the bit by which [ ] differ from { }
_OFFSET_BITS = 32

decode_at = json.JSONDecoder(strict=False).raw_decode
"""The value that starts at an offset of a text, and the offset of its end."""


def parse_json(source: Source) -> Document | None:
    """None unless nine tenths of the text is JSON. Raises RecursionError past some 900 levels."""
    is_named = extension(source) in ("json", "jsonc")
    if not is_named and not _OPENING.search(source.head(_LONGEST_PREAMBLE)):
        return None  # so a large log is never decoded whole
    text = source.text
    document = _parse(text)
    if document or not is_named or len(text) > _LONGEST_WITH_COMMENTS:
        return document
    return _parse(as_strict(text))


def starts_as_json(source: Source) -> bool:
    return bool(_OPENING.match(source.head(_LONGEST_PREAMBLE).lstrip()))


def as_strict(text: str) -> str:
    """JSON as people type it, with spaces in place of its comments and trailing commas."""
    text = _STRING_OR_COMMENT.sub(_blank_unless_string, text)
    return _STRING_OR_TRAILING_COMMA.sub(_blank_unless_string, text)


def _blank_unless_string(match: re.Match[str]) -> str:
    """Spaces keep every offset as it was."""
    if match[0].startswith('"'):
        return match[0]
    return re.sub(".", " ", match[0])


def _parse(text: str) -> Document | None:
    opening = _OPENING.search(text, 0, _LONGEST_PREAMBLE)
    if not opening:
        return None
    preamble = text[: opening.start()].strip()
    is_inside_a_value = preamble.startswith("{") or preamble.endswith(("[", ","))
    if is_inside_a_value or len(preamble) * _CHARACTERS_PER_STRAY > len(text):
        return None
    values, edges = _top_values(text, opening.start())
    if not values:
        return None
    outside = len(preamble) + len(text) - edges[-1]
    if outside * _CHARACTERS_PER_STRAY > len(text):
        return None

    is_stream = len(values) > 1
    return Document(
        format="JSON Lines" if is_stream else "JSON",
        root=Node(values if is_stream else values[0], edges[0], edges[-1]),
        starts=_CommaIndex(text, edges, is_stream).starts,
        is_stream=is_stream,
        strict=text,
    )


def _top_values(text: str, start: int) -> tuple[list[Any], list[int]]:
    """The top-level values, and where each starts followed by where the last ends."""
    values: list[Any] = []
    edges = [start]
    while True:
        try:
            value, end = _next_value(text, edges[-1])
        except ValueError:
            return values, edges
        ends_line = text.startswith("\n", end)
        values.append(value)
        edges.append(end + 1 if ends_line else end)
        if len(values) == 1 and ends_line and text.find("\n", start, end) < 0:
            return _rest_by_line(text, values, edges)


def _rest_by_line(text: str, values: list[Any], edges: list[int]) -> tuple[list[Any], list[int]]:
    """Continue with JSON Lines. A few other lines may stand among them, and are kept as strings."""
    strays = 0
    start = edges[-1]
    while start < len(text):
        line_end = text.find("\n", start) + 1 or len(text)
        line = text[start:line_end]
        try:
            # An error counts the lines before it, so each line is decoded alone.
            value, length = _next_value(line, 0)
            start += length
            if line.startswith("\n", length):
                start += 1
        except ValueError:
            start = line_end
            if not line.strip():
                edges[-1] = start
                continue
            strays += 1
            if strays > _FREE_STRAYS + len(values) // _VALUES_PER_STRAY:
                return [], []
            value = line
        values.append(value)
        edges.append(start)
    while type(values[-1]) is str:
        values.pop()
        edges.pop()
    return values, edges


def _next_value(text: str, start: int) -> tuple[Any, int]:
    space = _SPACE_BEFORE_VALUE.match(text, start)
    if not space:
        raise ValueError("No object or array comes next.")
    return decode_at(text, space.end())


class _CommaIndex:
    """Finds members by the commas between them: one pass over a top-level value, however deep it is."""

    def __init__(self, text: str, edges: list[int], is_stream: bool) -> None:
        self._text = text
        self._edges = edges
        self._top_depth = 1 if is_stream else 0
        # One attribute, as threads share a document.
        self._latest: tuple[int, NDArray[np.int64]] | None = None

    def starts(self, node: Node) -> list[int]:
        if node.depth < self._top_depth:
            return self._edges[1:-1]
        commas = self._commas_of(bisect_right(self._edges, node.start))
        level = (node.depth - self._top_depth + 1) << _OFFSET_BITS
        low, high = commas.searchsorted((level + node.start, level + node.end))
        starts: list[int] = (commas[low:high] - level).tolist()
        return starts

    def _commas_of(self, number: int) -> "NDArray[np.int64]":
        latest = self._latest
        if latest is None or latest[0] != number:
            latest = (number, self._index(self._edges[number - 1], self._edges[number]))
            self._latest = latest
        return latest[1]

    def _index(self, start: int, end: int) -> "NDArray[np.int64]":
        """For each comma outside a string, its depth above 32 bits of the offset after it, sorted."""
        import numpy as np

        # One byte to a character, so that offsets agree with the text's.
        plain = self._text[start:end].encode("ascii", "replace")
        plain = plain.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        codes = np.frombuffer(plain + b" ", np.uint8)
        offsets = np.flatnonzero(np.frombuffer(plain.translate(_IS_STRUCTURE), np.bool_))
        in_string = np.logical_xor.accumulate(codes[offsets] == ord('"'))
        offsets = offsets[~in_string]

        marks = codes[offsets]
        braces = marks | _BRACKET_TO_BRACE
        steps = (braces == ord("{")).astype(np.int8) - (braces == ord("}"))
        is_comma = marks == ord(",")
        depths = steps.cumsum(dtype=np.int64)[is_comma]
        after = offsets[is_comma] + 1
        after += codes[after] == ord("\n")
        commas: NDArray[np.int64] = np.sort((depths << _OFFSET_BITS) | (after + start))
        return commas

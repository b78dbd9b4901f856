"""JSON, JSON Lines, and values one after another as jq prints them."""

import json
import re
from bisect import bisect_right
from typing import TYPE_CHECKING, Any

from ctxmode.readers.signs import extension
from ctxmode.readers.tree import Document, Node
from ctxmode.text.source import Source

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_OPENING = re.compile(
    r'^[ \t]*(?:\{\s*["}]|\[\s*(?:["\[\]{]|(?:-?[\d.eE+-]+|true|false|null)\s*[,\]]))', re.M
)
_NEXT = re.compile(r"\s*(?=[{\[])")
_PREAMBLE = 4000  # characters of warnings or headers that may come first
_STRING = r'"(?>(?:[^"\\\n]++|\\.)*)"?'
_COMMENT = re.compile(_STRING + r"|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
_MOST_LOOSE = 4 << 20
decode_at = json.JSONDecoder(strict=False).raw_decode


def parse_json(source: Source) -> Document | None:
    """None unless nine tenths of the text is JSON. Raises RecursionError past some 900 levels."""
    text = source.text
    if (document := _parse(text)) or extension(source) not in ("json", "jsonc") or len(text) > _MOST_LOOSE:
        return document
    return _parse(_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text)))


def _blanked(found: re.Match[str]) -> str:
    return found[0] if found[0][0] == '"' else re.sub(".", " ", found[0])


def _parse(text: str) -> Document | None:
    opening = _OPENING.search(text, 0, _PREAMBLE + 200)
    preamble = text[: opening.start()].strip() if opening else ""
    if (
        not opening
        or len(preamble) * 10 > len(text)
        or preamble.startswith("{")
        or preamble.endswith(("[", ","))
    ):
        return None
    values, edges = _values(text, opening.start())
    if not values or (len(text) - edges[-1] + len(preamble)) * 10 > len(text):
        return None
    if len(values) == 1:
        root = Node(values[0], edges[0], edges[1])
        return Document("JSON", root, _Commas(text, edges, 0).starts, False, text)
    return Document(
        "JSON Lines", Node(values, edges[0], edges[-1]), _Commas(text, edges, 1).starts, True, text
    )


def _values(text: str, start: int) -> tuple[list[Any], list[int]]:
    """The top-level values and their edges. Among values of one line each, a few other lines may stand."""
    values: list[Any] = []
    edges, strays, is_lines = [start], 0, False
    while start < len(text):
        stop = (text.find("\n", start) + 1 or len(text)) if is_lines else len(text)
        opening = _NEXT.match(text, start, stop)
        try:
            if not opening:
                raise ValueError
            # An error counts the lines before it, so a stream is decoded from each line alone.
            base = start if is_lines else 0
            value, end = decode_at(text[start:stop] if is_lines else text, opening.end() - base)
            end += base
            if not values:
                is_lines = text[end : end + 1] == "\n" and text.find("\n", start, end) < 0
            values.append(value)
            edges.append(start := end + (text[end : end + 1] == "\n"))
        except ValueError:
            if not is_lines:
                break
            if not text[start:stop].strip():
                edges[-1] = start = stop
                continue
            if (strays := strays + 1) > 3 + len(values) // 10:
                return [], []
            values.append(text[start:stop])
            edges.append(start := stop)
    while values and type(values[-1]) is str:
        del values[-1], edges[-1]
    return values, edges


class _Commas:
    """Finds members by the commas between them: one pass over a top-level value, however deep it is."""

    def __init__(self, text: str, edges: list[int], top: int) -> None:
        self._text, self._edges, self._top = text, edges, top
        self._indexed: tuple[int, NDArray[np.int64]] | None = None

    def starts(self, node: Node) -> list[int]:
        if node.depth < self._top:
            return self._edges[1:-1]
        number = bisect_right(self._edges, node.start)
        indexed = self._indexed
        if indexed is None or indexed[0] != number:
            indexed = self._indexed = number, self._index(self._edges[number - 1], self._edges[number])
        level, commas = (node.depth - self._top + 1) << 32, indexed[1]
        low, high = commas.searchsorted((level + node.start, level + node.end))
        found: list[int] = (commas[low:high] - level).tolist()
        return found

    def _index(self, start: int, end: int) -> "NDArray[np.int64]":
        """For each comma outside a string, its depth above 32 bits of the offset after it, sorted."""
        import numpy as np

        # One byte to a character, so that offsets agree with the text's.
        plain = (
            self._text[start:end].encode("ascii", "replace").replace(b"\\\\", b"__").replace(b'\\"', b"__")
        )
        codes = np.frombuffer(plain + b" ", np.uint8)
        at = np.flatnonzero(np.frombuffer(plain.translate(_STRUCTURE), np.bool_))
        at = at[~np.logical_xor.accumulate(codes[at] == ord('"'))]
        marks = codes[at]
        steps = (marks | 32 == ord("{")).astype(np.int8) - (marks | 32 == ord("}"))
        depths, at = steps.cumsum(dtype=np.int64)[marks == ord(",")], at[marks == ord(",")] + 1
        commas: NDArray[np.int64] = np.sort(depths << 32 | at + (codes[at] == ord("\n")) + start)
        return commas


_STRUCTURE = bytes(code in b'",[]{}' for code in range(256))

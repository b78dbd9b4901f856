"""Line ranges, which may cut a line: `120-180`, `7`, `900-`, `1:2001-1:4000`."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ctxmode.errors import BadInput
from ctxmode.types import Unit

_RANGE = re.compile(r"\s*(\d{1,12})(?::(\d{1,12}))?\s*(?:(-)\s*(?:(\d{1,12})(?::(\d{1,12}))?)?)?\s*")
_BREAKS = (("\n",), ("。", "！", "？", ". ", "? ", "! ", "; ", "；"), (" ", "，", ","))


def unit_of(lines: list[str], wanted: str) -> Unit:
    """The text of a range. A range that runs past the end stops there."""
    match = _RANGE.fullmatch(wanted)
    if not match:
        raise BadInput(f"{wanted!r} is not a range. Write 120-180, 120, 120- or LINE:COLUMN-LINE:COLUMN.")
    first, column, end_column = int(match[1]), int(match[2] or 0), int(match[5] or 0)
    last = int(match[4] or (len(lines) if match[3] else first))
    if not 1 <= first <= len(lines):
        raise BadInput(f"There is no line {first}: the source has {len(lines)} lines, counted from 1.")
    if last < first or (last == first and 0 < end_column < column):
        raise BadInput(f"The range {wanted} ends before it starts.")
    if last > len(lines) or end_column >= len(lines[last - 1]):
        last, end_column = min(last, len(lines)), 0
    chosen = lines[first - 1 : last]
    if end_column:
        chosen[-1] = chosen[-1][:end_column]
    chosen[0] = chosen[0][max(column - 1, 0) :]
    return Unit("\n".join(chosen), first, last, column, end_column)


def break_before(text: str, start: int, limit: int) -> int:
    """Where to end a piece that starts at `start` and must end by `limit`: a line, a sentence or a word."""
    for marks in _BREAKS:
        found = [
            at + len(mark) for mark in marks if (at := text.rfind(mark, (start + limit) // 2, limit)) >= 0
        ]
        if found:
            return max(found)
    return limit


def split(unit: Unit, size: int) -> Iterator[Unit]:
    """Cut a unit into pieces of at most `size` characters, each with its own range."""
    text = unit.text
    if len(text) <= size:
        yield unit
        return
    start, line, column = 0, unit.first, max(unit.column, 1)
    while start < len(text):
        end = len(text) if len(text) - start <= size else break_before(text, start, start + size)
        piece = text[start:end]
        ends_line = end < len(text) and (piece.endswith("\n") or text[end] == "\n")
        if ends_line:
            piece, end = (piece[:-1], end) if piece.endswith("\n") else (piece, end + 1)
        last = min(line + piece.count("\n"), unit.last)
        reached = len(piece) - piece.rfind("\n") - 1 + (column - 1 if last == line else 0)
        end_column = unit.end_column if end >= len(text) else 0 if ends_line else reached
        label = unit.label if start == 0 else ""
        yield replace(
            unit, text=piece, first=line, last=last, column=column, end_column=end_column, label=label
        )
        start, line, column = (end, min(last + 1, unit.last), 1) if ends_line else (end, last, reached + 1)


def rows(unit: Unit, size: int, lines: list[str] | None = None) -> list[Unit]:
    """A unit's lines that are not blank, each cut into pieces of at most `size` characters."""
    lines = lines or unit.text.split("\n")
    found = [Unit(line, at, at) for at, line in enumerate(lines, unit.first) if line and not line.isspace()]
    if found and found[0].first == unit.first:
        found[0].column = unit.column
    if found and found[-1].last == unit.last:
        found[-1].end_column = unit.end_column
    if max(map(len, lines)) <= size:
        return found
    return [piece for row in found for piece in (split(row, size) if len(row.text) > size else (row,))]

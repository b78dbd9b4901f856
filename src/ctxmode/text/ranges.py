"""Line ranges, which may cut a line: `120-180`, `7`, `900-`, `1:2001-1:4000`."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ctxmode.errors import BadInput
from ctxmode.types import Unit

_RANGE = re.compile(
    r"""
    \s* (?P<first>\d{1,12}) (?: : (?P<column>\d{1,12}) )? \s*
    (?: (?P<dash>-) \s* (?: (?P<last>\d{1,12}) (?: : (?P<end_column>\d{1,12}) )? )? )? \s*
    """,
    re.VERBOSE,
)
_LINE_ENDS = ("\n",)
_SENTENCE_ENDS = ("。", "！", "？", ". ", "? ", "! ", "; ", "；")
_WORD_ENDS = (" ", "，", ",")


def unit_of(lines: list[str], wanted: str) -> Unit:
    """The text of a range. A range that runs past the end stops there.

    Raises:
        BadInput: The range is malformed, or starts past the end.
    """
    match = _RANGE.fullmatch(wanted)
    if not match:
        raise BadInput(f"{wanted!r} is not a range. Write 120-180, 120, 120- or LINE:COLUMN-LINE:COLUMN.")
    first = int(match["first"])
    column = int(match["column"] or 0)
    end_column = int(match["end_column"] or 0)
    last = int(match["last"] or len(lines)) if match["dash"] else first
    if not 1 <= first <= len(lines):
        raise BadInput(f"There is no line {first}: the source has {len(lines)} lines, counted from 1.")
    if last < first or (last == first and 0 < end_column < column):
        raise BadInput(f"The range {wanted} ends before it starts.")
    if last > len(lines) or end_column >= len(lines[last - 1]):
        last = min(last, len(lines))
        end_column = 0
    chosen = lines[first - 1 : last]
    if end_column:
        chosen[-1] = chosen[-1][:end_column]
    if column:
        chosen[0] = chosen[0][column - 1 :]
    return Unit("\n".join(chosen), first=first, last=last, column=column, end_column=end_column)


def break_before(text: str, start: int, limit: int) -> int:
    """Where to end a piece that starts at `start` and must end by `limit`: a line, a sentence or a word."""
    middle = (start + limit) // 2
    for marks in (_LINE_ENDS, _SENTENCE_ENDS, _WORD_ENDS):
        end = 0
        for mark in marks:
            position = text.rfind(mark, middle, limit)
            if position >= 0:
                end = max(end, position + len(mark))
        if end:
            return end
    return limit


def split(unit: Unit, size: int) -> Iterator[Unit]:
    """Cut a unit into pieces of at most `size` characters, each with its own range."""
    text = unit.text
    if len(text) <= size:
        yield unit
        return
    start = 0
    line = unit.first
    column = max(unit.column, 1)
    label = unit.label
    while start < len(text):
        end = len(text)
        if end - start > size:
            end = break_before(text, start, start + size)
        piece = text[start:end]
        ends_line = end < len(text) and (piece.endswith("\n") or text[end] == "\n")
        if ends_line and piece.endswith("\n"):
            piece = piece[:-1]
        elif ends_line:
            end += 1

        last = min(line + piece.count("\n"), unit.last)
        reached = len(piece) - piece.rfind("\n") - 1
        if last == line:
            reached += column - 1
        end_column = 0 if ends_line else reached
        if end >= len(text):
            end_column = unit.end_column
        yield replace(
            unit, text=piece, first=line, last=last, column=column, end_column=end_column, label=label
        )

        start = end
        label = ""
        if ends_line:
            line = min(last + 1, unit.last)
            column = 1
        else:
            line = last
            column = reached + 1


def rows(unit: Unit, size: int, lines: list[str] | None = None) -> list[Unit]:
    """A unit's lines that are not blank, each cut into pieces of at most `size` characters."""
    lines = lines or unit.text.split("\n")
    numbered = enumerate(lines, unit.first)
    found = [Unit(line, number, number) for number, line in numbered if line and not line.isspace()]
    if found and found[0].first == unit.first:
        found[0].column = unit.column
    if found and found[-1].last == unit.last:
        found[-1].end_column = unit.end_column
    if max(map(len, lines)) <= size:
        return found
    pieces: list[Unit] = []
    for row in found:
        if len(row.text) > size:
            pieces.extend(split(row, size))
        else:
            pieces.append(row)
    return pieces

"""Line ranges, which may cut a line: `120-180`, `7`, `900-`, `1:2001-1:4000`."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.regexes import lazy_regex
from ctxmode.types import Unit, format_range

_RANGE = lazy_regex(
    r"""
    \s* (?P<first>\d{1,12}) (?: : (?P<column>\d{1,12}) )? \s*
    (?: (?P<dash>-) \s* (?: (?P<last>\d{1,12}) (?: : (?P<end_column>\d{1,12}) )? )? )? \s*
    """,
    re.VERBOSE,
)
_MOST_RANGES = 1000
_LINE_ENDS = ("\n",)
_SENTENCE_ENDS = ("。", "！", "？", ". ", "? ", "! ", "; ", "；")
_WORD_ENDS = (" ", "，", ",")


def unit_of(lines: Sequence[str], wanted: str) -> Unit:
    """The text of a range. A range that runs past the end stops there.

    Raises:
        BadInput: The range is malformed, or starts past the end.
    """
    return _with_text(_parse(lines, wanted), lines)


def units_of(lines: Sequence[str], wanted: str) -> list[Unit]:
    """The texts of ranges with commas between them, in the source's order. Those that touch are joined.

    Raises:
        BadInput: A range is malformed, or starts past the end.
        TooLarge: There are too many.
    """
    return [_with_text(place, lines) for place in places_of(lines, wanted)]


def places_of(lines: Sequence[str], wanted: str) -> list[Unit]:
    """As `units_of`, without their texts."""
    parts = [part for part in wanted.replace("，", ",").split(",") if part.strip()] or [wanted]
    if len(parts) > _MOST_RANGES:
        raise TooLarge(f"There are {len(parts)} ranges, and the limit is {_MOST_RANGES}.")
    joined: list[Unit] = []
    for unit in sorted((_parse(lines, part) for part in parts), key=_start):
        if not joined or _start(unit) > _after(joined[-1]):
            joined.append(unit)
        elif _after(unit) > _after(joined[-1]):
            joined[-1] = replace(joined[-1], last=unit.last, end_column=unit.end_column)
    return joined


def read_in_pieces(place: Unit, lines: Sequence[str], size: int) -> Iterator[Unit]:
    """A range's text in runs of lines, of which all but the last are longer than `size` characters."""
    length = -place.column - 1
    for number in range(place.first, place.last):
        length += len(lines[number - 1]) + 1
        if length > size:
            yield _with_text(replace(place, last=number, end_column=0), lines)
            place = replace(place, first=number + 1, column=0)
            length = -1
    yield _with_text(place, lines)


def gap_between(before: Unit, after: Unit) -> str:
    """The range of what lies between two units."""
    if after.column > 1:
        return format_range(*_after(before), after.first, after.column - 1)
    return format_range(*_after(before), after.first - 1, 0)


def _start(unit: Unit) -> tuple[int, int]:
    return unit.first, max(unit.column, 1)


def _after(unit: Unit) -> tuple[int, int]:
    if unit.end_column:
        return unit.last, unit.end_column + 1
    return unit.last + 1, 1


def _parse(lines: Sequence[str], wanted: str) -> Unit:
    """A range's place, without its text."""
    match = _RANGE.fullmatch(wanted)
    if not match:
        raise BadInput(
            f"{wanted!r:.80} is not a range. Write 120-180, 120, 120- or LINE:COLUMN-LINE:COLUMN, "
            "with commas between several."
        )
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
    return Unit("", first=first, last=last, column=column, end_column=end_column)


def _with_text(unit: Unit, lines: Sequence[str]) -> Unit:
    chosen = list(lines[unit.first - 1 : unit.last])
    if unit.end_column:
        chosen[-1] = chosen[-1][: unit.end_column]
    if unit.column:
        chosen[0] = chosen[0][unit.column - 1 :]
    return replace(unit, text="\n".join(chosen))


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

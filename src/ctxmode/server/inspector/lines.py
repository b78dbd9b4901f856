"""A source's text, in stretches that a slice kept or omitted. One line can be longer than a page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.server.inspector.viewer import Viewer

_Count = Annotated[int, Meta(ge=1)]
Place = tuple[_Count, _Count]
"""A line and a column, both counted from 1."""
ROW_CHARACTERS = 400
PAGE_ROWS = 200

_START = (1, 1)
_RANGE = re.compile(r"(?P<first>\d+)(?::(?P<column>\d+))?-(?P<last>\d+)(?::(?P<end_column>\d+))?")
_EDGE_ROWS = 3  # omitted rows shown on each side of what is kept
_FIRST_ROWS = 1000


class Stretch(Struct):
    """The text from `start` up to `end`. Without rows, it is folded away."""

    start: Place
    end: Place
    rows: list[tuple[int, int, str]] = []
    """Each a line, a column and the text from there."""
    kept: bool = False


class Lines(Struct):
    """The next page of a folded stretch."""

    source: str
    stretch: Stretch

    def answer(self, viewer: Viewer) -> object:
        return unfolded(viewer.workspace.open(self.source).lines, self.stretch)


def unfolded(lines: Sequence[str], stretch: Stretch, most_rows: int = PAGE_ROWS) -> list[Stretch]:
    """The stretch's first rows, and then the rest of it, if any, folded."""
    end = min(stretch.end, _end_of(lines))
    end_line, end_column = end
    line, column = stretch.start
    rows: list[tuple[int, int, str]] = []
    while (line, column) < end and len(rows) < most_rows:
        text = lines[line - 1]
        stop = column + ROW_CHARACTERS
        if line == end_line:
            stop = min(stop, end_column)
        rows.append((line, column, text[column - 1 : stop - 1]))
        if stop <= len(text):
            column = stop
        else:
            line += 1
            column = 1
    shown = Stretch(stretch.start, (line, column), rows, kept=stretch.kept)
    rest = Stretch((line, column), end, kept=stretch.kept)
    return [part for part in (shown, rest) if part.start < part.end]


def unmarked(lines: Sequence[str]) -> list[Stretch]:
    """A source from its start, with no word of what was kept."""
    return unfolded(lines, Stretch(_START, _end_of(lines)))


def marked(lines: Sequence[str], omitted: list[str], text: str) -> list[Stretch] | None:
    """What a slice kept, between the edges of what it omitted. None unless its text bears that out."""
    gaps = [gap for gap in map(_RANGE.fullmatch, omitted) if gap]
    if len(gaps) < len(omitted):
        return None
    shown: list[Stretch] = []
    room = _FIRST_ROWS
    for stretch in _stretches(gaps, _end_of(lines)):
        if stretch.kept or room <= 0:
            parts = unfolded(lines, stretch, min(room, PAGE_ROWS))
        else:
            parts = _edges(lines, stretch)
        rows = [row for part in parts for row in part.rows]
        # Only whole lines are checked, since a long one may have been broken up and labelled.
        whole_lines = [row for line, _, row in rows if row == lines[line - 1]]
        if stretch.kept and not all(line.strip() in text for line in whole_lines):
            return None
        shown += parts
        room -= len(rows)
    return shown


def _end_of(lines: Sequence[str]) -> Place:
    return len(lines) + 1, 1


def _stretches(gaps: Iterable[re.Match[str]], end: Place) -> Iterator[Stretch]:
    kept_from = _START
    for gap in gaps:
        start = (int(gap["first"]), int(gap["column"] or 1))
        yield Stretch(kept_from, start, kept=True)
        if gap["end_column"]:
            kept_from = (int(gap["last"]), int(gap["end_column"]) + 1)
        else:
            kept_from = (int(gap["last"]) + 1, 1)
        yield Stretch(start, kept_from)
    yield Stretch(kept_from, end, kept=True)


def _edges(lines: Sequence[str], stretch: Stretch) -> list[Stretch]:
    """A stretch's first and last rows, with its middle folded."""
    parts = unfolded(lines, stretch, _EDGE_ROWS)
    if not parts or parts[-1].rows:
        return parts
    rest = parts.pop()
    tail = max(_edge_before(lines, rest.end), rest.start)
    middle = unfolded(lines, Stretch(rest.start, tail), most_rows=0)
    return parts + middle + unfolded(lines, Stretch(tail, rest.end))


def _edge_before(lines: Sequence[str], place: Place) -> Place:
    """Where the last few rows before a place start."""
    line, column = place
    for _ in range(_EDGE_ROWS):
        if column == 1 and line > 1:
            line -= 1
            column = len(lines[line - 1]) + 1
        column = max(column - ROW_CHARACTERS, 1)
    return line, column

"""A source's text, a page at a time. One line can be longer than a page."""

from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.server.inspector.viewer import Viewer

_Count = Annotated[int, Meta(ge=1)]
Place = tuple[_Count, _Count]
"""A line and a column, both counted from 1."""
ROW_CHARACTERS = 400
PAGE_ROWS = 200


class Stretch(Struct):
    """The text from `start` up to `end`. Without rows, it is folded away."""

    start: Place
    end: Place
    rows: list[tuple[int, int, str]] = []
    """Each a line, a column and the text from there."""
    kept: bool = False


def unfolded(lines: list[str], stretch: Stretch, most: int = PAGE_ROWS) -> list[Stretch]:
    """The stretch's first rows, and then the rest of it, if any, folded."""
    rows: list[tuple[int, int, str]] = []
    (line, column), end = stretch.start, min(stretch.end, (len(lines) + 1, 1))
    while (line, column) < end and len(rows) < most:
        text, stop = lines[line - 1], column + ROW_CHARACTERS
        stop = min(stop, end[1]) if line == end[0] else stop
        rows.append((line, column, text[column - 1 : stop - 1]))
        line, column = (line, stop) if stop <= len(text) else (line + 1, 1)
    parts = (
        Stretch(stretch.start, (line, column), rows, stretch.kept),
        Stretch((line, column), end, [], stretch.kept),
    )
    return [part for part in parts if part.start < part.end]


class Lines(Struct):
    source: str
    stretch: Stretch

    def answer(self, viewer: Viewer) -> object:
        return unfolded(viewer.workspace.open(self.source).lines, self.stretch)

"""A slice, and its source in stretches that are kept or omitted."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from ctxmode.server.inspector.lines import PAGE_ROWS, ROW_CHARACTERS, Place, Stretch, unfolded
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.server.negotiation import SliceRequest, acceptable, negotiated_slice

_QUOTING_MODES = ("digest", "full")  # the others rewrite their source, and omit by ids of their own
_RANGE = re.compile(r"(\d+)(?::(\d+))?-(\d+)(?::(\d+))?")
_AROUND = 3  # omitted rows shown on each side of what is kept
_FIRST_ROWS = 1000
_LISTED = 200


class Cut(Struct):
    source: Annotated[str, Meta(min_length=1)]
    question: str = ""
    mode: str = "auto"
    budget: Annotated[int, Meta(ge=1, le=200_000)] | None = None
    params: dict[str, Any] = {}

    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace
        source = workspace.open(
            self.source, acceptable(self.mode, workspace.modes, viewer.modes)[0], self.params
        )
        request = SliceRequest(self.source, self.question, self.mode, self.params, budget=self.budget)
        cut, lines = negotiated_slice(workspace, request, "", viewer.modes, source), source.lines
        ranges = [match for one in cut.omitted if (match := _RANGE.fullmatch(one))]
        quotes = cut.mode in _QUOTING_MODES and len(ranges) == len(cut.omitted)
        whole = Stretch((1, 1), (len(lines) + 1, 1))
        return {
            "text": cut.text,
            "tokens": cut.tokens,
            "budget": self.budget or workspace.settings.budget,
            "mode": cut.mode,
            "handle": source.handle,
            "name": source.name,
            "bytes": len(source.content),
            "lines": len(lines),
            "quotes": quotes,
            "omitted": [] if quotes else cut.omitted[:_LISTED],
            "stretches": _first_view(lines, _stretches(ranges, whole.end))
            if quotes
            else unfolded(lines, whole),
        }


def _stretches(omitted: list[re.Match[str]], end: Place) -> Iterator[Stretch]:
    at = (1, 1)
    for match in omitted:
        first, column, last, end_column = (int(part or 0) for part in match.groups())
        start, stop = (first, max(column, 1)), (last, end_column + 1) if end_column else (last + 1, 1)
        yield Stretch(at, start, kept=True)
        yield Stretch(start, at := stop)
    yield Stretch(at, end, kept=True)


def _first_view(lines: list[str], stretches: Iterator[Stretch]) -> list[Stretch]:
    """What is kept, between the edges of what is not."""
    shown: list[Stretch] = []
    room = _FIRST_ROWS
    for stretch in stretches:
        if stretch.kept or room <= 0:
            parts = unfolded(lines, stretch, min(room, PAGE_ROWS))
        elif (parts := unfolded(lines, stretch, _AROUND)) and not (rest := parts[-1]).rows:
            tail = max(_before(lines, rest.end), rest.start)
            parts[-1:] = unfolded(lines, Stretch(rest.start, tail), 0) + unfolded(
                lines, Stretch(tail, rest.end)
            )
        shown += parts
        room -= sum(len(part.rows) for part in parts)
    return shown


def _before(lines: list[str], place: Place) -> Place:
    """Where the last few rows before a place start."""
    line, column = place
    for _ in range(_AROUND):
        if column == 1 and line > 1:
            line, column = line - 1, len(lines[line - 2]) + 1
        column = max(column - ROW_CHARACTERS, 1)
    return line, column

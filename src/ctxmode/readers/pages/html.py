"""Web pages: their text without markup or boilerplate, each block with its range in the source."""

import re
from bisect import bisect_right
from html import unescape
from itertools import groupby
from operator import attrgetter

from ctxmode.readers.chunks import CHUNK_SIZE, Chunker, shortened
from ctxmode.readers.pages.boilerplate import drop_boilerplate
from ctxmode.readers.pages.markup import Page, Run, spaced
from ctxmode.readers.pages.outline import Outline
from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import break_before
from ctxmode.text.source import Source
from ctxmode.types import Unit

_CLOSING = re.compile(r"(?:[ \t]*</\w+>)*[ \t]*(?:\n|\Z)")
_SPACES = re.compile("  +")


def read_html(source: Source) -> Reading | None:
    starts, page = Chunker(source).line_starts, Page(source.text)
    drop_boilerplate(page.elements)
    units: list[Unit] = []
    outline, reached, table_header = Outline(), -1, -1
    for _, grouped in groupby(page.runs, attrgetter("block")):
        runs = list(grouped)
        kept = [run for run in runs if not run.element.is_dropped]
        if not (worded := [run for run in kept if run.text.strip()]):
            reached = -1 if any(run.text.strip() for run in runs) else reached
            continue
        kind = worded[-1].kind
        for text, start, end in _pieces(kept[kept.index(worded[0]) :], source.text):
            text = text.strip("\n") if kind == "pre" else _SPACES.sub(" ", text).strip().removeprefix("| ")
            if not text.strip():
                continue
            if kind[:1] == "h":
                weight, title, parent = outline.enter(int(kind[1]), text, len(units))
                text = f"{'#' * int(kind[1])} {text}"
            else:
                weight, title, parent = outline.next_weight(), outline.title, outline.parent
                if kind.endswith(" "):
                    text, kind = kind + text, ""
            table_header = len(units) if kind == "tr" else table_header if kind == "td" else -1
            parent = table_header if kind == "td" and table_header >= 0 else parent
            # Markup between two blocks belongs to the second, so that no gap is marked there.
            closing = _CLOSING.match(source.text, end)
            start, reached = reached if reached >= 0 else start, closing.end() if closing else end
            first, last, column, end_column = _range(starts, start, reached)
            text += "\n" * bool(end_column)
            units.append(Unit(text, first, last, column, end_column, title, None, "", weight, parent))
    name = f' "{shortened(page.title, 80)}"' if page.title.strip() else ""
    return Reading("html", units, outline.summary(f"HTML{name}")) if units else None


def _range(line_starts: list[int], start: int, end: int) -> tuple[int, int, int, int]:
    """The lines and then the columns of two offsets."""
    first, last = bisect_right(line_starts, start), bisect_right(line_starts, end - 1)
    end_column = 0 if end >= line_starts[last] - 1 else end - line_starts[last - 1]
    return first, last, start - line_starts[first - 1] + 1, end_column


def _pieces(runs: list[Run], source: str) -> list[tuple[str, int, int]]:
    """A block's text in pieces of a readable size, each with where it starts and ends."""
    if len(whole := "".join([run.lead + run.text for run in runs])) <= CHUNK_SIZE:
        return [(whole, runs[0].start, runs[-1].end)]
    pieces: list[tuple[str, int, int]] = []
    for run in runs:
        start = run.start
        while start < run.end:
            end, text = run.end, run.text
            if len(run.text) > CHUNK_SIZE:
                end = (
                    run.end
                    if run.end - start <= CHUNK_SIZE
                    else break_before(source, start, start + CHUNK_SIZE)
                )
                if end < run.end and (entity := re.search(r"&#?\w*$", source[start + 1 : end])):
                    end = start + 1 + entity.start()
                text = unescape(source[start:end])
                text = text if run.kind == "pre" else spaced(text)
            text = run.lead + text if start == run.start else text
            if pieces and (len(pieces[-1][0]) + len(text) <= CHUNK_SIZE or not text.strip()):
                pieces[-1] = pieces[-1][0] + text, pieces[-1][1], end
            else:
                pieces.append((text, start, end))
            start = end
    return pieces

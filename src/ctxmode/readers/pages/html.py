"""Web pages: their text without markup or boilerplate, each block with its range in the source."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from html import unescape
from itertools import groupby
from operator import attrgetter

from ctxmode.readers.chunks import CHUNK_SIZE, Chunker, shortened
from ctxmode.readers.markdown import as_link, as_struck
from ctxmode.readers.pages.boilerplate import drop_boilerplate
from ctxmode.readers.pages.markup import CODE, DATA_ROW, HEADER_ROW, HEADINGS, Page, Run, spaced
from ctxmode.readers.pages.outline import Outline
from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import break_before
from ctxmode.text.source import Source
from ctxmode.types import Unit

_END_TAGS_TO_LINE_END = re.compile(r"(?:[ \t]*</\w+>)*[ \t]*(?:\n|\Z)")
_UNFINISHED_ENTITY = re.compile(r"&#?\w*$")
_SPACES = re.compile("  +")
_STRUCK_SEAM = "~~~~"  # where two struck runs meet
_TITLE_SIZE = 80  # characters

_NO_PAGE = ("#", "javascript:", "data:")
_CONTACTS = ("mailto:", "tel:")
_DOWNLOADS = (".pdf", ".zip", ".gz", ".xz", ".exe", ".msi", ".dmg", ".apk", ".docx", ".xlsx", ".pptx", ".csv")
_POINTING_WORDS = re.compile(
    r"""\W* (?: (?:click\ )?here | (?:this\ )?link | this\ (?:page|form) | download
              | (?:点击|点)? (?:这里|此处|链接|下载) | 点此.{0,4}
    ) \W*""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_ADDRESS = 200  # characters, as is the next
_FREE_FOR_ADDRESSES = 300
_ADDRESS_SHARE = 0.03  # of the page's text

_Piece = tuple[str, int, int]
"""Text, with the offsets in the source at which it starts and ends."""


def read_html(source: Source) -> Reading | None:
    """None if the page shows no text."""
    page = Page(source.text)
    drop_boilerplate(page.elements)
    _add_addresses(page)
    writer = _UnitWriter(source)
    for _, runs in groupby(page.runs, attrgetter("block")):
        writer.add_block(list(runs))
    if not writer.units:
        return None
    name = f'HTML "{shortened(page.title, _TITLE_SIZE)}"' if page.title.strip() else "HTML"
    return Reading("html", writer.units, writer.outline.summary(name))


def _add_addresses(page: Page) -> None:
    """Every link shows its address where that costs little. Otherwise only those that need it do."""
    links = [(run, address) for run, address in page.links if _may_show(run, address)]
    room = _FREE_FOR_ADDRESSES + _ADDRESS_SHARE * page.elements[0].size
    do_all_fit = sum(len(address) for _, address in links) <= room
    for run, address in links:
        is_the_point = address.startswith(_CONTACTS) or address.endswith(_DOWNLOADS)
        if do_all_fit or is_the_point or _POINTING_WORDS.fullmatch(run.text):
            run.text = as_link(run.text, unescape(address).strip())


def _may_show(run: Run, address: str) -> bool:
    if run.element.is_dropped or run.kind == CODE or run.kind in HEADINGS:
        return False
    return len(address) <= _LONGEST_ADDRESS and not address.startswith(_NO_PAGE)


class _UnitWriter:
    """Turns a page's blocks into units, in order."""

    def __init__(self, source: Source) -> None:
        self.units: list[Unit] = []
        self.outline = Outline()
        self._html = source.text
        self._line_starts = Chunker(source).line_starts
        self._last_end: int | None = None  # None after text that was dropped
        self._table_header: int | None = None

    def add_block(self, runs: list[Run]) -> None:
        kept = [run for run in runs if not run.element.is_dropped]
        with_words = [run for run in kept if run.text.strip()]
        if not with_words:
            if any(run.text.strip() for run in runs):
                self._last_end = None
            return
        kind = with_words[-1].kind
        marker = kind if kind.endswith(" ") else ""
        for text, start, end in _pieces(kept[kept.index(with_words[0]) :], self._html):
            text = text.strip("\n") if kind == CODE else _tidy(text)
            if text.strip():
                self._add_unit(marker + text, kind, start, end)
                marker = ""

    def _add_unit(self, text: str, kind: str, start: int, end: int) -> None:
        if kind in HEADINGS:
            level = int(kind[1])
            weight, title, parent = self.outline.enter(level, text, len(self.units))
            text = f"{'#' * level} {text}"
        else:
            weight, title, parent = self.outline.next_block()
        if kind == HEADER_ROW:
            self._table_header = len(self.units)
        elif kind != DATA_ROW:
            self._table_header = None
        elif self._table_header is not None:
            parent = self._table_header

        # Markup between two blocks belongs to the second, so that no gap is marked there.
        if self._last_end is not None:
            start = self._last_end
        end_tags = _END_TAGS_TO_LINE_END.match(self._html, end)
        if end_tags:
            end = end_tags.end()
        self._last_end = end

        starts = self._line_starts
        first = bisect_right(starts, start)
        last = bisect_right(starts, end - 1)
        unit = Unit(
            text, first, last, start - starts[first - 1] + 1, title=title, weight=weight, parent=parent
        )
        if end < starts[last] - 1:
            unit.end_column = end - starts[last - 1]
            unit.text += "\n"
        self.units.append(unit)


def _tidy(text: str) -> str:
    return _SPACES.sub(" ", text).strip().removeprefix("| ")


def _pieces(runs: list[Run], html: str) -> list[_Piece]:
    """A block's text in pieces of a readable size."""
    texts = [run.lead + (as_struck(run.text) if run.is_struck else run.text) + run.tail for run in runs]
    whole = "".join(texts)
    if len(whole) <= CHUNK_SIZE:
        if _STRUCK_SEAM in whole and any(run.is_struck for run in runs):
            whole = whole.replace(_STRUCK_SEAM, "")
        return [(whole, runs[0].start, runs[-1].end)]
    parts: list[_Piece] = []
    for run, text in zip(runs, texts, strict=True):
        if len(run.text) > CHUNK_SIZE:
            parts.extend(_split_run(run, html))
        else:
            parts.append((text, run.start, run.end))
    pieces = parts[:1]
    for text, start, end in parts[1:]:
        last_text, last_start, _ = pieces[-1]
        if len(last_text) + len(text) <= CHUNK_SIZE or not text.strip():
            pieces[-1] = (last_text + text, last_start, end)
        else:
            pieces.append((text, start, end))
    return pieces


def _split_run(run: Run, html: str) -> Iterator[_Piece]:
    """A long run is cut in the source, so that each piece has its own range."""
    start = run.start
    while start < run.end:
        end = run.end
        if end - start > CHUNK_SIZE:
            end = break_before(html, start, start + CHUNK_SIZE)
            entity = _UNFINISHED_ENTITY.search(html, start + 1, end)
            if entity:
                end = entity.start()
        text = unescape(html[start:end])
        if run.kind != CODE:
            text = spaced(text)
        if run.is_struck:
            text = as_struck(text)
        if start == run.start:
            text = run.lead + text
        if end == run.end:
            text += run.tail
        yield text, start, end
        start = end

"""Web pages: their text without markup or furniture, each block with its range in the source."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import lru_cache
from html import unescape
from html.parser import HTMLParser
from itertools import groupby

from msgspec import Struct

from ctxmode.readers.outline import Outline
from ctxmode.readers.reading import Reading
from ctxmode.readers.tiles import PIECE, Tiles, shortened
from ctxmode.text.ranges import break_before
from ctxmode.text.source import Source
from ctxmode.types import Unit


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_VOID = _tags("area base br col embed hr img input link meta param source track wbr")
_UNSEEN = _tags("script style noscript template svg title iframe select textarea canvas")
_FURNITURE = _tags("nav footer aside dialog menu button")
_ROLES = _tags("navigation banner contentinfo complementary search dialog")
_BLOCKS = _tags(
    "address article aside blockquote body caption details div dl dt dd fieldset figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary table tr ul"
)
_FURNITURE_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|footer|breadcrumbs?|cookies?|consent|ads?|advert\w*|"
    r"social|toc|headerlink|editsection|skip|popup|sr-only)(?:$|[\s_-])",
    re.I,
)
_CLOSING = re.compile(r"(?:[ \t]*</\w+>)*[ \t]*(?:\n|\Z)")
_KINDS = _tags("h1 h2 h3 h4 h5 h6 li pre tr")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")


def _spaced(text: str) -> str:
    """One space for each run of white space, at the ends too. Splitting is far quicker than a pattern."""
    return " ".join(f".{text}.".split())[1:-1]


@lru_cache(maxsize=1024)
def _is_furniture(names: str) -> bool:
    return "section" not in names.split() and bool(_FURNITURE_NAME.search(names))


class _Element:
    def __init__(self, tag: str, parent: "_Element | None", is_suspect: bool = False) -> None:
        self.tag, self.parent, self.is_suspect = tag, parent, is_suspect
        self.size = self.linked = 0
        """Characters of text inside it, and of those in links to the same page."""
        self.is_main = self.holds_main = self.is_dropped = self.is_anchor = False


class _Run(Struct, gc=False):
    """Text between two tags."""

    text: str
    start: int
    end: int
    element: _Element
    block: int
    kind: str


class _Page(HTMLParser):
    def __init__(self, line_starts: list[int]) -> None:
        super().__init__()
        self.title, self.runs = "", list[_Run]()
        self.elements = [_Element("", None)]
        self._line_starts, self._stack, self._open = line_starts, self.elements[:], defaultdict[str, int](int)
        self._block, self._kind, self._lead, self._unseen = 0, "", "", 0
        self._pending: tuple[str, int] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._boundary(tag)
        if tag in ("td", "th", "br"):
            self._lead = (
                "\n" if tag == "br" and not self._open["tr"] else self._lead + (" " if tag == "br" else " | ")
            )
            self._kind = "td" if tag == "td" else self._kind
        if tag in _VOID:
            return
        if tag in ("p", "li", "td", "th", "tr", "dt", "dd") and self._stack[-1].tag == tag:
            self._close()
        is_top = tag == "header" and not (self._open["main"] or self._open["article"])
        element = _Element(tag, self._stack[-1], tag in _FURNITURE or is_top)
        if attrs or tag in ("main", "button"):
            self._judge(element, {name: value or "" for name, value in attrs})
        self.elements.append(element)
        self._stack.append(element)
        self._open[tag] += 1
        self._unseen += tag in _UNSEEN
        if tag in _KINDS and (tag == "tr" or not self._in_row()):
            self._kind = tag

    def _judge(self, element: _Element, given: dict[str, str]) -> None:
        tag = element.tag
        # A heading's or section's id is made from its words, and says nothing of its role.
        names = given.get("class", "") + " " + (given.get("id", "") if tag in ("div", "ul") else "")
        element.is_suspect |= bool(
            given.get("role") in _ROLES
            or "hidden" in given
            or given.get("aria-hidden") == "true"
            or _HIDDEN.search(given.get("style", ""))
            or _is_furniture(names)
        )
        if given.get("role") == "note" or "footnote" in names or (tag == "button" and self._kind[:1] == "h"):
            element.is_suspect = False
        element.is_main = element.holds_main = tag == "main" or given.get("role") == "main"
        element.is_anchor = tag == "a" and given.get("href", "").startswith("#")

    def handle_endtag(self, tag: str) -> None:
        self._boundary("")
        while self._open[tag] and self._close() != tag:
            pass
        self._boundary(tag)
        if tag == self._kind or tag in ("tr", "table"):
            self._kind = ""

    def handle_data(self, data: str) -> None:
        self._boundary("")
        if not self._unseen:
            self._pending = data, self._offset()
        elif self._stack[-1].tag == "title" and not self._open["svg"]:
            self.title += data

    def _boundary(self, tag: str) -> None:
        if self._pending:
            (text, start), self._pending = self._pending, None
            lead, self._lead = (self._lead, "") if text.strip() else ("", self._lead)
            kind = "pre" if self._open["pre"] else self._kind
            text = lead + (text if kind == "pre" else _spaced(text))
            self.runs.append(_Run(text, start, self._offset(), self._stack[-1], self._block, kind))
            self._stack[-1].size += len(text.strip())
        if tag in _BLOCKS and self._in_row() and tag not in ("tr", "table") and tag[0] != "h":
            self._lead += " "
        elif tag in _BLOCKS:
            self._block, self._lead = self._block + 1, ""

    def _in_row(self) -> bool:
        return self._kind in ("tr", "td")

    def _close(self) -> str:
        tag = self._stack.pop().tag
        self._open[tag] -= 1
        self._unseen -= tag in _UNSEEN
        return tag

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column


def read_html(source: Source) -> Reading | None:
    starts = Tiles(source).line_starts
    page = _Page(starts)
    try:
        page.feed(source.text + "<hr>")  # a last tag ends the last text
    except AssertionError:  # how the parser reports a malformed declaration
        return None
    _drop_furniture(page.elements)
    units: list[Unit] = []
    outline, reached, table_header = Outline(), -1, -1
    for _, grouped in groupby(page.runs, lambda run: run.block):
        runs = list(grouped)
        kept = [run for run in runs if not run.element.is_dropped]
        if not (worded := [run for run in kept if run.text.strip()]):
            reached = -1 if any(run.text.strip() for run in runs) else reached
            continue
        kind = worded[-1].kind
        for text, start, end in _pieces(kept[kept.index(worded[0]) :], source.text):
            text = text.strip("\n") if kind == "pre" else re.sub("  +", " ", text).strip().removeprefix("| ")
            if not text.strip():
                continue
            if kind[:1] == "h":
                weight, title, parent = outline.enter(int(kind[1]), text, len(units))
                text = f"{'#' * int(kind[1])} {text}"
            else:
                weight, title, parent = outline.next_weight(), outline.title, outline.parent
                text = f"- {text}" if kind == "li" else text
            table_header = len(units) if kind == "tr" else table_header if kind == "td" else -1
            parent = table_header if kind == "td" and table_header >= 0 else parent
            # Markup between two blocks belongs to the second, so that no gap is marked there.
            closing = _CLOSING.match(source.text, end)
            start, reached = reached if reached >= 0 else start, closing.end() if closing else end
            first, last = bisect_right(starts, start), bisect_right(starts, reached - 1)
            end_column = 0 if reached >= starts[last] - 1 else reached - starts[last - 1]
            column = start - starts[first - 1] + 1
            text += "\n" * bool(end_column)
            units.append(Unit(text, first, last, column, end_column, title, None, "", weight, parent))
    name = f' "{shortened(page.title, 80)}"' if page.title.strip() else ""
    return Reading("html", units, outline.summary(f"HTML{name}")) if units else None


def _drop_furniture(elements: list[_Element]) -> None:
    """A wrapper named `has-sidebar` is no furniture: it holds the content, or most of the text."""
    for element in reversed(elements):
        element.linked = element.size if element.is_anchor else element.linked
        is_contents = element.tag in ("ul", "ol") and element.linked > 0.9 * element.size
        element.is_suspect |= is_contents
        if parent := element.parent:
            parent.linked += element.linked
            parent.size += element.size
            parent.holds_main |= element.holds_main
    total = elements[0].size
    has_main = any(element.is_main and element.size * 10 > total for element in elements)
    for element in elements[1:]:
        assert element.parent
        element.is_main |= element.parent.is_main
        is_content = element.holds_main or (element.size * 2 > total and element.tag != "nav")
        is_outside = has_main and not (element.is_main or element.holds_main or element.tag == "h1")
        element.is_dropped = (
            element.parent.is_dropped or is_outside or (element.is_suspect and not is_content)
        )


def _pieces(runs: list[_Run], source: str) -> list[tuple[str, int, int]]:
    """A block's text in pieces of a readable size, each with where it starts and ends."""
    pieces: list[tuple[str, int, int]] = []
    for run in runs:
        start = run.start
        while start < run.end:
            end, text = run.end, run.text
            if len(run.text) > PIECE:
                end = run.end if run.end - start <= PIECE else break_before(source, start, start + PIECE)
                if end < run.end and (entity := re.search(r"&#?\w*$", source[start + 1 : end])):
                    end = start + 1 + entity.start()
                text = unescape(source[start:end])
                text = text if run.kind == "pre" else _spaced(text)
            if pieces and (len(pieces[-1][0]) + len(text) <= PIECE or not text.strip()):
                pieces[-1] = pieces[-1][0] + text, pieces[-1][1], end
            else:
                pieces.append((text, start, end))
            start = end
    return pieces

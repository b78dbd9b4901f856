"""HTML as runs of text, each with its place in the source, which no parser's tree keeps."""

import re
from collections import defaultdict
from html import unescape
from typing import NamedTuple

from msgspec import Struct

from ctxmode.readers.markdown import LONGEST_REPEAT, as_struck
from ctxmode.readers.pages.boilerplate import BOILERPLATE, Element
from ctxmode.readers.pages.styles import StrikeRules
from ctxmode.readers.pages.tags import StartTag, parse_tag

CODE = "pre"
HEADER_ROW = "tr"
DATA_ROW = "td"
_ROWS = (HEADER_ROW, DATA_ROW)


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


# In batches, as `re` remembers every repeat until its atomic group ends.
_ATTRIBUTES = r"""(?>(?> (?: [^>=]++ | =\s*+ (?:"[^"]*+"|'[^']*+')? ){1,999} )*)"""
_MARKUP = re.compile(
    rf"""
    < (?:
        (?P<raw_tag> script|style|textarea|title ) (?=[\s>]) {_ATTRIBUTES} (?<!/)>
        (?P<raw_text> .*? ) (?: </(?P=raw_tag)\b[^>]*> | \Z )
      | (?P<slash> /? ) (?P<tag> [a-z][^\s/>]*+ ) (?P<attributes> {_ATTRIBUTES} ) >?
      | !-- (?: -?> | .*? (?:--!?>|\Z) )  # a comment
      | [!?/] [^>]*+ >?                   # a declaration
    )
    | \Z
    """,
    re.IGNORECASE | re.DOTALL | re.ASCII | re.VERBOSE,
)
_SELF_CLOSING = ('"/', "'/", " /", "/")
_VOID = _tags("area base br col embed hr img input link meta param source track wbr")
_UNSEEN = _tags("noscript template svg iframe select canvas annotation rp")
HEADINGS = _tags("h1 h2 h3 h4 h5 h6")
_BLOCKS = HEADINGS | _tags(
    "address article aside blockquote body caption details div dl dt dd fieldset figcaption figure footer "
    "form header hr li main nav ol p pre section summary table tr ul"
)
_IMPLIED_ENDS = {
    "li": (_tags("li"), _tags("ul ol menu")),
    **dict.fromkeys(("dt", "dd"), (_tags("dt dd"), _tags("dl"))),
    **dict.fromkeys(("td", "th"), (_tags("td th"), _tags("tr table"))),
    "tr": (_tags("tr"), _tags("table")),
    **dict.fromkeys(("tbody", "tfoot"), (_tags("thead tbody"), _tags("table"))),
}
"""End tags may be left out: what each start tag closes, and inside what."""
_OPENING_MARKS = {"sup": "^(", "sub": "_(", "rt": "("}
"""Without them, 10³ would read as 103."""
_CLOSING_MARK = ")"
_BAR = " | "

_DEEPEST = 50  # open elements that are looked through
_WIDEST = 30  # columns in which spans are followed
_REPEATED_RUNS = 9  # of a cell that spans rows
_LONGEST_LEAD = 3000  # characters, however many empty cells or line breaks there are


class Run(Struct, gc=False):
    """Text between two tags."""

    text: str
    start: int
    end: int
    element: Element
    block: int
    kind: str
    """A heading's tag, CODE, HEADER_ROW, DATA_ROW, a list item's marker, or nothing."""
    is_struck: bool = False
    lead: str = ""
    """What stands for the tags before it: a line break, a bar between cells."""
    tail: str = ""
    """What stands for the tags after it."""


class _OpenElement(Struct, gc=False):
    """An element that has not ended yet."""

    tag: StartTag
    element: Element
    """Itself if it is a block or has a role, else the nearest such element around it."""
    is_struck: bool


class _Span(NamedTuple):
    """A cell that reaches into further rows or columns."""

    rows_left: int
    texts: list[str]


def spaced(text: str) -> str:
    """One space for each run of white space, at the ends too. Splitting is far quicker than a pattern."""
    return " ".join(f".{text}.".split())[1:-1]


class Page:
    """A page's title, text, elements and links, read in one pass."""

    def __init__(self, html: str) -> None:
        self.title = ""
        self.runs: list[Run] = []
        self.elements = [Element("", None)]
        self.links: list[tuple[Run, str]] = []
        """Each link's last words, and its address."""
        self._stack = [_OpenElement(StartTag(""), self.elements[0], is_struck=False)]
        self._open_counts = defaultdict[str, int](int)
        self._unseen = 0
        self._block = 0
        self._kind = ""
        self._lead = ""
        self._last_words: Run | None = None
        self._table = _Table()
        self._strike_rules = StrikeRules()
        self._read(html)

    def _read(self, html: str) -> None:
        done = 0
        for match in _MARKUP.finditer(html):
            start, end = match.span()
            if start > done and not self._unseen:
                self._add_text(html[done:start], done, start)
            done = end
            raw_tag, raw_text, slash, tag, attributes = match.groups()
            if slash:
                self._end(tag.lower())
            elif tag:
                self._start(tag.lower(), attributes)
            elif raw_tag and not self._unseen:
                self._add_raw_text(raw_tag.lower(), raw_text)

    def _add_raw_text(self, tag: str, text: str) -> None:
        if tag == "title":
            self.title += unescape(text)
        elif tag == "style":
            self._strike_rules.add_sheet(text)

    def _add_text(self, text: str, start: int, end: int) -> None:
        is_code = self._open_counts["pre"]
        kind = CODE if is_code else self._kind
        around = self._stack[-1]
        if text.isspace():
            if self.runs and self.runs[-1].block == self._block:
                self.runs.append(Run(text if is_code else " ", start, end, around.element, self._block, kind))
            return
        text = unescape(text) if is_code else spaced(unescape(text))
        around.element.size += len(text)
        self._last_words = Run(
            text, start, end, around.element, self._block, kind, around.is_struck, self._lead
        )
        self.runs.append(self._last_words)
        self._lead = ""
        if self._table.spans:
            self._table.cell.append(as_struck(text) if around.is_struck else text)

    def _start(self, name: str, attributes: str) -> None:
        tag = parse_tag(name, attributes)
        if self._lead:
            self._lead = self._lead[:_LONGEST_LEAD]
        if name in _IMPLIED_ENDS:
            self._close_unended(*_IMPLIED_ENDS[name])
        if name in _BLOCKS:
            if self._open_counts["p"]:
                self._end("p")
            self._break(name)
        elif name == "a":
            self._last_words = None
        elif name in ("td", "th"):
            self._lead += self._table.start_cell(tag)
            if name == "td":
                self._kind = DATA_ROW
        elif name == "br":
            self._lead += " " if self._kind in _ROWS else "\n"
        elif name in _OPENING_MARKS:
            self._lead += _OPENING_MARKS[name]
        if name not in _VOID and attributes[-2:] not in _SELF_CLOSING:
            self._open(tag)

    def _open(self, tag: StartTag) -> None:
        name = tag.name
        role = tag.role
        around = self._stack[-1]
        element = around.element
        if name in HEADINGS or name == "tr":
            self._kind = name
        elif name == "li" and self._kind not in _ROWS:
            element.items += 1
            self._kind = f"{element.items}. " if element.tag == "ol" else "- "
        elif name in ("header", "aside"):
            if not (role or self._open_counts["main"] or self._open_counts["article"]):
                role = BOILERPLATE
        elif name == "button" and self._kind in HEADINGS:
            role = ""
        if role or name in _BLOCKS:
            element = Element(name, element, role, tag.first_item - 1)
            self.elements.append(element)

        is_struck = around.is_struck or tag.is_struck
        if self._strike_rules.selectors and not is_struck:
            is_struck = self._strike_rules.match(tag, (outer.tag for outer in self._stack[-_DEEPEST:]))
        self._stack.append(_OpenElement(tag, element, is_struck))
        self._open_counts[name] += 1
        if name in _UNSEEN:
            self._unseen += 1

    def _end(self, name: str) -> None:
        if not self._open_counts[name] and name != "p":  # browsers ignore any other stray end tag
            return
        while self._open_counts[name]:
            tag = self._stack.pop().tag
            self._open_counts[tag.name] -= 1
            if tag.name in _UNSEEN:
                self._unseen -= 1
            if tag.address and self._last_words:
                self.links.append((self._last_words, tag.address))
                self._last_words = None
            if tag.name == name:
                break
        if name in _BLOCKS:
            self._break(name)
            ends_item = name in ("li", "ul", "ol") and self._kind not in _ROWS
            if ends_item or name in (self._kind, "tr", "table"):
                self._kind = ""
        elif name in _OPENING_MARKS:
            self._close_mark(_OPENING_MARKS[name])

    def _close_mark(self, opening: str) -> None:
        is_empty = self._lead.endswith(opening)
        if is_empty:
            self._lead = self._lead.removesuffix(opening)
        elif self.runs and not self._unseen:
            self.runs[-1].tail += _CLOSING_MARK

    def _break(self, name: str) -> None:
        """Start a new block. A row stays one block, whatever its cells hold."""
        if name in ("tr", "table"):
            last_cells = self._table.end_row()
            if self.runs and self.runs[-1].block == self._block:
                self.runs[-1].tail += last_cells
            if name == "table":
                self._table.spans.clear()
        elif self._kind in _ROWS and name not in HEADINGS:
            self._lead += " "
            return
        self._block += 1
        self._lead = ""

    def _close_unended(self, closed: frozenset[str], scope: frozenset[str]) -> None:
        for outer in reversed(self._stack[-_DEEPEST:]):
            if outer.tag.name in scope:
                return
            if outer.tag.name in closed:
                self._end(outer.tag.name)
                return


class _Table:
    """Repeats the cells that span rows, so that each row makes sense alone."""

    def __init__(self) -> None:
        self.spans: dict[int, _Span] = {}
        """By column."""
        self.cell: list[str] = []
        """The present cell's texts, which matter only while there are spans."""
        self._column = 0

    def start_cell(self, tag: StartTag) -> str:
        """Returns the text that stands before the cell's own."""
        lead = self._spanned_cells() + _BAR if self.spans else _BAR
        self.cell = []
        column = self._column
        if tag.rows > 1 and column < _WIDEST:
            self.spans[column] = _Span(tag.rows - 1, self.cell)
        if tag.columns > 1:
            for further in range(column + 1, min(column + tag.columns, _WIDEST)):
                self.spans[further] = _Span(tag.rows, [])
        self._column += 1
        return lead

    def end_row(self) -> str:
        """Returns the text that stands after the row's last cell."""
        cells = self._spanned_cells() if self._column else ""
        self._column = 0
        return cells

    def _spanned_cells(self) -> str:
        cells = ""
        while self._column in self.spans:
            span = self.spans.pop(self._column)
            if span.rows_left > 1:
                self.spans[self._column] = _Span(span.rows_left - 1, span.texts)
            cells += _BAR + "".join(span.texts[:_REPEATED_RUNS])[:LONGEST_REPEAT]
            self._column += 1
        return cells

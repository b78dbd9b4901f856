"""HTML as runs of text, each with its place in the source, which no parser's tree keeps."""

import re
from collections import defaultdict
from html import unescape

from msgspec import Struct

from ctxmode.readers.pages.boilerplate import Element, described


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


# In batches, as `re` remembers every repeat until its atomic group ends.
_ATTRIBUTES = r"""(?>(?>(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?){1,999})*)"""
_MARKUP = re.compile(
    rf"<(?:(script|style|textarea|title)(?=[\s>]){_ATTRIBUTES}(?<!/)>(.*?)(?:</\1\b[^>]*>|\Z)"
    rf"|(/?)([a-z][^\s/>]*+)({_ATTRIBUTES})>?|!--(?:-?>|.*?(?:--!?>|\Z))|[!?/][^>]*+>?)|\Z",
    re.I | re.S | re.A,
)
_VOID = _tags("area base br col embed hr img input link meta param source track wbr")
_UNSEEN = _tags("noscript template svg iframe select canvas annotation rp")
_HEADINGS = _tags("h1 h2 h3 h4 h5 h6")
_BLOCKS = _HEADINGS | _tags(
    "address article aside blockquote body caption details div dl dt dd fieldset figcaption figure footer "
    "form header hr li main nav ol p pre section summary table tr ul"
)
_ENDS = {
    "li": (_tags("li"), _tags("ul ol menu")),
    **dict.fromkeys(("dt", "dd"), (_tags("dt dd"), _tags("dl"))),
    **dict.fromkeys(("td", "th"), (_tags("td th"), _tags("tr table"))),
    "tr": (_tags("tr"), _tags("table")),
    **dict.fromkeys(("tbody", "tfoot"), (_tags("thead tbody"), _tags("table"))),
}
"""End tags may be left out: what each start tag closes, and inside what."""
_MARKS = {"sup": "^(", "sub": "_(", "del": "~~", "s": "~~", "strike": "~~", "rt": "(", "br": "\n"}
"""Without them, 10³ would read as 103, and an old price as part of the new."""
_END_MARKS = {"sup": ")", "sub": ")", "del": "~~", "s": "~~", "strike": "~~", "rt": ")"}
_DEEPEST = 50  # open elements looked through for one that a start tag closes
_WIDEST = 30  # columns in which spans are followed
_LONGEST_LEAD = 3000  # characters, however many empty cells or line breaks there are
_ROWS = ("tr", "td")


class Run(Struct, gc=False):
    """Text between two tags."""

    text: str
    start: int
    end: int
    element: Element
    block: int
    kind: str
    """A heading's tag, `pre`, `tr` for a header row, `td` for another, an item's marker, or nothing."""
    lead: str = ""
    """What stands for the tags before it: a line break, a bar between cells."""


def spaced(text: str) -> str:
    """One space for each run of white space, at the ends too. Splitting is far quicker than a pattern."""
    return " ".join(f".{text}.".split())[1:-1]


class Page:
    def __init__(self, html: str) -> None:
        self.title, self.runs = "", list[Run]()
        self.elements = [Element("", None)]
        self._stack = [("", self.elements[0])]
        self._open = defaultdict[str, int](int)
        self._block, self._kind, self._lead, self._unseen = 0, "", "", 0
        self._column, self._cell = 0, list[str]()
        self._spans: dict[int, tuple[int, list[str]]] = {}
        """For each column, how many more rows a cell spans, and its text."""
        done = 0
        for found in _MARKUP.finditer(html):
            start, end = found.span()
            if start > done and not self._unseen:
                self._text(html[done:start], done, start)
            done = end
            raw_tag, raw_text, closes, tag, attributes = found.groups()
            if closes:
                self._end(tag.lower())
            elif tag:
                self._start(tag.lower(), attributes)
            elif raw_tag and raw_tag.lower() == "title" and not self._unseen:
                self.title += unescape(raw_text)

    def _text(self, text: str, start: int, end: int) -> None:
        element, kind = self._stack[-1][1], "pre" if self._open["pre"] else self._kind
        if text.isspace():
            if self.runs and self.runs[-1].block == self._block:
                self.runs.append(Run(text if kind == "pre" else " ", start, end, element, self._block, kind))
            return
        text = unescape(text) if kind == "pre" else spaced(unescape(text))
        element.size += len(text)
        self.runs.append(Run(text, start, end, element, self._block, kind, self._lead))
        self._lead = ""
        if self._spans:
            self._cell.append(text)

    def _start(self, tag: str, attributes: str) -> None:
        role, first_item, columns, rows = described(tag, attributes)
        self._lead = self._lead[:_LONGEST_LEAD]
        if tag in _ENDS:
            self._close_unended(*_ENDS[tag])
        if tag in _BLOCKS:
            if self._open["p"]:
                self._end("p")
            self._break(tag)
        elif tag in _MARKS:
            self._lead += " " if tag == "br" and self._kind in _ROWS else _MARKS[tag]
        elif tag in ("td", "th"):
            self._start_cell(columns, rows)
            self._kind = "td" if tag == "td" else self._kind
        if tag in _VOID or attributes[-2:] in ('"/', "'/", " /", "/"):
            return
        element = self._stack[-1][1]
        if tag in _HEADINGS or tag == "tr":
            self._kind = tag
        elif tag == "li" and self._kind not in _ROWS:
            element.items += 1
            self._kind = f"{element.items}. " if element.tag == "ol" else "- "
        elif tag in ("header", "aside") and not (role or self._open["main"] or self._open["article"]):
            role = "boilerplate"
        elif tag == "button" and self._kind in _HEADINGS:
            role = ""
        if role or tag in _BLOCKS:
            self.elements.append(element := Element(tag, element, role, first_item - 1))
        self._stack.append((tag, element))
        self._open[tag] += 1
        self._unseen += tag in _UNSEEN

    def _end(self, tag: str) -> None:
        if not self._open[tag] and tag != "p":  # browsers ignore any other stray end tag
            return
        while self._open[tag] and self._close() != tag:
            pass
        if tag in _BLOCKS:
            self._break(tag)
            if tag in (self._kind, "tr", "table") or (tag in ("li", "ul", "ol") and self._kind not in _ROWS):
                self._kind = ""
        elif tag in _MARKS:
            if self._lead.endswith(_MARKS[tag]):  # it was empty
                self._lead = self._lead.removesuffix(_MARKS[tag])
            elif self.runs and not self._unseen:
                self.runs[-1].text += _END_MARKS.get(tag, "")

    def _break(self, tag: str) -> None:
        """A row stays one block, whatever its cells hold."""
        if tag in ("tr", "table"):
            if self._column and (spanned := self._spanned()) and self.runs:
                self.runs[-1].text += spanned if self.runs[-1].block == self._block else ""
            self._column, self._spans = 0, self._spans if tag == "tr" else {}
        elif self._kind in _ROWS and tag not in _HEADINGS:
            self._lead += " "
            return
        self._block, self._lead = self._block + 1, ""

    def _start_cell(self, columns: int, rows: int) -> None:
        self._lead, self._cell = self._lead + self._spanned() + " | ", []
        for column in range(self._column, min(self._column + columns, _WIDEST)) if columns * rows > 1 else ():
            self._spans[column] = (rows - 1, self._cell) if column == self._column else (rows, [])
        self._column += 1
        if rows == 1:
            self._spans.pop(self._column - 1, None)

    def _spanned(self) -> str:
        """The next cells that others span into. They are repeated, so that a row makes sense alone."""
        cells = ""
        while self._column in self._spans:
            left, text = self._spans.pop(self._column)
            if left > 1:
                self._spans[self._column] = left - 1, text
            cells += " | " + "".join(text[:9])[:80]
            self._column += 1
        return cells

    def _close_unended(self, closed: frozenset[str], scope: frozenset[str]) -> None:
        for tag, _ in reversed(self._stack[-_DEEPEST:]):
            if tag in scope:
                return
            if tag in closed:
                return self._end(tag)

    def _close(self) -> str:
        tag = self._stack.pop()[0]
        self._open[tag] -= 1
        self._unseen -= tag in _UNSEEN
        return tag

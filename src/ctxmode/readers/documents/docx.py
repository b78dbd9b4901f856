"""The text of a Word file, as it reads with tracked changes accepted."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from ctxmode.readers import markdown
from ctxmode.readers.documents.equations import equation_text
from ctxmode.readers.documents.numbering import BULLET, Numbering
from ctxmode.readers.documents.office import (
    address_of,
    is_on,
    number_of,
    outermost,
    part,
    relationships,
    value_of,
)
from ctxmode.readers.markdown import PLAIN, Format, Span

Properties = dict[str, str]
"""A run's settings that change its meaning, by tag."""

_MARGIN_PART = re.compile(r"word/(?:header|footer)\d*\.xml")
_NOTE_KINDS = ("footnote", "endnote", "comment")
_NOTE_REFERENCES = {f"{kind}Reference": kind for kind in _NOTE_KINDS}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# `Fallback` holds a text box a second time, and `rt` is the pronunciation above a word.
_UNREAD = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback", "rt"})
_MEANINGFUL = frozenset({"vanish", "strike", "dstrike", "vertAlign", "position"})
_SCRIPTS = {"superscript": "^", "subscript": "_"}
_LEAST_RAISED = 6  # half-points by which digits are raised to make a power by hand
_HEADING_STYLE = re.compile(r"heading ([1-6])|title")
_DEEPEST_HEADING = 6
_LONGEST_STYLE_CHAIN = 9
_MOST_COLUMNS = 63  # Word's own limit
_LINK_FIELD = re.compile(r'\s*HYPERLINK\s+"([^"]+)"(?:\s+\\l\s+"([^"]+)")?')
_SYMBOLS = {
    "Symbol": dict(zip("\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae-abdmpDW", "≤≥±×÷≠≈°→−αβδμπΔΩ", strict=True)),
    "Wingdings": dict(zip("\xfb\xfc\xfd\xfe\xa8o\xe0", "✗✓☒☑☐☐→", strict=True)),
    "Wingdings 2": dict(zip("OPQRST\xa3", "✗✓☒☑☒☒☐", strict=True)),
}
"""What the common characters of symbol fonts look like."""
_UNKNOWN_SYMBOL = "\ufffd"


def docx_blocks(archive: ZipFile, main: str) -> Iterator[str]:
    """The body's headings, paragraphs and tables, then its notes, comments and page headers."""
    styles = _Styles(part(archive, "word/styles.xml"))
    numbering = Numbering(part(archive, "word/numbering.xml"))

    def reader(name: str) -> _PartReader:
        return _PartReader(archive, name, styles=styles, numbering=numbering)

    body = reader(main)
    yield from body.blocks(body.root)
    for kind in _NOTE_KINDS:
        notes = reader(f"word/{kind}s.xml")
        for note in notes.root:
            text = "\n\n".join(notes.blocks(note))
            if text:
                yield f"{_note_label(kind, note)}: {text}"
    running: list[str] = []
    for name in sorted(filter(_MARGIN_PART.fullmatch, archive.namelist())):
        margin = reader(name)
        running += margin.blocks(margin.root)
    yield from dict.fromkeys(block for block in running if not block.isdigit())


class _Styles:
    """A document's styles, each of which may be based on another."""

    def __init__(self, root: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in root.iter("style")}
        self._properties: dict[str, Properties] = {}

    def chain(self, name: str) -> list[Element]:
        """A style, then the one that it is based on, and so on."""
        chain: list[Element] = []
        while name in self._styles and len(chain) < _LONGEST_STYLE_CHAIN:
            chain.append(self._styles[name])
            name = value_of(chain[-1], "basedOn")
        return chain

    def properties(self, name: str) -> Properties:
        if name not in self._properties:
            properties: Properties = {}
            for style in reversed(self.chain(name)):
                properties |= self.of_run(style, {}, follow_style=False)
            self._properties[name] = properties
        return self._properties[name]

    def of_run(self, run: Element, inherited: Properties, *, follow_style: bool = True) -> Properties:
        """A run's own settings override its style's, which override its paragraph's."""
        settings = run.find("rPr")
        if settings is None:
            return inherited
        properties = inherited
        for setting in settings:
            if setting.tag == "rStyle" and follow_style:
                properties = properties | self.properties(setting.get("val", ""))
            elif setting.tag in _MEANINGFUL:
                properties = properties | {setting.tag: setting.get("val", "on")}
        return properties


class _PartReader:
    """Reads one part: the body, the notes of one kind, or a page header."""

    def __init__(self, archive: ZipFile, name: str, *, styles: _Styles, numbering: Numbering) -> None:
        self.root = part(archive, name)
        self._related = relationships(archive, name)
        self._styles = styles
        self._numbering = numbering
        self._fields: list[str] = []
        """The instructions of the fields that are open. A link may be one."""

    def blocks(self, element: Element) -> Iterator[str]:
        for block in outermost(element, ("p", "tbl"), _UNREAD):
            if block.tag == "tbl":
                yield from self._table(block)
                continue
            text = self._paragraph(block)
            if text:
                yield text

    def _paragraph(self, paragraph: Element) -> str:
        style = value_of(paragraph, "pPr/pStyle")
        chain = [paragraph, *self._styles.chain(style)]
        spans: list[Span] = []
        self._collect(paragraph, spans, self._styles.properties(style), link="")
        text = markdown.inline(spans).strip()
        if not text and _is_gone(paragraph):
            return ""
        list_id = _setting(chain, "pPr/numPr/numId")
        marker = self._numbering.next(list_id, _setting(chain, "pPr/numPr/ilvl")) if list_id else ""
        if not text:
            return ""
        level = _heading_level(chain)
        if 0 < level <= _DEEPEST_HEADING:
            return f"{'#' * level} {marker.removeprefix(BULLET)}{markdown.one_line(text)}"
        return marker + markdown.no_heading(text)

    def _collect(
        self, children: Iterable[Element], spans: list[Span], inherited: Properties, link: str
    ) -> None:
        """Add the text of these elements to `spans`."""
        for child in children:
            tag = child.tag
            if tag == "r":
                self._collect_run(child, spans, inherited, link)
            elif tag == "hyperlink":
                self._collect(child, spans, inherited, address_of(child, self._related))
            elif tag == "fldSimple":
                self._collect(child, spans, inherited, _field_address(child.get("instr", "")) or link)
            elif tag in ("oMath", "oMathPara"):
                spans.append((_set_apart(equation_text(child), spans), PLAIN))
            elif tag == "txbxContent":
                spans.append(("\n" + "\n".join(self.blocks(child)) + "\n", PLAIN))
            elif tag not in _UNREAD:
                self._collect(child, spans, inherited, link)

    def _collect_run(self, run: Element, spans: list[Span], inherited: Properties, link: str) -> None:
        properties = self._styles.of_run(run, inherited)
        is_hidden = is_on(properties.get("vanish"))
        for child in run:
            tag = child.tag
            if tag in ("fldChar", "instrText"):
                self._follow_field(child)
            elif is_hidden or tag == "rPr":
                continue
            elif tag in ("t", "sym"):
                text = _symbol(child) if tag == "sym" else child.text or ""
                if self._fields:
                    link = link or _field_address(self._fields[-1])
                spans.append((text, _format(text, properties, link)))
            elif tag in _CHARACTERS:
                spans.append((_CHARACTERS[tag], PLAIN))
            elif tag in _NOTE_REFERENCES:
                spans.append((_note_label(_NOTE_REFERENCES[tag], child), PLAIN))
            elif tag not in _UNREAD:
                self._collect([child], spans, inherited, link)

    def _follow_field(self, element: Element) -> None:
        if element.get("fldCharType") == "begin":
            self._fields.append("")
        elif self._fields and element.get("fldCharType") == "end":
            self._fields.pop()
        elif self._fields and element.tag == "instrText":
            self._fields[-1] += element.text or ""

    def _table(self, table: Element) -> Iterator[str]:
        rows = [row for row in outermost(table, ("tr",), _UNREAD) if row.find("trPr/del") is None]
        cells = [list(outermost(row, ("tc",), _UNREAD)) for row in rows]
        if all(len(row_cells) == 1 for row_cells in cells):  # only a frame around text
            for (cell,) in cells:
                yield from self.blocks(cell)
            return
        grid: list[list[str]] = []
        for row, row_cells in zip(rows, cells, strict=True):
            above = grid[-1] if grid else []
            texts = [""] * _columns(row, "trPr/gridBefore", default=0)
            for cell in row_cells:
                text = " ".join(self.blocks(cell))
                if not text and _continues_merge(cell) and len(texts) < len(above):
                    text = above[len(texts)][: markdown.LONGEST_REPEAT]
                texts.append(text)
                texts += [""] * (_columns(cell, "tcPr/gridSpan", default=1) - 1)
            grid.append(texts)
        yield from markdown.table(grid)


def _setting(chain: list[Element], path: str) -> str:
    """What a paragraph does not say itself comes from its styles."""
    for element in chain:
        value = value_of(element, path)
        if value:
            return value
    return ""


def _is_gone(paragraph: Element) -> bool:
    """A deleted or hidden paragraph takes no number in its list."""
    return any(paragraph.find(f"pPr/rPr/{tag}") is not None for tag in ("del", "moveFrom", "vanish"))


def _heading_level(chain: list[Element]) -> int:
    """From 1, or 0 for body text."""
    named = _HEADING_STYLE.fullmatch(_setting(chain, "name").lower())
    if named:
        return int(named[1] or 1)
    return number_of(_setting(chain, "pPr/outlineLvl"), -1) + 1


def _format(text: str, properties: Properties, link: str) -> Format:
    if not properties and not link:
        return PLAIN
    script = _SCRIPTS.get(properties.get("vertAlign", ""), "")
    if text.isdigit() and number_of(properties.get("position", ""), 0) >= _LEAST_RAISED:
        script = "^"
    is_struck = is_on(properties.get("strike")) or is_on(properties.get("dstrike"))
    return Format(is_struck=is_struck, script=script, link=link)


def _set_apart(equation: str, spans: list[Span]) -> str:
    """A fraction after a digit would read as part of that number."""
    follows_digit = bool(spans) and spans[-1][0][-1:].isdigit()
    return f" {equation}" if follows_digit else equation


def _symbol(element: Element) -> str:
    # Symbol fonts are mapped to U+F000 and up.
    code = element.get("char", "")[-2:]
    if not re.fullmatch("[0-9A-Fa-f]+", code):
        return _UNKNOWN_SYMBOL
    character = chr(int(code, 16))
    return _SYMBOLS.get(element.get("font", ""), {}).get(character, _UNKNOWN_SYMBOL)


def _field_address(instruction: str) -> str:
    match = _LINK_FIELD.match(instruction)
    return "#".join(filter(None, match.groups())) if match else ""


def _columns(element: Element, path: str, *, default: int) -> int:
    return min(number_of(value_of(element, path), default), _MOST_COLUMNS)


def _continues_merge(cell: Element) -> bool:
    merge = cell.find("tcPr/vMerge")
    return merge is not None and merge.get("val") != "restart"


def _note_label(kind: str, note: Element) -> str:
    prefix = "" if kind == "footnote" else kind
    return f"[^{prefix}{note.get('id', '')}]"

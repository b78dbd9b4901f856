"""What a sheet shows beyond its values: number formats, struck and raised text, links, comments, hiding.

A sheet's XML may be hundreds of megabytes, so it is searched for the few cells that have any, and not parsed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from string import ascii_uppercase
from typing import NamedTuple
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from ctxmode.readers import markdown
from ctxmode.readers.documents.office import (
    Relationship,
    address_of,
    is_on,
    number_of,
    parse,
    part,
    relationships,
    targets,
    value_of,
)
from ctxmode.readers.markdown import PLAIN, Format

Cell = tuple[int, int]
"""A row and a column, counted from 0."""

_NOWHERE = (-1, -1)
_BUILT_IN_CODES = {"9": "0%", "10": "0.00%"}
_LONGEST_CODE = 200
_LONGEST_COLUMN = 8  # letters
_LARGEST_WHOLE = 1e20
_SCRIPTS = {"superscript": "^", "subscript": "_"}

_LITERAL = re.compile(r""""[^"]*"|[\\_*].|\[[^\]]*\]""")
_PADDED = re.compile(r"0{2,30}")
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$¥￥€£₩₹])")  # `[$USD-409]`, or a bare sign
_UNIT = re.compile(r'[0#]\\? ?"([^"]+)"$')
_SCALED = re.compile(r"[0#],+(?![0#?,])|[!\\]\.")  # shown in thousands or in 万, which its unit then names
_DATE = re.compile("[ymdhs]", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")

_REFERENCE = re.compile(r"([A-Za-z]+)(\d{1,9})")
_PREFIX = re.compile(rb"(?<=[</])\w+:(?=\w)")
_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*["']([^"']*)""")
_CELL_REFERENCE = re.compile(rb"""\sr=["']([A-Z]+)(\d{1,9})""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si(?:/>|>.*?</(?:\w+:)?si>)", re.DOTALL)
SHARED_STRING_CELL = re.compile(rb"""t=["']s["'][^<>]*><(?:\w+:)?v>(\d{1,9})""")
_INLINE_STRING = re.compile(rb"<(?:\w+:)?is>.*?</(?:\w+:)?is>", re.DOTALL)
_UNCALCULATED = re.compile(rb"f>(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>")
_HIDDEN = re.compile(rb"""hidden=["'](?:1|true)""")
_HYPERLINK = re.compile(rb"hyperlink\s")


class _Style(NamedTuple):
    """What a cell's style adds to its meaning."""

    number_code: str
    format: Format


@dataclass
class Annotations:
    """What one sheet's values lack."""

    styles: dict[Cell, _Style] = field(default_factory=dict)
    texts: dict[Cell, str] = field(default_factory=dict)
    """What stands in place of a value: text that is formatted in parts, or a formula with no result."""
    links: dict[Cell, str] = field(default_factory=dict)
    note_marks: dict[Cell, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)

    def apply_to_cells(self, rows: list[list[str]], *, top: int, left: int) -> None:
        """Rewrite the rows, whose first cell is at `top` and `left` in the sheet."""
        for cell in {*self.styles, *self.texts, *self.links, *self.note_marks}:
            row = cell[0] - top
            column = cell[1] - left
            if 0 <= row < len(rows) and 0 <= column < len(rows[row]):
                rows[row][column] = self._annotated(cell, rows[row][column])
            elif cell in self.texts:
                self.notes.append(f"Row {cell[0] + 1}, column {cell[1] + 1}: {self.texts[cell]}")
        self.notes.sort()

    def _annotated(self, cell: Cell, text: str) -> str:
        style = self.styles.get(cell)
        if cell in self.texts:
            text = self.texts[cell]
        elif style:
            if style.number_code and _NUMBER.fullmatch(text):
                text = _in_format(text, style.number_code)
            if style.format != PLAIN:
                text = markdown.inline([(text, style.format)])
        if cell in self.links:
            text = markdown.as_link(text, self.links[cell])
        return text + self.note_marks.get(cell, "")

    def mark_hidden(self, rows: list[list[str]], *, top: int, left: int) -> None:
        """A filter hides rows that still count, so what is hidden is kept, and marked at its first value."""
        for column in range(len(rows[0]) if rows else 0):
            if any(column + left in hidden for hidden in self.hidden_columns):
                first = next((row for row in rows if row[column]), None)
                if first:
                    first[column] += " (hidden column)"
        for number in self.hidden_rows:
            row = rows[number - top] if 0 <= number - top < len(rows) else []
            if any(row):
                first_filled = next(column for column, text in enumerate(row) if text)
                row[first_filled] += " (hidden row)"


class Formats:
    """A workbook's styles and formatted strings, of which only those that change meaning are kept."""

    def __init__(self, archive: ZipFile, shared_strings: bytes) -> None:
        self._archive = archive
        self._styles = _meaningful_styles(part(archive, "xl/styles.xml"))
        self._strings: dict[int, Element] = {}
        if _has_formatted_text(shared_strings) or any(
            style.format != PLAIN for style in self._styles.values()
        ):
            for index, match in enumerate(_SHARED_STRING.finditer(shared_strings)):
                if b"rPr>" in match[0]:
                    self._strings[index] = _parse_fragment(match[0])

    def annotations(self, name: str, xml: bytes) -> Annotations:
        """The annotations of the sheet with this part's name and content."""
        found = Annotations()
        if self._styles:
            indices = b"|".join(self._styles)
            for match in re.finditer(rb""" s=["'](%b)["'](?![^<>]*/>)""" % indices, xml):
                tag = _tag_at(xml, match.start())
                style = self._styles[match[1]]
                if b't="s"' in tag or b'tr"' in tag:  # a number format leaves text alone
                    style = _Style("", style.format)
                found.styles[_cell_of(tag)] = style
        for cell, string in self._formatted_strings(xml):
            style = found.styles.get(cell, _Style("", PLAIN))
            found.texts[cell] = _rich_text(string, style.format)
        found.texts.update(_uncalculated_formulas(xml))
        found.texts.pop(_NOWHERE, None)
        _find_hidden(xml, found)

        related = relationships(self._archive, name)
        if targets(related, "hyperlink"):
            found.links.update(_links(xml, related))
        for reference, text in self._comments(related).items():
            found.note_marks[_cell_named(reference)] = f"[^{reference}]"
            found.notes.append(f"[^{reference}]: {markdown.one_line(text)}")
        return found

    def _formatted_strings(self, xml: bytes) -> Iterator[tuple[Cell, Element]]:
        if self._strings:
            for match in SHARED_STRING_CELL.finditer(xml):
                if int(match[1]) in self._strings:
                    yield _cell_of(_tag_at(xml, match.start())), self._strings[int(match[1])]
        if b"rPr>" in xml:
            for match in _INLINE_STRING.finditer(xml):
                if b"rPr>" in match[0]:
                    yield _cell_of(_tag_at(xml, match.start() - 1)), _parse_fragment(match[0])

    def _comments(self, related: dict[str, Relationship]) -> dict[str, str]:
        """By cell. A thread of comments is stored a second time as a plain one."""
        comments = {}
        for name in targets(related, "comments"):
            for comment in part(self._archive, name).iter("comment"):
                comments[comment.get("ref", "")] = "".join(text.text or "" for text in comment.iter("t"))
        return comments


@lru_cache
def column_index(letters: str) -> int:
    """0 for `A`, and 26 for `AA`."""
    number = 0
    for letter in letters[:_LONGEST_COLUMN].upper():
        number = number * len(ascii_uppercase) + ascii_uppercase.index(letter) + 1
    return number - 1


def number_text(number: float) -> str:
    """To the 15 digits that Excel keeps."""
    if number.is_integer() and abs(number) < _LARGEST_WHOLE:
        return str(int(number))
    return f"{number:.15g}"


def _meaningful_styles(styles: Element) -> dict[bytes, _Style]:
    codes = dict(_BUILT_IN_CODES)
    for number_format in styles.iterfind("numFmts/numFmt"):
        codes[number_format.get("numFmtId", "")] = number_format.get("formatCode", "")[:_LONGEST_CODE]
    fonts = {str(index): _font_format(font) for index, font in enumerate(styles.iterfind("fonts/font"))}
    meaningful = {}
    for index, style in enumerate(styles.iterfind("cellXfs/xf")):
        code = codes.get(style.get("numFmtId", ""), "").partition(";")[0]
        if _in_format("1", code) == "1":
            code = ""
        format = fonts.get(style.get("fontId", ""), PLAIN)
        if code or format != PLAIN:
            meaningful[b"%d" % index] = _Style(code, format)
    return meaningful


def _in_format(number: str, code: str) -> str:
    """A number with its percent sign, leading zeros, currency or unit. It is never rounded."""
    if "%" in code:
        if "%" in _LITERAL.sub("", code):  # `0"%"` only adds the sign
            number = number_text(float(number) * 100)
        return f"{number}%"
    if _PADDED.fullmatch(code):
        return number.zfill(len(code))
    if _DATE.search(_LITERAL.sub("", code)):
        return number
    currency = _CURRENCY.search(code)
    if currency:
        return (currency[1] or currency[2]) + number
    unit = _UNIT.search(code)
    return number + unit[1] if unit and not _SCALED.search(code) else number


def _font_format(font: Element) -> Format:
    strike = font.find("strike")
    is_struck = strike is not None and is_on(strike.get("val", "on"))
    return Format(is_struck=is_struck, script=_SCRIPTS.get(value_of(font, "vertAlign"), ""))


def _has_formatted_text(xml: bytes) -> bool:
    return b"strike" in xml or b"vertAlign" in xml


def _rich_text(string: Element, cell_format: Format) -> str:
    spans = []
    for run in string.iterfind("r"):
        font = run.find("rPr")
        spans.append((run.findtext("t", ""), cell_format if font is None else _font_format(font)))
    return markdown.inline(spans)


def _uncalculated_formulas(xml: bytes) -> Iterator[tuple[Cell, str]]:
    """A file that a program wrote has formulas with no result, which would read as empty cells."""
    for match in _UNCALCULATED.finditer(xml):
        closing = xml.rfind(b"<", 0, match.start())
        opening = xml.rfind(b"<", 0, closing)
        tag = _tag_at(xml, opening - 1)
        is_empty_text = b't="str"' in tag  # the formula's result
        if not is_empty_text and _cell_of(tag) != _NOWHERE:
            formula = _parse_fragment(xml[opening : match.start() + len("f>")])
            yield _cell_of(tag), f"={formula.text or ''}"


def _find_hidden(xml: bytes, found: Annotations) -> None:
    for match in _HIDDEN.finditer(xml):
        attributes = _attributes(_tag_at(xml, match.start()))
        if "min" in attributes:
            first = number_of(attributes["min"], 1)
            found.hidden_columns.append(range(first - 1, number_of(attributes.get("max", ""), first)))
        else:
            found.hidden_rows.append(number_of(attributes.get("r", ""), 0) - 1)


def _links(xml: bytes, related: dict[str, Relationship]) -> Iterator[tuple[Cell, str]]:
    for match in _HYPERLINK.finditer(xml, max(xml.rfind(b"sheetData>"), 0)):
        attributes = _attributes(_tag_at(xml, match.start()))
        address = address_of(Element("hyperlink", attributes), related)
        if address:
            yield _cell_named(attributes.get("ref", "")), address


def _tag_at(xml: bytes, offset: int) -> bytes:
    return xml[xml.rfind(b"<", 0, offset) : xml.find(b">", offset)]


def _attributes(tag: bytes) -> dict[str, str]:
    return dict(_ATTRIBUTE.findall(tag.decode()))


def _parse_fragment(xml: bytes) -> Element:
    return parse(_PREFIX.sub(b"", xml))


def _cell_of(tag: bytes) -> Cell:
    match = _CELL_REFERENCE.search(tag)
    return (int(match[2]) - 1, column_index(match[1].decode())) if match else _NOWHERE


def _cell_named(reference: str) -> Cell:
    match = _REFERENCE.match(reference)
    return (int(match[2]) - 1, column_index(match[1])) if match else _NOWHERE

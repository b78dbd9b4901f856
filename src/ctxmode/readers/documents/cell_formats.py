"""What a sheet shows beyond its values: number formats, struck and raised text, links, comments, hiding.

A sheet's XML may be hundreds of megabytes, so it is searched for the few cells that have any, and not parsed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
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
_MOST_COLUMNS = 16_384  # Excel's own limit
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
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si(?:/>|>.*?(?:</(?:\w+:)?si>|\Z))", re.DOTALL)
SHARED_STRING_CELL = re.compile(rb"""t=["']s["'][^<>]*><(?:\w+:)?v>(\d{1,9})""")
_INLINE_STRING = re.compile(rb"<(?:\w+:)?is>.*?(?:</(?:\w+:)?is>|\Z)", re.DOTALL)
_UNCALCULATED = re.compile(rb"f>(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>")
_HIDDEN = re.compile(rb"""hidden=["'](?:1|true)""")
_HYPERLINK = re.compile(rb"hyperlink\s")


class _Marks(NamedTuple):
    """What a cell shows beyond its value. The cells that have only a style share one of these."""

    number_code: str = ""
    format: Format = PLAIN
    text: str | None = None
    """What stands in place of its value: text that is formatted in parts, or a formula with no result."""
    link: str = ""
    note: str = ""

    def around(self, value: str) -> str:
        """The cell's text."""
        text = self.text
        if text is None:
            text = value
            if self.number_code and _NUMBER.fullmatch(text):
                text = _in_format(text, self.number_code)
            if self.format != PLAIN:
                text = markdown.inline([(text, self.format)])
        if self.link:
            text = markdown.as_link(text, self.link)
        return text + self.note


_UNMARKED = _Marks()


class Annotations:
    """What one sheet's values lack. Each is used up as its row is read."""

    def __init__(self) -> None:
        self.comments: list[str] = []
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self._marks: defaultdict[int, dict[int, _Marks]] = defaultdict(dict)  # by row, then by column

    def __getitem__(self, cell: Cell) -> _Marks:
        row, column = cell
        return self._marks[row].get(column, _UNMARKED)

    def __setitem__(self, cell: Cell, marks: _Marks) -> None:
        row, column = cell
        self._marks[row][column] = marks

    def apply(self, number: int, row: list[str], *, left: int) -> None:
        """Rewrite the row with this number, whose first cell is in the column `left`."""
        marks = self._marks.get(number, {})
        for column in list(marks):
            if 0 <= column - left < len(row):
                row[column - left] = marks.pop(column).around(row[column - left])

    def mark_hidden(self, number: int, row: list[str], *, left: int) -> None:
        """A filter hides rows that still count, so what is hidden is kept, and marked at its first value."""
        if not self.hidden_columns and number not in self.hidden_rows:
            return
        filled = [index for index, text in enumerate(row) if text]
        for index in filled:
            if index + left in self.hidden_columns:
                self.hidden_columns.remove(index + left)
                row[index] += " (hidden column)"
        if number in self.hidden_rows:
            row[filled[0]] += " (hidden row)"

    def notes(self) -> list[str]:
        """Once all rows are read: the texts that lie outside them, and the comments."""
        notes = list(self.comments)
        for row, marks_by_column in self._marks.items():
            for column, marks in marks_by_column.items():
                if marks.text is not None and (row, column) != _NOWHERE:
                    notes.append(f"Row {row + 1}, column {column + 1}: {marks.text}")
        return sorted(notes)


class Formats:
    """A workbook's styles and formatted strings, of which only those that change meaning are kept."""

    def __init__(self, archive: ZipFile, shared_strings: bytes) -> None:
        self._archive = archive
        self._styles = _meaningful_styles(part(archive, "xl/styles.xml"))
        # A number format leaves text alone.
        self._text_styles = {index: _Marks(format=style.format) for index, style in self._styles.items()}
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
                is_text = b't="s"' in tag or b'tr"' in tag
                found[_cell_of(tag)] = (self._text_styles if is_text else self._styles)[match[1]]
        for cell, string in self._formatted_strings(xml):
            found[cell] = _Marks(text=_rich_text(string, found[cell].format))
        for cell, formula in _uncalculated_formulas(xml):
            found[cell] = _Marks(text=formula)
        _find_hidden(xml, found)

        related = relationships(self._archive, name)
        if targets(related, "hyperlink"):
            for cell, address in _links(xml, related):
                found[cell] = found[cell]._replace(link=address)
        for reference, text in self._comments(related).items():
            cell = _cell_named(reference)
            found[cell] = found[cell]._replace(note=f"[^{reference}]")
            found.comments.append(f"[^{reference}]: {markdown.one_line(text)}")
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


def _meaningful_styles(styles: Element) -> dict[bytes, _Marks]:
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
            meaningful[b"%d" % index] = _Marks(code, format)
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
            last = number_of(attributes.get("max", ""), first)
            found.hidden_columns.update(range(max(first - 1, 0), min(last, _MOST_COLUMNS)))
        else:
            found.hidden_rows.add(number_of(attributes.get("r", ""), 0) - 1)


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

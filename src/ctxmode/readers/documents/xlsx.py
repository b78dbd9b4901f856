"""The sheets of an Excel file, as tables. calamine reads the values, and `cell_formats` the rest."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from ctxmode.errors import MissingExtra, TooLarge, Unreadable
from ctxmode.readers import markdown
from ctxmode.readers.documents.cell_formats import (
    SHARED_STRING_CELL,
    Annotations,
    Formats,
    column_index,
    number_text,
)
from ctxmode.readers.documents.office import member, part, relationships

_MOST_CELLS = 20_000_000
_MOST_ROWS = 1 << 20  # Excel's own limit
_MOST_TEXT = 256 << 20
_SHORTEST_CELL = 20  # bytes of XML that refer to a shared string
_DOCTYPE_WITHIN = 2000  # bytes
_LONGEST_ROW_NUMBER = 12  # digits
_WORKBOOK = "xl/workbook.xml"
_FAR_CELL = re.compile(rb"""r\s*=\s*["'][A-Za-z](?:[A-Za-z]|\d{6})""")  # past column Z or row 99,999
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)[^<>]*+(?<!/)>(?!</)""")


def xlsx_blocks(archive: ZipFile, content: bytes) -> Iterator[str]:
    """Each sheet's name as a heading, and then its table."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise MissingExtra("Reading an Excel file", "documents") from None
    annotations = _annotations_by_sheet(archive)
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        for metadata in workbook.sheets_metadata:
            is_shown = metadata.visible == SheetVisibleEnum.Visible
            yield f"## {metadata.name}" if is_shown else f"## {metadata.name} (hidden)"
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
            of_sheet = annotations.pop(metadata.name, Annotations())
            yield from markdown.table(_rows(sheet, of_sheet))
            yield from of_sheet.notes()
    except CalamineError as error:
        raise Unreadable(f"The xlsx file is damaged: {error}. Save it again.") from None


def _annotations_by_sheet(archive: ZipFile) -> dict[str, Annotations]:
    """This reads every part, and so it also refuses those that calamine must not be given."""
    strings = member(archive, "xl/sharedStrings.xml")
    string_sizes = list(map(len, strings.split(b"si>")[1::2]))
    related = relationships(archive, _WORKBOOK)
    sheet_names = {
        related[sheet.get("r:id", "")].target: sheet.get("name", "")
        for sheet in part(archive, _WORKBOOK).iterfind("sheets/sheet")
    }
    formats = Formats(archive, strings)
    annotations = {}
    for name in archive.namelist():
        xml = member(archive, name)
        _refuse_if_too_large(xml, string_sizes)
        if name in sheet_names:
            annotations[sheet_names[name]] = formats.annotations(name, xml)
    return annotations


def _rows(sheet: Any, annotations: Annotations) -> Iterator[list[str]]:
    """The rows that hold something, one at a time, as there may be a million."""
    if sheet.start is None:
        return
    _, left = sheet.start
    merged = _MergedCells(sheet.merged_cell_ranges or [], left=left)
    for number, values in enumerate(sheet.iter_rows(preserve_errors=True)):
        row = _texts(values)
        annotations.apply(number, row, left=left)
        merged.repeat(number, row)
        if any(row):
            annotations.mark_hidden(number, row, left=left)
            yield row


def _texts(row: list[Any]) -> list[str]:
    return [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    if type(cell) is float:
        return number_text(cell)
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(getattr(cell, "value", cell))  # an error's value is `#DIV/0!`


class _MergedCells:
    """A cell merged down several rows is repeated in each, so that a row makes sense alone."""

    def __init__(self, ranges: list[Any], *, left: int) -> None:
        self._starting: defaultdict[int, dict[int, int]] = defaultdict(dict)  # by row: columns' last rows
        for (first_row, first_column), (last_row, _) in ranges:
            self._starting[first_row][first_column - left] = last_row
        self._open: dict[int, tuple[str, int]] = {}  # by column: the text, and its last row

    def repeat(self, number: int, row: list[str]) -> None:
        """Fill in the next row."""
        if self._open and any(row):
            for column, (text, last_row) in list(self._open.items()):
                if number > last_row or row[column]:  # ranges may overlap
                    del self._open[column]
                else:
                    row[column] = text
        for column, last_row in self._starting.pop(number, {}).items():
            if 0 <= column < len(row):
                self._open[column] = (row[column][: markdown.LONGEST_REPEAT], last_row)


def _refuse_if_too_large(xml: bytes, string_sizes: list[int]) -> None:
    """A sheet is loaded as a full grid with a copy of each string, so a small file could take all memory."""
    if b"<!DOCTYPE" in xml[:_DOCTYPE_WITHIN] and b"<!ENTITY" in xml:
        raise Unreadable("The workbook declares XML entities, which Excel never does, so it is refused.")
    if max(string_sizes, default=0) * len(xml) > _SHORTEST_CELL * _MOST_TEXT:
        indices = (int(match[1]) for match in SHARED_STRING_CELL.finditer(xml))
        if sum(string_sizes[index] for index in indices if index < len(string_sizes)) > _MOST_TEXT:
            raise TooLarge(f"A sheet holds more than {_MOST_TEXT >> 20} MB of text. Export a part of it.")
    if not _FAR_CELL.search(xml):
        return
    all_letters = set()
    all_digits = set()
    for cell in _FILLED_CELL.finditer(xml):
        all_letters.add(cell[1])
        all_digits.add(cell[2])
    columns = max((column_index(letters.decode()) + 1 for letters in all_letters), default=0)
    rows = max((int(digits[:_LONGEST_ROW_NUMBER]) for digits in all_digits), default=0)
    if columns * rows > _MOST_CELLS or rows > _MOST_ROWS:
        raise TooLarge(
            f"A sheet spans more than {_MOST_CELLS:,} cells or {_MOST_ROWS:,} rows. "
            "Delete stray far cells, or export CSV."
        )

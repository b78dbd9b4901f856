"""The sheets of an Excel file, as tables. calamine reads the values, and `cell_formats` the rest."""

import re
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
    strings = member(archive, "xl/sharedStrings.xml")
    string_sizes = list(map(len, strings.split(b"si>")[1::2]))
    related = relationships(archive, _WORKBOOK)
    sheet_names = {
        related[sheet.get("r:id", "")].target: sheet.get("name", "")
        for sheet in part(archive, _WORKBOOK).iterfind("sheets/sheet")
    }

    formats = Formats(archive, strings)
    annotations: dict[str, Annotations] = {}
    for name in archive.namelist():
        xml = member(archive, name)
        _refuse_if_too_large(xml, string_sizes)
        if name in sheet_names:
            annotations[sheet_names[name]] = formats.annotations(name, xml)
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        for metadata in workbook.sheets_metadata:
            is_shown = metadata.visible == SheetVisibleEnum.Visible
            yield f"## {metadata.name}" if is_shown else f"## {metadata.name} (hidden)"
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
            yield from _sheet_blocks(sheet, annotations.get(metadata.name, Annotations()))
    except CalamineError as error:
        raise Unreadable(f"The xlsx file is damaged: {error}. Save it again.") from None


def _sheet_blocks(sheet: Any, annotations: Annotations) -> Iterator[str]:
    rows = [_texts(row) for row in sheet.to_python(preserve_errors=True)]
    top, left = sheet.start or (0, 0)
    annotations.apply_to_cells(rows, top=top, left=left)
    _repeat_merged_cells(rows, sheet.merged_cell_ranges or [], top=top, left=left)
    annotations.mark_hidden(rows, top=top, left=left)
    yield from markdown.table(rows)
    yield from annotations.notes


def _texts(row: list[Any]) -> list[str]:
    return [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    if type(cell) is float:
        return number_text(cell)
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(getattr(cell, "value", cell))  # an error's value is `#DIV/0!`


def _repeat_merged_cells(rows: list[list[str]], ranges: list[Any], *, top: int, left: int) -> None:
    """A cell merged down several rows is repeated in each, so that a row makes sense alone."""
    for (first_row, first_column), (last_row, _) in ranges:
        first = first_row - top
        column = first_column - left
        if not (0 <= first < len(rows) and 0 <= column < len(rows[0])):
            continue
        for row in rows[first + 1 : last_row - top + 1]:
            if row[column]:  # ranges that overlap
                break
            if any(row):
                row[column] = rows[first][column][: markdown.LONGEST_REPEAT]


def _refuse_if_too_large(xml: bytes, string_sizes: list[int]) -> None:
    """A sheet is loaded as a full grid with a copy of each string, so a small file could take all memory."""
    if b"<!DOCTYPE" in xml[:_DOCTYPE_WITHIN] and b"<!ENTITY" in xml:
        raise Unreadable("The workbook declares XML entities, which Excel never does, so it is refused.")
    if max(string_sizes, default=0) * len(xml) > _SHORTEST_CELL * _MOST_TEXT:
        indices = map(int, SHARED_STRING_CELL.findall(xml))
        if sum(string_sizes[index] for index in indices if index < len(string_sizes)) > _MOST_TEXT:
            raise TooLarge(f"A sheet holds more than {_MOST_TEXT >> 20} MB of text. Export a part of it.")
    cells = _FILLED_CELL.findall(xml) if _FAR_CELL.search(xml) else []
    if not cells:
        return
    columns = max(column_index(letters.decode()) for letters in {letters for letters, _ in cells}) + 1
    rows = max(int(row[:_LONGEST_ROW_NUMBER]) for _, row in cells)
    if columns * rows > _MOST_CELLS:
        raise TooLarge(
            f"A sheet spans more than {_MOST_CELLS:,} cells. Delete stray far cells, or export CSV."
        )

"""The sheets of an Excel file, as tables."""

import re
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from ctxmode.errors import MissingExtra, TooLarge, Unreadable
from ctxmode.readers.documents import MAX_UNPACKED
from ctxmode.readers.office import markdown_table, member, part

MAX_CELLS = 20_000_000
_FAR_CELL = re.compile(rb"""r\s*=\s*["'][A-Za-z](?:[A-Za-z]|\d{6})""")
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)[^<>]*+(?<!/)>(?!</)""")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]*><(?:\w+:)?v>(\d{1,9})""")
_NUMBER_CELL = re.compile(
    rb"""(<(?:\w+:)?c(?= )(?![^<>]* t=["'][^n])(?=[^<>]* s=["'](\d{1,9}))[^<>]*)>"""
    rb"((?:<(?:\w+:)?f\b[^<>]*>[^<>]*(?:</[\w:]+>)?)?\s*<(?:\w+:)?v>)(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)(?=<)"
)
_LITERAL = re.compile(r""""[^"]*"|[\\_*].""")


def xlsx_blocks(archive: ZipFile, content: bytes) -> Iterator[str]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise MissingExtra("Reading an Excel file", "documents") from None
    shared = list(map(len, member(archive, "xl/sharedStrings.xml").split(b"si>")[1::2]))
    for name in archive.namelist():
        _check_size(member(archive, name), shared)
    if formats := _telling_formats(archive):
        content = _formatted(archive, formats)
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        for about in workbook.sheets_metadata:
            yield f"## {about.name}" + " (hidden)" * (about.visible != SheetVisibleEnum.Visible)
            yield from markdown_table(_rows(workbook.get_sheet_by_name(about.name, load_merged_cells=True)))
    except CalamineError as error:
        raise Unreadable(f"The xlsx file is damaged: {error}. Save it again.") from None


def _telling_formats(archive: ZipFile) -> dict[int, str]:
    """For each cell style, its format, if the bare number would mislead: a percentage, or a code like 007."""
    styles = part(archive, "xl/styles.xml")
    codes = {"9": "0%", "10": "0.00%"} | {
        one.get("numFmtId", ""): one.get("formatCode", "") for one in styles.iterfind("numFmts/numFmt")
    }
    used = enumerate(codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("cellXfs/xf"))
    return {at: code[:200] for at, code in used if re.fullmatch(r"0{2,30}|[^;]*%.*", code[:200])}


def _formatted(archive: ZipFile, formats: dict[int, str]) -> bytes:
    """A copy with those numbers as text, since calamine applies only the formats of dates."""

    def as_text(cell: re.Match[bytes]) -> bytes:
        if not (code := formats.get(int(cell[2]))):
            return cell[0]
        number = float(cell[4]) * (100 if "%" in _LITERAL.sub("", code) else 1)  # `0"%"` only adds the sign
        text = _spelt(number) + "%" if "%" in code else _spelt(number).zfill(len(code))
        return re.sub(rb""" t=["']n.""", b"", cell[1]) + b' t="str">' + cell[3] + text.encode()

    with ZipFile(copy := BytesIO(), "w") as written:
        for name in archive.NameToInfo:
            written.writestr(name, _NUMBER_CELL.sub(as_text, member(archive, name)))
    return copy.getvalue()


def _rows(sheet: Any) -> list[list[str]]:
    """A cell merged down several rows is repeated in each, so that a row makes sense alone."""
    rows = [
        [cell if type(cell) is str else _spelt(cell) for cell in row]
        for row in sheet.to_python(preserve_errors=True)
    ]
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                if row[column - left]:  # ranges that overlap
                    break
                row[column - left] = rows[first - top][column - left][:80] if any(row) else ""
    return rows


def _spelt(cell: Any) -> str:
    if type(cell) is float:
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e20 else f"{cell:.15g}"
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(getattr(cell, "value", cell))  # an error's value is `#DIV/0!`


def _check_size(xml: bytes, shared: list[int]) -> None:
    """A sheet is loaded as a full grid with a copy of each string, so a small file could take all memory."""
    if b"<!DOCTYPE" in xml[:2000] and b"<!ENTITY" in xml:
        raise Unreadable("The workbook declares XML entities, which Excel never does, so it is refused.")
    if max(shared, default=0) * len(xml) > 20 * MAX_UNPACKED:
        numbers = map(int, _SHARED_CELL.findall(xml))
        if sum(shared[number] for number in numbers if number < len(shared)) > MAX_UNPACKED:
            raise TooLarge(f"A sheet holds more than {MAX_UNPACKED >> 20} MB of text. Export a part of it.")
    if not (_FAR_CELL.search(xml) and (cells := _FILLED_CELL.findall(xml))):
        return
    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column)).upper()
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8])))
    if columns * max(int(row[:12]) for _, row in cells) > MAX_CELLS:
        raise TooLarge(f"A sheet spans more than {MAX_CELLS:,} cells. Delete stray far cells, or export CSV.")

"""The text of Word and Excel files."""

import re
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from io import BytesIO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from zipfile import BadZipFile, ZipFile

from ctxmode.errors import MissingExtra, TooLarge, Unreadable
from ctxmode.readers.documents import MAX_UNPACKED, open_zip

MAX_CELLS = 20_000_000
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d+)""")
_RUNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def office_text(content: bytes, kind: str) -> str | None:
    """None for an archive that only holds such a file."""
    archive = open_zip(content)
    if ("word/document.xml" if kind == "docx" else "xl/workbook.xml") not in archive.namelist():
        return None
    try:
        blocks = _docx(archive) if kind == "docx" else _xlsx(archive, content)
        return "\n".join(f"{block}\n" for block in blocks if block.strip())
    except (BadZipFile, ParseError, zlib.error, EOFError, RuntimeError) as error:
        raise Unreadable(f"The {kind} file is damaged: {error}. Save it again.") from None


def _read(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


class _Builder(TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise Unreadable("The document declares XML entities, which Word never does, so it is refused.")


def _part(archive: ZipFile, name: str) -> Element:
    parser = XMLParser(target=_Builder())
    parser.feed(_read(archive, name) if name in archive.namelist() else b"<none/>")
    root: Element = parser.close()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _attribute(element: Element | None, name: str = "val") -> str:
    given = element.attrib.items() if element is not None else ()
    return next((value for key, value in given if key.endswith("}" + name)), "")


def _docx(archive: ZipFile) -> Iterator[str]:
    prefixes = {}
    for style in _part(archive, "word/styles.xml").iter("style"):
        name = _attribute(style.find("name")).lower()
        level = re.fullmatch(r"heading ([1-6])|title", name)
        prefix = "#" * int(level[1] or 1) + " " if level else _prefix(style)
        prefixes[_attribute(style, "styleId")] = prefix
    for name in ("document", "footnotes", "endnotes", "comments"):
        for block in _within(_part(archive, f"word/{name}.xml"), ("p", "tbl")):
            if block.tag == "tbl":
                rows = _within(block, ("tr",))
                yield _table([_text(cell) for cell in _within(row, ("tc",))] for row in rows)
            elif text := _text(block).strip():
                yield (prefixes.get(_attribute(block.find("pPr/pStyle"))) or _prefix(block)) + text


def _prefix(element: Element) -> str:
    level = _attribute(element.find("pPr/outlineLvl"))
    if level in tuple("012345"):
        return "#" * (int(level) + 1) + " "
    return "" if element.find("pPr/numPr") is None else "- "


def _within(element: Element, tags: tuple[str, ...]) -> Iterator[Element]:
    for child in element:
        yield from [child] if child.tag in tags else _within(child, tags)


def _text(element: Element) -> str:
    """As it reads with tracked changes accepted. A text box is stored twice, and read once."""
    if element.tag in ("pPr", "del", "moveFrom", "Fallback"):
        return ""
    own = element.text or "" if element.tag == "t" else _RUNS.get(element.tag, "")
    return own + "".join(map(_text, element)) + "\n" * (element.tag == "p")


def _table(rows: Iterable[list[str]]) -> str:
    lines, size = [], 0
    for cells in rows:
        lines.append("| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |")
        if (size := size + len(lines[-1])) > MAX_UNPACKED:
            raise TooLarge(f"A table holds more than {MAX_UNPACKED >> 20} MB of text. Export a part of it.")
        if len(lines) == 1:
            lines.append("|" + "-|" * len(cells))
    return "\n".join(lines)


def _xlsx(archive: ZipFile, content: bytes) -> Iterator[str]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise MissingExtra("Reading an Excel file", "documents") from None
    for name in archive.namelist():
        _check_extent(_read(archive, name))
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        for name in workbook.sheet_names:
            yield f"## {name}"
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = [row for row in sheet.to_python() if row.count("") < len(row)]
            filled = [len(row) - row.count("") for row in rows[:10]]
            header = next((at for at, count in enumerate(filled) if count >= 0.6 * max(filled)), 0)
            yield from (" ".join(_spelt(cell) for cell in title if cell != "") for title in rows[:header])
            yield _table(list(map(_spelt, row)) for row in rows[header:])
    except CalamineError as error:
        raise Unreadable(f"The xlsx file is damaged: {error}. Save it again.") from None


def _check_extent(xml: bytes) -> None:
    """A sheet is loaded as a full grid, so one far corner would take all memory."""
    if b"<!DOCTYPE" in xml[:2000]:
        raise Unreadable("The workbook declares XML entities, which Excel never does, so it is refused.")
    if not (cells := _CELL.findall(xml)):
        return
    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column)).upper()
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8])))
    if columns * max(int(row[:12]) for _, row in cells) > MAX_CELLS:
        raise TooLarge(f"A sheet spans more than {MAX_CELLS:,} cells. Delete stray far cells, or export CSV.")


def _spelt(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)

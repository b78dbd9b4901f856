"""Tables whose column names say that they hold approvals or personal data: CSV, Markdown, a SQL shell's."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ctxmode.masking.personal import PERSONAL_NAME, Masker
from ctxmode.text.decoding import decode

APPROVAL_WORD = re.compile(r"(?i)[审審][批核]|申[请請]人|报销|请假|approv(?:er|al|ed)|applicant")
_PUBLIC_NUMBER = re.compile(r"(?i)客服|热线|门店|hotline|support|service")
_SEPARATORS = tuple(re.compile(f"({pattern})") for pattern in (r"\t", "[|│]", ",", ";", "，", "  +"))
_COMMA = re.compile("(,)")
_NOT_A_NAME = re.compile(r'[{}=<>。]|":|\d{5}')
_PADDING = " \t\r\n\"'*`"
_LONGEST_NAME = 60
_LONGEST_HEADER = 4000
_HEAD_LINES = 10  # a title and notes may stand above the header
_HEAD_BYTES = 64_000


class Header(NamedTuple):
    """A table's first row."""

    separator: re.Pattern[str]
    names: tuple[str, ...]
    is_approval: bool


def header_of(line: str, masker: Masker, *, is_first: bool = False) -> Header | None:
    """The line as the header of a table that needs masks. Only a first line may name a single column."""
    if len(line) > _LONGEST_HEADER or _NOT_A_NAME.search(line):
        return None
    separator = next((each for each in _SEPARATORS if each.search(line.strip(" "))), None)
    if separator is None and not (is_first and len(line.split()) == 1):
        return None
    separator = separator or _COMMA
    names = tuple(cell.strip(_PADDING) for cell in _split(line, separator)[::2])
    if any(len(name) > _LONGEST_NAME for name in names):
        return None
    lower = {name.lower() for name in names}
    has_step_keys = "operator" in lower and not lower.isdisjoint(("state", "comment"))
    is_approval = has_step_keys or any(map(APPROVAL_WORD.search, names))
    if is_approval or any(_is_personal_name(name) or masker.is_named(name) for name in names):
        return Header(separator, names, is_approval)
    return None


def mask_tables(text: str, masker: Masker, header: Header | None = None) -> str:
    """Mask the rows under each such header. `header` is that of rows which were cut from their table."""
    lines = text.splitlines(keepends=True)
    is_cut_out = header is not None
    is_in_quotes = False
    for index, line in enumerate(lines):
        if not any(map(str.isalnum, line)):
            continue  # an empty row, or a ruled line
        if header and is_in_quotes:
            lines[index] = masker.text(line)
        elif header and (len(header.names) == 1 or header.separator.search(line)):
            lines[index] = _mask_row(line, header, masker)
        else:
            header = header_of(line, masker, is_first=index == 0) or (header if is_cut_out else None)
            continue
        is_in_quotes ^= line.count('"') % 2 == 1
        if lines[index] == line and not _is_under(line, header):
            header = header_of(line, masker) or header
    return "".join(lines)


def is_personal_table(text: str) -> bool:
    """Whether a file starts as such a table, and has something to mask."""
    masker = Masker(b"")
    return _first_header(text, masker) is not None and mask_tables(text, masker) != text


def read_project_header(path: Path, project: Path, masker: Masker) -> Header | None:
    """The header of one of the project's files, if it is such a table."""
    with suppress(OSError, ValueError):
        if path.resolve().is_relative_to(project.resolve()) and path.is_file():
            with path.open("rb") as file:
                text, _ = decode(file.read(_HEAD_BYTES))
            if mask_tables(text, masker) != text:
                return _first_header(text, masker)
    return None


def _first_header(text: str, masker: Masker) -> Header | None:
    lines = text[:_HEAD_BYTES].splitlines()[:_HEAD_LINES]
    headers = [header_of(line, masker, is_first=index == 0) for index, line in enumerate(lines)]
    return max(filter(None, headers), key=lambda header: len(header.names), default=None)


def _is_under(line: str, header: Header | None) -> bool:
    """A row that says "approved" is not the header of a new table."""
    if header is None or PERSONAL_NAME.search(line):
        return False
    return len(header.names) > 1 and len(_split(line, header.separator)[::2]) == len(header.names)


def _is_personal_name(name: str) -> bool:
    return bool(PERSONAL_NAME.search(name)) and not _PUBLIC_NUMBER.search(name)


def _split(line: str, separator: re.Pattern[str]) -> list[str]:
    """Cells and the separators between them, in turn. A separator inside quotes is part of its cell."""
    first, *rest = separator.split(line)
    if '"' not in line:
        return [first, *rest]
    cells = [[first]]
    quotes = first.count('"')
    for between, piece in zip(rest[::2], rest[1::2], strict=True):
        if quotes % 2:
            cells[-1] += [between, piece]
        else:
            cells += [[between], [piece]]
        quotes += piece.count('"')
    return ["".join(cell) for cell in cells]


def _mask_row(line: str, header: Header, masker: Masker) -> str:
    parts = _split(line, header.separator)
    if len(parts[::2]) != len(header.names):
        return masker.text(line)  # which cell is which cannot be told
    for column, (name, cell) in enumerate(zip(header.names, parts[::2], strict=True)):
        value = cell.strip(_PADDING)
        if not any(map(str.isalnum, value)) or value == name:
            continue
        is_personal = _is_personal_name(name)
        if masker.is_named(name) or (is_personal and masker.is_personal(value, name)):
            parts[2 * column] = cell.replace(value, masker.whole(value))
        elif header.is_approval or is_personal:
            parts[2 * column] = masker.text(cell)
    return "".join(parts)

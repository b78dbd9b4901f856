"""Tables that are copies of approvals: CSV, Markdown, a SQL shell's.

A column of phones alone does not make one: a list of branches or contacts is there to be answered from.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ctxmode.masking.personal import MASKED, PERSONAL_NAME, Masker, has_identity
from ctxmode.modes.workflow_step.detection import APPROVAL_WORDS
from ctxmode.text.decoding import decode

Evidence = Callable[[str], bool]
"""Whether rows hold a value which shows that they came from an approval."""

APPROVAL_WORD = re.compile("|".join(APPROVAL_WORDS), re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z]+|[\u4e00-\u9fff]{1,2}")
_MOST_NAME_WORDS = 3  # a longer cell is a clause of a sentence with commas
_PUBLIC_NUMBER = re.compile(r"(?i)客服|热线|门店|hotline|support|service")
_SEPARATORS = tuple(re.compile(f"({pattern})") for pattern in (r"\t", "[|│]", ",", ";", "，", "  +"))
_COMMA = re.compile("(,)")
_NOT_A_NAME = re.compile(r'[{}=<>。]|":|\d{5}|\d:\d\d|' + MASKED.pattern)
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
    """Whether the table is known to be a copy of approvals, whatever its rows hold."""


class _Table(NamedTuple):
    """What the lines of one table share, or those between two tables."""

    start: int
    header: Header | None


class _Line(NamedTuple):
    """A line of a text, with its line break."""

    text: str
    table: _Table
    is_row: bool = False
    is_continued: bool = False
    """It starts inside the quotes of the row above."""


def header_of(line: str, masker: Masker, *, is_first: bool = False) -> Header | None:
    """The line as the header of a table that may need masks. Only a first line may name a single column."""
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
    is_approval = has_step_keys or any(map(_is_approval_name, names))
    if is_approval or any(_is_personal_name(name) or masker.is_named(name) for name in names):
        return Header(separator, names, is_approval)
    return None


def mask_tables(
    text: str, masker: Masker, *, evidence: Evidence = has_identity, header: Header | None = None
) -> str:
    """Mask each table that is an approval's copy, and in any other only the columns that the user named.

    `header` is that of rows which were cut from their table.
    """
    return "".join(mask_table_lines(text.splitlines(keepends=True), masker, evidence=evidence, header=header))


def mask_table_lines(
    lines: Iterable[str], masker: Masker, *, evidence: Evidence, header: Header | None = None
) -> Iterator[str]:
    """The same, line by line. Only one table at a time is held."""
    for table, its_lines in groupby(_in_tables(lines, masker, header), key=attrgetter("table")):
        if table.header:
            yield from _mask_table(list(its_lines), table.header, masker, evidence)
        else:
            yield from (line.text for line in its_lines)


def is_telling_header(line: str, masker: Masker, *, is_first: bool) -> bool:
    """Whether it is the header of approvals, or has a column that the user named."""
    header = header_of(line, masker, is_first=is_first)
    return header is not None and (header.is_approval or masker.is_named(*header.names))


def is_personal_table(content: bytes) -> bool:
    """Whether a file in UTF-8 starts as such a table, and has something to mask."""
    masker = Masker(b"")
    if _first_header(content[:_HEAD_BYTES].decode(errors="ignore"), masker) is None:
        return False
    text = content.decode()
    return mask_tables(text, masker) != text


def read_project_header(
    path: Path, project: Path, masker: Masker, evidence: Evidence = has_identity
) -> Header | None:
    """The header of one of the project's files, if it is a table with something to mask."""
    with suppress(OSError, ValueError):
        if not path.resolve().is_relative_to(project.resolve()) or not path.is_file():
            return None
        with path.open("rb") as file:
            text, _ = decode(file.read(_HEAD_BYTES))
        header = _first_header(text, masker)
        if header and mask_tables(text, masker, evidence=evidence) != text:
            # The rows that are cut from it may not be those that gave it away.
            return header._replace(is_approval=header.is_approval or evidence(text))
    return None


def _in_tables(lines: Iterable[str], masker: Masker, given: Header | None) -> Iterator[_Line]:
    """Each line, with the table that it is in or that it follows."""
    table = _Table(0, given)
    found: Header | None
    is_in_quotes = False
    for index, (above, line) in enumerate(pairwise(chain([""], lines))):
        header = table.header
        if not any(map(str.isalnum, line)):  # an empty row, or a ruled line
            yield _Line(line, table)
            continue
        if header and (is_in_quotes or len(header.names) == 1 or header.separator.search(line)):
            yield _Line(line, table, is_row=True, is_continued=is_in_quotes)
            is_in_quotes ^= line.count('"') % 2 == 1
            found = _next_header(line, header, masker, follows_gap=index > 0 and not above.strip())
        else:
            yield _Line(line, table)
            found = header_of(line, masker, is_first=index == 0) or given
        if given and found and found.names == given.names:
            found = given
        if found != header:
            table = _Table(index, found)


def _mask_table(lines: list[_Line], header: Header, masker: Masker, evidence: Evidence) -> Iterator[str]:
    is_copy = header.is_approval or evidence("".join(line.text for line in lines if line.is_row))
    needs_masks = is_copy or masker.is_named(*header.names)
    for line in lines:
        if not (needs_masks and line.is_row):
            yield line.text
        elif line.is_continued:
            yield masker.text(line.text)
        else:
            yield _mask_row(line.text, header, masker, is_copy=is_copy)


def _first_header(text: str, masker: Masker) -> Header | None:
    lines = text[:_HEAD_BYTES].splitlines()[:_HEAD_LINES]
    headers = [header_of(line, masker, is_first=index == 0) for index, line in enumerate(lines)]
    return max(filter(None, headers), key=lambda header: len(header.names), default=None)


def _next_header(line: str, header: Header, masker: Masker, *, follows_gap: bool) -> Header:
    """The header of the rows after this line. A row that says "approved" or "phone" starts no new table."""
    is_as_wide = len(header.names) > 1 and len(_split(line, header.separator)[::2]) == len(header.names)
    if is_as_wide and not PERSONAL_NAME.search(line):
        return header
    found = header_of(line, masker)
    if found and (found.is_approval or follows_gap or not (is_as_wide or header.is_approval)):
        return found
    return header


def _is_approval_name(name: str) -> bool:
    return bool(APPROVAL_WORD.search(name)) and len(_WORD.findall(name)) <= _MOST_NAME_WORDS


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


def _mask_row(line: str, header: Header, masker: Masker, *, is_copy: bool) -> str:
    parts = _split(line, header.separator)
    if len(parts[::2]) != len(header.names):
        return masker.text(line)  # which cell is which cannot be told
    for column, (name, cell) in enumerate(zip(header.names, parts[::2], strict=True)):
        value = cell.strip(_PADDING)
        if not any(map(str.isalnum, value)) or value == name:
            continue
        is_personal = is_copy and _is_personal_name(name)
        if masker.is_named(name) or (is_personal and masker.is_personal(value, name)):
            parts[2 * column] = cell.replace(value, masker.whole(value))
        elif is_copy:
            parts[2 * column] = masker.text(cell)
    return "".join(parts)

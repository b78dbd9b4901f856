"""Tables that are copies of approvals: CSV, Markdown, a SQL shell's.

A column of phones alone does not make one: a list of branches or contacts is there to be answered from.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ctxmode.masking.personal import MASKED, PERSONAL_NAME, Masker, has_identity
from ctxmode.modes.workflow_step.detection import APPROVAL_WORDS
from ctxmode.text.decoding import decode
from ctxmode.text.pieces import lowered_pieces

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


class _Row(NamedTuple):
    """A line under a header."""

    line: int
    is_continued: bool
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
    lines = text.splitlines(keepends=True)
    tables: defaultdict[tuple[int, Header], list[_Row]] = defaultdict(list)
    for start, row_header, row in _rows(lines, masker, header):
        tables[start, row_header].append(row)
    for (_, row_header), rows in tables.items():
        is_copy = row_header.is_approval or evidence("".join(lines[row.line] for row in rows))
        if not is_copy and not masker.is_named(*row_header.names):
            continue
        for row in rows:
            if row.is_continued:
                lines[row.line] = masker.text(lines[row.line])
            else:
                lines[row.line] = _mask_row(lines[row.line], row_header, masker, is_copy=is_copy)
    return "".join(lines)


def has_telling_header(content: bytes, masker: Masker, fields: tuple[str, ...]) -> bool:
    """Whether any line is the header of approvals, or names one of `fields`."""
    for line, is_first in _lines_with(content, ("operator", *APPROVAL_WORDS, *map(str.lower, fields))):
        header = header_of(line, masker, is_first=is_first)
        if header and (header.is_approval or masker.is_named(*header.names)):
            return True
    return False


def _lines_with(content: bytes, words: tuple[str, ...]) -> Iterator[tuple[str, bool]]:
    """Each line with one of the words, in lower case, and whether it is the first of all."""
    for number, piece in enumerate(lowered_pieces(content)):
        lower = piece.replace("\r", "\n")
        for word in words:
            position = lower.find(word)
            while position >= 0:
                start = lower.rfind("\n", 0, position) + 1
                end = lower.find("\n", position) + 1 or len(lower)
                yield lower[start:end], number == 0 and start == 0
                position = lower.find(word, end)


def is_personal_table(text: str) -> bool:
    """Whether a file starts as such a table, and has something to mask."""
    masker = Masker(b"")
    return _first_header(text, masker) is not None and mask_tables(text, masker) != text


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


def _rows(lines: list[str], masker: Masker, given: Header | None) -> Iterator[tuple[int, Header, _Row]]:
    """Each row, after the line where its table starts and that table's header."""
    header = given
    found: Header | None
    start = 0
    is_in_quotes = False
    for index, line in enumerate(lines):
        if not any(map(str.isalnum, line)):
            continue  # an empty row, or a ruled line
        if header and (is_in_quotes or len(header.names) == 1 or header.separator.search(line)):
            yield start, header, _Row(index, is_continued=is_in_quotes)
            is_in_quotes ^= line.count('"') % 2 == 1
            follows_gap = not lines[index - 1].strip()
            found = _next_header(line, header, masker, follows_gap=follows_gap)
        else:
            found = header_of(line, masker, is_first=index == 0) or given
        if given and found and found.names == given.names:
            found = given
        if found != header:
            header = found
            start = index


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

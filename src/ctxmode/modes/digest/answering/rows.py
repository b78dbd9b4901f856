"""Units as rows: the lines or sentences that an answer is made of, and how they nest."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from ctxmode.modes.digest.answering.focus import section_of
from ctxmode.readers.reading import DATA, MARKUP, PROSE
from ctxmode.text import ranges
from ctxmode.text.regexes import lazy_regex
from ctxmode.types import Unit

# In characters:
_LONGEST_ROW = 320
_WHOLE_RECORD = 160
_SHORTEST_MEMBER = 16
_LONGEST_HEAD = 600  # of a commit

_NAME = lazy_regex(
    r"""
    [\s-]* (?:
        ["']? (?P<key> name | title | id | key | sha | number | full_name | login | 名称 ) ["']?
        \s* [:=] \s* \S
      | < (?P<tag> artifactId | name | id | title | key ) > [^<]
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WEAK_NAMES = ("id", "sha", "number")
_MODIFIERS = lazy_regex(r"[\w\s<>\[\],.?*]*")  # what stands before a definition's name
_MEMBER_END = lazy_regex(r""" , (?= \ ? \{? "[^"\\]{1,80}" : ) | > (?= < [^/] ) """, re.VERBOSE)
_HAS_WORD = lazy_regex(r"\w")
# Lines that are not indented less than what they stand over, by how far out they count.
_OUTDENTED = lazy_regex(
    r"(?P<file>diff\ --git\ ) | (?P<hunk>@@\ -\d) | (?P<table>\[\[?[\w.\"-]+\]\]?$)", re.VERBOSE
)
_OUTDENTS = {"file": -3, "hunk": -2, "table": -1}
_SENTENCE_ENDS = (".", "!", "?", ":", "。", "！", "？", "：", "；", "|", "```", ";", "{", "]")
_CONTINUES_SENTENCE = lazy_regex(r"""\s* (?: [^\W\d] | ``?[^`] | [("“] )""", re.VERBOSE)
_STARTS_SENTENCE = lazy_regex(
    r"""
    \s* (?: [-*+]\ + | \d+\.\  )?  # it may be an item of a list
    [^\s/\#] \S* (?:\ \S+){4}      # five words, and no comment or heading
    """,
    re.VERBOSE,
)


@dataclass
class Rows:
    """Rows in the source's order. Each list has an item for each row."""

    units: list[Unit] = field(default_factory=list)
    """The rows themselves. A row's `parent` is the row that it is never shown without."""
    owners: list[int] = field(default_factory=list)
    """The index of the source's unit that it is part of."""
    offsets: list[int] = field(default_factory=list)
    """About how many characters of the source come before it."""
    sections: list[int] = field(default_factory=list)
    """The first row of its function, section, commit or record."""
    openers: list[int] = field(default_factory=list)
    """The row that it is indented under, or -1."""
    ends: list[int] = field(default_factory=list)
    """The row after all that are indented under it."""
    names: list[int] = field(default_factory=list)
    """For a row that opens a record, the row that names it. Otherwise -1."""


def rows_of(units: list[Unit], chosen: list[int], offsets: list[int], format: str) -> Rows:
    """Cut the chosen units into rows. `offsets` has the offset of each chosen one."""
    builder = _Builder(format)
    for index, offset in zip(chosen, offsets, strict=True):
        builder.add(index, units[index], offset)
    return builder.finish()


class _Builder:
    """Follows the indentation and the sections of units that come in order."""

    def __init__(self, format: str) -> None:
        self._format = format
        self._rows = Rows()
        self._open: list[tuple[int, int]] = []  # indents, with their rows
        self._anchors: dict[int, int] = {}  # for a unit, the row that stands for it
        self._previous = -1
        self._section = ""
        self._section_start = 0
        self._is_diff = format == "git-log"

    def add(self, index: int, unit: Unit, offset: int) -> None:
        rows = self._rows
        start = len(rows.units)
        section = section_of(unit)
        is_new_section = section != self._section or (not section and self._format != "log")
        is_same_line = bool(rows.units) and rows.units[-1].last == unit.first
        if is_new_section or (index != self._previous + 1 and not is_same_line):
            self._close(indent=min(_OUTDENTS.values()))
        if is_new_section or not section:
            self._section_start = start
        self._previous = index
        self._section = section

        parts = self._split(unit)
        parent = self._anchors.get(unit.parent, -1)
        anchor = start + self._anchor_of(unit, parts)
        self._anchors[index] = anchor if parts else parent
        for row in parts:
            number = len(rows.units)
            row.title = unit.title
            row.label = ""
            row.parent = anchor if number < anchor else parent
            rows.units.append(row)
            rows.owners.append(index)
            rows.offsets.append(offset)
            rows.sections.append(self._section_start)
            self._nest(number, row)
            offset += len(row.text) + 1

    def finish(self) -> Rows:
        self._close(indent=min(_OUTDENTS.values()))
        if self._format in (*DATA, "log"):
            self._put_under_names()
            self._put_under_keys()
            _break_cycles(self._rows.units)
        return self._rows

    def _split(self, unit: Unit) -> list[Unit]:
        if not unit.text.strip():
            return []
        if self._is_one_row(unit):
            return [replace(unit)]
        if self._format in DATA and "\n" not in unit.text:
            return _members(unit)
        lines = ranges.rows(unit, _LONGEST_ROW)
        return _sentences(lines) if self._format in PROSE else lines

    def _is_one_row(self, unit: Unit) -> bool:
        size = len(unit.text)
        if self._format in MARKUP:
            return True
        if self._format == "git-log" and unit.parent < 0:
            return size <= _LONGEST_HEAD
        is_short_line = "\n" not in unit.text and size <= _LONGEST_ROW
        if self._format in DATA:
            return size <= _WHOLE_RECORD or (is_short_line and unit.text.lstrip().startswith("{"))
        return is_short_line

    def _anchor_of(self, unit: Unit, parts: list[Unit]) -> int:
        """Decorators may stand above the line that names a definition."""
        if self._format != "code" or not unit.text.lstrip().startswith("@"):
            return 0
        name = unit.title.rpartition(".")[2]
        for number, row in enumerate(parts):
            before, found, _ = row.text.partition(name or " ")
            if found and _MODIFIERS.fullmatch(before):
                return number
        return 0

    def _nest(self, number: int, row: Unit) -> None:
        rows = self._rows
        indent = self._indent_of(row)
        self._close(indent)
        opener = self._open[-1][1] if self._open else -1
        rows.openers.append(opener)
        rows.ends.append(number + 1)
        rows.names.append(-1)
        self._open.append((indent, number))
        name = _NAME.match(row.text)
        if not name:
            return
        if row.text.lstrip().startswith("- "):
            opener = number  # an item of a YAML list starts on the line of its first key
        if opener >= 0 and self._is_better_name(name, rows.names[opener]):
            rows.names[opener] = number

    def _is_better_name(self, name: re.Match[str], known: int) -> bool:
        if known < 0:
            return True
        other = _NAME.match(self._rows.units[known].text)
        return other is not None and _is_weak(other) and not _is_weak(name)

    def _indent_of(self, row: Unit) -> int:
        text = row.text
        if row.column > 1 and self._open:  # it carries on a long line
            first_indent, first = self._open[-1]
            return first_indent + (self._rows.units[first].column <= 1)
        outdented = _OUTDENTED.match(text)
        if outdented and outdented.lastgroup:
            self._is_diff |= outdented.lastgroup != "table"
            return _OUTDENTS[outdented.lastgroup]
        if self._is_diff and text[0] in "+-":
            text = " " + text[1:]
        content = text.lstrip()
        # A YAML list may stand level with its key.
        return len(text) - len(content) + (self._format == "yaml" and content.startswith("- "))

    def _close(self, indent: int) -> None:
        while self._open and self._open[-1][0] >= indent:
            self._rows.ends[self._open.pop()[1]] = len(self._rows.ends)

    def _put_under_names(self) -> None:
        """Show each row under the name of every record that it is in."""
        rows = self._rows
        document_names = {}
        for number, name in enumerate(rows.names):
            if name >= 0 and rows.units[number].text == "metadata:":  # where Kubernetes keeps it
                document_names[rows.sections[number]] = name
        inner_names: list[int] = []  # for each row, the name that stands over the rows inside it
        for number, opener in enumerate(rows.openers):
            name = inner_names[opener] if opener >= 0 else document_names.get(rows.sections[number], -1)
            inner_names.append(rows.names[number] if rows.names[number] >= 0 else name)
            row = rows.units[number]
            if name == number and opener >= 0:
                row.parent = rows.units[opener].parent
            elif row.parent < 0:
                row.parent = name

    def _put_under_keys(self) -> None:
        """Of the keys above a field, show only the nearest. A record's own key comes with its name."""
        rows = self._rows
        for number, opener in enumerate(rows.openers):
            if opener < 0 or not _HAS_WORD.search(rows.units[opener].text):
                continue
            is_field = self._format in DATA and rows.ends[number] == number + 1
            if rows.names[opener] == number or (is_field and rows.names[opener] < 0):
                rows.units[number].parent = opener


def _is_weak(name: re.Match[str]) -> bool:
    return (name["key"] or name["tag"]).lower() in _WEAK_NAMES


def _break_cycles(rows: list[Unit]) -> None:
    """A name can come after its record's other lines, so that parents could lead in a circle."""
    for number, row in enumerate(rows):
        if row.parent < number:
            continue
        seen = {number}
        while row.parent >= 0 and row.parent not in seen:
            seen.add(row.parent)
            row = rows[row.parent]
        row.parent = -1


def _members(unit: Unit) -> list[Unit]:
    """Cut a line of JSON or XML about where a formatter would."""
    ends = [0]
    for member in _MEMBER_END.finditer(unit.text):
        if member.end() - ends[-1] >= _SHORTEST_MEMBER:
            ends.append(member.end())
    before = max(unit.column, 1) - 1
    rows: list[Unit] = []
    for start, end in pairwise([*ends, len(unit.text)]):
        end_column = before + end if end < len(unit.text) else unit.end_column
        member_row = replace(
            unit, text=unit.text[start:end], column=before + start + 1, end_column=end_column
        )
        rows += ranges.split(member_row, _LONGEST_ROW)
    return rows


def _sentences(lines: list[Unit]) -> list[Unit]:
    """Join wrapped lines, so that a row ends where a sentence does."""
    rows: list[Unit] = []
    for line in lines:
        last = rows[-1] if rows else None
        if last and _continues(last, line):
            rows[-1] = replace(
                last, text=f"{last.text}\n{line.text}", last=line.last, end_column=line.end_column
            )
        else:
            rows.append(line)
    return rows


def _continues(row: Unit, line: Unit) -> bool:
    if line.first != row.last + 1 or row.end_column or len(row.text) + len(line.text) > _LONGEST_ROW:
        return False
    if row.text.rstrip().endswith(_SENTENCE_ENDS):
        return False
    return bool(_STARTS_SENTENCE.match(row.text) and _CONTINUES_SENTENCE.match(line.text))

"""Finds the cells of a secret column: in CSV, Markdown, a database client's output or an SQL INSERT."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctxmode.masking.names import Secrecy, secrecy_of
from ctxmode.masking.values import is_expression, is_mixed, may_be_secret

Span = tuple[int, int]

_LONGEST_HEADER = 4000  # characters on either side of a name
_LONGEST_CELL_JUDGED = 300
_LONGEST_INSERT_HEAD = 600
_SPACES = "  "
_DELIMITERS = ("|", "│", "\t", ",", ";", "，", _SPACES)
_ESCAPES = {"\\\\": "\1\1", "\\n": " \n", "\\t": "\t ", "\\r": "  "}
_ESCAPED_LINE = re.compile(r'(?>(?:[^"\\\n]++|\\[^n\n])*)')
_RULE = r"(?=.*(?:--|──|==|:-))[-+|:= \t─-╿]+\r?$"
_WORD_CHARACTER = re.compile(r"\w")
_MARGIN = re.compile(r" *\d+[\t→]|[+-](?![-+])")  # of a numbered listing, or a patch
_HEADING = r"[^=(){}<>\"]{0,60}(?:[(（][^()]{1,20}[)）])?"
_SQL_VALUE = r"""(?x) \s*+
    (?: [NE]? ' ( (?>(?:''|\\.|[^'\\])*) ) '              # a string
      | (?>(?: [^,()'] | \( (?>(?:'[^']*+'|[^()'])*) \) )*)  # a number, or a call
    ) \s*+ ([,)])"""


class _Row(NamedTuple):
    """A line of a table, or several where a quoted cell holds line breaks."""

    cells: list[Span]
    start: int
    end: int


def column_secrets(text: str, name_start: int) -> tuple[list[Span], int]:
    """The secrets of the table that has a cell with this name, and how far the text was read."""
    window_start = max(name_start - _LONGEST_HEADER, 0)
    line_start = max(text.rfind("\n", window_start, name_start) + 1, window_start)
    before = text[line_start:name_start]
    inserted = _inserted_secrets(text, name_start)
    if inserted:
        return inserted
    is_json = '":' in before or before.lstrip().startswith(("{", '["', "[["))
    if is_json or len(before) == _LONGEST_HEADER:
        return _secrets_in_string(text, line_start, name_start)
    return _table_secrets(text, line_start, name_start)


def _secrets_in_string(text: str, line_start: int, name_start: int) -> tuple[list[Span], int]:
    """For a table in a JSON string, where `\\n` ends a row."""
    before = text[line_start:name_start].rpartition('"')[2]
    rows_before = before.split("\\n")[-2:]
    end = _escaped_line_end(text, name_start)
    header = _unescaped(rows_before[-1] + text[name_start:end])
    delimiter = _delimiter_of(header)
    if not delimiter or not any(map(_secrecy_of_heading, header.split(delimiter))):
        return [], end

    while text.startswith("\\n", end):
        row_start = end + len("\\n")
        end = _escaped_line_end(text, row_start)
        row = _unescaped(text[row_start:end])
        if delimiter not in row and not re.match(_RULE, row):
            break

    start = name_start - len("\\n".join(rows_before))
    rows = _unescaped(text[start:end])
    spans: list[Span] = []
    position = 0
    while position < len(rows):
        cells, reached = _table_secrets(rows, position, position)
        spans += [(start + first, start + last) for first, last in cells]
        position = reached + 1
    return spans, end


def _escaped_line_end(text: str, position: int) -> int:
    line = _ESCAPED_LINE.match(text, position)
    return line.end() if line else position


def _unescaped(string: str) -> str:
    """With real line breaks and tabs, padded so that offsets stay as they are."""
    for escape, characters in _ESCAPES.items():
        string = string.replace(escape, characters)
    return string


def _delimiter_of(line: str) -> str | None:
    """What separates the cells of a line, or None if it is no row, or reads as code."""
    line = line[_margin_end(line, 0) :]
    delimiter = next((delimiter for delimiter in _DELIMITERS if delimiter in line.strip()), None)
    is_code = delimiter in (",", ";", _SPACES) and re.search(r"[a-z]\(|=|[{}#]", line)
    is_indented = delimiter in (",", ";") and line[0].isspace()
    return None if is_code or is_indented else delimiter


def _margin_end(text: str, line_start: int) -> int:
    margin = _MARGIN.match(text, line_start)
    return margin.end() if margin else line_start


def _table_secrets(text: str, line_start: int, name_start: int) -> tuple[list[Span], int]:
    line_end = text.find("\n", name_start)
    line_end = len(text) if line_end < 0 else line_end
    line = text[line_start:line_end]
    is_only_column = line_start == 0 and line.strip('"\r\ufeff').isalpha()
    delimiter = "," if is_only_column else _delimiter_of(line)
    if not delimiter:
        return [], line_end

    table = _Table(text, delimiter, has_margin=_margin_end(line, 0) > 0)
    header = table.row_at(line_start)
    columns = table.secret_columns(header)
    if not columns:
        return [], header.end
    if not table.is_header(header):
        return list(table.values_beside(header, columns)), header.end
    return table.values_below(header, columns)


def _inserted_secrets(text: str, name_start: int) -> tuple[list[Span], int] | None:
    """None unless the name is among the columns of an INSERT."""
    before = text[max(name_start - _LONGEST_INSERT_HEAD, 0) : name_start]
    head, _, earlier_names = before.rpartition("(")
    if "into" not in head[-80:].lower() or ")" in earlier_names:
        return None
    later = re.compile(r"(?i)([^()]{1,600})\)\s*values\s*\(").match(text, name_start)
    if not later:
        return None
    columns = [_secrecy_of_heading(name) for name in (earlier_names + later[1]).split(",")]

    spans = []
    position = later.end()
    column = 0
    while value := re.compile(_SQL_VALUE).match(text, position):
        secrecy = columns[column] if column < len(columns) else Secrecy.NONE
        if secrecy and value[1] and may_be_secret(value[1][:_LONGEST_CELL_JUDGED], secrecy):
            spans.append(value.span(1))
        position = value.end()
        column += 1
        if value[2] == ")":
            next_row = re.compile(r"\s*,\s*\(").match(text, position)
            if not next_row:
                break
            position = next_row.end()
            column = 0
    return spans, position


def _secrecy_of_heading(heading: str) -> Secrecy:
    name = re.sub(r"[(（].*", "", heading).strip(' \t\r\n"`*[]:：\ufeff')
    is_name = len(name.split()) <= 3 and not re.search(r"[=:/#]", name)
    return secrecy_of(name) if is_name else Secrecy.NONE


class _Table:
    """Reads rows that have one delimiter."""

    def __init__(self, text: str, delimiter: str, *, has_margin: bool) -> None:
        self._text = text
        self._delimiter = delimiter
        self._has_margin = has_margin
        if delimiter == _SPACES:
            cell = r" *()(\S+(?: \S+)*)(?: *\r?(?=\n|\Z)|( +))"
        elif delimiter in "|│":
            cell = rf"()((?>(?:\\\||[^{delimiter}\n])*))([{delimiter}])?"
        else:
            quoted = rf' *"((?>(?:""|[^"]){{0,5000}}))"(?= *(?:[{delimiter}\r\n]|\Z)) *\r?'
            cell = rf"(?:{quoted}|([^{delimiter}\n]*))([{delimiter}])?"
        self._cell = re.compile(cell)

    def row_at(self, start: int) -> _Row:
        cells = []
        position = start
        if self._has_margin:
            is_context = self._text.startswith(" ", start) and not _MARGIN.match(self._text, start)
            position = start + 1 if is_context else _margin_end(self._text, start)
        while cell := self._cell.match(self._text, position):
            group = 1 if cell[2] is None else 2
            content = cell[group]
            cell_start = cell.start(group) + len(content) - len(content.lstrip())
            cells.append((cell_start, cell_start + len(content.strip())))
            position = cell.end()
            if not cell[3]:
                break
        line_end = self._text.find("\n", position)
        return _Row(cells, start, len(self._text) if line_end < 0 else line_end)

    def secret_columns(self, header: _Row) -> dict[int, Secrecy]:
        columns = {}
        for number, heading in enumerate(self._contents(header)):
            secrecy = re.fullmatch(_HEADING, heading) and _secrecy_of_heading(heading)
            if secrecy:
                columns[number] = secrecy
        return columns

    def is_header(self, row: _Row) -> bool:
        """Whether a row has a rule below it, or holds only headings and has no row like it above."""
        if self._is_rule(row.end + 1) and not any(map(_looks_like_password, self._contents(row))):
            return True
        headings = self._contents(row)
        if not all(re.fullmatch(_HEADING, heading) for heading in headings):
            return False
        if any(map(_looks_like_password, headings)) or "string" in headings:
            return False
        if row.start == 0:
            return True
        if sum(map(bool, headings)) < 2:
            return False
        above = self._row_above(row)
        if self._is_rule(above.start) and above.start:
            above = self._row_above(above)
        filled = [content for content in self._contents(above) if content]
        return len(above.cells) != len(row.cells) or len(filled) < min(2, len(row.cells))

    def values_beside(self, row: _Row, columns: dict[int, Secrecy]) -> Iterator[Span]:
        """In a table of names and values, such as `| password | hunter22 |`."""
        contents = [*self._contents(row), ""]
        for number, secrecy in columns.items():
            value = contents[number + 1]
            if (
                _looks_like_password(value)
                and not value.endswith(('"', '",'))
                and may_be_secret(value, secrecy)
            ):
                yield row.cells[number + 1]

    def values_below(self, header: _Row, columns: dict[int, Secrecy]) -> tuple[list[Span], int]:
        # Prose and code have commas and runs of spaces too, and rarely begin a text with them.
        is_sure = header.start == 0 or self._is_rule(header.end + 1) or self._delimiter in "|│"
        is_sure = is_sure or not re.search(r"[,;] |  |^\s", self._text[header.start : header.end])
        spans = []
        end = header.end
        for row in self._rows_below(header):
            end = row.end
            for number, secrecy in columns.items():
                start, stop = self._cell_below(header, number, row)
                value = self._text[start : min(stop, start + _LONGEST_CELL_JUDGED)]
                if secrecy < Secrecy.KEY and value.isdigit():  # a count, under `pass`
                    continue
                if may_be_secret(value, secrecy) and (is_sure or _looks_like_password(value)):
                    spans.append((start, stop))
        is_last = not _WORD_CHARACTER.search(self._text, end)  # at most empty rows follow
        return spans, len(self._text) if is_last else end

    def _rows_below(self, header: _Row) -> Iterator[_Row]:
        position = header.end + 1
        follows_gap = False
        while position < len(self._text):
            row = self.row_at(position)
            position = row.end + 1
            if self._is_rule(row.start):
                continue
            if not any(self._contents(row)):
                follows_gap = True
                continue
            if len(row.cells) < min(2, len(header.cells)):
                return
            is_new_table = len(row.cells) != len(header.cells) or self._is_rule(position)
            if follows_gap and (is_new_table or (self.secret_columns(row) and self.is_header(row))):
                return
            follows_gap = False
            yield row

    def _cell_below(self, header: _Row, number: int, row: _Row) -> Span:
        surplus = len(row.cells) - len(header.cells)
        if self._delimiter == _SPACES and surplus:  # an empty cell leaves no trace but its place
            place = row.start + header.cells[number][0] - header.start
            return next((cell for cell in row.cells if cell[0] == place), (0, 0))
        if number >= len(row.cells):
            return 0, 0
        # A password may hold the delimiter, which not every program quotes.
        return row.cells[number][0], row.cells[number + max(surplus, 0)][1]

    def _row_above(self, row: _Row) -> _Row:
        return self.row_at(self._text.rfind("\n", 0, row.start - 1) + 1)

    def _is_rule(self, line_start: int) -> bool:
        return bool(re.compile(_RULE, re.MULTILINE).match(self._text, line_start))

    def _contents(self, row: _Row) -> list[str]:
        return [self._text[start : min(end, start + _LONGEST_CELL_JUDGED)] for start, end in row.cells]


def _looks_like_password(cell: str) -> bool:
    """Whether a cell is a password and no heading, such as `address2`, by its looks alone."""
    if not cell.isascii() or not may_be_secret(cell, Secrecy.IF_MIXED) or not is_mixed(cell.strip("*`")):
        return False
    return not re.fullmatch(r"[A-Za-z_]+\d|\d?[a-z_]+", cell) and not is_expression(cell)

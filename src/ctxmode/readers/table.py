"""CSV, TSV and other delimited tables: a unit for each row, under the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from operator import itemgetter
from typing import Any, NamedTuple
from unicodedata import normalize

from msgspec import Struct

from ctxmode.readers.chunks import Chunker, counted
from ctxmode.readers.reading import Reading
from ctxmode.readers.records import MOST_COLUMNS, WHOLE_RECORD, Columns, fields_of, profile
from ctxmode.readers.signs import extension
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

_EXTENSIONS = ("csv", "tsv", "tab", "psv")
_FORMAT_BY_SEPARATOR = {",": "CSV", "\t": "TSV", ";": "CSV", "|": "table"}
_SEPARATOR_LINE = lazy_regex(r'sep=([^\w"\n ])\n')  # as Excel allows
_RULE = lazy_regex(r"[\s|+:=-]*")
_TOTAL = lazy_regex(r"(?:grand )?totals?:?|sum|合计|总计|合計|總計", re.IGNORECASE)
_COLUMN_NAME = lazy_regex(
    r"""
    (?!.*\d:\d\d)  # no time of day
    (?: [^\W\d] [^=:{}]{0,60}  # a word
      | (?:19|20)\d\d .{0,6}   # a year, month or quarter
      | \#?
    )
    """,
    re.VERBOSE,
)
_MOST_NAMES = 500

# Finding the separator and the header.
_SAMPLED_CHARACTERS = 100_000
_SAMPLED_LINES = 400
_SAMPLED_ROWS = 60
_MOST_TITLE_ROWS = 10
_TOP_ROWS = _MOST_TITLE_ROWS + 2  # with the header and the first record
_ROWS_WITH_GROUPS = 3  # the groups, the header and a record
_LEAST_FILLED = 0.6  # of a header's cells
_LEAST_FIT = 0.5

# What it takes to be a table without a name that says so.
_EVIDENT_FIT = 0.9
_LAST_HEADER_LINE = 4
_LONGEST_AVERAGE_NAME = 25
_FEWEST_ROWS = 5
_LEAST_REGULAR = 0.95  # of the rows
_LEAST_COVERED = 0.9  # of the lines
_FOOTER_LINES = 3

_HEADER_WEIGHT = 1.2
_TITLE_WEIGHT = 1.1
_FOOTER_WEIGHT = 0.9
_RAGGED_ROW_WEIGHT = 0.6

_NUMBER = lazy_regex(
    r"""
    -? (?: 0 | [1-9]\d{0,14} )  # with a leading zero or more digits, it is a code
    (?P<fraction> \.\d+ (?:[eE][+-]?\d+)? | [eE][+-]\d+ )?
    """,
    re.ASCII | re.VERBOSE,
)
_GROUPED = lazy_regex(r"-?\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?")  # 1,234.5
_DECIMAL_COMMA = lazy_regex(r"-?(?:\d+|\d{1,3}(?:[.\s]\d{3})+),(?!\d{3}$)\d+")  # 1.234,5
_SWAP_POINT_AND_COMMA = str.maketrans(".,", ",.")
_CURRENCIES = "$¥€£"
_SAMPLED_CELLS = 100


class _Row(Struct, gc=False):
    """A row's cells, and the line that it ends on."""

    cells: tuple[str, ...]
    last: int


class _Layout(NamedTuple):
    """How one separator divides the text."""

    separator: str
    width: int
    header: _Row
    """The first full row, which may turn out to be a record."""
    fit: float
    """The share of the first rows that have this width."""


def read_table(source: Source, with_fields: bool) -> Reading | None:
    """None unless the source is named as a table, or plainly is one."""
    is_named = extension(source) in _EXTENSIONS or source.plain.startswith(b"sep=")
    layout = _best_layout(source.head(_SAMPLED_CHARACTERS))
    if not layout or not (is_named or _is_evident(layout)):
        return None
    header = layout.header
    has_header = not any(map(_is_value, header.cells))
    first = header.last + 1 if has_header else header.last
    rows = _records(list(source.lines), layout.separator, first=first)
    if not rows:
        return None
    full_rows = sum(len(row.cells) == layout.width for row in rows)
    is_regular = len(rows) >= _FEWEST_ROWS and full_rows >= _LEAST_REGULAR * len(rows)
    reaches_end = rows[-1].last >= _LEAST_COVERED * len(source.lines) - _FOOTER_LINES
    if not (is_named or (is_regular and reaches_end)):
        return None

    names = _column_names(header, rows, has_header)
    schema, weights, reasons = profile(_columns(names, rows, layout), len(rows))
    chunker = Chunker(source)
    header_lines = 1 + "".join(header.cells).count("\n")
    chunker.take_lines(header.last - header_lines, _TITLE_WEIGHT)
    parent = chunker.take_lines(header.last, _HEADER_WEIGHT, longest=WHOLE_RECORD) if has_header else -1
    for index, row in enumerate(rows):
        weight = weights[index]
        label = reasons.get(index, "")
        if is_regular and len(row.cells) != layout.width:
            weight = max(weight, _RAGGED_ROW_WEIGHT)
            label = f"{counted(len(row.cells), 'cell')}, not {layout.width}"
        fields = fields_of(zip(names, map(str.strip, row.cells), strict=False)) if with_fields else None
        chunker.take_lines(row.last, weight, parent=parent, label=label, fields=fields, longest=WHOLE_RECORD)
    chunker.take(len(source.text), _FOOTER_WEIGHT, parent=parent)
    format_name = _FORMAT_BY_SEPARATOR.get(layout.separator, "CSV")
    return Reading("table", chunker.units, f"{format_name}, {counted(len(rows), 'row')} of {schema}")


def _best_layout(text: str) -> _Layout | None:
    lines = text.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]
    declared = _SEPARATOR_LINE.match(text)
    separators = [declared[1]] if declared else list(_FORMAT_BY_SEPARATOR)
    layouts = filter(None, (_layout(lines, separator) for separator in separators))
    return max(layouts, key=lambda layout: (round(layout.fit, 1), layout.width), default=None)


def _layout(lines: list[str], separator: str) -> _Layout | None:
    """How well a separator explains the first rows. Titles above the header have fewer cells filled."""
    comments = list(takewhile(lambda line: line.startswith("#"), lines))
    # Of the comments that data sets start with, the last may be the header.
    first = 2 if lines[0].startswith("sep=") else len(comments)
    rows = list(islice(_rows(lines, separator, first), _SAMPLED_ROWS))
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    fullest = max(map(_filled_cells, rows[:_TOP_ROWS]))
    needed = max(2, _LEAST_FILLED * min(width, fullest))
    for index, header in enumerate(rows[: _MOST_TITLE_ROWS + 1]):
        body = rows[index:]
        if len(header.cells) >= width and _filled_cells(header) >= needed and not _starts_with_groups(body):
            fit = sum(len(row.cells) in (width, len(header.cells)) for row in body) / len(body)
            return _Layout(separator, width, header, fit) if fit > _LEAST_FIT else None
    return None


def _starts_with_groups(rows: list[_Row]) -> bool:
    """Whether the first row names groups of columns: it has gaps, and names and then numbers follow."""
    if len(rows) < _ROWS_WITH_GROUPS:
        return False
    groups, header, record = rows[:_ROWS_WITH_GROUPS]
    has_gap = "" in groups.cells[1:-1]
    are_names = all(cell and _COLUMN_NAME.fullmatch(cell) for cell in header.cells)
    return has_gap and are_names and any(map(_is_value, record.cells))


def _filled_cells(row: _Row) -> int:
    return sum(1 for cell in row.cells if cell.strip())


def _is_evident(layout: _Layout) -> bool:
    """Without a file's name to say so, it takes a header of short, distinct names near the top."""
    names = [cell.strip() for cell in layout.header.cells]
    return (
        layout.fit >= _EVIDENT_FIT
        and layout.header.last <= _LAST_HEADER_LINE
        and all(map(_COLUMN_NAME.fullmatch, names))
        and sum(map(len, names)) <= _LONGEST_AVERAGE_NAME * layout.width
        and len(set(names)) >= layout.width - 1
    )


def _is_value(cell: str) -> bool:
    """Whether it is a number that no column would be called."""
    text = cell.strip()
    return bool(_NUMBER.fullmatch(text)) and not _COLUMN_NAME.fullmatch(text)


def _records(lines: list[str], separator: str, first: int) -> list[_Row]:
    """The rows from the line `first` on. A closing total or note is shown, but is no record."""
    rows = list(_rows(lines, separator, first))
    while rows and (len(rows[-1].cells) == 1 or _TOTAL.fullmatch(rows[-1].cells[0].strip())):
        rows.pop()
    return rows


def _rows(lines: list[str], separator: str, first: int) -> Iterator[_Row]:
    """The rows that hold something, and end on the line `first` or after."""
    done = 0
    while done < len(lines):
        start = done
        rest = (lines[index] + "\n" for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                done = start + reader.line_num
                has_content = cells and (cells[0][:1].isalnum() or not _RULE.fullmatch("".join(cells)))
                if has_content and done >= first:
                    yield _Row(tuple(cells), done)
        except csv.Error:  # a stray quote, which would swallow the rows after it, or a huge cell
            done += 1
            if done >= first:
                yield _Row(_split_loosely(lines[done - 1], separator), done)


def _split_loosely(line: str, separator: str) -> tuple[str, ...]:
    mark = re.escape(separator)
    cell = f'{mark}(?:"(?P<quoted>[^"]*+)")?(?P<plain>[^{mark}]*)'
    return tuple(quoted + plain for quoted, plain in re.findall(cell, separator + line))


def _column_names(header: _Row, rows: list[_Row], has_header: bool) -> list[str]:
    """A distinct name for each column."""
    cells = [cell.strip() for cell in header.cells]
    if not cells[-1] and not any(row.cells[-1] for row in rows[:_SAMPLED_ROWS]):
        cells.pop()  # a separator ends each line
    names = []
    seen = set()
    for number, cell in enumerate(cells[:_MOST_NAMES], 1):
        name = cell if has_header and cell else f"column {number}"
        names.append(f"{name} {number}" if name in seen else name)
        seen.add(name)
    return names


def _columns(names: list[str], rows: list[_Row], layout: _Layout) -> Columns:
    padding = ("",) * layout.width
    padded = [row.cells if len(row.cells) >= layout.width else row.cells + padding for row in rows]
    columns: dict[str, list[Any]] = {name: [] for name in names}
    for index, name in enumerate(names[: min(layout.width, MOST_COLUMNS)]):
        columns[name] = _typed(list(map(itemgetter(index), padded)), layout.separator)
    return columns


def _typed(cells: Sequence[str], separator: str) -> list[Any]:
    """Numbers as numbers. Between semicolons, `1,234` alone could be either kind, and stays text."""
    sample = [cell.strip() for cell in cells[:: len(cells) // _SAMPLED_CELLS + 1]]
    if not any(cell.lstrip("-" + _CURRENCIES)[:1].isdigit() for cell in sample):
        return list(map(str.strip, cells))
    has_decimal_comma = any(map(_DECIMAL_COMMA.fullmatch, sample))
    may_be_grouped = has_decimal_comma or separator != ";" or any("." in cell for cell in sample)
    values: dict[str, Any] = {}
    for cell in set(cells):
        text = cell.strip()
        number = None if has_decimal_comma else _NUMBER.fullmatch(text)
        if not number:
            number = _NUMBER.fullmatch(_plain_number(text, has_decimal_comma, may_be_grouped))
        if not number:
            values[cell] = text
        elif number["fraction"]:
            values[cell] = float(number[0])
        else:
            values[cell] = int(number[0])
    return list(map(values.__getitem__, cells))


def _plain_number(text: str, has_decimal_comma: bool, may_be_grouped: bool) -> str:
    """`€1.234,5` as `1234.5`."""
    text = normalize("NFKC", text).strip(_CURRENCIES + " ")
    if has_decimal_comma:
        text = text.translate(_SWAP_POINT_AND_COMMA)
    if may_be_grouped and _GROUPED.fullmatch(text):
        text = text.replace(",", "").replace(" ", "")
    return text

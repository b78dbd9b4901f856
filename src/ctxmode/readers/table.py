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

from ctxmode.readers.chunks import Tiles, counted
from ctxmode.readers.reading import Reading
from ctxmode.readers.records import MOST_COLUMNS, WHOLE_RECORD, fields_of, profile
from ctxmode.readers.signs import extension
from ctxmode.text.source import Source

_NAMES = {",": "CSV", "\t": "TSV", ";": "CSV", "|": "table"}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d+(?:[eE][+-]?\d+)?|[eE][+-]\d+)?", re.ASCII)
_GROUPED = re.compile(r"-?\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|\d{1,3}(?:[.\s]\d{3})+),(?!\d{3}$)\d+")
_SWAPPED = str.maketrans(".,", ",.")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum|合计|总计|合計|總計", re.I)
_COLUMN_NAME = re.compile(r"(?!.*\d:\d\d)(?:[^\W\d][^=:{}]{0,60}|(?:19|20)\d\d.{0,6}|#|)")
_RULE = re.compile(r"[\s|+:=-]*")
_LOOKED_AT = 60  # rows


class _Row(Struct, gc=False):
    cells: tuple[str, ...]
    last: int


class _Layout(NamedTuple):
    fit: float
    width: int
    separator: str
    header: _Row


def read_table(source: Source, with_fields: bool) -> Reading | None:
    is_named = extension(source) in ("csv", "tsv", "tab", "psv") or source.text.startswith("sep=")
    layout = _best_layout(source.text)
    if not layout or not (is_named or _is_evident(layout)):
        return None
    _, width, separator, header = layout
    names = [cell.strip() for cell in header.cells]
    has_header = not any(_NUMBER.fullmatch(name) and not _COLUMN_NAME.fullmatch(name) for name in names)
    rows = [row for row in _rows(source.lines, separator) if row.last >= header.last + has_header]
    while rows and (len(rows[-1].cells) == 1 or _TOTAL.fullmatch("".join(rows[-1].cells[:1]).strip())):
        rows.pop()  # a total or a note is shown, but is no record
    is_regular = len(rows) >= 5 and sum(len(row.cells) == width for row in rows) >= 0.95 * len(rows)
    if not rows or not (is_named or (is_regular and rows[-1].last >= 0.9 * len(source.lines) - 3)):
        return None
    if not names[-1] and not any(row.cells[-1] for row in rows[:_LOOKED_AT]):
        names.pop()  # a separator ends each line
    names = [name if has_header and name else f"column {at}" for at, name in enumerate(names, 1)]
    names = [name if name not in names[:at] else f"{name} {at + 1}" for at, name in enumerate(names[:500])]
    padded = [row.cells if len(row.cells) >= width else row.cells + ("",) * width for row in rows]
    columns = {
        name: _typed(list(map(itemgetter(at), padded)), separator) if at < min(width, MOST_COLUMNS) else []
        for at, name in enumerate(names)
    }
    shape, weights, reasons = profile(columns, len(rows))
    tiles = Tiles(source)
    tiles.take_lines(header.last - 1 - "".join(header.cells).count("\n"), 1.1)
    parent = tiles.take_lines(header.last, 1.2, longest=WHOLE_RECORD) if has_header else -1
    for at, row in enumerate(rows):
        cells, weight, label = row.cells, weights[at], reasons.get(at, "")
        if len(cells) != width and is_regular:
            weight, label = max(weight, 0.6), f"{counted(len(cells), 'cell')}, not {width}"
        fields = fields_of(zip(names, map(str.strip, cells), strict=False)) if with_fields else None
        tiles.take_lines(row.last, weight, "", parent, label, fields, WHOLE_RECORD)
    tiles.take(len(source.text), 0.9, parent=parent)
    summary = f"{_NAMES.get(separator, 'CSV')}, {counted(len(rows), 'row')} of {shape}"
    return Reading("table", tiles.units, summary)


def _best_layout(text: str) -> _Layout | None:
    lines = text[:100_000].split("\n", 400)[:400]
    told = re.match(r'sep=([^\w"\n ])\n', text)  # as Excel allows
    layouts = filter(None, (_layout(lines, separator) for separator in (told[1] if told else _NAMES)))
    return max(layouts, key=lambda layout: (round(layout.fit, 1), layout.width), default=None)


def _is_evident(layout: _Layout) -> bool:
    """Without a file's name to say so, it takes a header of short, distinct names near the top."""
    names = [cell.strip() for cell in layout.header.cells]
    are_names = all(map(_COLUMN_NAME.fullmatch, names)) and sum(map(len, names)) <= 25 * layout.width
    return are_names and len(set(names)) >= layout.width - 1 and layout.fit >= 0.9 and layout.header.last <= 4


def _rows(lines: list[str], separator: str) -> Iterator[_Row]:
    """The rows that hold something, each with the line that it ends on."""
    done = 0
    while done < len(lines):
        rest, start = (lines[at] + "\n" for at in range(done, len(lines))), done
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                done = start + reader.line_num
                if cells and (cells[0][:1].isalnum() or not _RULE.fullmatch("".join(cells))):
                    yield _Row(tuple(cells), done)
        except csv.Error:  # a stray quote, which would swallow the rows after it, or a huge cell
            mark = re.escape(separator)
            found = re.findall(f'{mark}("[^"]*+"|)([^{mark}]*)', separator + lines[done])
            done += 1
            yield _Row(tuple(quoted[1:-1] + plain for quoted, plain in found), done)


def _layout(lines: list[str], separator: str) -> _Layout | None:
    """How well a separator explains the first rows. Titles above the header have fewer cells filled."""
    # Of the comments that data sets start with, the last may be the header.
    notes = sum(1 for _ in takewhile(lambda line: line.startswith("#"), lines))
    skipped = max(notes - 1, int(lines[0].startswith("sep=")))
    rows = list(islice((row for row in _rows(lines, separator) if row.last > skipped), _LOOKED_AT))
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return None
    width = widths.most_common(1)[0][0]
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in rows]
    needed = max(2, 0.6 * min(width, max(filled[:12])))
    at = next((at for at, row in enumerate(rows) if len(row.cells) >= width and filled[at] >= needed), None)
    if at is None or at > 10:
        return None
    body = rows[at:]
    fit = sum(len(row.cells) in (width, len(rows[at].cells)) for row in body) / len(body)
    return _Layout(fit, width, separator, rows[at]) if fit > 0.5 else None


def _typed(cells: Sequence[str], separator: str) -> list[Any]:
    """Numbers as numbers. Between semicolons, `1,234` alone could be either kind, and stays text."""
    sampled = [cell.strip() for cell in cells[:: len(cells) // 100 + 1]]
    if not any(cell.lstrip("-$¥€£")[:1].isdigit() for cell in sampled):
        return list(map(str.strip, cells))
    has_comma = any(map(_DECIMAL_COMMA.fullmatch, sampled))
    has_point = separator != ";" or any("." in cell for cell in sampled)
    typed: dict[str, Any] = {}
    for cell in set(cells):
        text = spelt = cell.strip()
        if has_comma or not _NUMBER.fullmatch(text):
            spelt = normalize("NFKC", text).strip("$¥€£ ")
            spelt = spelt.translate(_SWAPPED) if has_comma else spelt
            spelt = (
                re.sub("[, ]", "", spelt) if (has_comma or has_point) and _GROUPED.fullmatch(spelt) else spelt
            )
        number = _NUMBER.fullmatch(spelt)
        typed[cell] = text if not number else float(spelt) if number[1] else int(spelt)
    return list(map(typed.__getitem__, cells))

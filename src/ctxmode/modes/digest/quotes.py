"""Puts lines from several choosers into one slice, each line once and under its own heading."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ctxmode.ranking.packing import pack
from ctxmode.text.ranges import unit_of
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice, Unit

_LONGEST_LINE = 320  # characters
_GAP_TOKENS = 7
_BRIDGED = 16  # characters: a line this short costs less than the mark for its gap


class Quotes:
    """What to quote of a source, the most needed first."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._units: list[Unit] = []
        self._order: list[int] = []
        self._index_of_line: dict[int, int] = {}
        self._columns: dict[int, list[range]] = defaultdict(list)

    def add_lines(self, numbers: Iterable[int], under: Iterable[int] = ()) -> None:
        """Quote lines, and never without the lines `under`, each of which needs the one before it."""
        parent = self._chain(under)
        previous = 0
        for number in numbers:
            index = self._line(number, parent)
            if number == previous + 2 and len(self._source.lines[previous].strip()) <= _BRIDGED:
                self._order.append(self._line(previous + 1, index))  # never without the line that it leads to
            self._order.append(index)
            previous = number

    def add_unit(self, unit: Unit, under: Iterable[int] = ()) -> None:
        """Quote a unit of another slice, unless some of it is quoted already."""
        numbers = range(unit.first, unit.last + 1)
        for number, wanted in _columns_of(unit):
            if any(
                taken.start < wanted.stop and wanted.start < taken.stop for taken in self._columns[number]
            ):
                return
        parent = self._chain(number for number in under if number not in numbers)
        self._order.append(self._append(replace(unit, parent=parent)))

    def tokens(self) -> int:
        """About what quoting all of it would cost."""
        gaps = sum(unit.first - 1 not in self._index_of_line for unit in self._units)
        return count_tokens("".join(f"{unit.text}\n" for unit in self._units)) + _GAP_TOKENS * gaps

    def pack(self, head: str, budget: int) -> Slice:
        return pack(self._source, self._units, self._order, budget, head)

    def _chain(self, numbers: Iterable[int]) -> int:
        parent = -1
        for number in filter(None, numbers):
            parent = self._line(number, parent)
        return parent

    def _line(self, number: int, parent: int) -> int:
        if number in self._index_of_line:
            return self._index_of_line[number]
        line = self._source.lines[number - 1]
        end_column = _LONGEST_LINE if len(line) > _LONGEST_LINE else 0
        return self._append(Unit(line[:_LONGEST_LINE], number, number, end_column=end_column, parent=parent))

    def _append(self, unit: Unit) -> int:
        for number, columns in _columns_of(unit):
            self._index_of_line.setdefault(number, len(self._units))
            self._columns[number].append(columns)
        self._units.append(unit)
        return len(self._units) - 1


def _columns_of(unit: Unit) -> Iterator[tuple[int, range]]:
    """Each line of a unit, with the columns that the unit has of it."""
    for number in range(unit.first, unit.last + 1):
        start = unit.column if number == unit.first else 0
        stop = unit.end_column + 1 if number == unit.last and unit.end_column else sys.maxsize
        yield number, range(start, stop)


def take_apart(source: Source, cut: Slice) -> tuple[str, list[Unit]]:
    """A packed slice's head, and its units with their labels."""
    head, _, body = cut.text.partition("\n")
    units = []
    for quoted in cut.data["units"]:
        unit = replace(unit_of(source.lines, quoted["lines"]), text=quoted["text"], title=quoted["title"])
        above, _, body = body.partition(unit.text) if unit.text else ("", "", body)
        label = above.removesuffix("\n").rpartition("\n")[2]
        if label.startswith("[") and label.endswith("]") and not label.startswith("[… "):
            unit.label = label[1:-1]
        units.append(unit)
    return head, units

"""Cuts a text into consecutive units, and works out their ranges."""

from functools import cached_property
from itertools import accumulate

from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Unit

PIECE = 600
"""Characters in a piece of running text: a few of them fit the smallest useful budget."""


class Tiles:
    def __init__(self, source: Source) -> None:
        self.units: list[Unit] = []
        self.position = 0
        self._source, self._text = source, source.text
        self._line, self._line_start = 1, 0

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._source.lines)]

    def take(
        self,
        end: int,
        weight: float,
        title: str = "",
        parent: int = -1,
        label: str = "",
        fields: dict[str, FieldValue] | None = None,
        longest: int = PIECE,
    ) -> int:
        """Cut the text up to the offset `end`. Returns its first unit's index, or `parent` if it is empty."""
        text, start = self._text, self.position
        end = min(end, len(text))
        if end <= start:
            return parent
        if text[end - 1] != "\n" and text[end : end + 1] == "\n":
            end += 1
        ends_line = text[end - 1] == "\n"
        piece = text[start : end - ends_line]
        first, column = self._line, start - self._line_start + 1 if start > self._line_start else 0
        last = first + piece.count("\n")
        if ends_line:
            self._line_start = end
        elif last > first:
            self._line_start = start + piece.rfind("\n") + 1
        self._line, self.position = last + ends_line, end
        end_column = 0 if end == len(text) else end - self._line_start
        unit = Unit(piece, first, last, column, end_column, title, fields, label, weight, parent)
        index = len(self.units)
        if len(piece) <= longest:
            self.units.append(unit)
        else:
            for number, part in enumerate(split(unit, PIECE)):
                part.weight = weight / (1 + number / 4)
                self.units.append(part)
        return index

    def take_lines(
        self,
        last: int,
        weight: float,
        title: str = "",
        parent: int = -1,
        label: str = "",
        fields: dict[str, FieldValue] | None = None,
        longest: int = PIECE,
    ) -> int:
        """Cut the text up to the end of a line, counted from 1."""
        starts = self.line_starts
        end = starts[last if last < len(starts) else -1]
        if last == self._line and self.position == self._line_start and 0 < end - self.position <= longest:
            # One whole line, as every row of a table is.
            line = self._source.lines[last - 1]
            self.units.append(Unit(line, last, last, 0, 0, title, fields, label, weight, parent))
            self._line, self.position, self._line_start = last + 1, end, end
            return len(self.units) - 1
        return self.take(end, weight, title, parent, label, fields, longest)


def counted(count: int, noun: str) -> str:
    plural = noun + "es" if noun.endswith(("s", "ch")) else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: list[str], room: int) -> str:
    """As many items as fit in `room` characters, and how many more there are."""
    shown = sum(size <= room for size in accumulate(len(item) + 2 for item in items[:room]))
    return ", ".join(items[:shown] + [f"{len(items) - shown:,} more"] * (shown < len(items)))


def shortened(text: str, size: int) -> str:
    text = " ".join(text[: 4 * size].split())
    return text if len(text) <= size else text[: size - 1] + "…"

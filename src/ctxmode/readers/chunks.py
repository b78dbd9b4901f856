"""Cuts a text into consecutive units, and words the counts and lists that describe them."""

from functools import cached_property
from itertools import accumulate

from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Unit

CHUNK_SIZE = 600
"""Characters in a chunk of running text: a few of them fit the smallest useful budget."""
_HALF_WEIGHT_AFTER = 4  # chunks of one long text
_SEPARATOR = ", "
_SPACE_ALLOWANCE = 4  # times a shortened text's size is looked at, as white space collapses


class Chunker:
    """Cuts a source from its start to its end, leaving no gap, and works out each unit's range."""

    def __init__(self, source: Source) -> None:
        self.units: list[Unit] = []
        self.position = 0
        self._source = source
        self._text = source.text
        self._line = 1
        self._line_start = 0

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, and then of the end."""
        return [0, *accumulate(len(line) + 1 for line in self._source.lines)]

    def take(
        self,
        end: int,
        weight: float,
        *,
        title: str = "",
        parent: int = -1,
        label: str = "",
        fields: dict[str, FieldValue] | None = None,
        longest: int = CHUNK_SIZE,
    ) -> int:
        """Cut the text up to the offset `end`, as one unit unless it is longer than `longest`.

        Returns:
            The index of its first unit, or `parent` if it is empty.
        """
        text = self._text
        start = self.position
        end = min(end, len(text))
        if end <= start:
            return parent
        if text[end - 1] != "\n" and text[end : end + 1] == "\n":
            end += 1
        ends_line = text[end - 1] == "\n"
        chunk = text[start : end - 1] if ends_line else text[start:end]
        first = self._line
        last = first + chunk.count("\n")
        column = start - self._line_start + 1 if start > self._line_start else 0

        self.position = end
        self._line = last
        if ends_line:
            self._line += 1
            self._line_start = end
        elif last > first:
            self._line_start = start + chunk.rfind("\n") + 1
        end_column = 0 if end == len(text) else end - self._line_start

        unit = Unit(chunk, first, last, column, end_column, title, fields, label, weight, parent)
        index = len(self.units)
        if len(chunk) <= longest:
            self.units.append(unit)
            return index
        for number, part in enumerate(split(unit, CHUNK_SIZE)):
            part.weight = weight / (1 + number / _HALF_WEIGHT_AFTER)
            self.units.append(part)
        return index

    def take_lines(
        self,
        last: int,
        weight: float,
        *,
        title: str = "",
        parent: int = -1,
        label: str = "",
        fields: dict[str, FieldValue] | None = None,
        longest: int = CHUNK_SIZE,
    ) -> int:
        """Like `take`, up to the end of the line `last`, counted from 1."""
        starts = self.line_starts
        end = starts[last] if last < len(starts) else starts[-1]
        is_one_line = last == self._line and self.position == self._line_start
        if not (is_one_line and 0 < end - self.position <= longest):
            return self.take(
                end, weight, title=title, parent=parent, label=label, fields=fields, longest=longest
            )
        # Every row of a table comes this way, and needs no copy of its text.
        line = self._source.lines[last - 1]
        self.units.append(Unit(line, last, last, 0, 0, title, fields, label, weight, parent))
        self._line = last + 1
        self._line_start = end
        self.position = end
        return len(self.units) - 1


def counted(count: int, noun: str) -> str:
    """`1 match`, or `1,200 matches`."""
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: list[str], room: int) -> str:
    """As many items as fit in `room` characters, and how many more there are."""
    shown: list[str] = []
    for item in items:
        room -= len(item) + len(_SEPARATOR)
        if room < 0:
            shown.append(f"{len(items) - len(shown):,} more")
            break
        shown.append(item)
    return _SEPARATOR.join(shown)


def shortened(text: str, size: int) -> str:
    """The text on one line of at most `size` characters."""
    text = " ".join(text[: _SPACE_ALLOWANCE * size].split())
    return text if len(text) <= size else text[: size - 1] + "…"

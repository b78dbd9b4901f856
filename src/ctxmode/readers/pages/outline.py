"""The headings of a document, as titles, parents and weights for what stands under them."""

from typing import NamedTuple

from ctxmode.readers.chunks import counted, shortened

_HEADING_SIZE = 100  # characters
_HEADING_WEIGHT = 2
_OPENING_WEIGHT = 2.4  # between the headings of the first level and those of the second
# A later section counts for a little less, and never for a whole level or block less.
_HALF_LEVEL_AFTER = 1000  # sections
_HALF_BLOCK_AFTER = 20  # sections


class Place(NamedTuple):
    """What a unit takes from the outline."""

    weight: float
    title: str
    parent: int


class _Heading(NamedTuple):
    """A section that is open."""

    level: int
    path: str
    unit: int


class Outline:
    """Follows the sections of a document while it is read in order."""

    def __init__(self) -> None:
        self._open = [_Heading(level=-1, path="", unit=-1)]
        self._sections = 0
        self._blocks = 0

    def enter(self, level: int, heading: str, unit: int) -> Place:
        """Open a section at the unit with this index, and place that unit."""
        while self._open[-1].level >= level:
            self._open.pop()
        outer = self._open[-1]
        name = shortened(heading, _HEADING_SIZE)
        path = f"{outer.path} > {name}" if outer.path else name
        depth = len(self._open)
        self._open.append(_Heading(level, path, unit))
        self._sections += 1
        self._blocks = 0
        lateness = self._sections / (self._sections + _HALF_LEVEL_AFTER)
        return Place(_HEADING_WEIGHT + 1 / (depth + lateness), path, outer.unit)

    def next_block(self) -> Place:
        """The document's opening comes with the outline, then each section's opening, then the rest."""
        self._blocks += 1
        if self._sections <= 1 and self._blocks == 1:
            return self.place(_OPENING_WEIGHT)
        lateness = self._sections / (self._sections + _HALF_BLOCK_AFTER)
        return self.place(1 / (self._blocks + lateness))

    def place(self, weight: float) -> Place:
        """A place in the present section."""
        section = self._open[-1]
        return Place(weight, section.path, section.unit)

    def summary(self, kind: str) -> str:
        return f"{kind}, {counted(self._sections, 'section')}" if self._sections else kind

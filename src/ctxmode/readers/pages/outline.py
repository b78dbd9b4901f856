"""The headings of a document, as titles, parents and weights for what stands under them."""

from typing import NamedTuple

from ctxmode.readers.chunks import counted, shortened


class _Heading(NamedTuple):
    level: int
    path: str
    unit: int


class Outline:
    def __init__(self) -> None:
        self._open: list[_Heading] = []
        self._sections = self._blocks = 0

    @property
    def title(self) -> str:
        return self._open[-1].path if self._open else ""

    @property
    def parent(self) -> int:
        return self._open[-1].unit if self._open else -1

    def enter(self, level: int, heading: str, unit: int) -> tuple[float, str, int]:
        """Open a section at the unit with this index. Returns that unit's weight, title and parent."""
        while self._open and self._open[-1].level >= level:
            self._open.pop()
        parent, name = self.parent, shortened(heading, 100)
        self._open.append(_Heading(level, f"{self.title} > {name}" if self.title else name, unit))
        self._sections, self._blocks = self._sections + 1, 0
        return 2 + 1 / (len(self._open) + self._sections / (self._sections + 1000)), self.title, parent

    def next_weight(self) -> float:
        """The document's opening comes with the outline, then each section's opening, then the rest."""
        self._blocks += 1
        if self._sections <= 1 and self._blocks == 1:
            return 2.4
        return 1 / (self._blocks + self._sections / (self._sections + 20))

    def summary(self, kind: str) -> str:
        return f"{kind}, {counted(self._sections, 'section')}" if self._sections else kind

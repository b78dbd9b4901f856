"""Text of a fixed shape, for modes that write their own lines: the most needed rows that fit, in order."""

from collections.abc import Callable, Iterable

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import choose, fit
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

Summarise = Callable[[Iterable[str]], list[str]]
"""Turns the names of the rows that are left out into the slice's `omitted`."""
_MATCH_BONUS = 5
_MOST_LISTED = 8
_LISTING_SHARE = 0.15  # of the budget


class Rows:
    """Lines in the order that they are shown, each with a priority that decides whether it is."""

    def __init__(self) -> None:
        self._units: list[Unit] = []
        self._names: list[str] = []
        self._continuations: set[int] = set()

    def add(self, text: str, priority: float, *, name: str = "", parent: int = -1) -> int:
        """Add a row, and return its index.

        Args:
            text: The line.
            priority: Higher ones are taken first. With 0, it is shown only as another's parent.
            name: What to list if it is left out.
            parent: The row that it is never shown without.
        """
        self._units.append(Unit(text, weight=priority, parent=parent))
        self._names.append(name)
        return len(self._units) - 1

    def add_title(self, text: str) -> int:
        """Add a row that is shown only above its children."""
        return self.add(text, priority=0)

    def omit(self, name: str) -> None:
        """List something as left out, whatever the budget."""
        self.add("", priority=0, name=name)

    def extend(self, text: str, priority: float) -> None:
        """Add more of the last row's line. Without it, that line ends in an ellipsis."""
        index = self.add(text, priority, name=self._names[-1], parent=len(self._units) - 1)
        self._continuations.add(index)

    def favour(self, ranking: Bm25, question: str | None) -> None:
        """Raise the priority of the rows that match the question."""
        if not question:
            return
        for unit, score in zip(self._units, ranking.score(self._units, question), strict=True):
            if score:
                unit.weight += _MATCH_BONUS + float(score)

    def pack(self, head: str, budget: int, summarise: Summarise, *, min_priority: float = 0) -> Slice:
        """The best rows that fit under `head`, and a last line that lists the rest."""
        units = self._units
        titles = {index for index, unit in enumerate(units) if not unit.weight}
        order = [index for index, unit in enumerate(units) if unit.weight and unit.weight >= min_priority]
        order.sort(key=lambda index: -units[index].weight)
        chosen = choose(units, order, budget - count_tokens(head), gap_tokens=0)

        def render(shown: set[int]) -> tuple[str, list[str]]:
            omitted = summarise(name for index, name in enumerate(self._names) if name and index not in shown)
            text = head + self._text(shown)
            if omitted:
                text += _listing(omitted, int(budget * _LISTING_SHARE))
            return text, omitted

        return fit(chosen, budget, render, titles)

    def _text(self, shown: set[int]) -> str:
        parts = []
        for index in sorted(shown):
            if index not in self._continuations:
                parts.append("\n")
            parts.append(self._units[index].text)
            if index + 1 in self._continuations and index + 1 not in shown:
                parts.append("…")
        return "".join(parts)


def _listing(omitted: list[str], budget: int) -> str:
    """In a small budget, naming all that is left out would leave out more."""
    for count in range(min(len(omitted), _MOST_LISTED), 0, -1):
        names = ", ".join(omitted[:count])
        if count < len(omitted):
            names += f" and {len(omitted) - count} more"
        line = f"\n[… {names}]"
        if count_within(line, budget) is not None:
            return line
    return "\n[… more]"

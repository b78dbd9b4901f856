"""Text of a fixed shape, for modes that write their own lines: the most needed rows that fit, in order."""

from collections.abc import Callable, Iterable

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import choose, fit
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

Listed = Callable[[Iterable[str]], list[str]]
"""Turns the names of the rows that are left out into the slice's `omitted`."""
_MOST_LISTED = 8
_LISTING_SHARE = 0.15  # of the budget


class Rows:
    def __init__(self) -> None:
        self._units: list[Unit] = []
        self._names: list[str] = []
        self._continuing: set[int] = set()

    def add(self, text: str, need: float, name: str = "", parent: int = -1) -> int:
        """Returns its number. `name` is listed if it is left out; one needed 0 shows only as a parent."""
        self._units.append(Unit(text, weight=need, parent=parent))
        self._names.append(name)
        return len(self._units) - 1

    def extend(self, text: str, need: float) -> None:
        """More of the last row's line. Without it, that line ends in an ellipsis."""
        self._continuing.add(self.add(text, need, self._names[-1], len(self._units) - 1))

    def favour(self, ranking: Bm25, question: str | None) -> None:
        """Rows that match the question are needed first."""
        if question:
            for unit, score in zip(self._units, ranking.score(self._units, question), strict=True):
                unit.weight += 5 * bool(score) + float(score)

    def pack(self, head: str, budget: int, listed: Listed, least: float = 0) -> Slice:
        """Of the rows that are needed at least `least`."""
        units = self._units
        titles = {at for at, unit in enumerate(units) if not unit.weight}
        wanted = (at for at, unit in enumerate(units) if unit.weight >= least and at not in titles)
        order = sorted(wanted, key=lambda at: -units[at].weight)
        chosen = choose(units, order, budget - count_tokens(head), gap_tokens=0)
        return fit(chosen, budget, lambda shown: self._written(head, shown, listed, budget), titles)

    def _written(self, head: str, shown: set[int], listed: Listed, budget: int) -> tuple[str, list[str]]:
        parts = [head]
        for at in sorted(shown):
            is_cut = at + 1 in self._continuing and at + 1 not in shown
            parts += ["" if at in self._continuing else "\n", self._units[at].text, "…" * is_cut]
        if omitted := listed(name for at, name in enumerate(self._names) if name and at not in shown):
            parts.append(_listing(omitted, int(budget * _LISTING_SHARE)))
        return "".join(parts), omitted


def _listing(omitted: list[str], room: int) -> str:
    """In a small budget, naming all that is left out would leave out more."""
    for count in range(min(len(omitted), _MOST_LISTED), 0, -1):
        rest = f" and {len(omitted) - count} more" * (count < len(omitted))
        if count_within(line := f"\n[… {', '.join(omitted[:count])}{rest}]", room) is not None:
            return line
    return "\n[… more]"

"""Text of a fixed shape, for modes that write their own lines: the most needed rows that fit, in order."""

from collections.abc import Callable, Iterable

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import choose, too_small
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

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

    def pack(
        self,
        head: str,
        budget: int,
        listed: Callable[[Iterable[str]], list[str]],
        vital: float = 0,
        limit: int = 0,
    ) -> Slice:
        """Rows needed at least `vital` may fill the budget; the others, only `limit` tokens."""
        units, spent = self._units, count_tokens(head)
        order = sorted((at for at, unit in enumerate(units) if unit.weight), key=lambda at: -units[at].weight)
        chosen = choose(units, (at for at in order if units[at].weight >= vital), budget - spent, 0)
        kept, more = len(chosen), choose(units, order, limit - spent, 0) if limit else []
        if more[:kept] == chosen:
            chosen = more
        while True:
            text, omitted = self._written(head, set(chosen), listed, budget)
            if (tokens := count_within(text, budget if len(chosen) <= kept else limit)) is not None:
                return Slice(text, tokens, omitted=omitted)
            if not chosen:
                raise too_small(budget, text)
            chosen.pop()
            while chosen and not units[chosen[-1]].weight:  # a title with nothing under it
                chosen.pop()

    def _written(
        self, head: str, shown: set[int], listed: Callable[[Iterable[str]], list[str]], budget: int
    ) -> tuple[str, list[str]]:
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

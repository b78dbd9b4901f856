"""Text of a fixed shape, for modes that write their own lines: the most needed rows that fit, in order."""

from collections.abc import Callable, Iterable

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import choose, too_small
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit


class Rows:
    def __init__(self) -> None:
        self._units: list[Unit] = []
        self._names: list[str] = []

    def add(self, text: str, need: float, name: str = "", parent: int = -1) -> int:
        """Returns its number. `name` is listed if it is left out; one needed 0 shows only as a parent."""
        self._units.append(Unit(text, weight=need, parent=parent))
        self._names.append(name)
        return len(self._units) - 1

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
        thrift: tuple[float, int] | None = None,
    ) -> Slice:
        """With `thrift`, rows needed less than its first value fill no more than its second."""
        units = self._units
        order = sorted((at for at, unit in enumerate(units) if unit.weight), key=lambda at: -units[at].weight)
        floor, limit = thrift or (0, budget)
        vital = [at for at in order if units[at].weight >= floor]
        chosen = choose(units, vital, budget - count_tokens(head), 0)
        kept = len(chosen)
        if (
            thrift
            and len(more := choose(units, order, limit - count_tokens(head), 0)) > kept
            and more[:kept] == chosen
        ):
            chosen = more
        while True:
            shown = set(chosen)
            omitted = listed(name for at, name in enumerate(self._names) if name and at not in shown)
            rest = f" and {len(omitted) - 8} more" if len(omitted) > 8 else ""
            tail = [f"[… {', '.join(omitted[:8])}{rest}]"] if omitted else []
            text = "\n".join([head, *(units[at].text for at in sorted(shown)), *tail])
            if (tokens := count_within(text, budget if len(chosen) <= kept else limit)) is not None:
                return Slice(text, tokens, omitted=omitted)
            if not chosen:
                raise too_small(budget, text)
            chosen.pop()

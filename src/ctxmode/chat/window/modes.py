"""The modes, and where each puts the start of the window."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from ctxmode.chat.formats.messages import FRAME_TOKENS
from ctxmode.chat.log.history import History
from ctxmode.errors import UnknownMode

_LONGEST_SUMMARY = 1500


class Policy(NamedTuple):
    step: float = 0.6
    """An eviction goes down to this share of the watermark."""
    watermark: float = 1.0
    """The share of the room that recent turns may fill once the first has been evicted."""
    summary: float = 0.0
    """The summary's share of the room."""
    recalls: bool = False
    is_eager: bool = False
    """Whether every turn recalls all that matches, not only one that asks about the past."""
    marks_cache: bool = True

    def summary_tokens(self, room: int) -> int:
        wanted = max(int(room * self.summary), min(room // 3, 120))
        return min(wanted, _LONGEST_SUMMARY) if self.summary and wanted > FRAME_TOKENS + 8 else 0

    def shrink(self, history: History, start: int, shrunk: int, limit: float) -> int:
        """Shrink tool results, oldest first and never the latest, to a step below the limit."""
        last, target = history.last_step, limit * self.step
        return first_where(
            history.steps, min(shrunk, last), last, lambda at: history.cost(start, at) <= target
        )

    def evict(self, history: History, start: int, shrunk: int, room: int, watermark: float) -> int:
        """Drop whole turns to a step below the watermark. The last two may fill the room, then lose steps."""

        def fits(limit: float) -> Callable[[int], bool]:
            return lambda at: history.cost(at, shrunk) <= limit

        start, is_low = max(start, history.floor), fits(watermark * self.step)
        previous = max(history.previous_turn, start)
        if history.cost(previous, shrunk) <= room:
            return start if is_low(start) else first_where(history.turns, start, previous, is_low)
        return first_where(history.steps, previous, history.last_step, fits(room * self.step))


MODES = {
    "full": Policy(),
    "sliding": Policy(step=1.0, marks_cache=False),
    "summary": Policy(summary=0.3),
    "retrieval": Policy(watermark=0.3, recalls=True, is_eager=True),
    "cache": Policy(step=0.68),
    "hybrid": Policy(watermark=0.5, summary=0.125, recalls=True),
}


def check_mode(mode: str) -> None:
    if not isinstance(mode, str) or mode not in MODES:
        raise UnknownMode(f"There is no window mode {mode!r}. Use one of: {', '.join(MODES)}.")


def first_where(places: list[int], low: int, high: int, holds: Callable[[int], bool]) -> int:
    """The first place from `low` to `high` that it holds for, as it does for all later ones; else `high`."""
    end = bisect_right(places, high)
    at = bisect_left(places, True, min(bisect_left(places, low), end), end, key=holds)
    return places[at] if at < end else high

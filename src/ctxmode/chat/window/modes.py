"""The modes, and where each puts the start of the window."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from ctxmode.chat.formats.messages import FRAME_TOKENS
from ctxmode.chat.log.history import History
from ctxmode.errors import UnknownMode

_LONGEST_SUMMARY = 1500  # tokens
_SHORT_SUMMARY = 120  # what even a small room gives a summary, up to a third of itself
_SHORTEST_SUMMARY = FRAME_TOKENS + 8


class Policy(NamedTuple):
    """What a mode does once a conversation no longer fits."""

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
    retires: bool = False
    """Whether it also cuts for cost, while all still fits; see `chat.agent`."""

    def summary_tokens(self, room: int) -> int:
        """How much of this room the summary gets."""
        wanted = max(int(room * self.summary), min(room // 3, _SHORT_SUMMARY))
        if not self.summary or wanted <= _SHORTEST_SUMMARY:
            return 0
        return min(wanted, _LONGEST_SUMMARY)

    def shrink(self, history: History, start: int, shrunk: int, limit: float) -> int:
        """Shrink tool results, oldest first and never the latest, to a step below the limit.

        Returns the position before which they have shrunk.
        """

        def is_enough(position: int) -> bool:
            return history.cost(start, position) <= limit * self.step

        last = history.last_step
        return first_where(history.steps, min(shrunk, last), last, is_enough)

    def evict(self, history: History, start: int, shrunk: int, *, room: int, watermark: float) -> int:
        """Drop whole turns to a step below the watermark. The last two may fill the room, then lose steps.

        Returns the window's new start.
        """

        def is_below_watermark(position: int) -> bool:
            return history.cost(position, shrunk) <= watermark * self.step

        def is_below_room(position: int) -> bool:
            return history.cost(position, shrunk) <= room * self.step

        start = max(start, history.floor)
        previous = max(history.previous_turn, start)
        if history.cost(previous, shrunk) > room:
            return first_where(history.steps, previous, history.last_step, is_below_room)
        if is_below_watermark(start):
            return start
        return first_where(history.turns, start, previous, is_below_watermark)


MODES = {
    "full": Policy(),
    "sliding": Policy(step=1.0, marks_cache=False),
    "summary": Policy(summary=0.3),
    "retrieval": Policy(watermark=0.3, recalls=True, is_eager=True),
    "cache": Policy(step=0.68),
    "hybrid": Policy(watermark=0.5, summary=0.125, recalls=True),
    "agent": Policy(step=0.68, retires=True),
}


def check_mode(mode: str) -> None:
    """Raise `UnknownMode` unless this names a window mode."""
    if not isinstance(mode, str) or mode not in MODES:
        raise UnknownMode(f"There is no window mode {mode!r}. Use one of: {', '.join(MODES)}.")


def first_where(places: list[int], low: int, high: int, holds: Callable[[int], bool]) -> int:
    """The first place from `low` to `high` that it holds for, as it does for all later ones; else `high`."""
    end = bisect_right(places, high)
    begin = min(bisect_left(places, low), end)
    found = bisect_left(places, True, begin, end, key=holds)
    return places[found] if found < end else high

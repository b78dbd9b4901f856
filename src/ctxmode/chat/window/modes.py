"""The modes, and where each puts the start of the window."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from ctxmode.chat.log.history import History
from ctxmode.errors import UnknownMode

_STEP = 0.6  # an eviction goes down to this share of the watermark


class Policy(NamedTuple):
    step: float = _STEP
    watermark: float = 1.0
    """The share of the room that recent turns may fill once the first has been evicted."""
    summary: float = 0.0
    """The summary's share of the room."""
    recalls: bool = False
    is_eager: bool = False
    """Whether every turn recalls all that matches, not only one that asks about the past."""
    marks_cache: bool = True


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


def last_step(history: History) -> int:
    return max(history.steps[-1] if history.steps else 0, history.floor)


def previous_turn(history: History) -> int:
    """Where the turn before the present one starts."""
    return max(history.turns[-2] if len(history.turns) > 1 else 0, history.floor)


def shrink(history: History, start: int, shrunk: int, target: float) -> int:
    """Shrink tool results, oldest first and never the latest, until the window is down to the target."""
    last = last_step(history)
    return first_where(history.steps, min(shrunk, last), last, lambda at: history.cost(start, at) <= target)


def evict(history: History, start: int, shrunk: int, room: int, target: float, step: float) -> int:
    """Drop whole turns down to the target. The last two may fill the room, and then lose steps."""

    def fits(limit: float) -> Callable[[int], bool]:
        return lambda at: history.cost(at, shrunk) <= limit

    previous = max(previous_turn(history), start)
    if fits(room)(previous):
        return start if fits(target)(start) else first_where(history.turns, start, previous, fits(target))
    return first_where(history.steps, previous, last_step(history), fits(room * step))

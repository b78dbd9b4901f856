"""Keeps the `agent` mode's view of a conversation in step with its history."""

from functools import lru_cache
from typing import NamedTuple

from ctxmode.chat.agent.archive import Archive
from ctxmode.chat.agent.cache import CacheTerms
from ctxmode.chat.agent.retirement import Retirement
from ctxmode.chat.formats.messages import Counter, Message
from ctxmode.chat.log.history import History
from ctxmode.chat.window.explanation import LeftOut

RETIRED = "retired to handles"
_REMEMBERED_COUNTS = 4096


class View(NamedTuple):
    """A history with its results trimmed and its old bodies retired. Each message keeps its position."""

    history: History
    gaps: list[LeftOut]
    requests_since_edge: int
    """How far back the cache breakpoint belongs that the next retirement will start from."""


class Viewer:
    """Holds what was worked out for earlier builds. It is all derived from the history."""

    def __init__(self, count: Counter) -> None:
        self._count = count
        self._retirement: Retirement | None = None
        self._settings: object = None
        self._last: Message | None = None

    @classmethod
    def remembering(cls, count: Counter) -> "Viewer":
        """One whose branches need not count the same texts again."""
        return cls(lru_cache(_REMEMBERED_COUNTS)(count))

    def for_branch(self) -> "Viewer":
        """Another, which starts afresh."""
        return Viewer(self._count)

    def view(self, history: History, terms: CacheTerms, archive: Archive | None) -> View:
        """The view of a history. It takes time for the new messages alone, unless earlier ones changed."""
        settings = (terms, archive, history.image_pricing)
        retirement = self._retirement
        if not retirement or settings != self._settings or not self._continues(history, retirement):
            retirement = Retirement(history.emptied(), terms, archive, self._count)
        self._retirement = None  # should a counter or an archive fail half way
        for message in history.messages[len(retirement.shown.messages) :]:
            retirement.add(message)
            self._last = message
        self._retirement = retirement
        self._settings = settings

        trimmed_tokens = history.totals[-1] - retirement.shown.totals[-1] - retirement.retired_tokens
        gaps = []
        if retirement.is_trimmed:
            gaps.append(LeftOut("trimmed from tool results", max(trimmed_tokens, 0)))
        if retirement.retired_tokens:
            gaps.append(LeftOut(RETIRED, retirement.retired_tokens))
        return View(history.showing(retirement.shown), gaps, retirement.requests_since_edge)

    def _continues(self, history: History, retirement: Retirement) -> bool:
        length = len(retirement.shown.messages)
        return 0 < length <= len(history.messages) and history.messages[length - 1] is self._last

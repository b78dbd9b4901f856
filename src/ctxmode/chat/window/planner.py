"""Chooses what goes into one window: stable parts first, and per-question parts last."""

from bisect import bisect_left
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ctxmode.chat.formats.messages import FRAME_TOKENS, Message
from ctxmode.chat.log.events import Moved
from ctxmode.chat.log.history import History
from ctxmode.chat.options import Options
from ctxmode.chat.recall.quotes import Mask, Quotes, need_of, quote
from ctxmode.chat.recall.scoring import Found, Memory, find
from ctxmode.chat.slices import Text, fitted
from ctxmode.chat.summary.facts import ESSENTIAL, Facts, summary_text
from ctxmode.chat.window.modes import MODES, first_where

if TYPE_CHECKING:
    from ctxmode.models.embeddings import Embedder


class Plan(NamedTuple):
    start: int
    shrunk: int = 0
    reason: str = ""
    """Why the messages before `start` are left out."""
    summary: Text = Text()
    quotes: Quotes = Quotes()
    moved: Moved | None = None
    """The window's new resting place, when it had to move."""


class Planner:
    """Holds what was worked out for earlier builds. It is all derived, and a shallow copy is a branch's."""

    def __init__(self, options: Options, embedder: "Embedder | None") -> None:
        self.policy, self.options, self._embedder = MODES[options.mode], options, embedder
        self._memory, self._facts = Memory(), Facts()
        self._summary: tuple[object, Text] = None, Text()
        self._found: tuple[Message, Found] | None = None
        self._recalled: tuple[object, Plan] = None, Plan(0)

    def plan(self, history: History, room: int, may_recall: bool) -> Plan:
        floor, turns = history.floor, self.options.max_turns
        first = max(history.turns[-turns], floor) if turns and len(history.turns) > turns else floor
        if not self.options.may_cut or (first == floor and history.cost(floor, 0) <= room):
            plan = Plan(floor)
        else:
            plan = self._settle(history, room, first)
        return self._recall(history, plan, room) if self.policy.recalls and may_recall else plan

    def warm(self, history: History, room: int) -> None:
        """Do once what every branch would otherwise do for itself."""
        if history.cost(history.floor, 0) > room and history.turns:
            if self.policy.recalls and len(self._memory.messages) != history.turns[-1]:
                self._memory = self._memory.of(history.messages[: history.turns[-1]], self._embedder)
            if (
                self.policy.summary
                and (start := self.policy.evict(history, 0, 0, room, room)) > history.floor
            ):
                self._facts = self._facts.of(history, max(start, min(self._facts.end, history.turns[-1])))

    def summary_due(self, history: History, plan: Plan, room: int) -> tuple[int, int, int] | None:
        """Near the watermark: where a summary should end, the least it should take in, and its size."""
        if not (tokens := self.policy.summary_tokens(room)):
            return None
        start = max((plan.moved or self._rest(history)).start, history.floor)
        watermark = (room - tokens) * self.policy.watermark
        if history.cost(start, plan.shrunk) > 0.8 * (watermark if start > history.floor else room):
            start = self.policy.evict(history, start, plan.shrunk, room - tokens, watermark * 0.8)
        return start, max(int(watermark) // 6, 1), int(tokens * 0.6)

    def _rest(self, history: History) -> Moved:
        """Where the window last came to rest, under these settings."""
        moves = history.moves
        return moves[-1] if moves and moves[-1].settings == self.options.window else Moved(0)

    def _settle(self, history: History, room: int, first: int) -> Plan:
        """Stay at rest if that fits; else shrink, and then evict. `first` is what `max_turns` allows."""
        rest, floor, step = self._rest(history), history.floor, self.policy.step
        start, shrunk, tokens = max(rest.start, floor), rest.shrunk, rest.summary_tokens
        reason = "over the budget" if start > first or first == floor else "beyond max_turns"
        if start < first:
            kept = max(round((self.options.max_turns or 1) * step), 1)
            start = history.turns[-kept] if self.options.mode == "cache" else first
        if self.policy.summary and history.summary:
            start = max(start, min(history.summary.length, history.previous_turn))
        if start > floor and not 0 < tokens <= room // 2:
            tokens = self.policy.summary_tokens(room)
        limit = self._limit(history, start, shrunk, room - tokens) if start > floor else room
        if history.cost(start, shrunk) > limit:
            shrunk = self.policy.shrink(history, start, shrunk, limit)
        if history.cost(start, shrunk) > limit:
            tokens, reason = self.policy.summary_tokens(room), "over the budget"
            left = room - tokens
            start = self.policy.evict(history, start, shrunk, left, left * self.policy.watermark)
        moved = Moved(len(history.messages), start, shrunk, tokens, self.options.window)
        has_moved = step < 1 and (start, shrunk, tokens) != (rest.start, rest.shrunk, rest.summary_tokens)
        # The present turn comes before the summary, unless it must be sliced anyway.
        spare = room - history.cost(start, shrunk)
        summary = self._summarised(history, start, min(tokens, spare) if spare >= 0 else tokens)
        return Plan(start, shrunk, reason, summary, moved=moved if has_moved else None)

    def _limit(self, history: History, start: int, shrunk: int, room: int) -> float:
        """The watermark, which the last two turns may pass."""
        needed = history.cost(max(start, history.previous_turn), shrunk)
        return min(room, max(room * self.policy.watermark, needed))

    def _summarised(self, history: History, end: int, tokens: int, least: float = 0.0) -> Text:
        if end <= history.floor or tokens <= FRAME_TOKENS:
            return Text()
        self._facts = facts = self._facts.of(history, end)
        key = (facts.pool, history.summary, tokens, least)
        if key != self._summary[0]:
            written = history.summary.text if history.summary else ""
            self._summary = key, fitted(partial(summary_text, facts, written, least), tokens, history.count)
        return self._summary[1]

    def _recall(self, history: History, plan: Plan, room: int) -> Plan:
        opener = history.opener(len(history.messages))
        if not opener or (plan.start <= history.recall_floor and not plan.shrunk):
            return plan
        found, hidden = self._find(history, opener), partial(_hidden, history, plan.shrunk, opener)
        is_hidden = hidden(plan.start)
        need = need_of(found, is_hidden, room, is_eager=self.policy.is_eager, has_tools=history.has_tools)
        if not need.tokens:
            return plan

        def spare(plan: Plan) -> int:
            return room - plan.summary.tokens - history.cost(plan.start, plan.shrunk)

        key, most = (plan.start, plan.summary, history.recall_floor, room), need.tokens
        if key == self._recalled[0]:
            # Through a tool loop the quotes stay as they are, and so stay cached, until they must halve.
            before = self._recalled[1]._replace(shrunk=plan.shrunk, moved=plan.moved)
            if before.quotes.tokens <= spare(before):
                return before
            most = min(most, spare(before) // 2)
        chosen = None
        if need.is_urgent and spare(plan) < min(need.tokens, room // 3 if room > 2 * need.tokens else room):
            lean = self._make_way(history, plan, room, need.tokens)
            quotes = quote(history, found, hidden(lean.start), need, min(most, spare(lean)))
            chosen = lean._replace(quotes=quotes) if quotes.tokens > spare(plan) else None
        if not chosen:
            chosen = plan._replace(quotes=quote(history, found, is_hidden, need, min(most, spare(plan))))
        self._recalled = key, chosen
        return chosen

    def _make_way(self, history: History, plan: Plan, room: int, tokens: int) -> Plan:
        """For this question only, keep the last turns and what a summary must not lose."""
        summary = plan.summary
        if not history.summary and room - tokens < 2 * summary.tokens:
            smaller = min(summary.tokens, max(room // 16, 70))
            summary = self._summarised(history, plan.start, smaller, ESSENTIAL)
        cost, left = partial(history.cost, shrunk=plan.shrunk), room - tokens - summary.tokens
        previous = max(history.previous_turn, plan.start)
        latest = previous if cost(previous) <= room // 2 else max(history.turns[-1], previous)
        start = first_where(history.turns, plan.start, latest, lambda at: cost(at) <= left)
        return plan._replace(start=start, summary=summary, reason="over the budget, or made way for recall")

    def _find(self, history: History, opener: int) -> Found:
        asking = history.messages[opener]
        if not self._found or self._found[0] is not asking:
            self._memory = self._memory.of(history.messages[:opener], self._embedder)
            self._found = asking, find(self._memory, asking, history.last_exchange(opener), self._embedder)
            self._recalled = None, Plan(0)
        return self._found[1]


def _hidden(history: History, shrunk: int, opener: int, start: int) -> Mask:
    """The messages before the present turn that a window from `start` does not show whole."""
    is_hidden = np.zeros(opener, bool)
    is_hidden[history.recall_floor : start] = True
    is_hidden[history.shrinking(start, min(shrunk, opener))] = True
    is_hidden[history.standing[: bisect_left(history.standing, opener)]] = False
    return is_hidden

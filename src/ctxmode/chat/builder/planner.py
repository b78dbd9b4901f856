"""Chooses what goes into one window: stable parts first, and per-question parts last."""

from bisect import bisect_left
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ctxmode.chat.formats.messages import FRAME_TOKENS, Message
from ctxmode.chat.log.events import Moved
from ctxmode.chat.log.history import History
from ctxmode.chat.options import Options
from ctxmode.chat.recall.corrections import Corrections
from ctxmode.chat.recall.need import Mask, Need, need_of
from ctxmode.chat.recall.quotes import Quoter, Quotes
from ctxmode.chat.recall.scoring import Found, Memory, find
from ctxmode.chat.recall.sessions import OtherSessions, Past
from ctxmode.chat.recall.task import task_in_hand, task_tokens
from ctxmode.chat.slices import Text
from ctxmode.chat.summary.background import DueSummary
from ctxmode.chat.summary.facts import ESSENTIAL, Facts
from ctxmode.chat.summary.render import Summary, render_summary
from ctxmode.chat.window.modes import MODES, first_where

if TYPE_CHECKING:
    from ctxmode.models.embeddings import Embedder

_SUMMARY_DUE_AT = 0.8  # of the way to the watermark
_SUMMARIES_A_WATERMARK = 6  # at most: each takes in so large a part of it
_MODELS_SHARE_OF_SUMMARY = 0.6  # the rest is for the sentences that it loses
_LEAN_SUMMARIES_A_ROOM = 16  # a summary that makes way for recall keeps so small a part of the room,
_LEANEST_SUMMARY = 70  # or this many tokens
_OWED_TOKENS = 240  # for a summary's corrections, when the question itself needs nothing
_NO_PAST = Past()


class Plan(NamedTuple):
    """What one window is made of."""

    start: int
    """The first of the recent messages."""
    shrunk: int = 0
    """Tool results before this message are shown as slices."""
    reason: str = ""
    """Why the messages before `start` are left out."""
    summary: Summary = Summary()
    quotes: Quotes = Quotes()
    moved: Moved | None = None
    """The window's new resting place, when it had to move."""


class Planner:
    """Holds what was worked out for earlier builds. It is all derived, and a shallow copy is a branch's."""

    def __init__(
        self, options: Options, embedder: "Embedder | None", others: OtherSessions | None = None
    ) -> None:
        self.options = options
        self.policy = MODES[options.mode]
        self._embedder = embedder
        self._others = others
        self._past = _NO_PAST
        self._memory = Memory()
        self._task_corrections = Corrections()
        self._facts = Facts()
        # The last summary, search and recall, each with what it was made from.
        self._summaries: dict[float, tuple[object, Summary]] = {}  # the whole one and the lean one
        self._question: Message | None = None
        self._found: Found | None = None
        self._recall_key: object = None
        self._recalled = Plan(0)

    @property
    def other_messages(self) -> int:
        """How many messages of the user's other conversations it holds an index of."""
        return len(self._past.places)

    def plan(self, history: History, room: int, *, may_recall: bool) -> Plan:
        """Plan a window whose turns, summary and quotes have `room` tokens."""
        reserved = task_tokens(history, room)
        plan = self._plan_turns(history, room - reserved)
        task = Text()
        if reserved:
            self._task_corrections = self._task_corrections.of(history.messages[: plan.start])
            task = task_in_hand(history, self._task_corrections, reserved)
        if may_recall and (self.policy.recalls or self._others):
            plan = self._recall(history, plan, room - task.tokens)
        if task.text:
            text = "\n".join(filter(None, [task.text, plan.summary.text]))
            plan = plan._replace(summary=Summary(text, task.tokens + plan.summary.tokens))
        return plan

    def _plan_turns(self, history: History, room: int) -> Plan:
        floor = history.floor
        first_allowed = floor
        max_turns = self.options.max_turns
        if max_turns and len(history.turns) > max_turns:
            first_allowed = max(history.turns[-max_turns], floor)
        fits_whole = first_allowed == floor and history.cost(floor, 0) <= room
        if fits_whole or not self.options.may_cut:
            return Plan(floor)
        return self._settle(history, room, first_allowed)

    def prepare_for_branching(self, history: History, room: int) -> None:
        """Do once what every branch would otherwise do for itself."""
        if not history.turns or history.cost(history.floor, 0) <= room:
            return
        present_turn = history.turns[-1]
        if self.policy.summary:
            start = self.policy.evict(history, 0, 0, room=room, watermark=room)
            if start > history.floor:
                self._facts = self._facts.of(history, max(start, min(self._facts.end, present_turn)))
        if self.policy.recalls and not self._others and len(self._memory.messages) != present_turn:
            self._remember(history, present_turn, _NO_PAST)
            self._found = None

    def summary_due(self, history: History, plan: Plan, room: int) -> DueSummary | None:
        """What a model should summarise. Near the watermark, that includes what will be evicted next."""
        tokens = self.policy.summary_tokens(room)
        if not tokens:
            return None
        place = plan.moved or self._resting_place(history)
        end = max(place.start, history.floor)
        watermark = (room - tokens) * self.policy.watermark
        limit = watermark if end > history.floor else room
        if history.cost(end, plan.shrunk) > _SUMMARY_DUE_AT * limit:
            early = watermark * _SUMMARY_DUE_AT
            end = self.policy.evict(history, end, plan.shrunk, room=room - tokens, watermark=early)
        return DueSummary(
            end=end,
            least_new_tokens=max(int(watermark) // _SUMMARIES_A_WATERMARK, 1),
            tokens=int(tokens * _MODELS_SHARE_OF_SUMMARY),
        )

    # The stable parts

    def _resting_place(self, history: History) -> Moved:
        """Where the window last came to rest, under these settings."""
        if history.moves and history.moves[-1].settings == self.options.window:
            return history.moves[-1]
        return Moved(0)

    def _settle(self, history: History, room: int, first_allowed: int) -> Plan:
        """Stay at rest if that fits; else shrink, and then evict. `max_turns` sets `first_allowed`."""
        rest = self._resting_place(history)
        floor = history.floor
        start = max(rest.start, floor)
        reason = "over the budget"
        if floor < first_allowed and start <= first_allowed:
            reason = "beyond max_turns"
        start = self._earliest_start(history, start, first_allowed)

        shrunk = rest.shrunk
        summary_tokens = rest.summary_tokens
        limit: float = room
        if start > floor:
            if not 0 < summary_tokens <= room // 2:
                summary_tokens = self.policy.summary_tokens(room)
            limit = self._watermark(history, start, shrunk, room - summary_tokens)
        if history.cost(start, shrunk) > limit:
            shrunk = self.policy.shrink(history, start, shrunk, limit)
        if history.cost(start, shrunk) > limit:
            reason = "over the budget"
            summary_tokens = self.policy.summary_tokens(room)
            left = room - summary_tokens
            start = self.policy.evict(
                history, start, shrunk, room=left, watermark=left * self.policy.watermark
            )

        moved = None
        has_moved = (start, shrunk, summary_tokens) != (rest.start, rest.shrunk, rest.summary_tokens)
        if has_moved and self.policy.step < 1:  # a window that slides never rests
            moved = Moved(
                len(history.messages),
                start=start,
                shrunk=shrunk,
                summary_tokens=summary_tokens,
                settings=self.options.window,
            )
        # The present turn comes before the summary, unless it must be sliced anyway.
        spare = room - history.cost(start, shrunk)
        if spare >= 0:
            summary_tokens = min(summary_tokens, spare)
        summary = self._summarise(history, start, summary_tokens)
        return Plan(start, shrunk, reason=reason, summary=summary, moved=moved)

    def _earliest_start(self, history: History, start: int, first_allowed: int) -> int:
        """`start`, moved on past `max_turns` and past what a model has summarised."""
        if start < first_allowed:
            start = first_allowed
            if self.options.mode == "cache":
                kept_turns = max(round((self.options.max_turns or 1) * self.policy.step), 1)
                start = history.turns[-kept_turns]
        if self.policy.summary and history.summary:
            start = max(start, min(history.summary.length, history.previous_turn))
        return start

    def _watermark(self, history: History, start: int, shrunk: int, room: int) -> float:
        """How much recent turns may fill. The last two may have all the room."""
        last_two_turns = history.cost(max(start, history.previous_turn), shrunk)
        return min(room, max(room * self.policy.watermark, last_two_turns))

    def _summarise(self, history: History, end: int, tokens: int, least_weight: float = 0.0) -> Summary:
        if end <= history.floor or tokens <= FRAME_TOKENS:
            return Summary()
        self._facts = self._facts.of(history, end)
        key = (self._facts, history.summary, history.language, tokens)
        known = self._summaries.get(least_weight)
        if known is None or known[0] != key:
            known = (key, render_summary(history, self._facts, least_weight, tokens))
            self._summaries = self._summaries | {least_weight: known}
        return known[1]

    # The parts for one question

    def _recall(self, history: History, plan: Plan, room: int) -> Plan:
        opener = history.opener(len(history.messages))
        if opener is None:
            return plan
        past = self._others.past(history) if self._others else _NO_PAST
        hides_turns = plan.start > history.recall_floor or plan.shrunk
        if not (past.places or (opener and hides_turns and self.policy.recalls)):
            return plan
        found = self._find(history, opener, past)
        is_hidden = self._hidden(history, plan)
        is_wanted = is_hidden
        if not self.policy.recalls:  # such a mode quotes only the other conversations
            is_wanted = np.arange(len(is_hidden)) < len(past.places)
        need = need_of(found, is_wanted, room, is_eager=self.policy.is_eager, has_tools=history.has_tools)
        if not self.policy.recalls and need.among is None:
            need = need._replace(among=is_wanted)
        owed = self._owed(history, plan, plan.start)
        if not (need.tokens or owed):
            return plan

        most = max(need.tokens, _OWED_TOKENS)
        key = (plan.start, plan.summary, history.recall_floor, room)
        if key == self._recall_key:
            # Through a tool loop the quotes stay as they are, and so stay cached, until they must halve.
            before = self._recalled._replace(shrunk=plan.shrunk, moved=plan.moved)
            spare = _spare(history, before, room)
            if before.quotes.tokens <= spare:
                return before
            most = min(most, spare // 2)

        spare = _spare(history, plan, room)
        chosen = None
        if self.options.may_cut and _should_make_way(need, spare, room):
            lean = self._make_way(history, plan, room, need.tokens)
            lean_owed = self._owed(history, lean, plan.start)
            quotes = self._quoter(history, lean).best(
                found, need, min(most, _spare(history, lean, room)), owed=lean_owed
            )
            if quotes.tokens > spare and quotes.indices.issuperset(lean_owed):
                chosen = lean._replace(quotes=quotes)
        if chosen is None:
            quotes = self._quoter(history, plan).best(found, need, min(most, spare), owed=owed)
            chosen = plan._replace(quotes=quotes)
        self._recall_key = key
        self._recalled = chosen
        return chosen

    def _make_way(self, history: History, plan: Plan, room: int, recall_tokens: int) -> Plan:
        """For this question only, keep the last turns and what a summary must not lose."""
        summary = plan.summary
        if not history.summary and room - recall_tokens < 2 * summary.tokens:
            lean_tokens = max(room // _LEAN_SUMMARIES_A_ROOM, _LEANEST_SUMMARY)
            summary = self._summarise(history, plan.start, min(summary.tokens, lean_tokens), ESSENTIAL)

        def leaves_room(start: int) -> bool:
            return history.cost(start, plan.shrunk) <= room - recall_tokens - summary.tokens

        latest_start = max(history.previous_turn, plan.start)
        if history.cost(latest_start, plan.shrunk) > room // 2:
            latest_start = max(history.turns[-1], latest_start)
        start = first_where(history.turns, plan.start, latest_start, leaves_room)
        return plan._replace(start=start, summary=summary, reason="over the budget, or made way for recall")

    def _find(self, history: History, opener: int, past: Past) -> Found:
        question = history.messages[opener]
        if self._found is None or self._question is not question or self._past is not past:
            self._remember(history, opener, past)
            self._found = find(self._memory, question, history.last_exchange(opener), self._embedder)
            self._question = question
            self._recall_key = None
        return self._found

    def _remember(self, history: History, opener: int, past: Past) -> None:
        """Recall's indices run through the other conversations' messages, and then through this one's."""
        memory = self._memory if past is self._past else past.memory
        if not memory.messages:
            memory = memory._replace(corrections=self._facts.corrections)  # which the summary has read
        messages = history.messages[:opener]
        messages[:0] = past.memory.messages
        self._memory = memory.of(messages, self._embedder)
        self._past = past

    def _hidden(self, history: History, plan: Plan) -> Mask:
        """The remembered messages that a plan does not show whole."""
        is_hidden = np.ones(len(self._memory.messages), bool)
        own = is_hidden[len(self._past.places) :]
        own[: history.recall_floor] = False
        own[plan.start :] = False
        own[history.shrinking(plan.start, min(plan.shrunk, len(own)))] = True
        own[history.standing[: bisect_left(history.standing, len(own))]] = False
        return is_hidden

    def _owed(self, history: History, plan: Plan, summarised: int) -> list[int]:
        """The corrections that a summary of the messages before `summarised` lacks, and the plan hides.

        They are in the turns that made way for recall, or in another conversation.
        """
        offset = len(self._past.places)
        if not (offset or plan.start > summarised):
            return []
        corrections = self._memory.corrections
        made_way = range(offset + summarised, offset + plan.start)
        owed = set()
        if history.summary or history.floor > history.recall_floor:  # either may hold any fact
            owed.update(corrections.changes(made_way.start, made_way.stop))
        for position in plan.summary.messages:
            if offset + position < len(corrections.messages):
                owed.update(corrections.after(offset + position))
        return sorted((index for index in owed if index < offset or index in made_way), reverse=True)

    def _quoter(self, history: History, plan: Plan) -> Quoter:
        return Quoter(
            history, self._memory.corrections, self._hidden(history, plan), others=self._past.places
        )


def _spare(history: History, plan: Plan, room: int) -> int:
    """The room that a plan leaves for quotes."""
    return room - plan.summary.tokens - history.cost(plan.start, plan.shrunk)


def _should_make_way(need: Need, spare: int, room: int) -> bool:
    """Making way costs the cache, so in a large room a third of it is enough for recall."""
    enough = room // 3 if room > 2 * need.tokens else room
    return need.is_urgent and spare < min(need.tokens, enough)

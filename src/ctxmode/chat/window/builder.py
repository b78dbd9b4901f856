"""Builds one window inside its budget, and accounts for it."""

import copy
from typing import Any, NamedTuple

from ctxmode.chat.formats import WRITERS
from ctxmode.chat.formats.breakpoints import breakpoints_in, place_breakpoints
from ctxmode.chat.formats.costs import MESSAGE_TOKENS, tokens_of
from ctxmode.chat.formats.messages import Format, Json, Message, Part, marked
from ctxmode.chat.log.events import Calibrated
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.quotes import Quotes
from ctxmode.chat.slices import Text
from ctxmode.chat.window import layout
from ctxmode.chat.window.explanation import Explanation, LeftOut, Window
from ctxmode.chat.window.knowledge import Knowledge, knowledge_text
from ctxmode.chat.window.planner import Plan, Planner
from ctxmode.errors import TooLarge

_PRIMING_TOKENS = 3  # a provider starts the reply itself


class Order(NamedTuple):
    """What one build is asked for."""

    format: Format
    system: list[Message]
    tools: Any
    tool_tokens: int
    knowledge: Knowledge
    reply_tokens: int
    calibration: Calibrated
    cache_control: Json | None
    may_recall: bool


class Built(NamedTuple):
    window: Window
    order: Order
    plan: Plan
    room: int
    messages: list[Message]
    mark: str
    """Identifies our changes to the history, which the reply's thinking is signed for."""


class _Draft(NamedTuple):
    plan: Plan
    room: int
    messages: list[Message]
    mark: str
    layers: dict[str, int]
    gaps: list[LeftOut]
    is_last_repeated: bool
    """Whether the next request will repeat the last message, which it does not with material in it."""


class Builder:
    def __init__(self, mode: str, budget: int, planner: Planner) -> None:
        self._mode, self._budget, self.planner = mode, budget, planner
        self._slices: layout.Slices = {}
        self.last: Built | None = None

    def branch(self) -> "Builder":
        other = copy.copy(self)
        other.planner = copy.copy(self.planner)
        return other

    def build(self, history: History, order: Order) -> Built:
        known, draft = order.calibration, self._fitting(history, order)
        tokens = sum(draft.layers.values())
        plan, layers = draft.plan, draft.layers
        explanation = Explanation(
            *(self._mode, self._budget, tokens, known.margin, layers, order.reply_tokens),
            *(len(history.messages), plan.start, draft.gaps, list(plan.quotes.recalled)),
            model=known.model,
        )
        self._note_cache(explanation, draft.messages, order, plan)
        request = WRITERS[order.format](draft.messages)
        if order.cache_control or (order.format == "anthropic" and self.planner.policy.marks_cache):
            marker, taken = order.cache_control or {"type": "ephemeral"}, len(breakpoints_in(order.tools))
            place_breakpoints(request, order.format, marker, taken, is_last_repeated=draft.is_last_repeated)
        is_whole = not (draft.gaps or layers["pinned"] or layers["knowledge"])
        return Built(
            Window(request, explanation, is_whole), order, plan, draft.room, draft.messages, draft.mark
        )

    def _fitting(self, history: History, order: Order) -> _Draft:
        known = order.calibration
        most = int((self._budget - order.reply_tokens) / known.margin) - _PRIMING_TOKENS
        limit, held_back = min(most, (known.ceiling or self._budget) - _PRIMING_TOKENS), 0
        is_last_resort = False
        while True:
            draft = self._draft(history, order, limit, held_back, is_last_resort=is_last_resort)
            if (tokens := sum(draft.layers.values())) <= limit:
                return draft
            if self._mode != "full" and held_back <= limit:
                # Pairing, framing and handles can add a little that no plan foresees.
                held_back += max(tokens - limit, held_back)
            elif self._mode != "full" and not is_last_resort:
                is_last_resort, held_back = True, 0
            elif limit < most:
                # A ceiling is a guess from an error, and must not end the conversation.
                limit, held_back = min(most, max(tokens, 2 * limit)), 0
                is_last_resort = False
            else:
                raise self._too_large(draft.layers, limit, order)

    def _draft(
        self, history: History, order: Order, limit: int, held_back: int, *, is_last_resort: bool
    ) -> _Draft:
        system, may_cut = order.system + history.messages[: history.lead], self._mode != "full"
        pins = marked("pinned facts", "\n".join(history.pins))
        pinned = Text(pins, history.count(pins) if pins else 0)
        room = limit - order.tool_tokens - tokens_of(system) - pinned.tokens
        share, room = (room - held_back * is_last_resort) // 4, room - held_back
        # Knowledge and conversation each have half the room, and whatever the other does not need.
        spare = room - min(history.cost(history.floor, 0), room // 2) - 2 * MESSAGE_TOKENS
        data, unshown = knowledge_text(order.knowledge, history, spare, may_cut=may_cut)
        room -= data.tokens
        plan = self.planner.plan(history, room, order.may_recall)
        if kept := layout.standing(history, plan.start, room // 3):
            room -= tokens_of(kept)
            plan = self.planner.plan(history, room, order.may_recall)
            kept = layout.standing(history, plan.start, tokens_of(kept))
        left = room - plan.summary.tokens - plan.quotes.tokens
        shown = layout.session(
            history,
            plan,
            order.format,
            left,
            self._slices,
            share,
            may_cut=may_cut,
            is_last_resort=is_last_resort,
        )
        self._slices, tail = shown.slices, _joined(data, plan.quotes)
        messages = layout.with_material(history, shown, _joined(pinned, plan.summary), tail)
        skipped = str(plan.start) if plan.start > history.lead else ""
        messages, mark = layout.without_stale_thinking(messages, skipped)
        layers = {"tools": order.tool_tokens, "system": tokens_of(system + kept), "pinned": pinned.tokens}
        layers |= {"summary": plan.summary.tokens, "session": 0}
        layers |= {"recalled": plan.quotes.tokens, "knowledge": data.tokens}
        messages = system + kept + messages
        tokens = order.tool_tokens + tokens_of(messages) + _opening_tokens(order.format, messages)
        layers["session"] = tokens - sum(layers.values())
        gaps = (
            _gaps(history, plan)
            + shown.cuts
            + ([LeftOut("knowledge sliced to fit", unshown)] if unshown else [])
        )
        is_last_repeated = not tail.text or shown.asking != len(shown.messages) - 1
        return _Draft(plan, room, messages, mark, layers, gaps, is_last_repeated)

    def _note_cache(
        self, explanation: Explanation, messages: list[Message], order: Order, plan: Plan
    ) -> None:
        last = self.last
        if last is None or (last.order.format, last.order.tools) != (order.format, order.tools):
            explanation.cache_break = "the tools or the format changed" if last else "the first request"
            return
        same = layout.repeated(messages, last.messages)
        explanation.cached_tokens = order.tool_tokens + tokens_of(messages[:same])
        explanation.cache_share = explanation.cached_tokens / (explanation.tokens or 1)
        if same == len(last.messages):
            return
        before = last.window.explanation.layers
        causes = {
            "the system prompt changed": order.system != last.order.system,
            "the window's start moved": plan.start != last.plan.start,
            "the summary or the pinned facts changed": plan.summary != last.plan.summary
            or before["pinned"] != explanation.layers["pinned"],
            "old tool results shrank": plan.shrunk != last.plan.shrunk,
            "the previous question's material is gone": before["recalled"] + before["knowledge"] > 0,
            "the history changed": True,
        }
        explanation.cache_break = next(cause for cause, holds in causes.items() if holds)

    def _too_large(self, layers: dict[str, int], limit: int, order: Order) -> TooLarge:
        parts = ", ".join(f"{name} {size}" for name, size in layers.items() if size)
        after = (
            " after the reply and the margin" if order.reply_tokens or order.calibration.margin > 1 else ""
        )
        mend = ", or use a mode that leaves old turns out" if self._mode == "full" else ""
        return TooLarge(
            f"The context needs {sum(layers.values())} tokens ({parts}), and a budget of {self._budget} "
            f"leaves {max(limit, 0)}{after}. Raise the budget{mend}."
        )


def _opening_tokens(format: Format, messages: list[Message]) -> int:
    """Anthropic's writer opens with a user's message if we do not, and fills an empty one."""
    first = next((message.role for message in messages if message.role != "system"), "")
    return 2 * MESSAGE_TOKENS if format == "anthropic" and first != "user" else 0


def _joined(*materials: Text | Quotes) -> Part:
    text = "\n".join(material.text for material in materials if material.text)
    return Part("text", text, tokens=sum(material.tokens for material in materials))


def _gaps(history: History, plan: Plan) -> list[LeftOut]:
    floor, opener = history.floor, history.opener(plan.start)
    spans = [("before a new topic", history.lead, floor)]
    if opener is not None and opener < plan.start:
        spans += [(plan.reason, floor, opener), (plan.reason, opener + 1, plan.start)]
    else:
        spans.append((plan.reason, floor, plan.start))
    totals = history.totals
    return [
        LeftOut(why, totals[end] - totals[first], first, end - 1) for why, first, end in spans if end > first
    ]

"""Builds one window inside its budget, and accounts for it."""

import copy
from typing import Any, NamedTuple

from ctxmode.chat import assembly
from ctxmode.chat.events import Calibrated
from ctxmode.chat.explanations import Explanation, LeftOut, Window
from ctxmode.chat.formats import WRITERS, anthropic
from ctxmode.chat.history import History
from ctxmode.chat.knowledge import Knowledge, knowledge_text
from ctxmode.chat.material import marked
from ctxmode.chat.messages import MESSAGE_TOKENS, Format, Json, Message, Part
from ctxmode.chat.planning import Plan, Planner, Text
from ctxmode.chat.quotes import Quotes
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


class Builder:
    def __init__(self, mode: str, budget: int, planner: Planner) -> None:
        self._mode, self._budget, self.planner = mode, budget, planner
        self._slices: assembly.Slices = {}
        self.last: Built | None = None

    def branch(self) -> "Builder":
        other = copy.copy(self)
        other.planner = copy.copy(self.planner)
        return other

    def build(self, history: History, order: Order) -> Built:
        margin, ceiling = order.calibration.margin, order.calibration.ceiling
        limit = (
            min(int((self._budget - order.reply_tokens) / margin), ceiling or self._budget) - _PRIMING_TOKENS
        )
        system, may_cut = order.system + history.messages[: history.lead], self._mode != "full"
        pinned = Text(
            pins := marked("pinned facts", "\n".join(history.pins)), history.count(pins) if pins else 0
        )
        layers = {"tools": order.tool_tokens, "system": _tokens(system), "pinned": pinned.tokens}
        room = limit - sum(layers.values())
        talk = history.cost(history.floor, 0)
        data, unshown = knowledge_text(
            order.knowledge, history, room - min(talk, room // 2) - 8, may_cut=may_cut
        )
        room -= data.tokens
        # Pairing and framing can add a little that no plan foresees.
        for _ in range(8):
            plan, kept, shown = self._fit(history, room, order.may_recall)
            head, tail = _joined(pinned, plan.summary), _joined(data, plan.quotes)
            messages, mark = assembly.with_material(history, shown, head, tail), ""
            if order.format == "anthropic":
                skipped = str(plan.start) if plan.start > history.lead else ""
                messages, mark = assembly.without_stale_thinking(messages, skipped)
            messages = system + kept + messages
            tokens = order.tool_tokens + _tokens(messages) + _opening_tokens(order.format, messages)
            if tokens <= limit or not may_cut:
                break
            room -= tokens - limit
        if tokens > limit:
            raise self._too_large(tokens, limit, layers, order)
        layers |= {"system": _tokens(system + kept), "summary": plan.summary.tokens, "session": 0}
        layers |= {"recalled": plan.quotes.tokens, "knowledge": data.tokens}
        layers["session"] = tokens - sum(layers.values())
        gaps = (
            _gaps(history, plan) + shown.cuts + [LeftOut("knowledge sliced to fit", unshown)] * bool(unshown)
        )
        explanation = Explanation(
            *(self._mode, self._budget, tokens, margin, layers, order.reply_tokens, len(history.messages)),
            *(plan.start, gaps, list(plan.quotes.recalled)),
            model=order.calibration.model,
        )
        self._note_cache(explanation, messages, order, plan)
        request = WRITERS[order.format](messages)
        if order.format == "anthropic" and (order.cache_control or self.planner.policy.marks_cache):
            is_repeated = not tail.text or shown.asking != len(shown.messages) - 1
            taken = len(anthropic.breakpoints_in(order.tools))
            marker = order.cache_control or {"type": "ephemeral"}
            anthropic.place_breakpoints(request, marker, taken, is_last_repeated=is_repeated)
        window = Window(request, explanation, is_whole=not (gaps or head.text or tail.text))
        return Built(window, order, plan, room, messages, mark)

    def _fit(
        self, history: History, room: int, may_recall: bool
    ) -> tuple[Plan, list[Message], assembly.Session]:
        plan = self.planner.plan(history, room, may_recall)
        if kept := assembly.standing(history, plan.start, room // 3):
            room -= _tokens(kept)
            plan = self.planner.plan(history, room, may_recall)
            kept = assembly.standing(history, plan.start, _tokens(kept))
        left = room - plan.summary.tokens - plan.quotes.tokens
        shown = assembly.session(history, plan, left, self._slices, may_cut=self._mode != "full")
        self._slices = shown.slices
        return plan, kept, shown

    def _note_cache(
        self, explanation: Explanation, messages: list[Message], order: Order, plan: Plan
    ) -> None:
        last = self.last
        if last is None or (last.order.format, last.order.tools) != (order.format, order.tools):
            explanation.cache_break = "the tools or the format changed" if last else "the first request"
            return
        same = assembly.repeated(messages, last.messages)
        explanation.cached_tokens = order.tool_tokens + _tokens(messages[:same])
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

    def _too_large(self, tokens: int, limit: int, layers: dict[str, int], order: Order) -> TooLarge:
        fixed = ", ".join(
            f"{name} {size}" for name, size in (layers | {"reply": order.reply_tokens}).items() if size
        )
        mend = ", or use a mode that leaves old turns out" if self._mode == "full" else ""
        return TooLarge(
            f"The context needs {tokens} tokens, and a budget of {self._budget} leaves {max(limit, 0)}"
            f"{f' ({fixed})' if fixed else ''}. Raise the budget{mend}."
        )


def _tokens(messages: list[Message]) -> int:
    return sum([message.tokens for message in messages])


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

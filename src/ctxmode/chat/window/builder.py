"""Fits one window into its budget, and writes it in a provider's format."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from ctxmode.chat.formats import WRITERS
from ctxmode.chat.formats.breakpoints import breakpoints_in, place_breakpoints
from ctxmode.chat.formats.costs import MESSAGE_TOKENS, tokens_of
from ctxmode.chat.formats.messages import Json, Message, Part, as_material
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

    format: str
    system: list[Message]
    tools: Any
    tool_tokens: int
    knowledge: Knowledge
    reply_tokens: int
    calibration: Calibrated
    cache_control: Json | None
    may_recall: bool


class Draft(NamedTuple):
    order: Order
    plan: Plan
    room: int
    messages: list[Message]
    mark: str
    """Identifies our changes to the history, which the reply's thinking is signed for."""
    layers: dict[str, int]
    gaps: list[LeftOut]
    is_last_repeated: bool
    """Whether the next request will repeat the last message, which it does not with material in it."""


def fit(planner: Planner, history: History, order: Order) -> Draft:
    known, budget, may_cut = order.calibration, planner.options.max_context_len, planner.options.may_cut
    most = int((budget - order.reply_tokens) / known.margin) - _PRIMING_TOKENS
    limit, held_back, may_retell = min(most, (known.ceiling or budget) - _PRIMING_TOKENS), 0, False
    while True:
        draft = _draft(planner, history, order, limit, held_back, may_retell=may_retell)
        if (tokens := sum(draft.layers.values())) <= limit:
            return draft
        if may_cut and held_back <= limit:
            # Pairing, framing and handles can add a little that no plan foresees.
            held_back += max(tokens - limit, held_back)
        elif may_cut and not may_retell:
            held_back, may_retell = 0, True
        elif limit < most:
            # A ceiling is a guess from an error, and must not end the conversation.
            limit, held_back, may_retell = min(most, max(tokens, 2 * limit)), 0, False
        else:
            parts = ", ".join(f"{name} {size}" for name, size in draft.layers.items() if size)
            after = " after the reply and the margin" if order.reply_tokens or known.margin > 1 else ""
            mend = "" if may_cut else ", or use a mode that leaves old turns out"
            raise TooLarge(
                f"The context needs {tokens} tokens ({parts}), and a budget of {budget} "
                f"leaves {max(limit, 0)}{after}. Raise the budget{mend}."
            )


def _draft(
    planner: Planner, history: History, order: Order, limit: int, held_back: int, *, may_retell: bool
) -> Draft:
    system, may_cut = order.system + history.messages[: history.lead], planner.options.may_cut
    pins = as_material("pinned facts", "\n".join(history.pins))
    pinned = Text(pins, history.count(pins) if pins else 0)
    room = limit - order.tool_tokens - tokens_of(system) - pinned.tokens
    question_share = (room - held_back if may_retell else room) // 4
    room -= held_back
    # Knowledge and conversation each have half the room, and whatever the other does not need.
    spare = room - min(history.cost(history.floor, 0), room // 2) - 2 * MESSAGE_TOKENS
    data, unshown = knowledge_text(order.knowledge, history, spare, may_cut=may_cut)
    room -= data.tokens
    plan = planner.plan(history, room, order.may_recall)
    if kept := layout.standing(history, plan.start, room // 3):
        room -= tokens_of(kept)
        plan = planner.plan(history, room, order.may_recall)
        system += layout.standing(history, plan.start, tokens_of(kept))

    shown, left = (
        layout.recent_messages(history, plan, order.format),
        room - plan.summary.tokens - plan.quotes.tokens,
    )
    if may_cut and tokens_of(shown.messages) > left:
        shown = layout.sliced(history, plan, shown, left, question_share, may_retell=may_retell)
    tail = _joined(data, plan.quotes)
    messages = layout.with_material(history, shown, _joined(pinned, plan.summary), tail)
    skipped = str(plan.start) if plan.start > history.lead else ""
    messages, mark = layout.without_stale_thinking(messages, skipped)

    layers = {"tools": order.tool_tokens, "system": tokens_of(system), "pinned": pinned.tokens}
    layers |= {"summary": plan.summary.tokens, "session": 0}
    layers |= {"recalled": plan.quotes.tokens, "knowledge": data.tokens}
    messages = system + messages
    tokens = order.tool_tokens + tokens_of(messages) + _opening_tokens(order.format, messages)
    layers["session"] = tokens - sum(layers.values())
    gaps = (
        _gaps(history, plan) + shown.cuts + ([LeftOut("knowledge sliced to fit", unshown)] if unshown else [])
    )
    is_last_repeated = not tail.text or shown.asking != len(shown.messages) - 1
    return Draft(order, plan, room, messages, mark, layers, gaps, is_last_repeated)


def window_of(draft: Draft, last: Draft | None, planner: Planner, history: History) -> Window:
    order, plan, layers, options = draft.order, draft.plan, draft.layers, planner.options
    request = WRITERS[order.format](draft.messages)
    if order.cache_control or (order.format == "anthropic" and planner.policy.marks_cache):
        marker, taken = order.cache_control or {"type": "ephemeral"}, len(breakpoints_in(order.tools))
        place_breakpoints(request, order.format, marker, taken, is_last_repeated=draft.is_last_repeated)
    tokens, (cached, cause) = sum(layers.values()), _cached(draft, last)
    explanation = Explanation(
        mode=options.mode,
        budget=options.max_context_len,
        tokens=tokens,
        margin=order.calibration.margin,
        layers=layers,
        reply_tokens=order.reply_tokens,
        messages=len(history.messages),
        start=plan.start,
        left_out=draft.gaps,
        recalled=list(plan.quotes.recalled),
        cached_tokens=cached,
        cache_share=cached / (tokens or 1),
        cache_break=cause,
        model=order.calibration.model,
    )
    return Window(request, explanation, not (draft.gaps or layers["pinned"] or layers["knowledge"]))


def _cached(draft: Draft, last: Draft | None) -> tuple[int, str]:
    """How many tokens repeat the start of the last window, and why no more do."""
    order, plan = draft.order, draft.plan
    if last is None or (last.order.format, last.order.tools) != (order.format, order.tools):
        return 0, "the tools or the format changed" if last else "the first request"
    same = 0
    for one, other in zip(draft.messages, last.messages, strict=False):
        if one is not other and replace(one, at="", seen="") != replace(other, at="", seen=""):
            break
        same += 1
    has_head_changed = (plan.summary, draft.layers["pinned"]) != (last.plan.summary, last.layers["pinned"])
    causes = {
        "": same == len(last.messages),
        "the system prompt changed": order.system != last.order.system,
        "the window's start moved": plan.start != last.plan.start,
        "the summary or the pinned facts changed": has_head_changed,
        "old tool results shrank": plan.shrunk != last.plan.shrunk,
        "the previous question's material is gone": last.layers["recalled"] + last.layers["knowledge"] > 0,
        "the history changed": True,
    }
    return order.tool_tokens + tokens_of(draft.messages[:same]), next(filter(causes.get, causes))


def _opening_tokens(format: str, messages: list[Message]) -> int:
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

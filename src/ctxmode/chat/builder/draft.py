"""Fits one window into its budget, and writes it in a provider's format."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from ctxmode.chat.agent.view import RETIRED
from ctxmode.chat.builder import layout, signatures
from ctxmode.chat.builder.knowledge import Knowledge, Layer, knowledge_layer
from ctxmode.chat.builder.planner import Plan, Planner
from ctxmode.chat.formats import WRITERS
from ctxmode.chat.formats.breakpoints import breakpoints_in, place_breakpoints
from ctxmode.chat.formats.costs import MESSAGE_TOKENS, tokens_of
from ctxmode.chat.formats.messages import Counter, Json, Message, Part, as_material, as_text, parts_of
from ctxmode.chat.log.events import Calibrated
from ctxmode.chat.log.history import History
from ctxmode.chat.options import Options
from ctxmode.chat.recall.quotes import Quotes
from ctxmode.chat.slices import Text
from ctxmode.chat.summary.render import Summary
from ctxmode.chat.usage import has_server_tools
from ctxmode.chat.window.explanation import Explanation, LeftOut, Window
from ctxmode.errors import BadInput, TooLarge

_PRIMING_TOKENS = 3  # a provider starts the reply itself
_QUESTION_ROOM_DIVISOR = 4  # the question's words keep a quarter of the room
_STANDING_ROOM_DIVISOR = 3  # evicted system messages and a compaction may have a third


class Tools:
    """A request's tools. A deferred one is in the prompt only once a message has loaded it."""

    def __init__(self, given: list[Any], count: Counter) -> None:
        self.given = given
        self.always_loaded = []
        self._deferred: dict[str, Json] = {}
        self._count = count
        for tool in given:
            if isinstance(tool, dict) and tool.get("defer_loading"):
                self._deferred[str(tool.get("name"))] = tool
            else:
                self.always_loaded.append(tool)
        self.tokens = count(as_text(self.always_loaded)) if self.always_loaded else 0

    def tokens_loaded_by(self, messages: Iterable[Message]) -> int:
        """The cost of the deferred tools that these messages load."""
        if not self._deferred:
            return 0
        names: set[str] = set()
        for part in parts_of(messages):
            names.update(part.loads)
        loaded = [tool for name, tool in self._deferred.items() if name in names]
        return self._count(as_text(loaded)) if loaded else 0


class Order(NamedTuple):
    """What one build is asked for."""

    format: str
    system: list[Message]
    tools: Tools
    knowledge: Knowledge
    reply_tokens: int
    calibration: Calibrated
    cache_control: Json | None
    may_recall: bool
    attachments: list[int]
    """The positions of the messages whose images and files must be sent."""
    gaps: Sequence[LeftOut] = ()
    """What the `agent` mode has already left out of the history."""
    requests_since_edge: int = 0
    """How far back that mode wants a cache breakpoint."""


class Draft(NamedTuple):
    """A window before it is written in a format."""

    order: Order
    plan: Plan
    room: int
    """What the plan was given."""
    messages: list[Message]
    knowledge: Layer
    mark: signatures.Mark | None
    """For the reply to keep, in a format whose replies are signed."""
    layers: dict[str, int]
    gaps: list[LeftOut]
    is_last_repeated: bool
    """Whether the next request will repeat the last message, which it does not with material in it."""

    @property
    def tokens(self) -> int:
        """Of all its layers."""
        return sum(self.layers.values())


def fit(planner: Planner, history: History, order: Order) -> Draft:
    """Draft a window again, more tightly each time, until it fits.

    Raises:
        TooLarge: Even the tightest does not.
        BadInput: The question attaches something that the format has no place for.
    """
    _check_attachments(history, order)
    options = planner.options
    budget = options.max_context_len
    most = int((budget - order.reply_tokens) / order.calibration.margin) - _PRIMING_TOKENS
    limit = min(most, (order.calibration.ceiling or budget) - _PRIMING_TOKENS)
    held_back = 0
    may_retell = False
    while True:
        draft = _draft(planner, history, order, limit=limit, held_back=held_back, may_retell=may_retell)
        if draft.tokens <= limit:
            return draft
        if options.may_cut and held_back <= limit:
            # Pairing, framing and handles can add a little that no plan foresees.
            held_back += max(draft.tokens - limit, held_back)
        elif options.may_cut and not may_retell:
            held_back = 0
            may_retell = True
        elif limit < most:
            # A ceiling is a guess from an error, and must not end the conversation.
            limit = min(most, max(draft.tokens, 2 * limit))
            held_back = 0
            may_retell = False
        else:
            raise _too_large(draft, history, options, limit)


def _check_attachments(history: History, order: Order) -> None:
    for position in order.attachments:
        message = history.messages[position]
        if message.format == order.format:
            continue
        for part in message.parts:
            is_linked_file = part.kind == "file" and not part.text.startswith("data:")
            if (part.is_media and not part.text) or (is_linked_file and order.format == "openai"):
                raise BadInput(
                    f"The question's {part.type} block cannot be written in the {order.format} format. "
                    f"Build in the {message.format} format, or attach it as base64 data."
                )


def _too_large(draft: Draft, history: History, options: Options, limit: int) -> TooLarge:
    order = draft.order
    layers = ", ".join(f"{name} {tokens}" for name, tokens in draft.layers.items() if tokens)
    problem = (
        f"The context needs {draft.tokens} tokens ({layers}), "
        f"and a budget of {options.max_context_len} leaves {max(limit, 0)}"
    )
    if order.reply_tokens or order.calibration.margin > 1:
        problem += " after the reply and the margin"
    advice = "Raise the budget"
    if not options.may_cut:
        advice += ", or use a mode that leaves old turns out"
    elif order.attachments:
        attached = parts_of(history.messages[position] for position in order.attachments)
        tokens = sum(part.tokens for part in attached if part.is_media)
        advice += f", or attach less: the question's images and files cost about {tokens} tokens"
    return TooLarge(f"{problem}. {advice}.")


def _draft(
    planner: Planner, history: History, order: Order, *, limit: int, held_back: int, may_retell: bool
) -> Draft:
    may_cut = planner.options.may_cut
    system = order.system + history.messages[: history.lead]
    pins = as_material("pinned facts", "\n".join(history.pins), history.language)
    pinned = Text(pins, history.count(pins)) if pins else Text()
    whole_room = limit - order.tools.tokens - tokens_of(system) - pinned.tokens
    room = whole_room - held_back
    question_tokens = (room if may_retell else whole_room) // _QUESTION_ROOM_DIVISOR

    # Knowledge and conversation each have half the room, and whatever the other does not need.
    conversation_tokens = min(history.cost(history.floor, 0), room // 2)
    spare = room - conversation_tokens - 2 * MESSAGE_TOKENS
    knowledge = knowledge_layer(order.knowledge, history, spare, may_cut=may_cut)
    plan, standing, room = _plan(planner, history, order, room - knowledge.text.tokens)

    recent = layout.recent_messages(history, plan, order.format, order.attachments)
    recent_room = room - plan.summary.tokens - plan.quotes.tokens
    if may_cut and tokens_of(recent.messages) > recent_room:
        recent = layout.sliced(
            history,
            plan,
            recent,
            room=recent_room,
            question_tokens=question_tokens,
            attachments=order.attachments,
            may_retell=may_retell,
        )
    gaps = [*order.gaps, *_evictions(history, plan, order.attachments), *recent.cuts]
    if knowledge.unshown_tokens:
        gaps.append(LeftOut("knowledge sliced to fit", knowledge.unshown_tokens))
    for_question = _joined(knowledge.text, plan.quotes)
    stable = _joined(pinned, plan.summary)
    messages = layout.with_material(history, recent, stable=stable, for_question=for_question)

    mark = None
    if signatures.applies_to(history, order.format, order.calibration.model):
        mark = signatures.opening_mark(
            history,
            start=plan.start,
            kept_before=layout.kept_before(history, plan.start, order.attachments),
            system=system,
            tools=order.tools.always_loaded,
            standing=standing,
            recent=messages,
        )
        messages, mark, stale = signatures.without_stale(messages, mark)
        if stale:
            stale_tokens = sum(part.tokens for part in stale)
            gaps.append(LeftOut("thinking or citations made for another window", stale_tokens))

    messages = system + standing + messages
    layers = {
        "tools": order.tools.tokens + order.tools.tokens_loaded_by(messages),
        "system": tokens_of(system + standing),
        "pinned": pinned.tokens,
        "summary": plan.summary.tokens,
        "session": 0,
        "recalled": plan.quotes.tokens,
        "knowledge": knowledge.text.tokens,
    }
    tokens = layers["tools"] + tokens_of(messages) + _opening_tokens(order.format, messages)
    layers["session"] = tokens - sum(layers.values())
    return Draft(
        order=order,
        plan=plan,
        room=room,
        messages=messages,
        knowledge=knowledge,
        mark=mark,
        layers=layers,
        gaps=gaps,
        is_last_repeated=not (for_question.text and _ends_with_question(recent)),
    )


def _plan(planner: Planner, history: History, order: Order, room: int) -> tuple[Plan, list[Message], int]:
    """A plan, the evicted messages that still stand beside it, and the room that it was given.

    What stands, and which tools are loaded, depend on where the plan starts. So it may be made twice.
    """
    plan = planner.plan(history, room, may_recall=order.may_recall)
    standing = layout.standing(history, plan.start, room // _STANDING_ROOM_DIVISOR)
    loaded_tokens = order.tools.tokens_loaded_by(history.messages[plan.start :])
    if standing or loaded_tokens:
        room -= tokens_of(standing) + loaded_tokens
        plan = planner.plan(history, room, may_recall=order.may_recall)
        standing = layout.standing(history, plan.start, tokens_of(standing))
    return plan, standing, room


def _ends_with_question(recent: layout.Recent) -> bool:
    if recent.opener is None:
        return False
    return all(message.role == "system" for message in recent.messages[recent.opener + 1 :])


def _opening_tokens(format: str, messages: list[Message]) -> int:
    """Anthropic's writer opens with a user's message if we do not, and fills an empty one."""
    first_role = next((message.role for message in messages if message.role != "system"), "")
    return 2 * MESSAGE_TOKENS if format == "anthropic" and first_role != "user" else 0


def _joined(*materials: Text | Quotes | Summary) -> Part:
    text = "\n".join(material.text for material in materials if material.text)
    return Part("text", text, tokens=sum(material.tokens for material in materials))


def _evictions(history: History, plan: Plan, attachments: list[int]) -> list[LeftOut]:
    """The runs of messages before the plan's start that are not shown."""
    spans = [("before a new topic", history.lead, history.floor)]
    first = history.floor
    for kept in layout.kept_before(history, plan.start, attachments):
        spans.append((plan.reason, first, kept))
        first = kept + 1
    spans.append((plan.reason, first, plan.start))
    return [
        LeftOut(reason, history.totals[end] - history.totals[first], first=first, last=end - 1)
        for reason, first, end in spans
        if end > first
    ]


def window_of(draft: Draft, previous: Draft | None, planner: Planner, history: History) -> Window:
    """Write a draft in its format, and explain it beside the previous one."""
    order = draft.order
    request = WRITERS[order.format](draft.messages)
    if order.cache_control or (order.format == "anthropic" and planner.policy.marks_cache):
        place_breakpoints(
            request,
            order.format,
            order.cache_control or {"type": "ephemeral"},
            taken=len(breakpoints_in(order.tools.given)),
            is_last_repeated=draft.is_last_repeated,
            requests_since_edge=order.requests_since_edge,
        )
    cached_tokens, cache_break = _cached(draft, previous)
    explanation = Explanation(
        mode=planner.options.mode,
        budget=planner.options.max_context_len,
        tokens=draft.tokens,
        margin=order.calibration.margin,
        layers=draft.layers,
        reply_tokens=order.reply_tokens,
        messages=len(history.messages),
        start=draft.plan.start,
        left_out=draft.gaps,
        recalled=list(draft.plan.quotes.recalled),
        cached_tokens=cached_tokens,
        cache_share=cached_tokens / (draft.tokens or 1),
        cache_break=cache_break,
        knowledge=draft.knowledge.found,
        citations=list(draft.knowledge.citations),
        model=order.calibration.model,
    )
    has_material = any(draft.layers[layer] for layer in ("pinned", "recalled", "knowledge"))
    is_whole = not (draft.gaps or has_material)
    return Window(request, explanation, is_whole, has_server_tools=has_server_tools(order.tools.given))


def _cached(draft: Draft, previous: Draft | None) -> tuple[int, str]:
    """How many tokens repeat the start of the previous window, and why no more do."""
    if previous is None:
        return 0, "the first request"
    order = draft.order
    if previous.order.format != order.format or previous.order.tools.given != order.tools.given:
        return 0, "the tools or the format changed"
    same = 0
    for new, old in zip(draft.messages, previous.messages, strict=False):
        if new is not old and replace(new, at="", seen="") != replace(old, at="", seen=""):
            break
        same += 1
    repeated = draft.messages[:same]
    tokens = order.tools.tokens + order.tools.tokens_loaded_by(repeated) + tokens_of(repeated)
    if same == len(previous.messages):
        return tokens, ""
    return tokens, _cache_break(draft, previous)


def _retired(draft: Draft) -> int:
    return sum(gap.tokens for gap in draft.gaps if gap.reason == RETIRED)


def _cache_break(draft: Draft, previous: Draft) -> str:
    if draft.order.system != previous.order.system:
        return "the system prompt changed"
    if draft.plan.start != previous.plan.start:
        return "the window's start moved"
    if draft.plan.summary != previous.plan.summary or draft.layers["pinned"] != previous.layers["pinned"]:
        return "the summary or the pinned facts changed"
    if draft.plan.shrunk != previous.plan.shrunk:
        return "old tool results shrank"
    if _retired(draft) > _retired(previous):
        return "old results and edits were retired"
    if previous.layers["recalled"] or previous.layers["knowledge"]:
        return "the previous question's material is gone"
    return "the history changed"

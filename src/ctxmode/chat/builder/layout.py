"""Turns a plan into the window's messages: sliced, paired, and with material in place."""

from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.chat.builder.planner import Plan
from ctxmode.chat.formats.anthropic import NOTHING_SAID
from ctxmode.chat.formats.costs import MESSAGE_TOKENS, measured, new_message, tokens_of
from ctxmode.chat.formats.messages import Message, Part, as_text, parts_of
from ctxmode.chat.formats.pairing import is_server_result, paired, without_halves
from ctxmode.chat.log.history import History
from ctxmode.chat.window.explanation import LeftOut

_MOST_STANDING = 20  # evicted system messages that are looked at
_RETOLD_ROOM_DIVISOR = 3  # beside retold tool steps, the user's own messages get a third of the room


class Recent(NamedTuple):
    """The recent messages, as a window shows them."""

    messages: list[Message]
    opener: int | None
    """Which of them opens the present turn."""
    cuts: list[LeftOut]


def standing(history: History, start: int, tokens: int) -> list[Message]:
    """What outlasts its eviction: the last compaction, then system messages, newest first while they fit."""
    compaction = _last_compaction(history, start, tokens)
    tokens -= tokens_of(compaction)
    floor = history.recall_floor
    evicted = [history.messages[at] for at in history.standing if floor <= at < start]
    kept: dict[str, Message] = {}
    for message in reversed(evicted[-_MOST_STANDING:]):
        content = message.text or as_text(message.raw)
        if message.role == "system" and content not in kept and message.tokens <= tokens:
            kept[content] = message
            tokens -= message.tokens
    return [*reversed(kept.values()), *compaction]


def _last_compaction(history: History, start: int, tokens: int) -> list[Message]:
    """It stands for all that came before it, so one that does not fit is sliced rather than dropped."""
    floor = history.recall_floor
    evicted = [at for at in history.compactions if floor <= at < start]
    if not evicted or evicted[-1] == history.opener(start):
        return []
    message = history.messages[evicted[-1]]
    if len(message.parts) > 1:
        message = message.with_parts(part for part in message.parts if part.type == "compaction")
    if message.tokens <= tokens:
        return [message]
    cut = history.slicer.cut_part(message.parts[-1], tokens - MESSAGE_TOKENS, question="")
    if cut and cut.whole:
        return [new_message("user", cut, history.count)]
    return []


def kept_before(history: History, start: int, attachments: list[int]) -> list[int]:
    """What a window keeps from before its start: the opener of the turn it starts in, and `attachments`."""
    needed = {history.opener(start), *attachments}
    return sorted(at for at in needed if at is not None and at < start)


def recent_messages(history: History, plan: Plan, format: str, attachments: list[int]) -> Recent:
    """The messages that a plan shows, with old results shrunk and every tool step whole."""
    messages = history.messages
    earlier = kept_before(history, plan.start, attachments)
    shown = {at: messages[at] for at in earlier}
    shown.update(enumerate(messages[plan.start :], plan.start))

    cuts = []
    for at in history.shrinking(min([*earlier, plan.start]), plan.shrunk):
        if at in shown and at not in attachments:
            shown[at] = history.shrunk(at)
            saved = messages[at].tokens - shown[at].tokens
            cuts.append(LeftOut("shrunk to a slice", saved, first=at, last=at))

    recent = [message for message in shown.values() if message.parts or not message.is_edited]
    if history.server_calls:
        recent = without_halves(recent, history.server_calls, history.count)
    if history.has_tools:
        recent = [_for_format(history, message, format) for message in recent]
    recent = paired(recent, format, history.count)
    present = history.opener(len(messages))
    opener = None if present is None else _index_of(shown[present], recent)
    return Recent(recent, opener, cuts)


def _for_format(history: History, message: Message, format: str) -> Message:
    """In another provider's format no code is running, so the model reads what the code would have."""
    if message.format == format or not any(part.is_for_program for part in message.parts):
        return message
    parts = [replace(part, program="") for part in message.parts]
    return measured(replace(message, parts=parts), history.count, history.image_pricing)


def sliced(
    history: History,
    plan: Plan,
    recent: Recent,
    *,
    room: int,
    question_tokens: int,
    attachments: list[int],
    may_retell: bool,
) -> Recent:
    """Cut the recent messages to fit.

    Args:
        history: The conversation.
        plan: The plan that they follow.
        recent: The messages before this cut.
        room: The tokens that they may have.
        question_tokens: What the question's words keep, however little room there is for the rest.
        attachments: The positions of the messages whose images and files are kept whole.
        may_retell: Whether tool steps may become material, should even their handles not fit.
    """
    uncut = recent.messages
    slicer = history.slicer
    question = history.question(len(history.messages))
    reserved = _reserved(history, recent, question_tokens, attachments)
    # Cutting makes new messages, so the opener is found again by its place among the user's, from the end.
    place_from_end = sum(message.role == "user" for message in uncut[recent.opener or 0 :])

    cut = slicer.squeeze(uncut, room, question, reserved)
    if may_retell and tokens_of(cut) > room and _can_retell(uncut):
        said = [message for message in uncut if message.role in ("user", "system")]
        said = slicer.squeeze(said, room // _RETOLD_ROOM_DIVISOR, question, reserved)
        retold = slicer.retell(uncut, room - tokens_of(said), question)
        # A system message must come last, or before a reply.
        cut = sorted([*said, retold], key=lambda message: message.role == "system")
        place_from_end += 1

    opener = None
    if recent.opener is not None:
        opener = [message for message in cut if message.role == "user"][-place_from_end]
    if history.server_calls:
        cut = without_halves(cut, history.server_calls, history.count)
    saved = tokens_of(uncut) - tokens_of(cut)
    gap = LeftOut("sliced to fit the budget", saved, first=plan.start, last=len(history.messages) - 1)
    return Recent(cut, _index_of(opener, cut), [*recent.cuts, gap])


def _reserved(
    history: History, recent: Recent, question_tokens: int, attachments: list[int]
) -> list[tuple[Part, int]]:
    """The parts that come before all others, each with the tokens that it keeps."""
    attached = parts_of(history.messages[at] for at in attachments)
    reserved = [(part, part.tokens) for part in attached if part.is_media]
    if recent.opener is not None:
        words = [part for part in recent.messages[recent.opener].parts if part.kind == "text"]
        reserved += [(part, question_tokens // len(words)) for part in words]
    parts = parts_of(recent.messages)
    running = _running_programs(parts)
    reserved += [(part, part.tokens) for part in parts if part.kind == "other" and part.id in running]
    return reserved


def _running_programs(parts: list[Part]) -> set[str]:
    """The ids of the code that has called a tool, and has not ended."""
    started = {part.program for part in parts if part.is_for_program}
    return started - {part.id for part in parts if is_server_result(part)}


def _can_retell(messages: list[Message]) -> bool:
    parts = parts_of(messages)
    return any(part.kind == "result" for part in parts) and not _running_programs(parts)


def _index_of(wanted: Message | None, messages: list[Message]) -> int | None:
    for index in reversed(range(len(messages))):
        if messages[index] is wanted:
            return index
    return None


def with_material(history: History, recent: Recent, *, stable: Part, for_question: Part) -> list[Message]:
    """The messages with stable material at their start, and the question's own in front of it."""
    messages = list(recent.messages)
    first = _after_compaction(messages) if history.compactions else 0
    _add_material(messages, max(recent.opener or 0, first), for_question)
    _add_material(messages, first, stable)
    if messages and messages[0].role == "assistant" and not messages[0].has_compaction:
        app_opened_with_reply = recent.messages[0] is history.messages[history.lead]
        if not app_opened_with_reply:
            messages.insert(0, new_message("user", Part("text", NOTHING_SAID), history.count))
    return messages


def _after_compaction(messages: list[Message]) -> int:
    """The first place for material. Anthropic reads nothing before a compaction, and may refuse it."""
    compactions = [at for at, m in enumerate(messages) if m.format == "anthropic" and m.has_compaction]
    if not compactions:
        return 0
    for at in range(compactions[-1] + 1, len(messages)):
        follows_results = messages[at - 1].role == "tool" and messages[at].role != "tool"
        if messages[at].role == "user" or follows_results:
            return at
    return len(messages)


def _add_material(messages: list[Message], index: int, material: Part) -> None:
    """Material joins a user's message, ahead of its words, as some models insist that roles alternate."""
    if not material.text:
        return
    if index < len(messages) and messages[index].role == "user":
        messages[index] = messages[index].with_parts([material, *messages[index].parts])
    else:
        empty = Message("user", [], tokens=MESSAGE_TOKENS)
        messages.insert(index, empty.with_parts([material]))

"""Turns a plan into the window's messages: sliced, paired, with material in place and stale thinking out."""

import hashlib
from typing import NamedTuple

from ctxmode.chat.formats.anthropic import NOTHING_SAID
from ctxmode.chat.formats.costs import MESSAGE_TOKENS, own_message, tokens_of
from ctxmode.chat.formats.messages import Message, Part, as_text
from ctxmode.chat.formats.pairing import paired, without_halves
from ctxmode.chat.log.history import History
from ctxmode.chat.slices import retold, squeezed
from ctxmode.chat.window.explanation import LeftOut
from ctxmode.chat.window.planner import Plan


class Recent(NamedTuple):
    messages: list[Message]
    asking: int | None
    """Which of them opens the present turn."""
    cuts: list[LeftOut]


def standing(history: History, start: int, tokens: int) -> list[Message]:
    """The evicted system messages and the last compaction, newest first while they fit."""
    kept: dict[str, Message] = {}
    floor = history.recall_floor
    for at in reversed([at for at in history.standing if floor <= at < start][-20:]):
        message = history.messages[at]
        if message.role != "system" and message.parts[1:]:
            message = message.with_parts(part for part in message.parts if part.type == "compaction")
        if (key := message.text or as_text(message.raw)) not in kept and message.tokens <= tokens:
            kept[key], tokens = message, tokens - message.tokens
    in_order = list(kept.values())[::-1]
    return sorted(in_order, key=lambda message: message.role != "system")


def recent_messages(history: History, plan: Plan, format: str) -> Recent:
    """The recent messages. A window that starts inside a turn keeps that turn's opener."""
    messages, start, opener = history.messages, plan.start, history.opener(plan.start)
    held = [opener] if opener is not None and opener < start else []
    shown = {at: messages[at] for at in held} | dict(enumerate(messages[start:], start))
    cuts = []
    for at in history.shrinking(min([*held, start]), plan.shrunk):
        if at in shown:
            shown[at] = history.shrunk(at)
            cuts.append(LeftOut("shrunk to a slice", messages[at].tokens - shown[at].tokens, at, at))
    present, recent = history.opener(len(messages)), list(shown.values())
    recent = paired(without_halves(recent) if cuts else recent, format, history.count)
    return Recent(recent, None if present is None else _place_of(shown[present], recent), cuts)


def sliced(history: History, plan: Plan, shown: Recent, room: int, share: int, *, may_retell: bool) -> Recent:
    """Cut to fit. `share` is what the question keeps, however little room there is for the rest."""
    uncut, at, count = shown.messages, shown.asking, history.count
    question = history.question(len(history.messages))
    # Cutting makes new messages, so the question is found again by its place among the user's, from the end.
    later = sum(message.role == "user" for message in uncut[at or 0 :])
    asked = [] if at is None else [part for part in uncut[at].parts if part.kind == "text"]
    cut = squeezed(uncut, room, question, count, asked, share)
    if tokens_of(cut) > room and may_retell and any(p.kind == "result" for m in uncut for p in m.parts):
        said = [message for message in uncut if message.role in ("user", "system")]
        said = squeezed(said, room // 3, question, count, asked, share)
        cut, later = [*said, retold(uncut, room - tokens_of(said), question, count)], later + 1
    asking = None if at is None else [message for message in cut if message.role == "user"][-later]
    cut, last = without_halves(cut), len(history.messages) - 1
    gap = LeftOut("sliced to fit the budget", tokens_of(uncut) - tokens_of(cut), plan.start, last)
    return Recent(cut, _place_of(asking, cut), [*shown.cuts, gap])


def _place_of(wanted: Message | None, messages: list[Message]) -> int | None:
    return next((at for at in reversed(range(len(messages))) if messages[at] is wanted), None)


def with_material(history: History, shown: Recent, head: Part, tail: Part) -> list[Message]:
    """Material joins a user's message, ahead of its words, as some models insist that roles alternate."""
    messages = list(shown.messages)
    for at, material in ((shown.asking, tail), (0, head)):
        if not material.text:
            continue
        if at is not None and at < len(messages) and messages[at].role == "user":
            messages[at] = messages[at].with_parts([material, *messages[at].parts])
        else:
            own = Message("user", [material], is_edited=True, tokens=material.tokens + MESSAGE_TOKENS)
            messages.insert(at or 0, own)
    is_opened_by_reply = bool(messages) and messages[0].role == "assistant"
    if is_opened_by_reply and shown.messages[0] is not history.messages[history.lead]:
        messages.insert(0, own_message("user", Part("text", NOTHING_SAID), history.count))
    return messages


def without_stale_thinking(messages: list[Message], skipped: str) -> tuple[list[Message], str]:
    """A thinking block is signed for the messages before it, so it goes once we have changed those.

    Returns also the mark of our changes, for the reply to carry: "" when there are none.
    """
    mark = skipped
    kept: list[Message] = []
    for message in messages:
        if message.is_plain and not message.is_edited:
            kept.append(message)
            continue
        if (message.seen != mark or message.is_edited) and any(map(_is_signed, message.parts)):
            message = message.with_parts(part for part in message.parts if not _is_signed(part))
        if message.is_edited and not _is_only_split(message):
            mark = hashlib.sha256(f"{mark} {len(kept)} {message.text}".encode()).hexdigest()[:16]
        kept.append(message)
    return kept, mark


def _is_only_split(message: Message) -> bool:
    """Pairing parts results from the text beside them, and the writer joins them again."""
    return message.role != "assistant" and all(part.raw and not part.is_cut for part in message.parts)


def _is_signed(part: Part) -> bool:
    return part.type in ("thinking", "redacted_thinking")

"""Turns a plan into the window's messages: sliced, paired, with material in place and stale thinking out."""

import hashlib
from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.chat.formats.costs import MESSAGE_TOKENS, tokens_of, written
from ctxmode.chat.formats.messages import Message, Part, as_text
from ctxmode.chat.formats.pairing import paired, without_halves
from ctxmode.chat.log.history import History, is_compaction
from ctxmode.chat.slices import ends_of, retold, squeezed, with_cut_parts
from ctxmode.chat.window.explanation import LeftOut
from ctxmode.chat.window.planner import Plan

Slices = dict[int, tuple[Message, Message]]
"""Old messages by position, each with its shrunk form."""


class Session(NamedTuple):
    messages: list[Message]
    asking: int | None
    """Which of them opens the present turn."""
    cuts: list[LeftOut]
    slices: Slices


def standing(history: History, start: int, tokens: int) -> list[Message]:
    """The evicted system messages and the last compaction, newest first while they fit."""
    kept: dict[str, Message] = {}
    floor = history.recall_floor
    for at in reversed([at for at in history.standing if floor <= at < start][-20:]):
        message = history.messages[at]
        if message.role != "system":
            message = (
                message.with_parts(filter(is_compaction, message.parts)) if message.parts[1:] else message
            )
        if (key := message.text or as_text(message.raw)) not in kept and message.tokens <= tokens:
            kept[key], tokens = message, tokens - message.tokens
    in_order = list(kept.values())[::-1]
    return sorted(in_order, key=lambda message: message.role != "system")


def session(
    history: History,
    plan: Plan,
    format: str,
    room: int,
    known: Slices,
    share: int,
    *,
    may_cut: bool,
    is_last_resort: bool,
) -> Session:
    """`share` is what the question keeps, however little room there is for the rest."""
    messages, count = history.messages, history.count
    opener, present = history.opener(plan.start), history.opener(len(messages))
    held = [opener] if opener is not None and opener < plan.start else []
    shown = [messages[at] for at in held] + messages[plan.start :]
    slices, cuts = {}, []

    def place(at: int) -> int:
        return 0 if at in held else at - plan.start + len(held)

    long = [at for at in held if history.shrinking(at, min(at + 1, plan.shrunk))]
    for at in long + history.shrinking(plan.start, plan.shrunk):
        whole, small = known.get(at, (None, messages[at]))
        if whole is not messages[at]:
            small = with_cut_parts(messages[at], history.shrunk_tokens, _question(history, at), count)
        shown[place(at)], slices[at] = small, (messages[at], small)
        cuts.append(LeftOut("shrunk to a slice", messages[at].tokens - small.tokens, at, at))
    asking = None if present is None else shown[place(present)]
    shown = paired(without_halves(shown) if cuts else shown, format, count)
    at_question = _place_of(asking, shown)
    if may_cut and (tokens := tokens_of(shown)) > room:
        later = sum(message.role == "user" for message in shown[at_question or 0 :])
        question, uncut = _question(history, len(messages)), shown
        asked = [part for part in asking.parts if part.kind == "text"] if asking else []
        shown = squeezed(uncut, room, question, count, asked, share)
        if tokens_of(shown) > room and is_last_resort and any(map(_has_result, uncut)):
            said = [message for message in uncut if message.role in ("user", "system")]
            said = squeezed(said, room // 3, question, count, asked, share)
            shown, later = [*said, retold(uncut, room - tokens_of(said), question, count)], later + 1
        asking = asking and [message for message in shown if message.role == "user"][-later]
        at_question = _place_of(asking, shown := without_halves(shown))
        saved = tokens - tokens_of(shown)
        cuts.append(LeftOut("sliced to fit the budget", saved, plan.start, len(messages) - 1))
    return Session(shown, at_question, cuts, slices)


def _place_of(wanted: Message | None, messages: list[Message]) -> int | None:
    return next((at for at in reversed(range(len(messages))) if messages[at] is wanted), None)


def _has_result(message: Message) -> bool:
    return any(part.kind == "result" for part in message.parts)


def _question(history: History, at: int) -> str:
    opener = history.opener(at)
    return "" if opener is None else ends_of(history.messages[opener].text)


def with_material(history: History, shown: Session, head: Part, tail: Part) -> list[Message]:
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
    if (
        messages
        and messages[0].role == "assistant"
        and shown.messages[0] is not history.messages[history.lead]
    ):
        messages.insert(0, written("user", Part("text", "(continue)"), history.count))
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


def repeated(messages: list[Message], before: list[Message]) -> int:
    """How many of the first messages are the previous window's too."""
    for number, (one, other) in enumerate(zip(messages, before, strict=False)):
        if one is not other and replace(one, at="", seen="") != replace(other, at="", seen=""):
            return number
    return min(len(messages), len(before))

"""Cuts long parts of messages to slices, each under a handle that only its own conversation can open."""

import hashlib
import re
from base64 import b32encode
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, NoReturn

from msgspec.structs import replace

from ctxmode.chat.formats.costs import MESSAGE_TOKENS, own_message, part_tokens, tokens_of
from ctxmode.chat.formats.messages import Counter, Message, Part, as_material, as_text
from ctxmode.errors import Denied, TooLarge
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, header, pack
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, fitting_length
from ctxmode.types import Metadata, Unit

_ID = re.compile(r"(?<![\w-])(?!\d{4}-\d\d-)(?=[\w-]{0,40}\d)(?=[\w-]{0,40}[A-Z_a-z])[\w-]{5,40}\b", re.ASCII)
_SEARCHED_FOR_IDS = 20_000  # characters
_QUESTION = 300  # characters from each end of a long question
_SMALLEST = 24  # tokens; below this only the handle is shown
_NAMED = "message", "function_call", "custom_tool_call", "shell_call", "apply_patch_call"  # by an optional id
_ANY_HANDLE = "[ctx:q7z2x4k6j3w]"


class Text(NamedTuple):
    text: str = ""
    tokens: int = 0


def handle_of(text: str) -> str:
    return "ctx:" + b32encode(hashlib.sha256(text.encode()).digest()[:10])[:11].decode().lower()


def source_of(part: Part) -> Source:
    text = part.whole or part.text
    return Source(text.encode(), Metadata(is_error=part.is_error), handle_of(text))


def ends_of(text: str) -> str:
    """People put what they ask before or after what they paste."""
    return text if len(text) <= 2 * _QUESTION else f"{text[:_QUESTION]} {text[-_QUESTION:]}"


def digest(source: Source, question: str, budget: int) -> str:
    from ctxmode.modes.digest import Digest
    from ctxmode.modes.mode import Request

    mode = Digest()
    request = Request(question=question or None, budget=budget, params=mode.params(), open=_refuse)
    return mode.cut(source, request).text


def _with_ids(source: Source, question: str, budget: int) -> str:
    """A digest, and the ids that it leaves out, as those are what a later call needs."""
    ids = list(dict.fromkeys(_ID.findall(source.text[:_SEARCHED_FOR_IDS])))
    listed = " ".join(ids[:100])
    share = min(count_tokens(listed) + 6 if ids else 0, 120, max(budget - 2 * _SMALLEST, 0))
    text = digest(source, question, budget - share)
    listed = " ".join([one for one in ids if one not in text][:100]) + " "
    listed = listed[: fitting_length(listed, budget - count_tokens(text) - 7)].rpartition(" ")[0]
    return f"{text}\n[ids in the gaps: {listed}]" if listed else text


def _refuse(ref: str) -> NoReturn:
    raise Denied(f"A conversation cannot open {ref}.")


def passages(source: Source, question: str, budget: int, *, keep_ends: bool = True, fill: bool = True) -> str:
    """Of prose: its two ends, the pieces that match the question, and then whatever comes first."""
    whole = Unit("\n".join(source.lines), 1, max(len(source.lines), 1))
    pieces = list(split(whole, max(min(240, budget // 2), 16)))
    order = best_first(Bm25().score(pieces, question) + (1e-9 if fill else 0))
    ends = [len(pieces) - 1, 0] if keep_ends else []
    head = header(source, "HANDLE") if source.handle else ""
    return pack(source, pieces, [*ends, *order], budget, head).text.lstrip("\n")


def fitted(cut: Callable[[int], str], tokens: int, count: Counter) -> Text:
    """The largest cut within `tokens` by the app's counter, which may not be the one that cuts; or none."""
    budget = tokens
    with suppress(TooLarge):
        while budget >= _SMALLEST:
            if (used := count(text := cut(budget))) <= tokens:
                return Text(text, used)
            budget = min(budget * tokens // used, budget - 4)
    return Text()


def cut_part(part: Part, tokens: int, question: str, count: Counter) -> Part | None:
    """The part within `tokens`, or as its handle alone. None for thinking, which must not be edited."""
    if part.tokens <= tokens:
        return part
    if part.kind == "thinking":
        return None
    is_other = part.kind == "other"
    if part.kind in ("image", "file") or (is_other and not part.text):
        cut = Part("text", part.words, part.id, is_cut=True)
    else:
        source = source_of(part)
        cut = replace(part, text="", media=(), is_cut=True, whole=part.whole or part.text)
        cut = replace(cut, kind="text", raw=None) if is_other else cut
        note = "".join(f"\n[{one.type} left out]" for one in part.media[:1])

        def framed(text: str) -> str:
            if part.kind == "call":
                return as_text({"shortened": text})
            return as_material(re.sub(r"\W", "", part.type), text) if is_other else text + note

        take = partial(_with_ids if part.kind == "result" else passages, source, question)
        room = tokens - part_tokens(cut, count)
        taken = fitted(lambda budget: framed(take(budget)), room, count)
        cut.text = taken.text or framed(header(source, "HANDLE"))
    cut.tokens = part_tokens(cut, count)
    return cut if cut.tokens < part.tokens else part


def squeezed(
    messages: list[Message],
    room: int,
    question: str,
    count: Counter,
    asked: Sequence[Part] = (),
    share: int = 0,
) -> list[Message]:
    """Cut the largest parts to one size, so that all fit if they can. `asked` keep `share` tokens."""
    if tokens_of(messages) <= room:
        return messages
    parts = [part for message in messages for part in message.parts]
    least = {id(part): _least(part, count) for part in parts}
    least |= {id(part): max(share // len(asked), _least(part, count)) for part in asked}
    left = room - tokens_of(messages) + sum(part.tokens for part in parts)

    def is_over(cap: int) -> bool:
        return sum(min(part.tokens, max(cap, least[id(part)])) for part in parts) > left

    cap = bisect_left(range(1, room + 1), True, key=is_over)
    cut = [with_cut_parts(one, lambda part: max(cap, least[id(part)]), question, count) for one in messages]
    if any(message.raw.get("type") == "reasoning" and not message.parts for message in cut):
        # The provider refuses an item that it knows by id without the reasoning that led to it.
        cut = [_nameless(message) if message.raw.get("type") in _NAMED else message for message in cut]
    return [message for message in cut if message.parts or not message.is_edited]


def _nameless(message: Message) -> Message:
    return replace(message, raw={key: value for key, value in message.raw.items() if key != "id"})


def _least(part: Part, count: Counter) -> int:
    """About what a part costs as its handle alone."""
    if part.kind not in ("text", "call", "result"):
        return 0
    bare = as_text({"shortened": _ANY_HANDLE}) if part.kind == "call" else _ANY_HANDLE
    return part_tokens(replace(part, text="", media=()), count) + count(bare)


def retold(steps: list[Message], tokens: int, question: str, count: Counter) -> Message:
    """Tool steps as one user's message, for when even their ids and handles leave no room."""
    parts = [part for message in steps for part in message.parts]
    names = {part.id: part.name for part in parts if part.kind == "call"}
    results = [part for part in parts if part.kind == "result"]
    labels = [names[one.id] + (" failed: " if one.is_error else ": ") for one in results]
    each = (tokens - MESSAGE_TOKENS - count(as_material("tool results", "\n".join(labels)))) // len(results)
    cuts = (
        cut_part(Part("text", one.text, whole=one.whole, tokens=count(one.text)), each, question, count)
        for one in results
    )
    lines = (label + cut.text for label, cut in zip(labels, cuts, strict=True) if cut)
    return own_message("user", Part("text", as_material("tool results", "\n".join(lines))), count)


def with_cut_parts(message: Message, limit: Callable[[Part], int], question: str, count: Counter) -> Message:
    if all(part.tokens <= limit(part) for part in message.parts):
        return message
    return message.with_parts(filter(None, (cut_part(p, limit(p), question, count) for p in message.parts)))

"""Cuts long parts of messages to slices, each under a handle that only its own conversation can open."""

import hashlib
import re
from base64 import b32encode
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.chat.formats.costs import MESSAGE_TOKENS, new_message, part_tokens, remembering_lines, tokens_of
from ctxmode.chat.formats.messages import Counter, Message, Part, as_material, as_text, parts_of
from ctxmode.errors import TooLarge
from ctxmode.modes.mode import Request
from ctxmode.modes.registry import Registry
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, header, pack
from ctxmode.settings.files import Settings
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, fitting_length
from ctxmode.types import Metadata, Unit

_ID = re.compile(
    r"""
    (?<![\w-])
    (?!\d{4}-\d\d-)            # not a date,
    (?=[\w-]{0,40}\d)          # but with a digit
    (?=[\w-]{0,40}[A-Z_a-z])   # and a letter
    [\w-]{5,40}\b
    """,
    re.ASCII | re.VERBOSE,
)
_SEARCHED_FOR_IDS = 20_000  # characters
_MOST_IDS = 100
_MOST_ID_TOKENS = 120
_ID_LABEL_TOKENS = 6
_QUESTION_END = 300  # characters from each end of a long question
_SMALLEST_SLICE = 24  # tokens; below this only the handle is shown
_LEAST_RETRY_STEP = 4  # tokens
_LONGEST_PASSAGE = 240  # characters
_SHORTEST_PASSAGE = 16
_UNMATCHED_SCORE = 1e-9
_HANDLE_LETTERS = 11
_SAMPLE_HANDLE = "[ctx:q7z2x4k6j3w]"
_ITEMS_WITH_OPTIONAL_ID = ("message", "function_call", "custom_tool_call", "shell_call", "apply_patch_call")


class Text(NamedTuple):
    """Text with its cost."""

    text: str = ""
    tokens: int = 0


def handle_of(text: str) -> str:
    """Stored conversations quote these handles, so the same text must always get the same one."""
    letters = b32encode(hashlib.sha256(text.encode()).digest()).decode().lower()
    return f"ctx:{letters[:_HANDLE_LETTERS]}"


def source_of(part: Part) -> Source:
    """A part's whole text, as modes take it."""
    text = part.whole or part.text
    return Source(text.encode(), Metadata(is_error=part.is_error), handle_of(text))


def ends_of(text: str) -> str:
    """People put what they ask before or after what they paste."""
    if len(text) <= 2 * _QUESTION_END:
        return text
    return f"{text[:_QUESTION_END]} {text[-_QUESTION_END:]}"


def passages(source: Source, question: str, budget: int, *, keep_ends: bool = True, fill: bool = True) -> str:
    """Of prose: its two ends, the pieces that match the question, and then whatever comes first."""
    whole = Unit("\n".join(source.lines), 1, max(len(source.lines), 1))
    size = max(min(_LONGEST_PASSAGE, budget // 2), _SHORTEST_PASSAGE)
    pieces = list(split(whole, size))
    scores = Bm25().score(pieces, question)
    order = best_first(scores + _UNMATCHED_SCORE if fill else scores)
    if keep_ends:
        order = [len(pieces) - 1, 0, *order]
    head = header(source, "HANDLE") if source.handle else ""
    return pack(source, pieces, order, budget, head).text.lstrip("\n")


def fitted(cut: Callable[[int], str], tokens: int, count: Counter) -> Text:
    """The largest cut within `tokens` by the app's counter, which may not be the one that cuts; or none."""
    budget = tokens
    with suppress(TooLarge):
        while budget >= _SMALLEST_SLICE:
            text = cut(budget)
            used = count(text)
            if used <= tokens:
                return Text(text, used)
            budget = min(budget * tokens // used, budget - _LEAST_RETRY_STEP)
    return Text()


class Slicer:
    """Cuts one conversation's messages, with the modes and settings that cut any other source.

    Args:
        count: The conversation's token counter.
        settings: The user's and the project's, or the workspace's.
        modes: The workspace's modes, if the conversation has a workspace.
    """

    def __init__(self, count: Counter, settings: Settings, modes: Registry | None = None) -> None:
        self.count = count
        self.count_quotes = remembering_lines(count)
        """As `count`. One question after another recalls many of the same messages."""
        self.settings = settings
        self._given_modes = modes

    @cached_property
    def _modes(self) -> Registry:
        return self._given_modes or Registry(self.settings)

    def digest(self, source: Source, question: str, budget: int) -> str:
        """A source's slice in the `digest` mode."""
        mode = self._modes.get("digest")
        request = Request(
            question=question or None, budget=budget, params=mode.parse({}), settings=self.settings
        )
        return mode.cut(source, request).text

    def cut_part(self, part: Part, tokens: int, question: str) -> Part | None:
        """The part within `tokens`, or as its handle alone. None for thinking, which must not be edited."""
        if part.tokens <= tokens:
            return part
        if part.kind == "thinking":
            return None
        if part.is_media:
            cut = Part("text", part.words, id=part.id, is_cut=True)
        else:
            cut = self._slice(part, tokens, question)
        cut.tokens = part_tokens(cut, self.count)
        return cut if cut.tokens < part.tokens else part

    def cut_message(self, message: Message, limit: Callable[[Part], int], question: str) -> Message:
        """The message with each part inside its limit."""
        if all(part.tokens <= limit(part) for part in message.parts):
            return message
        parts = [self.cut_part(part, limit(part), question) for part in message.parts]
        return message.with_parts(filter(None, parts))

    def squeeze(
        self, messages: list[Message], room: int, question: str, reserved: Iterable[tuple[Part, int]] = ()
    ) -> list[Message]:
        """Cut the largest parts to one size, so that all fit if they can.

        Args:
            messages: What to cut.
            room: The tokens that they may have together.
            question: What to rank for.
            reserved: Parts, each with the tokens that it keeps however little is left for the rest.
        """
        if tokens_of(messages) <= room:
            return messages
        parts = parts_of(messages)
        least = {id(part): self._least_tokens(part) for part in parts}
        for part, tokens in reserved:
            least[id(part)] = max(tokens, least.get(id(part), 0))
        overhead = tokens_of(messages) - sum(part.tokens for part in parts)

        def limit(size: int, part: Part) -> int:
            return max(size, least[id(part)])

        def is_too_large(size: int) -> bool:
            return overhead + sum(min(part.tokens, limit(size, part)) for part in parts) > room

        size = bisect_left(range(1, room + 1), True, key=is_too_large)
        cut = [self.cut_message(message, partial(limit, size), question) for message in messages]
        if any(message.raw.get("type") == "reasoning" and not message.parts for message in cut):
            # The provider refuses an item that it knows by id without the reasoning that led to it.
            cut = [without_id(message) for message in cut]
        return [message for message in cut if message.parts or not message.is_edited]

    def retell(self, steps: list[Message], tokens: int, question: str) -> Message:
        """Tool steps as one user's message, for when even their ids and handles leave no room."""
        parts = parts_of(steps)
        tools = {part.id: part.name for part in parts if part.kind == "call"}
        results = [part for part in parts if part.kind == "result"]
        labels = [tools[result.id] + (" failed: " if result.is_error else ": ") for result in results]
        overhead = MESSAGE_TOKENS + self.count(as_material("tool results", "\n".join(labels)))
        tokens_each = (tokens - overhead) // len(results)
        lines = []
        for label, result in zip(labels, results, strict=True):
            as_prose = Part("text", result.text, whole=result.whole, tokens=self.count(result.text))
            cut = self.cut_part(as_prose, tokens_each, question) or as_prose
            lines.append(label + cut.text)
        material = as_material("tool results", "\n".join(lines))
        return new_message("user", Part("text", material), self.count)

    def _slice(self, part: Part, tokens: int, question: str) -> Part:
        source = source_of(part)
        cut = replace(part, text="", media=(), is_cut=True, whole=part.whole or part.text)
        if part.kind == "other":
            cut = replace(cut, kind="text", raw=None)
        take = self._digest_with_ids if part.kind == "result" else passages

        def cut_to(budget: int) -> str:
            return _framed(part, take(source, question, budget))

        room = tokens - part_tokens(cut, self.count)
        cut.text = fitted(cut_to, room, self.count).text or _framed(part, header(source, "HANDLE"))
        return cut

    def _digest_with_ids(self, source: Source, question: str, budget: int) -> str:
        """A digest, and the ids that it leaves out, as those are what a later call needs."""
        ids = list(dict.fromkeys(_ID.findall(source.head(_SEARCHED_FOR_IDS))))
        if not ids:
            return self.digest(source, question, budget)
        wanted = count_tokens(" ".join(ids[:_MOST_IDS])) + _ID_LABEL_TOKENS
        spare = max(budget - 2 * _SMALLEST_SLICE, 0)
        text = self.digest(source, question, budget - min(wanted, _MOST_ID_TOKENS, spare))

        hidden = [name for name in ids if name not in text]
        listed = " ".join(hidden[:_MOST_IDS]) + " "
        room = budget - count_tokens(text) - _ID_LABEL_TOKENS - 1
        whole_ids = listed[: fitting_length(listed, room)].rpartition(" ")[0]
        return f"{text}\n[ids in the gaps: {whole_ids}]" if whole_ids else text

    def _least_tokens(self, part: Part) -> int:
        """About what a part costs when it is cut as far as it can be."""
        if part.is_fixed:
            return part.tokens
        if part.kind not in ("text", "call", "result"):
            return 0
        emptied = replace(part, text="", media=())
        return part_tokens(emptied, self.count) + self.count(_framed(emptied, _SAMPLE_HANDLE))


def _framed(part: Part, text: str) -> str:
    """A slice of this part, in a form that can stand in its place."""
    if part.kind == "call":
        return as_text({"shortened": text})
    if part.kind == "other":
        return as_material(re.sub(r"\W", "", part.type), text)
    if part.media:
        return f"{text}\n[{part.media[0].type} left out]"
    return text


def without_id(message: Message) -> Message:
    """A Responses item that can be sent without the reasoning that led to it."""
    if message.raw.get("type") not in _ITEMS_WITH_OPTIONAL_ID:
        return message
    return replace(message, raw={key: value for key, value in message.raw.items() if key != "id"})

"""Drops what Anthropic ties to the request that a reply was written under, once that request has changed.

A thinking block is signed for the system prompt, the tools and every message before it. A citation names a
document by its place in the request. So each window has a mark, which its reply keeps, and a later window
sends that reply's thinking only if its own mark is the same at that point.
"""

import hashlib
import re
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ctxmode.chat.formats.breakpoints import without_breakpoints
from ctxmode.chat.formats.messages import Message, Part, parts_of
from ctxmode.chat.log.history import History

_DIGEST_DIGITS = 16
_UNCERTAIN = "?"  # changes that match no window's
_BILLING_NOTE = "x-anthropic-billing-header"  # a system block that Claude Code rewrites for each request
_REFUSAL = re.compile(r"Invalid `?signature`? in `?(?:redacted_)?thinking|bound to a different conversation")


class Mark(NamedTuple):
    """Identifies all that a model was shown before some point."""

    changes: str = ""
    """A digest of how we changed the history; "" if we did not."""
    prompt: str = ""
    """A digest of the system prompt and the tools; "" if they are not known."""

    @classmethod
    def parse(cls, text: str) -> "Mark":
        """Read a mark as it is stored."""
        changes, _, prompt = text.partition(":")
        return cls(changes, prompt)

    def __str__(self) -> str:
        return f"{self.changes}:{self.prompt}"

    def merged_with(self, earlier: str) -> "Mark":
        """What is certain of a reply that may answer this window, or an earlier one of the same messages."""
        if not earlier:
            return self
        other = Mark.parse(earlier)
        return Mark(
            changes=self.changes if self.changes == other.changes else _UNCERTAIN,
            prompt=self.prompt if self.prompt == other.prompt else "",
        )


def applies_to(history: History, format: str, model: str) -> bool:
    """Whether windows need marks. Frameworks and gateways carry Anthropic's blocks in other formats too."""
    return format == "anthropic" or "claude" in model or format in history.signed_formats


def is_refusal(error: str) -> bool:
    """Whether a provider's error is about a thinking block's signature."""
    return bool(_REFUSAL.search(error))


def opening_mark(
    history: History,
    *,
    start: int,
    kept_before: list[int],
    system: list[Message],
    tools: list[Any],
    standing: list[Message],
    recent: list[Message],
) -> Mark:
    """The mark at the start of a window's recent messages.

    Args:
        history: The conversation.
        start: Where the window starts.
        kept_before: The positions of the earlier messages that it keeps.
        system: The system prompt.
        tools: Those that are not deferred.
        standing: The evicted system messages and compaction that it keeps.
        recent: Its other messages.
    """
    # Another format's system messages are moved into `system`, wherever they stand.
    moved = [message for message in recent if message.role == "system" and message.format != "anthropic"]
    texts = [part.text for part in parts_of(system + moved) if not part.text.startswith(_BILLING_NOTE)]
    definitions = [tool for tool in tools if isinstance(tool, dict) and ("name" in tool or "type" in tool)]
    prompt = _digest(texts, [without_breakpoints(tool) for tool in definitions])

    changes = ""
    if start > history.lead:
        changes = _digest(start, kept_before, [_content(message) for message in standing])
    if history.refusals:
        changes = _digest(changes, history.refusals[-1].length)
    return Mark(changes, prompt)


def without_stale(messages: list[Message], opening: Mark) -> tuple[list[Message], Mark, list[Part]]:
    """The messages without stale thinking and citations, the mark at their end, and the parts affected."""
    changes = opening.changes
    kept: list[Message] = []
    stale: list[Part] = []
    for message in messages:
        if message.bare:
            kept.append(message)
            continue
        if message.role == "assistant":
            message = _checked_reply(message, Mark(changes, opening.prompt), stale)
        if message.is_edited and not _is_only_split(message):
            changes = _digest(changes, len(kept), _content(message))
        kept.append(message)
    return kept, Mark(changes, opening.prompt), stale


def _checked_reply(reply: Message, mark: Mark, stale: list[Part]) -> Message:
    """The reply with only what holds under this mark. What does not is added to `stale`."""
    seen = Mark.parse(reply.seen)
    has_same_history = seen.changes == mark.changes and not reply.is_edited
    if has_same_history and seen.prompt in ("", mark.prompt):
        return reply
    stale_before = len(stale)
    parts = []
    for part in reply.parts:
        if part.is_signed:
            stale.append(part)
        elif not has_same_history and part.raw and part.kind == "text" and part.raw.get("citations"):
            stale.append(replace(part, tokens=0))
            parts.append(replace(part, raw=None))
        else:
            parts.append(part)
    return reply.with_parts(parts) if len(stale) > stale_before else reply


def _is_only_split(message: Message) -> bool:
    """Pairing parts results from the text beside them, and the writer joins them again."""
    if message.role == "assistant":
        return False
    return all(part.raw and not part.is_cut for part in message.parts)


def _content(message: Message) -> list[object]:
    """Enough to tell one edit of a message from another."""
    return [(part.kind, part.id, part.text, part.is_cut, bool(part.raw)) for part in message.parts]


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:_DIGEST_DIGITS]

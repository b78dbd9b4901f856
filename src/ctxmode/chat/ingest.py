"""Checks what an app hands over, and makes it ours."""

import inspect
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from ctxmode.chat.completions import Completion, is_stream_event, read_completion, read_stream
from ctxmode.chat.formats.breakpoints import without_breakpoints
from ctxmode.chat.formats.costs import measured
from ctxmode.chat.formats.messages import Counter, Json, Message, as_text
from ctxmode.chat.formats.reading import QUOTED_CHARACTERS, format_of, read
from ctxmode.chat.log.events import Said
from ctxmode.errors import BadInput
from ctxmode.text.decoding import valid

When = datetime | date | str | float | None
_DEEPEST = 100
_FINAL_REPLY_GETTERS = ("get_final_completion", "get_final_response", "get_final_message")  # of SDKs' streams
# An unknown item passes through, but these are a message's blocks or a framework's messages.
_NOT_ITEMS = (
    *("text", "input_text", "output_text", "image", "image_url", "thinking", "tool_use", "tool_result"),
    *("function", "ai", "AIMessageChunk", "human", "system", "tool", "chat"),
)
_FIELDS_OF_AN_EMPTY_REPLY = frozenset(("role", "name", "id", "type", "status", "phase", "audio"))


class Ingested(NamedTuple):
    """What an app's messages and replies come to."""

    messages: list[Said]
    completions: list[Json]
    """The whole replies among them, which may report their usage."""


def as_json(value: object) -> Any:
    """A private copy of dicts, lists and SDK objects, as plain JSON data."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_dump_object)
        return json.loads(valid(text))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"A message must be JSON data or an SDK's object: {error}.") from None


def read_messages(messages: Iterable[Any], format: str | None = None, at: When = None) -> Ingested:
    """Read messages, whole replies and streams. One with no `at` of its own gets this one, or the present.

    Raises:
        BadInput: One of them cannot be read.
    """
    if isinstance(messages, str | Mapping) or hasattr(messages, "model_dump"):
        raise BadInput("add_messages takes a list. For one message or reply, call add_message.")
    default_time = timestamp(at)
    given = as_json([_drained(message) for message in messages])
    if given and isinstance(given[0], dict) and is_stream_event(given[0]):
        given = [given]
    ingested = Ingested([], [])
    for raw in given:
        given_time = raw.pop("at", None) if isinstance(raw, dict) else None
        time = timestamp(given_time) if given_time else default_time
        completion = _completion_in(raw)
        if completion:
            ingested.completions.append(completion.body)
            for message in completion.messages:
                ingested.messages.append(_checked_event(message, completion.format, time))
        else:
            ingested.messages.append(_checked_event(raw, format or format_of(raw), time))
    return ingested


def message_event(raw: Json, format: str, at: str) -> Said:
    """The event that adds a message of plain JSON data, once it is known to be readable."""
    role = raw.get("role")
    if len(raw) == 2 and role in ("user", "assistant") and isinstance(raw.get("content"), str):
        return Said(raw, format, at)  # as most are
    if _is_deeper(raw, _DEEPEST):
        raise BadInput(f"A message is nested more than {_DEEPEST} deep. Give such data as text.")
    read(raw, format)
    if role != "system":
        raw = without_breakpoints(raw)
    return Said(raw, format, at)


def timestamp(at: When) -> str:
    """A time in ISO 8601. None is the present."""
    try:
        if at is None:
            at = datetime.now().astimezone()
        elif isinstance(at, int | float):
            at = datetime.fromtimestamp(at, UTC).astimezone()  # from local time, Windows fails near 1970
        elif isinstance(at, str):
            at = datetime.fromisoformat(at)
        return at.isoformat()
    except (ValueError, AttributeError, OverflowError, OSError):
        raise BadInput(f"`at` is a datetime, ISO 8601 text or seconds since 1970, not {at!r}.") from None


def system_messages(prompt: str | list[Json] | None, format: str, count: Counter) -> list[Message]:
    """A prompt is text, a list of content blocks, or a list of system messages."""
    if not prompt:
        return []
    if not isinstance(prompt, str | list):
        raise BadInput(f"A system prompt is text or a list of blocks, not {type(prompt).__name__}.")
    given = as_json(prompt)
    if isinstance(given, list):
        if _is_deeper(given, _DEEPEST):
            raise BadInput(f"The system prompt is nested more than {_DEEPEST} deep.")
        if all(isinstance(item, dict) and "role" in item for item in given):
            return [measured(read(raw, format), count) for raw in given]
    raw = {"role": "system", "content": given}
    return [measured(read(raw, format_of(raw)), count)]


def _drained(message: Any) -> Any:
    """An SDK's stream as its final reply, or as a list of its events. Anything else as it is."""
    if isinstance(message, str | bytes | Mapping) or hasattr(message, "model_dump"):
        return message
    getters = [getattr(message, name) for name in _FINAL_REPLY_GETTERS if hasattr(message, name)]
    if hasattr(message, "__aiter__") or any(map(inspect.iscoroutinefunction, getters)):
        raise BadInput("An async stream cannot be read here. Add a list of its events, or its final reply.")
    if getters:
        return getters[0]()
    return list(message) if isinstance(message, Iterable) else message


def _completion_in(raw: object) -> Completion | None:
    if isinstance(raw, list):
        return read_stream(raw)
    if not isinstance(raw, dict):
        raise BadInput(f"A message is a dict with `role` and `content`, not {type(raw).__name__}.")
    return read_stream([raw]) if is_stream_event(raw) else read_completion(raw)


def _checked_event(raw: Json, format: str, at: str) -> Said:
    """The event that adds an app's message. What would be kept, and then never sent, is refused."""
    event = message_event(raw, format, at)
    problem = ""
    if "role" not in raw:
        is_reference = raw.keys() <= {"id", "type"}
        if raw.get("type") in _NOT_ITEMS or not (raw.get("type") or is_reference):
            problem = "has no `role`, and is no reply of OpenAI's or Anthropic's APIs"
    elif raw.get("content") is None and not _may_lack_content(raw, format):
        problem = "has no content"
    if problem:
        raise BadInput(f"The message {as_text(raw)[:QUOTED_CHARACTERS]} {problem}.")
    return event


def _may_lack_content(raw: Json, format: str) -> bool:
    if raw["role"] in ("user", "system", "developer"):
        return "output_config" in raw or raw.get("type") not in (None, "message")
    has_unread_field = any(value and key not in _FIELDS_OF_AN_EMPTY_REPLY for key, value in raw.items())
    return bool(read(raw, format).parts) or not has_unread_field


def _dump_object(value: Any) -> object:
    if hasattr(value, "model_dump"):
        local = getattr(value, "__api_exclude__", None)  # what an SDK parsed for the app, and never sends
        return value.model_dump(mode="json", exclude_none=True, by_alias=True, exclude=local)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"it holds a {type(value).__name__}")


def _is_deeper(value: Json | list[Any], levels: int) -> bool:
    if not levels:
        return True
    children = value.values() if isinstance(value, dict) else value
    return any(_is_deeper(child, levels - 1) for child in children if isinstance(child, dict | list))

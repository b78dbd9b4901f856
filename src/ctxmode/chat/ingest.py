"""Checks what an app hands over, and makes it ours."""

import json
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

from ctxmode.chat.formats.breakpoints import without_breakpoints
from ctxmode.chat.formats.costs import measured
from ctxmode.chat.formats.messages import Counter, Json, Message, as_text
from ctxmode.chat.formats.reading import QUOTED_CHARACTERS, format_of, read
from ctxmode.chat.log.events import Said
from ctxmode.errors import BadInput
from ctxmode.text.decoding import valid

When = datetime | date | str | float | None
_DEEPEST = 100


def as_json(value: object) -> Any:
    """A private copy of dicts, lists and SDK objects, as plain JSON data."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_dump_object)
        return json.loads(valid(text))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"A message must be JSON data or an SDK's object: {error}.") from None


def message_events(messages: Iterable[Any], format: str | None = None, at: When = None) -> list[Said]:
    """The events that add these messages. One with no `at` of its own gets this one, or the present time."""
    default_time = timestamp(at)
    events = []
    for raw in as_json(list(messages)):
        if not isinstance(raw, dict):
            raise BadInput(f"A message is a dict with `role` and `content`, not {type(raw).__name__}.")
        given_time = raw.pop("at", None)
        time = timestamp(given_time) if given_time else default_time
        events.append(message_event(raw, format or format_of(raw), time))
        is_empty = raw.get("content") is None and "output_config" not in raw
        if is_empty and raw.get("role") in ("user", "system"):
            raise BadInput(f"The message {as_text(raw)[:QUOTED_CHARACTERS]} has no content.")
    return events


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
            at = datetime.fromtimestamp(at).astimezone()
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

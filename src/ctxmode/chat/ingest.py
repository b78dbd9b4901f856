"""Checks what an app hands over, and makes it ours."""

import json
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

from ctxmode.chat.formats.breakpoints import without_breakpoints
from ctxmode.chat.formats.costs import measured
from ctxmode.chat.formats.messages import Counter, Json, Message, as_text
from ctxmode.chat.formats.reading import format_of, read
from ctxmode.chat.log.events import Said
from ctxmode.errors import BadInput
from ctxmode.text.decoding import valid

When = datetime | date | str | float | None
_DEEPEST = 100


def as_json(value: object) -> Any:
    """A private copy of dicts, lists and SDK objects, as plain JSON data."""
    try:
        return json.loads(valid(json.dumps(value, ensure_ascii=False, allow_nan=False, default=_dumped)))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"A message must be JSON data or an SDK's object: {error}.") from None


def _dumped(value: Any) -> object:
    if hasattr(value, "model_dump"):
        local = getattr(value, "__api_exclude__", None)  # what an SDK parsed for the app, and never sends
        return value.model_dump(mode="json", exclude_none=True, by_alias=True, exclude=local)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"it holds a {type(value).__name__}")


def said(messages: Iterable[Any], format: str | None = None, at: When = None) -> list[Said]:
    done, now = [], stamp(at)
    for raw in as_json(list(messages)):
        if not isinstance(raw, dict):
            raise BadInput(f"A message is a dict with `role` and `content`, not {type(raw).__name__}.")
        own = raw.pop("at", None)
        done.append(checked(raw, format or format_of(raw), stamp(own) if own else now))
        is_empty = raw.get("content") is None and "output_config" not in raw
        if is_empty and raw.get("role") in ("user", "system"):
            raise BadInput(f"The message {as_text(raw)[:120]} has no content.")
    return done


def checked(raw: Json, format: str, at: str) -> Said:
    if len(raw) == 2 and raw.get("role") in ("user", "assistant") and isinstance(raw.get("content"), str):
        return Said(raw, format, at)  # as most are
    if _is_deeper(raw, _DEEPEST):
        raise BadInput(f"A message is nested more than {_DEEPEST} deep. Give such data as text.")
    read(raw, format)
    return Said(raw if raw.get("role") == "system" else without_breakpoints(raw), format, at)


def _is_deeper(value: Json | list[Any], levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(one, levels - 1) for one in inner if isinstance(one, dict | list))


def stamp(at: When) -> str:
    try:
        if at is None or isinstance(at, int | float):
            at = (datetime.now() if at is None else datetime.fromtimestamp(at)).astimezone()
        return (datetime.fromisoformat(at) if isinstance(at, str) else at).isoformat()
    except (ValueError, AttributeError, OverflowError, OSError):
        raise BadInput(f"`at` is a datetime, ISO 8601 text or seconds since 1970, not {at!r}.") from None


def system_messages(prompt: str | list[Json] | None, format: str, count: Counter) -> list[Message]:
    """A prompt is text, a list of content blocks, or a list of system messages."""
    if not prompt:
        return []
    if not isinstance(prompt, str | list):
        raise BadInput(f"A system prompt is text or a list of blocks, not {type(prompt).__name__}.")
    given = as_json(prompt)
    if isinstance(given, list) and _is_deeper(given, _DEEPEST):
        raise BadInput(f"The system prompt is nested more than {_DEEPEST} deep.")
    are_messages = isinstance(given, list) and all(isinstance(one, dict) and "role" in one for one in given)
    raws = given if are_messages else [{"role": "system", "content": given}]
    return [measured(read(raw, format if are_messages else format_of(raw)), count) for raw in raws]

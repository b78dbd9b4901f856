"""Checks what an app hands over, and makes it ours."""

from datetime import date, datetime
from typing import Any

from ctxmode.chat.formats.messages import Counter, Json, Message, as_text, measured
from ctxmode.chat.formats.reading import as_json, format_of, read, without_breakpoints
from ctxmode.chat.log.events import Said
from ctxmode.errors import BadInput

When = datetime | date | str | float | None
_DEEPEST = 100


def said(given: Any, format: str | None, at: When = None) -> Said:
    raw = as_json(given)
    if not isinstance(raw, dict):
        raise BadInput(f"A message is a dict with `role` and `content`, not {type(given).__name__}.")
    return checked(raw, format or format_of(raw), stamp(raw.pop("at", None) or at))


def checked(raw: Json, format: str, at: str) -> Said:
    if _is_deeper(raw, _DEEPEST):
        raise BadInput(f"A message is nested more than {_DEEPEST} deep. Give such data as text.")
    if raw.get("role") != "system":
        raw = without_breakpoints(raw)
    if not read(raw, format).parts and raw.get("role") != "assistant" and raw.get("content") is None:
        raise BadInput(f"The message {as_text(raw)[:120]} has no content.")
    return Said(raw, format, at)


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

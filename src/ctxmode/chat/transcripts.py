"""Reads saved chats: JSON or JSON Lines, in any provider's format or as `export` writes them."""

import re
from typing import Any

import msgspec

from ctxmode.chat.formats.messages import Json
from ctxmode.errors import Unreadable
from ctxmode.text.decoding import decode

_SHAPES = 'Give a JSON list of messages, an object with "messages", or JSON Lines of either.'


def read_transcripts(content: bytes, name: str) -> list[list[Json]]:
    """The messages of each chat in a file.

    Raises:
        Unreadable: It is not JSON, or holds no messages.
    """
    text, _ = decode(content)
    values = _json_values(text, name)
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    chats = [_messages(value) for value in values]
    if None in chats and any(map(_is_message, values)):
        return [values]
    if not values or None in chats:
        raise Unreadable(f"{name} holds no messages that can be read. {_SHAPES}")
    return [chat for chat in chats if chat]


def _json_values(text: str, name: str) -> list[Any]:
    try:
        return [msgspec.json.decode(text)]
    except (msgspec.DecodeError, RecursionError) as error:
        problem = str(error)
    values = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        try:
            values.append(msgspec.json.decode(line))
        except (msgspec.DecodeError, RecursionError) as error:
            if values:  # so it is JSON Lines
                problem = f"line {number}: {error}"
            raise Unreadable(f"{name} is not JSON ({problem}). {_SHAPES}") from None
    return values


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or "type" in value)


def _messages(value: Any) -> list[Json] | None:
    """None unless the value is a whole chat."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return None
    messages = value.get("messages", value.get("input"))
    system = value.get("system", value.get("instructions"))
    if not isinstance(messages, list):
        return None
    return [{"role": "system", "content": system}, *messages] if system else messages

"""Reads saved chats: JSON or JSON Lines, in any provider's format or as `export` writes them."""

from typing import Any

import msgspec

from ctxmode.chat.formats.messages import Json
from ctxmode.errors import Unreadable
from ctxmode.text.decoding import decode

_SHAPES = 'Give a JSON list of messages, an object with "messages", or JSON Lines of either.'


def read_transcripts(content: bytes, name: str) -> list[list[Json]]:
    text, _ = decode(content)
    try:
        values = [msgspec.json.decode(text)]
    except (msgspec.DecodeError, RecursionError) as whole:
        values = []
        for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
            try:
                values += [msgspec.json.decode(line)] if line.strip() else []
            except (msgspec.DecodeError, RecursionError) as error:
                problem = f"line {number}: {error}" if values else whole
                raise Unreadable(f"{name} is not JSON ({problem}). {_SHAPES}") from None
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    chats = [_messages(value) for value in values]
    if None in chats and any(isinstance(value, dict) and value.keys() & {"role", "type"} for value in values):
        return [values]
    if not values or None in chats:
        raise Unreadable(f"{name} holds no messages that can be read. {_SHAPES}")
    return [chat for chat in chats if chat]


def _messages(value: Any) -> list[Json] | None:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    messages = value.get("messages", value.get("input"))
    system = value.get("system", value.get("instructions"))
    if not isinstance(messages, list):
        return None
    return [{"role": "system", "content": system}, *messages] if system else messages

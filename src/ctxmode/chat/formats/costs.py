"""What a message costs. Text is counted; what only a provider can count is estimated, on the high side."""

import struct
from base64 import b64decode
from math import ceil

from ctxmode.chat.formats.messages import Counter, Message, Part, as_text, is_encoded, leaves

MESSAGE_TOKENS = 4
_TOOL_TOKENS = 10
_IMAGE_TOKENS, _SMALL_IMAGE_TOKENS = 1600, 85
_HEADER = 1 << 17  # characters of base64


def tokens_of(messages: list[Message]) -> int:
    return sum([message.tokens for message in messages])


def own_message(role: str, part: Part, count: Counter) -> Message:
    return measured(Message(role, [part], is_edited=True), count)


def measured(message: Message, count: Counter) -> Message:
    message.tokens = MESSAGE_TOKENS + (count(message.name) + 1 if message.name else 0)
    for part in message.parts:
        part.tokens = part_tokens(part, count)
        message.tokens += part.tokens
    return message


def part_tokens(part: Part, count: Counter) -> int:
    if part.kind == "text":
        return count(part.text) + (part.raw is not None)
    if part.kind in ("call", "result"):
        media = sum(part_tokens(one, count) for one in part.media)
        # Anthropic takes only an object as a call's input, so anything else is quoted in one.
        is_quoted = part.kind == "call" and part.text[:1] not in ("{", "")
        text = as_text({"input": part.text}) if is_quoted else part.text
        return count(text) + count(f"{part.name} {part.id}") + _TOOL_TOKENS + media
    if part.kind == "image":
        return _SMALL_IMAGE_TOKENS if part.name == "low" else _image_tokens(part.text)
    if part.kind == "file":
        return max(_IMAGE_TOKENS, len(part.text) // 40)
    return 2 * _TOOL_TOKENS + sum(_leaf_tokens(*leaf, count) for leaf in leaves(part.raw or part.text))


def _leaf_tokens(key: str, value: str, count: Counter) -> int:
    if not is_encoded(key, value):
        return 0 if key == "signature" else count(value) + 1
    is_media = not key.startswith("encrypted") and len(value) > 5 * _IMAGE_TOKENS
    return max(_IMAGE_TOKENS, len(value) // 40) if is_media else len(value) // 5


def _image_tokens(url: str) -> int:
    """The dearest of the providers' rules: by tiles of 512 pixels, or by area."""
    try:
        width, height = _size(b64decode(url[:_HEADER].partition(";base64,")[2][: _HEADER - 256]))
    except (struct.error, ValueError):
        return _IMAGE_TOKENS
    tiles = ceil(width / 512) * ceil(height / 512)
    return min(max(85 + 170 * tiles, width * height // 400), _IMAGE_TOKENS) if tiles else _IMAGE_TOKENS


def _size(data: bytes) -> tuple[int, ...]:
    if data.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"GIF8"):
        return struct.unpack_from("<HH", data, 6)
    at = 2
    while data.startswith(b"\xff\xd8"):
        marker, length = struct.unpack_from(">HH", data, at)
        if marker in (0xFFC0, 0xFFC1, 0xFFC2):
            return struct.unpack_from(">HH", data, at + 5)[::-1]
        at += 2 + length
    return 0, 0

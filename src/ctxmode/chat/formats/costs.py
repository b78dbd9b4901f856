"""What a message costs. Text is counted; what only a provider can count is estimated."""

import re
from functools import lru_cache

from ctxmode.chat.formats.media import TILES, UNKNOWN_TOKENS, ImagePricing, file_tokens, image_tokens
from ctxmode.chat.formats.messages import Counter, Message, Part, as_text, is_encoded, leaves
from ctxmode.text.tokens import count_tokens

MESSAGE_TOKENS = 4  # a provider's framing of each message
_TOOL_TOKENS = 10  # and of a call or a result
_OTHER_BLOCK_TOKENS = 20
_ENCODED_CHARACTERS_A_TOKEN = 5
_REMEMBERED_LINES = 1024
# No token of o200k spans a line end, unless white space or a slash follows it.
_LINE_END = re.compile(r"\n(?![\s/])")


def remembering_lines(count: Counter) -> Counter:
    """The same counter, for texts that repeat each other's lines. An app's own may not add up by line."""
    if count is not count_tokens:
        return count

    @lru_cache(_REMEMBERED_LINES)
    def count_line(line: str) -> int:
        return count(line + "\n")

    def count_text(text: str) -> int:
        *lines, rest = _LINE_END.split(text)
        return sum(map(count_line, lines)) + count(rest)

    return count_text


def tokens_of(messages: list[Message]) -> int:
    """The cost of messages that have been measured."""
    return sum([message.tokens for message in messages])


def new_message(role: str, part: Part, count: Counter) -> Message:
    """A message that we write ourselves."""
    return measured(Message(role, [part], is_edited=True), count)


def measured(message: Message, count: Counter, pricing: ImagePricing = TILES) -> Message:
    """Fill in the tokens of a message and of its parts, and return it."""
    message.tokens = MESSAGE_TOKENS
    if message.name:
        message.tokens += count(message.name) + 1
    for part in message.parts:
        part.tokens = part_tokens(part, count, pricing)
        message.tokens += part.tokens
    return message


def part_tokens(part: Part, count: Counter, pricing: ImagePricing = TILES) -> int:
    """The cost of one part."""
    if part.kind == "text":
        block_tokens = 0 if part.raw is None else 1
        return count(part.text) + block_tokens
    if part.is_for_program:
        return 0
    if part.kind in ("call", "result"):
        return _tool_tokens(part, count, pricing)
    if part.kind == "image":
        return image_tokens(part.text, part.name, pricing)
    if part.kind == "file":
        return file_tokens(part.text, count)
    values = leaves(part.raw or part.text)
    return _OTHER_BLOCK_TOKENS + sum(_value_tokens(key, value, count) for key, value in values)


def _tool_tokens(part: Part, count: Counter, pricing: ImagePricing) -> int:
    text = part.text
    if part.kind == "call" and text and not text.startswith("{"):
        # Anthropic takes only an object as a call's input, so anything else is quoted in one.
        text = as_text({"input": text})
    media_tokens = sum(part_tokens(attached, count, pricing) for attached in part.media)
    return _TOOL_TOKENS + count(f"{part.name} {part.id}") + count(text) + media_tokens


def _value_tokens(key: str, value: str, count: Counter) -> int:
    if key == "signature":
        return 0
    if not is_encoded(key, value):
        return count(value) + 1
    tokens = len(value) // _ENCODED_CHARACTERS_A_TOKEN
    if key.startswith("encrypted") or tokens <= UNKNOWN_TOKENS:
        return tokens
    return file_tokens(value, count)

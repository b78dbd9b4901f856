"""Writes OpenAI Chat messages. A message is native when it was given in this format."""

import re
from functools import lru_cache

from ctxmode.chat.formats.messages import Json, Message, Part, as_blocks, copied

_REASONING_KEYS = ("reasoning_content", "reasoning")  # DeepSeek's and Qwen's; vLLM's and OpenRouter's
_NOT_IN_NAMES = re.compile(r"[\s<|\\/>]+")
_LONGEST_NAME = 64


def write(messages: list[Message]) -> Json:
    """The request's `messages`."""
    written: list[Json] = []
    media: list[Part] = []  # a tool message cannot hold images, so they follow the results
    for message in messages:
        if message.role == "tool":
            media += _add_results(written, message)
            continue
        if media:
            written.append(_media_message(media))
            media = []
        if not message.bare or (written and "tool_calls" in written[-1]):
            _add_message(written, message)
        elif message.name:
            written.append(message.bare | {"name": _valid_name(message.name)})
        else:
            written.append(message.bare.copy())
    if media:
        written.append(_media_message(media))
    return {"messages": written}


@lru_cache(maxsize=256)
def _valid_name(name: str) -> str:
    return _NOT_IN_NAMES.sub("_", name)[:_LONGEST_NAME]


def _media_message(media: list[Part]) -> Json:
    return {"role": "user", "content": _content(media, is_native=False)}


def _add_results(written: list[Json], message: Message) -> list[Part]:
    """Returns the media that the results could not hold."""
    is_native = message.format == "openai"
    is_as_given = is_native and not message.is_edited
    media: list[Part] = []
    for part in message.parts:
        if part.kind != "result":
            continue
        result: Json = copied(message.raw) if is_native else {}
        if written and written[-1].get("function_call"):
            result |= {"role": "function", "name": part.id}
        else:
            result |= {"role": "tool", "tool_call_id": part.id}
        if not (is_as_given and result.get("content")):
            result["content"] = part.text
        if not is_as_given:
            media += part.media
        written.append(result)
    return media


def _add_message(written: list[Json], message: Message) -> None:
    is_native = message.format == "openai"
    is_as_given = is_native and not message.is_edited
    new = _as_given(message) if is_as_given else _from_parts(message, is_native)
    if message.name:
        new["name"] = _valid_name(message.name)

    previous = written[-1] if written else {}
    is_same_step = new["role"] == previous.get("role") == "assistant" and not new.get("function_call")
    if is_same_step and ("tool_calls" in previous or not is_native):
        _join(previous, new)
    elif is_native or new["role"] == "user" or new["content"] or "tool_calls" in new:
        written.append(new)


def _as_given(message: Message) -> Json:
    new: Json = copied(message.raw)
    if not new.get("tool_calls"):
        new.pop("tool_calls", None)
        new["content"] = new.get("content") or ""
    if isinstance(new.get("audio"), dict):
        new["audio"] = {"id": new["audio"].get("id")}  # a reply has the sound too; a request must not
    return new


def _from_parts(message: Message, is_native: bool) -> Json:
    new: Json = {"role": message.role}
    if is_native:
        new |= copied(message.raw)
    new.pop("tool_calls", None)
    if not message.has("thinking"):
        new |= {key: "" for key in _REASONING_KEYS if key in new}  # DeepSeek refuses a call without the field

    content = []
    calls = []
    for part in message.parts:
        has_place = bool(part.raw) if is_native else message.role == "user"
        if part.kind == "call":
            calls.append(_call(part, is_native))
        elif part.kind == "text" or has_place:
            content.append(part)
    new["content"] = _content(content, is_native)
    was_legacy = new.pop("function_call", None)
    if was_legacy and calls:
        new["function_call"] = calls.pop(0)["function"]
    if calls:
        new["tool_calls"] = calls
    return new


def _content(parts: list[Part], is_native: bool) -> str | list[Json]:
    blocks = [_block(part, is_native) for part in parts]
    if all(block["type"] == "text" for block in blocks):
        return "\n\n".join(block["text"] for block in blocks)
    return blocks


def _block(part: Part, is_native: bool) -> Json:
    if is_native and part.raw and not part.is_cut:
        return dict(copied(part.raw))
    if part.kind == "image" and part.text:
        image = {"url": part.text}
        if part.name in ("low", "high", "original"):
            image["detail"] = part.name
        return {"type": "image_url", "image_url": image}
    if part.kind == "file" and part.text.startswith("data:"):
        return {"type": "file", "file": {"filename": part.name or "file.pdf", "file_data": part.text}}
    return {"type": "text", "text": part.words}


def _call(part: Part, is_native: bool) -> Json:
    given: Json = copied(part.raw or {}) if is_native else {}
    if "custom" in given:
        return given | {"custom": {"name": part.name, "input": part.text}}
    function = {"name": part.name, "arguments": part.text}
    return given | {"id": part.id, "type": "function", "function": function}


def _join(first: Json, second: Json) -> None:
    """Add the second message of one step to the first."""
    contents = [message["content"] for message in (first, second) if message.get("content")]
    if all(isinstance(content, str) for content in contents):
        first["content"] = "\n\n".join(contents)
    else:
        first["content"] = []
        for content in contents:
            first["content"] += as_blocks(content)
    if "tool_calls" in second:
        first["tool_calls"] = first.get("tool_calls", []) + second["tool_calls"]

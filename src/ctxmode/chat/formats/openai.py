"""Writes OpenAI Chat messages."""

import re
from functools import lru_cache

from ctxmode.chat.formats.messages import Json, Message, Part, as_blocks, copied

_REASONING = ("reasoning_content", "reasoning")  # DeepSeek's and Qwen's; vLLM's and OpenRouter's
_NOT_IN_NAMES = re.compile(r"[\s<|\\/>]+")


@lru_cache(maxsize=256)
def _valid_name(name: str) -> str:
    return _NOT_IN_NAMES.sub("_", name)[:64]


def write(messages: list[Message]) -> Json:
    done: list[Json] = []
    media: list[Part] = []  # a tool message cannot hold images, so they follow the results
    for message in messages:
        if (bare := message.bare) and not media and not (done and "tool_calls" in done[-1]):
            done.append(bare | {"name": _valid_name(message.name)} if message.name else bare.copy())
            continue
        before = done[-1] if done else {}
        if message.role == "tool":
            for part in message.parts:
                if part.kind == "result":
                    done.append(_result(message, part, is_legacy=bool(before.get("function_call"))))
                    media += part.media if message.is_edited or message.format != "openai" else ()
                    before = done[-1]
            continue
        if media:
            done.append(before := {"role": "user", "content": _content(media, is_native=False)})
            media = []
        is_native = message.format == "openai"
        one = _as_given(message) if is_native and not message.is_edited else _written(message, is_native)
        if message.name:
            one["name"] = _valid_name(message.name)
        is_same_step = one["role"] == before.get("role") == "assistant" and not one.get("function_call")
        if is_same_step and ("tool_calls" in before or not is_native):
            _join(before, one)
        elif is_native or one["role"] == "user" or one["content"] or "tool_calls" in one:
            done.append(one)
    if media:
        done.append({"role": "user", "content": _content(media, is_native=False)})
    return {"messages": done}


def _as_given(message: Message) -> Json:
    one: Json = copied(message.raw)
    if not one.get("tool_calls"):
        one.pop("tool_calls", None)
        one["content"] = one.get("content") or ""
    if isinstance(one.get("audio"), dict):
        one["audio"] = {"id": one["audio"].get("id")}  # a reply has the sound too; a request must not
    return one


def _result(message: Message, part: Part, *, is_legacy: bool) -> Json:
    given: Json = copied(message.raw) if message.format == "openai" else {}
    link = {"role": "function", "name": part.id} if is_legacy else {"role": "tool", "tool_call_id": part.id}
    is_whole = given.get("content") and not message.is_edited
    return given | link | {"content": given["content"] if is_whole else part.text}


def _written(message: Message, is_native: bool) -> Json:
    one: Json = {"role": message.role} | (copied(message.raw) if is_native else {})
    one.pop("tool_calls", None)
    if not any(part.kind == "thinking" for part in message.parts):
        one |= {key: "" for key in _REASONING if key in one}  # DeepSeek refuses a call without the field

    def is_content(part: Part) -> bool:
        has_place = bool(part.raw) if is_native else message.role == "user"
        return part.kind == "text" or (part.kind != "call" and has_place)

    one["content"] = _content(list(filter(is_content, message.parts)), is_native)
    calls = [_call(part, is_native) for part in message.parts if part.kind == "call"]
    if one.pop("function_call", None) and calls:
        one["function_call"] = calls.pop(0)["function"]
    if calls:
        one["tool_calls"] = calls
    return one


def _content(parts: list[Part], is_native: bool) -> str | list[Json]:
    blocks = [copied(p.raw) if is_native and p.raw and not p.is_cut else _block(p) for p in parts]
    if all(block["type"] == "text" for block in blocks):
        return "\n\n".join(block["text"] for block in blocks)
    return blocks


def _block(part: Part) -> Json:
    if part.kind == "image" and part.text:
        detail = {"detail": part.name} if part.name in ("low", "high", "original") else {}
        return {"type": "image_url", "image_url": {"url": part.text} | detail}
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
    contents = [one["content"] for one in (first, second) if one.get("content")]
    if all(isinstance(content, str) for content in contents):
        first["content"] = "\n\n".join(contents)
    else:
        first["content"] = [block for content in contents for block in as_blocks(content)]
    if "tool_calls" in second:
        first["tool_calls"] = first.get("tool_calls", []) + second["tool_calls"]

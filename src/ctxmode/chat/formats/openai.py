"""Writes OpenAI Chat messages."""

import re
from functools import lru_cache

from ctxmode.chat.formats.messages import Json, Message, Part, copied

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
        if media and message.role != "tool":
            done.append({"role": "user", "content": _content(media, is_native=False)})
            media = []
        is_native = message.format == "openai"
        if message.role == "tool":
            for part in message.parts:
                if part.kind == "result":
                    done.append(
                        _result(message, part, is_legacy=bool(done and done[-1].get("function_call")))
                    )
                    media += part.media if message.is_edited or not is_native else ()
            continue
        if message.is_edited or not is_native:
            one = _written(message, is_native)
        else:
            one = copied(message.raw)
            if not one.get("tool_calls"):
                one.pop("tool_calls", None)
                one["content"] = one.get("content") or ""
            if isinstance(one.get("audio"), dict):
                one["audio"] = {"id": one["audio"].get("id")}  # a reply has the sound too; a request must not
        if message.name:
            one["name"] = _valid_name(message.name)
        is_reply = one["role"] == "assistant"
        if (
            is_reply
            and done
            and done[-1]["role"] == "assistant"
            and not one.get("function_call")
            and ("tool_calls" in done[-1] or not is_native)
        ):
            _join(done[-1], one)
        elif is_native or one["role"] == "user" or one["content"] or "tool_calls" in one:
            done.append(one)
    if media:
        done.append({"role": "user", "content": _content(media, is_native=False)})
    return {"messages": done}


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
    shown = [
        part
        for part in message.parts
        if part.kind == "text"
        or (part.kind != "call" and (part.raw if is_native else message.role == "user"))
    ]
    one["content"] = _content(shown, is_native)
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
    return given | {
        "id": part.id,
        "type": "function",
        "function": {"name": part.name, "arguments": part.text},
    }


def _join(first: Json, second: Json) -> None:
    contents = [one["content"] for one in (first, second) if one.get("content")]
    if all(isinstance(content, str) for content in contents):
        first["content"] = "\n\n".join(contents)
    else:
        lists = ([{"type": "text", "text": c}] if isinstance(c, str) else c for c in contents)
        first["content"] = [block for blocks in lists for block in blocks]
    if "tool_calls" in second:
        first["tool_calls"] = first.get("tool_calls", []) + second["tool_calls"]

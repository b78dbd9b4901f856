"""Reads a message of any of the three formats into parts."""

import json
from collections.abc import Mapping
from typing import Any, get_args

from msgspec.json import encode

from ctxmode.chat.formats.messages import Format, Json, Message, Part, as_text
from ctxmode.errors import BadInput

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}
_TEXTS = ("text", "input_text", "output_text")
_OPENAI_BLOCKS = ("text", "image_url", "video_url", "audio_url", "input_audio", "file", "refusal")


def checked_format(name: str) -> Format:
    known: tuple[Format, ...] = get_args(Format)
    if name not in known:
        raise BadInput(f"There is no format {name!r}. Use one of: {', '.join(known)}.")
    return known[known.index(name)]


def as_json(value: object) -> Any:
    """A private copy of dicts, lists and SDK objects, as plain JSON data."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_dumped)
        return json.loads(text.encode("utf-8", "replace"))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"A message must be JSON data or an SDK's object: {error}.") from None


def _dumped(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, by_alias=True)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"it holds a {type(value).__name__}")


def format_of(raw: Json) -> Format:
    content = raw.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    types = [str(block.get("type")) for block in blocks]
    if "tool_calls" in raw or "tool_call_id" in raw:
        return "openai"
    if "role" not in raw or any(t.startswith(("input_", "output_")) and t != "input_audio" for t in types):
        return "responses"
    if any(kind not in _OPENAI_BLOCKS for kind in types) or any("cache_control" in b for b in blocks):
        return "anthropic"
    return "openai" if "type" not in raw else "anthropic" if "text" in types else "responses"


def without_breakpoints(raw: Json) -> Json:
    """Cache breakpoints belong to one request, not to the history."""
    if not isinstance(content := raw.get("content"), list) or b"cache_control" not in encode(content):
        return raw
    blocks = [
        without_breakpoints({key: value for key, value in block.items() if key != "cache_control"})
        if isinstance(block, dict)
        else block
        for block in content
    ]
    return raw | {"content": blocks}


def read(raw: Json, format: str) -> Message:
    try:
        role, parts = _read_item(raw) if format == "responses" and _is_item(raw) else _read_message(raw)
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"lacks {error}" if isinstance(error, KeyError) else "has a field of the wrong type"
        raise BadInput(f"The message {as_text(raw)[:120]} {problem}.") from None
    name = raw.get("name") if role != "tool" and "role" in raw else ""
    return Message(role, parts, format, raw, name if isinstance(name, str) else "")


def _is_item(raw: Json) -> bool:
    return bool(raw["type"] != "message") if "type" in raw else "id" in raw and "role" not in raw


def _read_message(raw: Json) -> tuple[str, list[Part]]:
    if raw["role"] not in _ROLES:
        raise BadInput(f"A message's role is one of {', '.join(_ROLES)}, not {raw['role']!r}.")
    role = _ROLES[raw["role"]]
    if role == "tool":
        return role, [_result(raw.get("tool_call_id") or "", raw.get("content"), raw)]
    parts = _parts(raw.get("content"))
    if reasoning := raw.get("reasoning_content"):
        parts.insert(0, Part("thinking", as_text(reasoning)))
    for call in raw.get("tool_calls") or ():
        called = call.get("function") or call["custom"]
        arguments = as_text(called.get("arguments", called.get("input", "{}")))
        parts.append(Part("call", arguments, str(call["id"]), str(called["name"]), call))
    if role != "assistant" and any(part.kind == "call" for part in parts):
        raise BadInput(f"Only the assistant calls tools, and this message's role is {raw['role']!r}.")
    return "tool" if role == "user" and any(part.kind == "result" for part in parts) else role, parts


def _read_item(raw: Json) -> tuple[str, list[Part]]:
    kind = raw.get("type", "")
    if kind in ("function_call", "custom_tool_call"):
        arguments = as_text(raw.get("arguments", raw.get("input", "{}")))
        return "assistant", [Part("call", arguments, str(raw["call_id"]), str(raw["name"]), raw)]
    if kind in ("function_call_output", "custom_tool_call_output"):
        return "tool", [_result(raw["call_id"], raw.get("output"), raw)]
    role = "tool" if kind.endswith(("_output", "_response")) else "assistant"
    return role, [Part("thinking" if kind == "reasoning" else "other", raw=raw)]


def _parts(content: object) -> list[Part]:
    if content is None or isinstance(content, str):
        return [] if content is None else [Part("text", content)]
    if not isinstance(content, list):
        raise BadInput(f"A message's content is text or a list of blocks, not {type(content).__name__}.")
    return [Part("text", block) if isinstance(block, str) else _part(block) for block in content]


def _part(block: Json) -> Part:
    kind = block["type"]
    if kind in _TEXTS:
        return Part("text", block["text"] + "", raw=block)
    if kind == "tool_use":
        return Part("call", as_text(block.get("input", {})), str(block["id"]), str(block["name"]), block)
    if kind == "tool_result":
        return _result(block["tool_use_id"], block.get("content"), block)
    if kind in ("thinking", "redacted_thinking"):
        return Part("thinking", raw=block)
    if kind in ("image", "image_url", "input_image"):
        image = block["image_url"] if isinstance(block.get("image_url"), dict) else block
        url = image.get("url") or image.get("image_url") or _source_url(block)
        return Part("image", url + "", name=str(image.get("detail") or ""), raw=block)
    if kind in ("document", "file", "input_file"):
        file = block.get("file") or block
        if url := file.get("file_data") or file.get("file_url") or _source_url(block):
            return Part("file", url + "", name=str(file.get("filename") or ""), raw=block)
    return Part("other", raw=block)


def _source_url(block: Json) -> str:
    source = block.get("source") or {}
    if source.get("type") == "base64":
        return f"data:{source['media_type']};base64,{source['data']}"
    return str(source.get("url", ""))


def _result(call: object, content: object, raw: Json) -> Part:
    is_blocks = isinstance(content, list) and all(isinstance(b, dict) and "type" in b for b in content)
    parts = _parts(content if is_blocks or content is None else as_text(content))
    text = "\n".join(part.text for part in parts if part.kind == "text")
    return Part("result", text, str(call), raw=raw, media=tuple(p for p in parts if p.kind != "text"))

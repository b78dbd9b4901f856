"""Reads a message of any of the three formats into parts."""

from ctxmode.chat.formats.messages import Json, Message, Part, as_text, is_encoded, leaves
from ctxmode.errors import BadInput

CALLS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
}
"""The Responses items that an app answers with a `…_output` item, and where each has its arguments."""
_SETTINGS = ("additional_tools", "configuration_update")  # items that hold for all the turns after them
_ROLES = ("system", "user", "assistant", "tool", "developer", "function")
_SAME_ROLE = {"developer": "system", "function": "tool"}
_LINKS = ("call_id", "tool_use_id", "approval_request_id", "id")
_WORDS = "text", "content", "data", "output", "result", "stdout", "stderr", "logs", "title", "url", "refusal"
_TEXTS = ("text", "input_text", "output_text")
_OPENAI_BLOCKS = ("text", "image_url", "video_url", "audio_url", "input_audio", "file", "refusal")


def format_of(raw: Json) -> str:
    content = raw.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    types = [str(block.get("type")) for block in blocks]
    if "tool_calls" in raw or "tool_call_id" in raw:
        return "openai"
    if "role" not in raw or any(t.startswith(("input_", "output_")) and t != "input_audio" for t in types):
        return "responses"
    if any(kind not in _OPENAI_BLOCKS for kind in types) or any("cache_control" in b for b in blocks):
        return "anthropic"
    if "clear_at" in raw or "output_config" in raw:
        return "anthropic"
    return "openai" if "type" not in raw else "anthropic" if "text" in types else "responses"


def read(raw: Json, format: str) -> Message:
    try:
        role, parts = _read_item(raw) if format == "responses" and _is_item(raw) else _read_message(raw)
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"lacks {error}" if isinstance(error, KeyError) else "has a field of the wrong type"
        raise BadInput(f"The message {as_text(raw)[:120]} {problem}.") from None
    name = raw.get("name") if role != "tool" and "role" in raw else ""
    message = Message(role, parts, format, raw, name if isinstance(name, str) else "")
    message.is_plain = role in ("user", "assistant") and all(part.kind == "text" for part in parts)
    text = raw.get("content")
    if message.is_plain and isinstance(text, str) and text.strip() and len(raw) == 2 + bool(message.name):
        message.bare = {"role": role, "content": text}
    return message


def _is_item(raw: Json) -> bool:
    """Anything but a message. A reference to a stored item may have only its id."""
    return bool(raw["type"] != "message") if raw.get("type") else "id" in raw and "role" not in raw


def _read_message(raw: Json) -> tuple[str, list[Part]]:
    if raw["role"] not in _ROLES:
        raise BadInput(f"A message's role is one of {', '.join(_ROLES)}, not {raw['role']!r}.")
    role = _SAME_ROLE.get(raw["role"]) or raw["role"]
    if role == "tool":
        # A legacy function's result and its call are linked by its name.
        call = raw["name"] if raw["role"] == "function" else raw.get("tool_call_id") or ""
        return role, [_result(call, raw.get("content"), raw)]
    parts = _parts(raw.get("content") or raw.get("refusal") or raw.get("content"))
    if reasoning := raw.get("reasoning_content") or raw.get("reasoning"):
        parts.insert(0, Part("thinking", as_text(reasoning)))
    if called := raw.get("function_call"):
        name = _text(called["name"])
        parts.append(Part("call", as_text(called.get("arguments", "{}")), name, name))
    for call in raw.get("tool_calls") or ():
        called = call.get("function") or call["custom"]
        arguments = as_text(called.get("arguments", called.get("input", "{}")))
        parts.append(Part("call", arguments, str(call["id"]), str(called["name"]), call))
    if role != "assistant" and any(part.kind == "call" for part in parts):
        raise BadInput(f"Only the assistant calls tools, and this message's role is {raw['role']!r}.")
    return "tool" if role == "user" and any(part.kind == "result" for part in parts) else role, parts


def _read_item(raw: Json) -> tuple[str, list[Part]]:
    kind = raw.get("type") or ""
    if kind in CALLS:
        arguments = as_text(raw.get(CALLS[kind], raw.get("actions", "{}")))
        name = raw["name"] if kind in ("function_call", "custom_tool_call") else kind.removesuffix("_call")
        return "assistant", [Part("call", arguments, str(raw["call_id"]), str(name), raw)]
    if kind.removesuffix("_output") in CALLS:
        return "tool", [_output(kind, raw)]
    if kind in _SETTINGS:
        return "system", [_other(raw)]
    if kind == "reasoning":
        return "assistant", [Part("thinking", raw=raw)]
    return "tool" if kind.endswith(("_output", "_response")) else "assistant", [_other(raw)]


def _output(kind: str, raw: Json) -> Part:
    call, output = raw.get("call_id") or raw.get("id", ""), raw.get("output")
    if kind == "computer_call_output":
        return _result(call, [raw["output"] | {"type": "input_image"}], raw)
    if kind != "shell_call_output":
        return _result(call, output, raw)
    printed = (run[stream] for run in raw["output"] for stream in ("stdout", "stderr") if run[stream])
    result = _result(call, "\n".join(printed), raw)
    result.is_error = any(run["outcome"].get("exit_code") != 0 for run in raw["output"])
    return result


def _parts(content: object) -> list[Part]:
    if content is None or isinstance(content, str):
        return [] if content is None else [Part("text", content)]
    if not isinstance(content, list):
        raise BadInput(f"A message's content is text or a list of blocks, not {type(content).__name__}.")
    return [Part("text", block) if isinstance(block, str) else _part(block) for block in content]


def _part(block: Json) -> Part:
    kind = block["type"]
    if kind in _TEXTS:
        return Part("text", _text(block["text"]), raw=block)
    if kind == "tool_use":
        return Part("call", as_text(block.get("input", {})), str(block["id"]), str(block["name"]), block)
    if kind == "tool_result":
        return _result(block["tool_use_id"], block.get("content"), block)
    if kind in ("thinking", "redacted_thinking"):
        return Part("thinking", raw=block)
    if kind in ("image", "image_url", "input_image"):
        image = block["image_url"] if isinstance(block.get("image_url"), dict) else block
        url = image.get("url") or image.get("image_url") or _source_url(block)
        return Part("image", _text(url), name=str(image.get("detail") or ""), raw=block)
    if kind in ("document", "file", "input_file"):
        file = block.get("file") or block
        if url := file.get("file_data") or file.get("file_url") or _source_url(block):
            return Part("file", _text(url), name=str(file.get("filename") or ""), raw=block)
    return _other(block)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _other(raw: Json) -> Part:
    words = (text for key, text in leaves(raw) if key in _WORDS and text and not is_encoded(key, text))
    link = next((str(raw[key]) for key in _LINKS if raw.get(key)), "")
    return Part("other", "\n".join(words), link, raw=raw)


def _source_url(block: Json) -> str:
    source = block.get("source") or {}
    if source.get("type") == "base64":
        return f"data:{source['media_type']};base64,{source['data']}"
    return str(source.get("url", ""))


def _result(call: object, content: object, raw: Json) -> Part:
    is_blocks = isinstance(content, list) and all(isinstance(b, dict) and "type" in b for b in content)
    parts = _parts(content if is_blocks or content is None else as_text(content))
    text = "\n".join(part.text for part in parts if part.kind == "text")
    media = tuple(part for part in parts if part.kind != "text")
    is_error = bool(raw.get("is_error")) or raw.get("status") == "failed"
    return Part("result", text, str(call), raw=raw, media=media, is_error=is_error)

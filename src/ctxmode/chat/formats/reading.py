"""Reads a message of any of the three formats into parts."""

from ctxmode.chat.formats.messages import Json, Message, Part, as_text, is_encoded, leaves
from ctxmode.errors import BadInput

CALL_ARGUMENTS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
}
"""The Responses items that an app answers with a `…_output` item, and where each has its arguments."""
QUOTED_CHARACTERS = 120  # of a message, in an error about it

_LASTING_ITEMS = ("additional_tools", "configuration_update")  # these hold for all the turns after them
_ROLES = ("system", "user", "assistant", "tool", "developer", "function")
_ROLE_SYNONYMS = {"developer": "system", "function": "tool"}
_ID_KEYS = ("call_id", "tool_use_id", "approval_request_id", "id")
_WORD_KEYS = frozenset(
    ("text", "content", "data", "output", "result", "stdout", "stderr", "logs", "title", "url", "refusal")
)
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_OPENAI_BLOCKS = ("text", "image_url", "video_url", "audio_url", "input_audio", "file", "refusal")


def format_of(raw: Json) -> str:
    """The format that a message's shape suggests."""
    if "tool_calls" in raw or "tool_call_id" in raw:
        return "openai"
    content = raw.get("content")
    blocks = []
    if isinstance(content, list):
        blocks = [block for block in content if isinstance(block, dict)]
    types = {str(block.get("type")) for block in blocks}
    foreign_types = types.difference(_OPENAI_BLOCKS)
    if "role" not in raw or any(kind.startswith(("input_", "output_")) for kind in foreign_types):
        return "responses"
    if foreign_types or "clear_at" in raw or "output_config" in raw:
        return "anthropic"
    if any("cache_control" in block or block.get("citations") for block in blocks):
        return "anthropic"
    if "type" not in raw:
        return "openai"
    return "anthropic" if "text" in types else "responses"


def read(raw: Json, format: str) -> Message:
    """A message with its parts, not yet measured.

    Raises:
        BadInput: A field is missing, or has the wrong type.
    """
    try:
        if format == "responses" and _is_item(raw):
            role, parts = _read_item(raw)
        else:
            role, parts = _read_message(raw)
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"lacks {error}" if isinstance(error, KeyError) else "has a field of the wrong type"
        raise BadInput(f"The message {as_text(raw)[:QUOTED_CHARACTERS]} {problem}.") from None

    message = Message(role, parts, format, raw)
    name = raw.get("name")
    if isinstance(name, str) and role != "tool" and "role" in raw:
        message.name = name
    message.is_plain = role in ("user", "assistant") and all(part.kind == "text" for part in parts)
    content = raw.get("content")
    has_no_other_field = len(raw) == (3 if message.name else 2)
    if message.is_plain and has_no_other_field and isinstance(content, str) and content.strip():
        message.bare = {"role": role, "content": content}
    return message


def _is_item(raw: Json) -> bool:
    """Anything but a message. A reference to a stored item may have only its id."""
    if raw.get("type"):
        return bool(raw["type"] != "message")
    return "id" in raw and "role" not in raw


def _read_message(raw: Json) -> tuple[str, list[Part]]:
    given_role = raw["role"]
    if given_role not in _ROLES:
        raise BadInput(f"A message's role is one of {', '.join(_ROLES)}, not {given_role!r}.")
    role = _ROLE_SYNONYMS.get(given_role) or given_role
    content = raw.get("content")
    if given_role == "function":  # a legacy function's result and its call are linked by its name
        return role, [_result(raw["name"], content, raw)]
    if role == "tool":
        return role, [_result(raw.get("tool_call_id") or "", content, raw)]

    if not content and raw.get("refusal"):
        content = raw["refusal"]
    parts = _content_parts(content)
    reasoning = raw.get("reasoning_content") or raw.get("reasoning")
    if reasoning:
        parts.insert(0, Part("thinking", as_text(reasoning)))
    parts += _chat_calls(raw)
    kinds = {part.kind for part in parts}
    if "call" in kinds and role != "assistant":
        raise BadInput(f"Only the assistant calls tools, and this message's role is {given_role!r}.")
    if "result" in kinds and role == "user":
        role = "tool"
    return role, parts


def _chat_calls(raw: Json) -> list[Part]:
    calls = []
    legacy = raw.get("function_call")
    if legacy:
        name = _checked_text(legacy["name"])
        calls.append(Part("call", as_text(legacy.get("arguments", "{}")), id=name, name=name))
    for call in raw.get("tool_calls") or ():
        function = call.get("function") or call["custom"]
        arguments = function.get("arguments", function.get("input", "{}"))
        calls.append(_call(call["id"], function["name"], arguments, call))
    return calls


def _read_item(raw: Json) -> tuple[str, list[Part]]:
    kind = raw.get("type") or ""
    if kind in CALL_ARGUMENTS:
        arguments = raw.get(CALL_ARGUMENTS[kind], raw.get("actions", "{}"))
        is_named = kind in ("function_call", "custom_tool_call")
        name = raw["name"] if is_named else kind.removesuffix("_call")
        return "assistant", [_call(raw["call_id"], name, arguments, raw)]
    if kind.removesuffix("_output") in CALL_ARGUMENTS:
        return "tool", [_output(kind, raw)]
    if kind in _LASTING_ITEMS:
        return "system", [_other(raw)]
    if kind == "reasoning":
        return "assistant", [Part("thinking", raw=raw)]
    if kind.endswith(("_output", "_response")):
        return "tool", [_other(raw)]
    return "assistant", [_other(raw)]


def _output(kind: str, raw: Json) -> Part:
    call_id = raw.get("call_id") or raw.get("id", "")
    if kind == "computer_call_output":
        return _result(call_id, [raw["output"] | {"type": "input_image"}], raw)
    if kind != "shell_call_output":
        return _result(call_id, raw.get("output"), raw)
    printed = []
    for run in raw["output"]:
        printed += [run["stdout"], run["stderr"]]
    result = _result(call_id, "\n".join(filter(None, printed)), raw)
    result.is_error = any(run["outcome"].get("exit_code") != 0 for run in raw["output"])
    return result


def _content_parts(content: object) -> list[Part]:
    if content is None:
        return []
    if isinstance(content, str):
        return [Part("text", content)]
    if not isinstance(content, list):
        raise BadInput(f"A message's content is text or a list of blocks, not {type(content).__name__}.")
    return [_block_part(block) for block in content]


def _block_part(block: Json | str) -> Part:
    if isinstance(block, str):
        return Part("text", block)
    kind = block["type"]
    if kind in _TEXT_BLOCKS:
        return Part("text", _checked_text(block["text"]), raw=block)
    if kind == "tool_use":
        return _call(block["id"], block["name"], block.get("input", {}), block)
    if kind == "tool_result":
        return _result(block["tool_use_id"], block.get("content"), block)
    if kind in ("thinking", "redacted_thinking"):
        return Part("thinking", raw=block)
    if kind in ("image", "image_url", "input_image"):
        image = block["image_url"] if isinstance(block.get("image_url"), dict) else block
        url = image.get("url") or image.get("image_url") or _source_url(block)
        return Part("image", _checked_text(url), name=str(image.get("detail") or ""), raw=block)
    if kind in ("document", "file", "input_file"):
        file = block.get("file") or block
        url = file.get("file_data") or file.get("file_url") or _source_url(block)
        if url:
            return Part("file", _checked_text(url), name=str(file.get("filename") or ""), raw=block)
    part = _other(block)
    if kind == "document" and (block.get("source") or {}).get("type") == "text":
        # Its data is words, whatever it looks like.
        data = _checked_text(block["source"]["data"])
        if is_encoded("data", data) or not part.text:
            part.text = f"{part.text}\n{data}".strip() or "[an empty document]"
    return part


def _call(call_id: object, name: object, arguments: object, raw: Json) -> Part:
    return Part("call", as_text(arguments), id=str(call_id), name=str(name), raw=raw, program=_program(raw))


def _result(call_id: object, content: object, raw: Json) -> Part:
    if content is not None and not _is_blocks(content):
        content = as_text(content)
    parts = _content_parts(content)
    loads: list[str] = []
    for part in parts:
        loads += part.loads
    return Part(
        "result",
        "\n".join(part.text for part in parts if part.kind == "text"),
        id=str(call_id),
        raw=raw,
        media=tuple(part for part in parts if part.kind != "text"),
        program=_program(raw),
        loads=tuple(loads),
        is_error=bool(raw.get("is_error")) or raw.get("status") == "failed",
    )


def _other(raw: Json) -> Part:
    is_addition = raw.get("type") == "tool_addition"
    words = []
    loads = []
    for key, text in leaves(raw):
        if key in _WORD_KEYS and text and not is_encoded(key, text):
            words.append(text)
        elif key == "tool_name" or (key == "name" and is_addition):
            loads.append(text)
    link = next((str(raw[key]) for key in _ID_KEYS if raw.get(key)), "")
    return Part("other", "\n".join(words), id=link, raw=raw, program=_program(raw), loads=tuple(loads))


def _program(raw: Json) -> str:
    """The id of the running code that a block names as its caller, if it is not the model."""
    caller = raw.get("caller")
    if not isinstance(caller, dict) or caller.get("type") == "direct":
        return ""
    return str(caller.get("tool_id") or caller.get("caller_id") or caller.get("type") or "")


def _is_blocks(content: object) -> bool:
    if not isinstance(content, list):
        return False
    return all(isinstance(block, dict) and "type" in block for block in content)


def _checked_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _source_url(block: Json) -> str:
    source = block.get("source") or {}
    if source.get("type") == "base64":
        return f"data:{source['media_type']};base64,{source['data']}"
    return str(source.get("url", ""))

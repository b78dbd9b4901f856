"""Writes OpenAI Responses items. A message is native when it was given in this format."""

from ctxmode.chat.formats.messages import Json, Message, Part, copied, parts_of
from ctxmode.chat.formats.reading import CALL_ARGUMENTS

ItemTypes = dict[int, str]
"""The type of item that each call and result is written as, by the part's `id()`."""


def write(messages: list[Message]) -> Json:
    """The request's `input`."""
    items: list[Json] = []
    types = _item_types(parts_of(message for message in messages if not message.is_plain))
    for message in messages:
        is_native = message.format == "responses"
        if message.bare and (is_native or message.role == "user"):
            items.append(message.bare.copy())
            continue
        given = copied(message.raw) if is_native else {}
        if given and any(types.get(id(part), part.type) != part.type for part in message.parts):
            given = {}
            while items and items[-1].get("type") == "reasoning":
                items.pop()  # it is refused without the item that it led to
        if given and not message.is_edited:
            items.append(given)
        else:
            items += _from_parts(message, given, types)
    return {"input": _without_lone_reasoning(items)}


def _item_types(parts: list[Part]) -> ItemTypes:
    """A built-in tool's step that has no place for a slice is written as a function's."""
    types = {}
    calls = {}
    for part in parts:
        if part.kind == "call":
            calls[part.id] = part
            keeps_type = part.type == "custom_tool_call" or (part.type in CALL_ARGUMENTS and not part.is_cut)
            types[id(part)] = part.type if keeps_type else "function_call"
        elif part.kind == "result":
            call = calls[part.id]
            call_type = types[id(call)]
            is_cut_screenshot = part.is_cut and call_type == "computer_call"
            keeps_type = part.type == f"{call_type}_output" and not is_cut_screenshot
            if not keeps_type and call_type != "custom_tool_call":
                call_type = "function_call"
            types[id(call)] = call_type
            types[id(part)] = f"{call_type}_output"
    return types


def _from_parts(message: Message, given: Json, types: ItemTypes) -> list[Json]:
    items = []
    content = message.parts
    if message.role != "user":
        content = [part for part in content if part.kind == "text" and part.text]
    if content:
        items.append(_message(message.role, content, given if "content" in given else {}))
    for part in message.parts:
        item_type = types.get(id(part))
        if not item_type:
            continue
        item = given or {"type": item_type, "call_id": part.id}
        if part.kind == "call":
            items.append(item | {"name": part.name, CALL_ARGUMENTS[item_type]: part.text})
        else:
            items.append(item | {"output": _output(part, given)})
    return items


def _output(part: Part, given: Json) -> str | list[Json]:
    if given.get("type") == "shell_call_output":
        outcomes = [run["outcome"] for run in given["output"]]
        failures = [outcome for outcome in outcomes if outcome.get("exit_code") != 0]
        return [{"stdout": part.text, "stderr": "", "outcome": (failures or outcomes)[0]}]
    if not part.media:
        return part.text
    return [_block(inner, is_native=False) for inner in (Part("text", part.text), *part.media)]


def _message(role: str, parts: list[Part], given: Json) -> Json:
    item: Json = {"role": role}
    if role == "assistant":
        item["type"] = "message"  # some compatible servers need it
    item |= given
    if any(part.kind != "text" for part in parts):
        return item | {"content": [_block(part, is_native=bool(given)) for part in parts]}
    text = "\n\n".join(part.text for part in parts)
    if role == "assistant" and "id" in given:
        return item | {"content": [{"type": "output_text", "text": text, "annotations": []}]}
    return item | {"content": text}


def _block(part: Part, is_native: bool) -> Json:
    if is_native and part.raw and not part.is_cut:
        return dict(copied(part.raw))
    if part.kind == "image" and part.text:
        return {"type": "input_image", "image_url": part.text, "detail": part.name or "auto"}
    if part.kind == "file" and part.text.startswith("data:"):
        return {"type": "input_file", "filename": part.name or "file.pdf", "file_data": part.text}
    if part.kind == "file":
        return {"type": "input_file", "file_url": part.text}
    return {"type": "input_text", "text": part.words}


def _without_lone_reasoning(items: list[Json]) -> list[Json]:
    """Reasoning is refused without the model's own item after it."""
    kept: list[Json] = []
    for item in reversed(items):
        if item.get("type") != "reasoning" or (kept and _is_from_model(kept[-1])):
            kept.append(item)
    return kept[::-1]


def _is_from_model(item: Json) -> bool:
    return item.get("role", "assistant") == "assistant" and not str(item.get("type")).endswith("_output")

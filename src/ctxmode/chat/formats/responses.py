"""Writes OpenAI Responses items."""

from ctxmode.chat.formats.messages import Json, Message, Part, copied
from ctxmode.chat.formats.reading import CALLS


def write(messages: list[Message]) -> Json:
    items: list[Json] = []
    kinds = _kinds([part for message in messages if not message.is_plain for part in message.parts])
    for message in messages:
        is_native = message.format == "responses"
        if (bare := message.bare) and (is_native or message.role == "user"):
            items.append(bare.copy())
            continue
        given = copied(message.raw) if is_native else {}
        if given and any(kinds.get(id(part), part.type) != part.type for part in message.parts):
            given = {}
            while items and items[-1].get("type") == "reasoning":
                items.pop()  # it is refused without the item that it led to
        if given and not message.is_edited:
            items.append(given)
            continue
        if said := [part for part in message.parts if message.role == "user" or _has_text(part)]:
            items.append(_message(message, said, given if "content" in given else {}))
        for part in message.parts:
            if kind := kinds.get(id(part)):
                item = given or {"type": kind, "call_id": part.id}
                if part.kind == "call":
                    items.append(item | {"name": part.name, CALLS[kind]: part.text})
                else:
                    items.append(item | {"output": _output(part, given)})
    return {"input": _without_lone_reasoning(items)}


def _kinds(parts: list[Part]) -> dict[int, str]:
    """Each call's and result's type. A built-in tool's step with no place for a slice is a function's."""
    kinds, calls = {}, {}
    for part in parts:
        if part.kind == "call":
            is_own = part.type == "custom_tool_call" or (part.type in CALLS and not part.is_cut)
            calls[part.id], kinds[id(part)] = id(part), part.type if is_own else "function_call"
        elif part.kind == "result":
            kind = kinds[call := calls[part.id]]
            is_own = part.type == f"{kind}_output" and not (part.is_cut and kind == "computer_call")
            kinds[call] = kind if is_own or kind == "custom_tool_call" else "function_call"
            kinds[id(part)] = f"{kinds[call]}_output"
    return kinds


def _output(part: Part, given: Json) -> str | list[Json]:
    if given.get("type") == "shell_call_output":
        outcome = max((run["outcome"] for run in given["output"]), key=lambda one: one.get("exit_code") != 0)
        return [{"stdout": part.text, "stderr": "", "outcome": outcome}]
    return [_block(one) for one in (Part("text", part.text), *part.media)] if part.media else part.text


def _without_lone_reasoning(items: list[Json]) -> list[Json]:
    """Reasoning is refused without the model's own item after it."""
    kept: list[Json] = []
    for item in reversed(items):
        if item.get("type") != "reasoning" or (kept and _is_models(kept[-1])):
            kept.append(item)
    return kept[::-1]


def _is_models(item: Json) -> bool:
    return item.get("role", "assistant") == "assistant" and not str(item.get("type")).endswith("_output")


def _has_text(part: Part) -> bool:
    return part.kind == "text" and bool(part.text)


def _message(message: Message, parts: list[Part], given: Json) -> Json:
    # Some compatible servers need the type of an assistant's message.
    one = {"role": message.role} | ({"type": "message"} if message.role == "assistant" else {}) | given
    if any(part.kind != "text" for part in parts):
        blocks = [copied(p.raw) if given and p.raw and not p.is_cut else _block(p) for p in parts]
        return one | {"content": blocks}
    text = "\n\n".join(part.text for part in parts)
    if message.role == "assistant" and "id" in given:
        return one | {"content": [{"type": "output_text", "text": text, "annotations": []}]}
    return one | {"content": text}


def _block(part: Part) -> Json:
    if part.kind == "image" and part.text:
        return {"type": "input_image", "image_url": part.text, "detail": part.name or "auto"}
    if part.kind == "file" and part.text.startswith("data:"):
        return {"type": "input_file", "filename": part.name or "file.pdf", "file_data": part.text}
    if part.kind == "file":
        return {"type": "input_file", "file_url": part.text}
    return {"type": "input_text", "text": part.words}

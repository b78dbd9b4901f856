"""Writes OpenAI Responses items."""

from ctxmode.chat.formats.messages import Json, Message, Part, copied
from ctxmode.chat.formats.openai import left_out


def write(messages: list[Message]) -> Json:
    items: list[Json] = []
    for message in messages:
        is_native = message.format == "responses"
        if (bare := message.bare) and (is_native or message.role == "user"):
            items.append(bare.copy())
            continue
        if is_native and not message.is_edited:
            items.append(copied(message.raw))
            continue
        given = copied(message.raw) if is_native else {}
        if said := [part for part in message.parts if _is_content(part, message)]:
            items.append(_message(message, said, given if "role" in given else {}))
        for part in message.parts:
            if part.kind == "call":
                key = "input" if given.get("type") == "custom_tool_call" else "arguments"
                call = {"type": "function_call", "call_id": part.id, "name": part.name}
                items.append(call | given | {key: part.text})
            elif part.kind == "result":
                kind = part.type if part.type == "custom_tool_call_output" else "function_call_output"
                blocks = [_block(one) for one in (Part("text", part.text), *part.media)]
                output = blocks if part.media else part.text
                items.append(given | {"type": kind, "call_id": part.id, "output": output})
    return {"input": _without_lone_reasoning(items)}


def _without_lone_reasoning(items: list[Json]) -> list[Json]:
    """Reasoning is refused without the model's own item after it."""
    kept: list[Json] = []
    for item in reversed(items):
        if item.get("type") != "reasoning" or (kept and _is_models(kept[-1])):
            kept.append(item)
    return kept[::-1]


def _is_models(item: Json) -> bool:
    return item.get("role", "assistant") == "assistant" and not item.get("type", "").endswith("_output")


def _is_content(part: Part, message: Message) -> bool:
    return (part.kind == "text" and (bool(part.text) or message.role == "user")) or message.role == "user"


def _message(message: Message, parts: list[Part], given: Json) -> Json:
    # Some compatible servers need the type of an assistant's message.
    one = {"role": message.role} | ({"type": "message"} if message.role == "assistant" else {}) | given
    if any(part.kind != "text" for part in parts):
        return one | {
            "content": [copied(p.raw) if given and p.raw and not p.is_cut else _block(p) for p in parts]
        }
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
    return {"type": "input_text", "text": part.text if part.kind == "text" else left_out(part)}

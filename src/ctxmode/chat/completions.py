"""Takes the messages and the usage out of a provider's whole reply, or out of the events of its stream."""

import json
from typing import Any, NamedTuple

from ctxmode.chat.formats.messages import Json, as_text
from ctxmode.chat.formats.reading import QUOTED_CHARACTERS
from ctxmode.errors import BadInput

_RESPONSE_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_UNFINISHED_STATUSES = ("failed", "cancelled", "queued", "in_progress")
_ANTHROPIC_EVENTS = ("message_", "content_block_", "ping")
_WHOLE_FIELDS = ("role", "id", "type", "name")  # some servers repeat these in every chunk


class Completion(NamedTuple):
    """A model's reply."""

    messages: list[Json]
    format: str
    body: Json
    """The reply as a whole, with its `usage` if it reported any."""


def is_stream_event(raw: Json) -> bool:
    """Whether it is one piece of a streamed reply."""
    if str(raw.get("type")).startswith(("response.", *_ANTHROPIC_EVENTS)):
        return True
    choices = raw.get("choices")
    if not isinstance(choices, list):
        return False
    has_delta = any(isinstance(choice, dict) and "delta" in choice for choice in choices)
    return raw.get("object") == "chat.completion.chunk" or (has_delta and "message" not in choices[0])


def read_completion(raw: Json) -> Completion | None:
    """A whole reply of any of the three APIs. None if this is no such thing.

    Raises:
        BadInput: It is an error, is unfinished, or has no message or several to choose from.
    """
    if "role" not in raw:
        _check_succeeded(raw)
    if "choices" in raw:
        return Completion([_only_message(raw["choices"])], "openai", raw)
    if raw.get("object") == "response" or ("output" in raw and not raw.keys() & {"type", "role"}):
        if raw.get("status") in _UNFINISHED_STATUSES:
            raise BadInput(f"The response's status is {raw['status']}. Add one that has finished.")
        items = raw.get("output")
        if not (items and isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise BadInput("The response has no `output` items to add.")
        return Completion(items, "responses", raw)
    if raw.get("type") == "message" and "usage" in raw and "content" in raw:
        return Completion([{"role": "assistant", "content": raw["content"]}], "anthropic", raw)
    return None


def read_stream(events: list[Any]) -> Completion:
    """The reply that all the events of a stream add up to.

    Raises:
        BadInput: They are not a stream's events, or it failed or did not finish.
    """
    if not events:
        raise BadInput("The stream is empty, or was read already. Keep its events in a list, and add that.")
    for event in events:
        if isinstance(event, dict):
            _check_succeeded(event)
    if not any(isinstance(event, dict) and is_stream_event(event) for event in events):
        raise BadInput("This list is no stream's events. To add several messages, call add_messages.")
    try:
        whole = _joined(events)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise BadInput(f"An event of the stream is missing or cannot be read ({error!r:.80}).") from None
    completion = read_completion(whole) if whole else None
    if completion is None:
        raise BadInput("The stream did not finish. Add all of its events, or the text that you want kept.")
    return completion


def _check_succeeded(raw: Json) -> None:
    if raw.get("type") == "error" or (raw.get("error") and "type" not in raw):
        error = as_text(raw.get("error") or raw)[:QUOTED_CHARACTERS]
        raise BadInput(f"This is a provider's error, and no reply: {error}.")


def _only_message(choices: Any) -> Json:
    match choices:
        case [{"message": dict(message)}]:
            return {"role": "assistant"} | message
        case [_, _, *_]:
            raise BadInput(f"The completion has {len(choices)} choices. Add the message of the one you use.")
    raise BadInput("The completion has no `choices[0].message` to add.")


def _joined(events: list[Json]) -> Json | None:
    """The reply as it would have come unstreamed. None if its end is missing."""
    kinds = [event.get("type") for event in events]
    if "message_start" in kinds:
        return _joined_message(events) if "message_stop" in kinds else None
    for event in events:
        if event.get("type") in _RESPONSE_ENDINGS:
            # Some servers leave the items out of the last event.
            items = [done["item"] for done in events if done.get("type") == "response.output_item.done"]
            response: Json = event["response"]
            return response | {"output": response.get("output") or items}
    return _joined_completion(events)


def _joined_completion(chunks: list[Json]) -> Json | None:
    messages: dict[int, Json] = {}
    usage = None
    is_finished = False
    for chunk in chunks:
        usage = chunk.get("usage") or usage
        for choice in chunk.get("choices") or ():
            _add_delta(messages.setdefault(choice.get("index", 0), {}), choice.get("delta") or {})
            is_finished = is_finished or bool(choice.get("finish_reason"))
    if not is_finished:
        return None
    for message in messages.values():
        for call in message.get("tool_calls", ()):
            call.pop("index", None)
    return {"choices": [{"message": message} for message in messages.values()], "usage": usage}


def _add_delta(whole: Json, delta: Json) -> None:
    """Text is appended, and each item of a list goes on with the earlier one of its `index`."""
    for key, value in delta.items():
        if isinstance(value, dict):
            _add_delta(whole.setdefault(key, {}), value)
        elif isinstance(value, list):
            for item in value:
                _add_item(whole.setdefault(key, []), item)
        elif isinstance(value, str) and key not in _WHOLE_FIELDS:
            whole[key] = whole.get(key, "") + value
        elif value not in (None, ""):
            whole[key] = value


def _add_item(items: list[Json], item: Json) -> None:
    for earlier in reversed(items):
        is_another_call = item.get("id") and item["id"] != earlier.get("id")
        if "index" in item and item["index"] == earlier.get("index") and not is_another_call:
            _add_delta(earlier, item)
            return
    items.append({})
    _add_delta(items[-1], item)


def _joined_message(events: list[Json]) -> Json:
    blocks: dict[int, Json] = {}
    usage: Json = {}
    for event in events:
        match event["type"]:
            case "message_start":
                usage |= event["message"].get("usage") or {}
                blocks.update(enumerate(event["message"].get("content") or ()))
            case "message_delta":
                usage |= {key: value for key, value in (event.get("usage") or {}).items() if value}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                _add_to_block(blocks[event["index"]], event["delta"])
    for block in blocks.values():
        arguments = block.pop("partial_json", "")
        if arguments:
            block["input"] = json.loads(arguments)
    return {"type": "message", "role": "assistant", "content": list(blocks.values()), "usage": usage}


def _add_to_block(block: Json, delta: Json) -> None:
    for key, value in delta.items():
        if key == "citation":
            block["citations"] = [*(block.get("citations") or ()), value]
        elif key != "type" and value is not None:
            block[key] = (block.get(key) or "") + value

"""Writes Anthropic's `system` and `messages`."""

import re

import msgspec

from ctxmode.chat.formats.messages import Json, Message, Part, as_blocks, copied

NOTHING_SAID = "(continue)"
_NOT_IN_IDS = re.compile(r"[^\w-]", re.ASCII)
_DIRECTIVES = ("clear_at", "output_config")


def write(messages: list[Message]) -> Json:
    system: list[Json] = []
    done: list[Json] = []
    directives: list[Json] = []  # what `system` has no place for, and must follow a user's message
    ids = _Ids()
    for message in messages:
        if (bare := message.bare) and not (done and done[-1]["role"] == message.role):
            done.append(bare.copy())
            continue
        is_native = message.format == "anthropic"
        role = "user" if message.role == "tool" else message.role
        blocks = [block for part in message.parts if (block := _block(part, is_native, role, ids))]
        more = {key: copied(message.raw[key]) for key in _DIRECTIVES if is_native and key in message.raw}
        if role == "system" and (more or any(block["type"] != "text" for block in blocks)):
            (done or directives).append({"role": role, **more} | ({"content": blocks} if blocks else {}))
        elif role == "system" and not (is_native and done):
            system += blocks
        elif done and done[-1]["role"] == role and done[-1].keys() == {"role", "content"}:
            done[-1]["content"] = as_blocks(done[-1]["content"]) + blocks
        elif blocks or role == "user":
            done.append({"role": role, "content": blocks})
    if not done or done[0]["role"] != "user":
        done.insert(0, {"role": "user", "content": []})
    done[1:1] = directives
    for one in done:
        if isinstance(one.get("content"), list):
            one["content"] = _shortest(one["content"]) or NOTHING_SAID
    if done[-1]["role"] == "assistant":
        _end_without_space(done[-1])
    return ({"system": _shortest(system)} if system else {}) | {"messages": done}


class _Ids:
    """Calls' ids must be unique in a request, and other providers reuse theirs."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        self._used: set[str] = set()

    def of(self, part: Part) -> str:
        if part.kind == "call":
            name = _NOT_IN_IDS.sub("_", part.id) or "call"
            while name in self._used:
                name += f"_{len(self._used)}"
            self._used.add(name)
            self._latest[part.id] = name
        return self._latest.get(part.id, part.id)


def _block(part: Part, is_native: bool, role: str, ids: _Ids) -> Json | None:
    given: Json = copied(part.raw) if is_native and part.raw else {}
    if part.kind == "text":
        block = given if given and not part.is_cut else {"type": "text", "text": part.text}
        return block if part.text.strip() else None
    if part.kind == "call":
        return given | {"type": "tool_use", "id": ids.of(part), "name": part.name, "input": _input(part.text)}
    if part.kind == "result":
        if not given or part.is_cut:
            inner = (_block(one, False, role, ids) for one in (Part("text", part.text), *part.media))
            given["content"] = [block for block in inner if block] if part.media else part.text
        return given | {"type": "tool_result", "tool_use_id": ids.of(part)}
    if given or role != "user":
        return given
    if part.kind in ("image", "file") and part.text:
        return {"type": "image" if part.kind == "image" else "document", "source": _source(part.text)}
    return {"type": "text", "text": part.words}


def _input(arguments: str) -> Json:
    try:
        return msgspec.json.decode(arguments or "{}", type=Json)
    except msgspec.DecodeError:
        return {"input": arguments}


def _source(url: str) -> Json:
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    head, _, data = url.partition(",")
    return {"type": "base64", "media_type": head[len("data:") :].partition(";")[0], "data": data}


def _shortest(blocks: list[Json]) -> str | list[Json]:
    is_bare = len(blocks) == 1 and blocks[0].keys() == {"type", "text"}
    return blocks[0]["text"] if is_bare else blocks


def _end_without_space(message: Json) -> None:
    if isinstance(message["content"], str):
        message["content"] = message["content"].rstrip()
    elif (last := message["content"][-1])["type"] == "text":
        last["text"] = last["text"].rstrip()

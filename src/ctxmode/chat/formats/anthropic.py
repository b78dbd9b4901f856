"""Writes Anthropic's `system` and `messages`. A message is native when it was given in this format."""

import re

import msgspec

from ctxmode.chat.formats.messages import Json, Message, Part, as_blocks, copied

NOTHING_SAID = "(continue)"
_NOT_IN_IDS = re.compile(r"[^\w-]", re.ASCII)
_SYSTEM_MESSAGE_FIELDS = ("clear_at", "output_config")


def write(messages: list[Message]) -> Json:
    """The request's `messages`, and its `system` if it has one."""
    system: list[Json] = []
    written: list[Json] = []
    directives: list[Json] = []  # what `system` has no place for, and must follow a user's message
    ids = _CallIds()
    for message in messages:
        if message.bare and not (written and written[-1]["role"] == message.role):
            written.append(message.bare.copy())
            continue
        new = _message(message, ids)
        is_system = message.role == "system"
        if is_system and _is_directive(new):
            (written or directives).append(new)
        elif is_system and not (written and message.format == "anthropic"):
            system += new.get("content", [])
        else:
            _add(written, new)

    _open_with_user(written, directives)
    for new in written:
        if isinstance(new.get("content"), list):
            new["content"] = _shortest(new["content"]) or NOTHING_SAID
    if written[-1]["role"] == "assistant":
        _end_without_space(written[-1])
    if system:
        return {"system": _shortest(system), "messages": written}
    return {"messages": written}


class _CallIds:
    """Calls' ids must be unique in a request, and other providers reuse theirs."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        self._used: set[str] = set()

    def for_call(self, given: str) -> str:
        unique = _NOT_IN_IDS.sub("_", given) or "call"
        while unique in self._used:
            unique += f"_{len(self._used)}"
        self._used.add(unique)
        self._latest[given] = unique
        return unique

    def for_result(self, given: str) -> str:
        return self._latest.get(given, given)


def _message(message: Message, ids: _CallIds) -> Json:
    is_native = message.format == "anthropic"
    role = "user" if message.role == "tool" else message.role
    blocks = [_block(part, role, ids, is_native=is_native) for part in message.parts]
    new: Json = {"role": role}
    if role == "system" and is_native:
        new |= {key: copied(message.raw[key]) for key in _SYSTEM_MESSAGE_FIELDS if key in message.raw}
    if role != "system" or any(blocks):
        new["content"] = list(filter(None, blocks))
    return new


def _is_directive(system_message: Json) -> bool:
    """Whether it has more than text."""
    if any(key in system_message for key in _SYSTEM_MESSAGE_FIELDS):
        return True
    return any(block["type"] != "text" for block in system_message.get("content", []))


def _add(written: list[Json], new: Json) -> None:
    """Roles alternate, so a message joins one of its own role."""
    previous = written[-1] if written else {}
    if previous.get("role") == new["role"] and previous.keys() == {"role", "content"}:
        previous["content"] = as_blocks(previous["content"]) + new.get("content", [])
    elif new.get("content") or new["role"] == "user":
        written.append(new)


def _open_with_user(written: list[Json], directives: list[Json]) -> None:
    """A user's message comes first, or else a compaction. The directives follow the first such message."""
    first_blocks = as_blocks(written[0]["content"]) if written else []
    opens_with_compaction = bool(first_blocks) and first_blocks[0]["type"] == "compaction"
    if not written or not (written[0]["role"] == "user" or opens_with_compaction):
        written.insert(0, {"role": "user", "content": []})
    if directives:
        roles = [message["role"] for message in written]
        after_user = roles.index("user") + 1 if "user" in roles else len(roles)
        written[after_user:after_user] = directives


def _block(part: Part, role: str, ids: _CallIds, *, is_native: bool) -> Json | None:
    given: Json = copied(part.raw) if is_native and part.raw else {}
    is_as_given = bool(given) and not part.is_cut
    if part.kind == "text":
        if not part.text.strip():
            return None
        return given if is_as_given else {"type": "text", "text": part.text}
    if part.kind == "call":
        call = {"type": "tool_use", "id": ids.for_call(part.id), "name": part.name}
        return given | call | {"input": _input(part.text)}
    if part.kind == "result":
        if not is_as_given:
            given["content"] = _result_content(part, ids)
        return given | {"type": "tool_result", "tool_use_id": ids.for_result(part.id)}
    if given or role != "user":
        return given
    if part.kind == "image" and part.text:
        return {"type": "image", "source": _source(part.text)}
    if part.kind == "file":
        return {"type": "document", "source": _source(part.text)}
    return {"type": "text", "text": part.words}


def _result_content(result: Part, ids: _CallIds) -> str | list[Json]:
    if not result.media:
        return result.text
    parts = (Part("text", result.text), *result.media)
    blocks = [_block(part, "user", ids, is_native=False) for part in parts]
    return list(filter(None, blocks))


def _input(arguments: str) -> Json:
    try:
        return msgspec.json.decode(arguments or "{}", type=Json)
    except msgspec.DecodeError:
        return {"input": arguments}


def _source(url: str) -> Json:
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    header, _, data = url.partition(",")
    media_type = header.removeprefix("data:").partition(";")[0]
    return {"type": "base64", "media_type": media_type, "data": data}


def _shortest(blocks: list[Json]) -> str | list[Json]:
    if len(blocks) == 1 and blocks[0].keys() == {"type", "text"}:
        return str(blocks[0]["text"])
    return blocks


def _end_without_space(message: Json) -> None:
    """A reply that the model is to continue must not end in white space."""
    content = message["content"]
    if isinstance(content, str):
        message["content"] = content.rstrip()
    elif content[-1]["type"] == "text":
        content[-1]["text"] = content[-1]["text"].rstrip()

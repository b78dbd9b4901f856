"""The tool with which a model reads back what its window shows only as a slice."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from ctxmode.chat.agent.folding import record_of
from ctxmode.chat.agent.tools import read_call, split_reminders
from ctxmode.chat.formats.messages import Json, Message, Part
from ctxmode.chat.log.history import History
from ctxmode.chat.slices import handle_of, source_of
from ctxmode.errors import CtxmodeError
from ctxmode.modes.excerpt import excerpt

NAME = "read_back"
DESCRIPTION = (
    "Read an earlier tool result, argument or message that was shortened or retired. Such a text gives its "
    "handle, as ctx:…, and may mark each gap with its lines, as [… 12-80]. Never write such a mark yourself."
)
_FIELDS = {
    "handle": "The handle, such as ctx:abcdefghijk",
    "lines": "The lines to read, such as 12-80",
    "question": "What to look for, when the lines are not known",
}


class _Arguments(msgspec.Struct):
    """What a model passes to the tool."""

    handle: str
    lines: str | int | None = None
    question: str | None = None


def definition(format: str) -> Json:
    """The tool, as a request in this format lists it."""
    properties = {name: {"type": "string", "description": text} for name, text in _FIELDS.items()}
    schema = {"type": "object", "properties": properties, "required": ["handle"]}
    tool = {"name": NAME, "description": DESCRIPTION}
    if format == "anthropic":
        return tool | {"input_schema": schema}
    if format == "responses":
        return {"type": "function", **tool, "parameters": schema, "strict": False}
    return {"type": "function", "function": tool | {"parameters": schema}}


def read_back(history: History, arguments: str | Json, budget: int) -> str:
    """A model's mistake is answered in words, as a tool's result, so that it can try again."""
    try:
        wanted = _parse(arguments)
        part = _find(history, wanted.handle)
        if part is None:
            return f"Error: this conversation has no {wanted.handle:.40}. Check the handle."
        source = source_of(part)
        if wanted.question and not wanted.lines:
            return history.slicer.digest(source, wanted.question, budget)
        return excerpt(source, str(wanted.lines or "1-"), budget, "HANDLE").text
    except (CtxmodeError, msgspec.DecodeError) as error:
        return f"Error: {error}"


def _parse(arguments: str | Json) -> _Arguments:
    if not isinstance(arguments, str):
        wanted = msgspec.convert(arguments, _Arguments)
    elif arguments.lstrip().startswith("{"):
        wanted = msgspec.json.decode(arguments, type=_Arguments)
    else:
        wanted = _Arguments(handle=arguments)
    wanted.handle = "ctx:" + wanted.handle.strip("[] ").removeprefix("ctx:")
    return wanted


def _find(history: History, handle: str) -> Part | None:
    results: dict[str, Part] = {}
    for message in reversed(history.messages):
        results.update((part.id, part) for part in message.parts if part.kind == "result")
        for part in _readable(message, results):
            if handle_of(part.text) == handle:
                return part
    return None


def _readable(message: Message, results: dict[str, Part]) -> Iterator[Part]:
    """What a handle may stand for: a part, an argument, a call with its result, an output, or the message."""
    for part in message.parts:
        yield part
        if part.kind == "call":
            yield from (Part("text", text) for _, text in read_call(part).texts)
            if part.id in results:
                yield Part("text", record_of(part, results[part.id]))
        elif part.kind == "result":
            output, reminders = split_reminders(part.text)
            if reminders:
                yield replace(part, text=output)
    yield Part("text", message.text)

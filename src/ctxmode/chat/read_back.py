"""The tool with which a model reads back what its window shows only as a slice."""

import msgspec

from ctxmode.chat.formats.messages import Json, Part
from ctxmode.chat.log.history import History
from ctxmode.chat.slices import digest, handle_of, source_of
from ctxmode.errors import CtxmodeError
from ctxmode.modes.excerpt import excerpt

NAME = "read_back"
_DESCRIPTION = (
    "Read more of an earlier tool result or message that was shortened. Such a text starts with its handle, "
    "as [ctx:…], and marks each gap with its lines, as [… 12-80]."
)
_FIELDS = {
    "handle": "The handle, such as ctx:abcdefghijk",
    "lines": "The lines to read, such as 12-80",
    "question": "What to look for, when the lines are not known",
}


class _Arguments(msgspec.Struct):
    handle: str
    lines: str | int | None = None
    question: str | None = None


def definition(format: str) -> Json:
    properties = {name: {"type": "string", "description": text} for name, text in _FIELDS.items()}
    schema = {"type": "object", "properties": properties, "required": ["handle"]}
    tool = {"name": NAME, "description": _DESCRIPTION}
    if format == "anthropic":
        return tool | {"input_schema": schema}
    if format == "responses":
        return {"type": "function", **tool, "parameters": schema, "strict": False}
    return {"type": "function", "function": tool | {"parameters": schema}}


def read_back(history: History, arguments: str | Json, budget: int) -> str:
    """A model's mistake is answered in words, as a tool's result, so that it can try again."""
    try:
        if isinstance(arguments, str):
            is_json = arguments.lstrip().startswith("{")
            arguments = msgspec.json.decode(arguments) if is_json else {"handle": arguments}
        asked = msgspec.convert(arguments, _Arguments)
        asked.handle = "ctx:" + asked.handle.strip("[] ").removeprefix("ctx:")
        parts = (part for one in reversed(history.messages) for part in (*one.parts, Part("text", one.text)))
        if (part := next((part for part in parts if handle_of(part.text) == asked.handle), None)) is None:
            return f"Error: this conversation has no {asked.handle[:40]}. Check the handle."
        if asked.question and not asked.lines:
            return digest(source_of(part), asked.question, budget)
        return excerpt(source_of(part), str(asked.lines or "1-"), budget, "HANDLE").text
    except (CtxmodeError, msgspec.DecodeError) as error:
        return f"Error: {error}"

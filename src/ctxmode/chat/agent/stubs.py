"""What stands in a window where a retired text stood."""

import re
from typing import Any

import msgspec
from msgspec.structs import replace

from ctxmode.chat.agent import tools
from ctxmode.chat.agent.activity import Body
from ctxmode.chat.formats.costs import part_tokens
from ctxmode.chat.formats.messages import Counter, Part, as_text

STUB_TOKENS = 25  # about
_LONGEST_OPENING = 120  # characters
_LISTED_NAMES = re.compile(r"lines retired · [^\]]{1,300} · had ([\w. -]+)\]")
_WRITTEN_FROM_TEXT = ("content", "input")  # writers copy a block's other fields, on every build


def showing(part: Part, text: str, count: Counter) -> Part:
    """A call with other arguments, or a result with another output."""
    if text == part.text:
        return part
    raw = {key: value for key, value in (part.raw or {}).items() if key not in _WRITTEN_FROM_TEXT}
    shown = replace(part, text=text, raw=raw, is_cut=True, whole=part.whole or part.text)
    shown.tokens = part_tokens(shown, count)
    return shown


def without(body: Body, part: Part, *, recall: str, names: list[str], count: Counter) -> Part:
    """The part that holds a body, with the call that reads it back, and some of its names, in its place."""
    lines = body.text.count("\n") + 1
    listed = f" · had {' '.join(names)}" if names else ""
    stub = f"[{lines} lines retired · {recall}{listed}]"
    if part.kind == "result":
        status = tools.exit_line(body.text) if body.call.tool in tools.SHELLS else ""
        return showing(part, f"{status}\n{stub}".lstrip() + body.notes, count)
    if body.text in body.call.command or body.text == body.call.arguments:
        opening = body.text.partition("\n")[0][:_LONGEST_OPENING]
        stub = f"{opening}\n{stub}"
    if body.text == body.call.arguments:
        return showing(part, stub, count)
    arguments = _replaced(msgspec.json.decode(part.text), body.text, stub)
    return showing(part, as_text(arguments), count)


def names_in_stubs(part: Part) -> list[str]:
    """The names that `without` left in a part."""
    return _LISTED_NAMES.findall(part.text) if part.is_cut else []


def _replaced(value: Any, old: str, new: str) -> Any:
    """Arguments keep their shape, so that they still show how the tool is called."""
    if isinstance(value, dict):
        return {key: _replaced(inner, old, new) for key, inner in value.items()}
    if isinstance(value, list):
        return [_replaced(inner, old, new) for inner in value]
    return new if value == old else value

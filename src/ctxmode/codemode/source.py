"""A script's text: as models write it, its options, and what it tells of a failure."""

import re
from typing import Annotated

import msgspec

from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.decoding import valid

MAX_SCRIPT = 1 << 20  # characters
_FENCED = re.compile(r"(\s*+)```\w*+[ \t]*+(\r?\n.*\n)[ \t]*+```", re.DOTALL)
_ONE_FUNCTION = re.compile(r"((?:\s|//.*+)*+)(\(\s*)?async\s*(?:function\s*)?\(")
_LAST_CALL = re.compile(r"(\w+)\(\)(?:\.(?:then|catch)\(.*\))?;?")
_ABSENT = re.compile(
    r"\b(?:set(?:Timeout|Interval)|require|process|fetch) is not defined|could not load module"
)
_THROWS_VALUE = re.compile(r"\bthrow\s+(?:[\"'`{\d]|null\b)")


class Options(msgspec.Struct, forbid_unknown_fields=True):
    max_output_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None
    timeout_ms: Annotated[float, msgspec.Meta(gt=0)] | None = None


def read_script(code: str) -> tuple[str, Options]:
    """The body of an async function, whose lines keep their numbers, and the options on its first line."""
    if len(code) > MAX_SCRIPT:
        raise TooLarge(f"The script has {len(code):,} characters, and the limit is {MAX_SCRIPT:,}.")
    code = valid(code).rstrip()
    if fenced := _FENCED.fullmatch(code):
        code = fenced[1] + fenced[2].rstrip()
    found = re.match(r"\s*//[ \t]*@options:(.*)", code)
    try:
        return _awaited(code), msgspec.json.decode(found[1], type=Options) if found else Options()
    except msgspec.DecodeError as error:
        example = '// @options: {"max_output_tokens": 2000, "timeout_ms": 120000}'
        raise BadInput(f"The script's options are wrong: {error}. Write: {example}") from None


def _awaited(code: str) -> str:
    """Models also write one async function, called or not, or end with `main()`, and await none of them."""
    if found := _ONE_FUNCTION.match(code):
        before, rest = code[: found.end(1)], code[found.end(1) :]
        ending = 'return typeof $script === "function" ? $script() : $script'
        return f"{before}const $script = {'await ' if found[2] else ''}{rest}\n{ending}"
    before, _, last = code.rpartition("\n")
    called = _LAST_CALL.fullmatch(last)
    if called and re.search(rf"\basync function {called[1]}\b|\b{called[1]} = async\b", before):
        return f"{before}\nreturn {last}"
    return code


def explained(code: str, message: str, line: int) -> tuple[str, int]:
    """The engine's message and line, with what the script's text adds to them."""
    lines = code.split("\n")
    if _ABSENT.search(message) or (0 < line <= len(lines) and re.match(r"\s*import\b", lines[line - 1])):
        return f"{message}. Scripts have no timers, imports, files or network: use tools.", line
    if not line and "reject" not in code:
        # Only an Error has a stack, so a plain value's line is known when one line alone throws such.
        throws = [number for number, own in enumerate(lines, 1) if _THROWS_VALUE.search(own)]
        line = throws[0] if len(throws) == 1 else 0
    return message, line

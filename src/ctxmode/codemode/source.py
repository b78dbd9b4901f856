"""A script's text: as models write it, its options, and what it tells of a failure."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.decoding import valid

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_SCRIPT = 1 << 20  # characters
_FENCED = re.compile(r"(\s*+)```\w*+[ \t]*+(\r?\n.*\n)[ \t]*+```", re.DOTALL)
_ONE_FUNCTION = re.compile(r"(?>(?:\s|//.*+)*)(?=\(?\s*async\s*(?:function\s*)?\()")
_ASYNC_NAME = re.compile(r"\basync\s+function\s+(\w+)|\b(\w++)\s*=\s*async\b")
_LONG_INTEGER = "-?[1-9][0-9]{15,}"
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
        options = msgspec.json.decode(found[1], type=Options) if found else Options()
    except msgspec.DecodeError as error:
        example = '// @options: {"max_output_tokens": 2000, "timeout_ms": 120000}'
        raise BadInput(f"The script's options are wrong: {error}. Write: {example}") from None
    return _calling_one_function(_watching_calls(_keeping_digits(code))), options


def _keeping_digits(code: str) -> str:
    """A 64-bit id written in the script is the same value as that id in a result."""
    if not re.search(_LONG_INTEGER, code):
        return code

    def kept(node: "SgNode") -> str:
        is_key = (parent := node.parent()) and parent.field("key") == node
        return f'"{node.text()}"' if is_key else f'JSON.parse("{node.text()}")'

    kinds = [{"kind": "number"}, {"kind": "unary_expression"}]
    return _rewritten(code, kept, any=kinds, regex=f"^{_LONG_INTEGER}$")


def _watching_calls(code: str) -> str:
    """Hand the prelude each promise that a statement such as `main();` drops."""
    starts = [
        r"\(\s*async\b",
        *(rf"{declared or assigned}\(" for declared, assigned in _ASYNC_NAME.findall(code)),
    ]
    dropped = f"(?:{'|'.join(starts)})"
    if not re.search(rf"(?m)(?:^|[;{{}})]|else)[ \t]*{dropped}", code):
        return code
    rule = {"kind": "call_expression", "regex": f"^{dropped}", "inside": {"kind": "expression_statement"}}
    return _rewritten(code, lambda call: f"$watch({call.text()})", **rule)


def _calling_one_function(code: str) -> str:
    """Models also write one async function in place of its body."""
    if not (lead := _ONE_FUNCTION.match(code)):
        return code
    ending = 'return typeof $script === "function" ? $script() : $script'
    return f"{lead[0]}const $script = {code[lead.end() :]}\n{ending}"


def _rewritten(code: str, replacement: Callable[["SgNode"], str], **rule: Any) -> str:
    from ast_grep_py import SgRoot

    root = SgRoot(f";{code}", "javascript").root()  # a root leaves out the blank lines before it
    return root.commit_edits([node.replace(replacement(node)) for node in root.find_all(**rule)])[1:]


def explained(code: str, message: str, line: int) -> tuple[str, int]:
    """The engine's message and line, with what the script's text adds to them."""
    lines = code.split("\n")
    if _ABSENT.search(message) or (0 < line <= len(lines) and re.match(r"\s*import\b", lines[line - 1])):
        return f"{message}. Scripts have no timers, imports, files or network: use tools.", line
    if "cannot convert BigInt" in message:
        return f"{message}. To add to an integer over 2^53, write Number(x), or BigInt(x) to be exact.", line
    if not line and "reject" not in code:
        # Only an Error has a stack, so a plain value's line is known when one line alone throws such.
        throws = [number for number, own in enumerate(lines, 1) if _THROWS_VALUE.search(own)]
        line = throws[0] if len(throws) == 1 else 0
    return message, line

"""A script's text: as models write it, its options, and what it tells of a failure.

Every rewriting here leaves each line with its number.
"""

import re
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec

from ctxmode.codemode.tools.tool import MB
from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.decoding import valid

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_SCRIPT = MB  # characters

_FENCED = re.compile(
    r"""
    (?P<blanks> \s*+ ) ``` \w*+ [ \t]*+
    (?P<body> \r?\n .* \n )
    [ \t]*+ ```
    """,
    re.DOTALL | re.VERBOSE,
)
_OPTIONS_LINE = re.compile(r"\s*//[ \t]*@options:(?P<json>.*)")
_BEFORE_LONE_FUNCTION = re.compile(
    r"""
    (?> (?: \s | //.*+ )* )                             # blank space and comments,
    (?= \(? \s* async \s* (?: function \s* )? \( )      # before an async function with no name
    """,
    re.VERBOSE,
)
_LONG_INTEGER = "-?[1-9][0-9]{15,}"  # 2^53 has 16 digits
_MAKES_PROMISE = re.compile(r"\basync\b|\bnew\s+Promise\b")
_FUNCTION_KINDS = ("arrow_function", "function_declaration", "function_expression", "method_definition")

_MISSING_FEATURE = re.compile(
    r"\b(?:setTimeout|setInterval|require|process|fetch) is not defined|could not load module"
)
_IMPORT = re.compile(r"\s*import\b")
_THROWS_PLAIN_VALUE = re.compile(r"""\bthrow\s+(?:["'`{\d]|null\b)""")


class Options(msgspec.Struct, forbid_unknown_fields=True):
    """The limits that a script requests on its first line."""

    max_output_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None
    timeout_ms: Annotated[float, msgspec.Meta(gt=0)] | None = None

    @property
    def seconds(self) -> float | None:
        return self.timeout_ms / 1000 if self.timeout_ms else None


class _Edit(NamedTuple):
    """Text to put in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


def read_script(code: str) -> tuple[str, Options]:
    """The body of the async function to run, and the options on the script's first line.

    Raises:
        BadInput: The script is too long, or its options are wrong.
    """
    if len(code) > MAX_SCRIPT:
        raise TooLarge(f"The script has {len(code):,} characters, and the limit is {MAX_SCRIPT:,}.")
    code = valid(code).rstrip()
    fenced = _FENCED.fullmatch(code)
    if fenced:
        code = fenced["blanks"] + fenced["body"].rstrip()
    options = _read_options(code)
    code = _call_lone_function(code)
    code = _keep_long_integers(code)
    code = _track_promises(code)
    return code, options


def explain_failure(code: str, message: str, line: int) -> tuple[str, int]:
    """The engine's message and line, with what the script's text adds to them."""
    lines = code.split("\n")
    failed_line = lines[line - 1] if 0 < line <= len(lines) else ""
    if _MISSING_FEATURE.search(message) or _IMPORT.match(failed_line):
        return f"{message}. Scripts have no timers, imports, files or network: use tools.", line
    if "cannot convert BigInt" in message:
        return f"{message}. To add to an integer over 2^53, write Number(x), or BigInt(x) to be exact.", line
    if not line and "reject" not in code:
        # Only an Error has a stack, so a plain value's line is known when one line alone throws such.
        throws = [number for number, text in enumerate(lines, 1) if _THROWS_PLAIN_VALUE.search(text)]
        if len(throws) == 1:
            return message, throws[0]
    return message, line


def _read_options(code: str) -> Options:
    found = _OPTIONS_LINE.match(code)
    if not found:
        return Options()
    try:
        return msgspec.json.decode(found["json"], type=Options)
    except msgspec.DecodeError as error:
        example = '// @options: {"max_output_tokens": 2000, "timeout_ms": 120000}'
        raise BadInput(f"The script's options are wrong: {error}. Write: {example}") from None


def _call_lone_function(code: str) -> str:
    """Models also write one async function in place of its body."""
    before = _BEFORE_LONE_FUNCTION.match(code)
    if not before:
        return code
    call = 'return typeof $script === "function" ? $script() : $script'
    return f"{before[0]}const $script = {code[before.end() :]}\n{call}"


def _keep_long_integers(code: str) -> str:
    """Make a 64-bit id written in the script the same value as that id in a result."""
    if not re.search(_LONG_INTEGER, code):
        return code
    edits = []
    kinds = [{"kind": "number"}, {"kind": "unary_expression"}]
    for node in _find(code, any=kinds, regex=f"^{_LONG_INTEGER}$"):
        parent = node.parent()
        is_key = parent is not None and parent.field("key") == node
        quoted = f'"{node.text()}"'
        edits.append(_replace(node, quoted if is_key else f"JSON.parse({quoted})"))
    return _apply(code, edits)


def _track_promises(code: str) -> str:
    """Pass each promise that the script's own syntax makes to `$track`, in prelude.js.

    The engine tells nobody of a rejection that nothing handles.
    """
    if not _MAKES_PROMISE.search(code):
        return code
    kinds = [{"kind": kind} for kind in _FUNCTION_KINDS]
    new_promise = {"kind": "new_expression", "regex": r"^new\s+Promise\s*\("}
    openings: list[_Edit] = []
    closings: list[_Edit] = []
    for node in _find(code, any=[*kinds, new_promise]):
        parts = {child.kind(): child for child in node.children()}
        if node.kind() == "new_expression":
            openings.append(_before(node, "$track("))
            closings.append(_after(node, ")"))
        elif "async" in parts and "*" not in parts:
            openings += _open_wrapper(node, parts)
            closings.append(_after(node, ")(...$args)) }"))
    # Where several edits meet, inner nodes close first, and the next node opens last.
    return _apply(code, [*reversed(closings), *openings])


def _open_wrapper(function: "SgNode", parts: "dict[str, SgNode]") -> list[_Edit]:
    """Turn `async function f(x) {…}` into `function f(...$args) { return $track((async (x) => {…}`."""
    if function.kind() == "arrow_function":
        return [_before(function, "(...$args) => { return $track((")]
    parameters = parts["formal_parameters"]
    return [
        _replace(parts["async"], ""),
        _before(parameters, "(...$args) { return $track((async "),
        _after(parameters, " =>"),
    ]


def _find(code: str, **rule: Any) -> "list[SgNode]":
    """The nodes that match an ast-grep rule, outer ones first."""
    from ast_grep_py import SgRoot

    return SgRoot(code, "javascript").root().find_all(**rule)


def _replace(node: "SgNode", text: str) -> _Edit:
    span = node.range()
    return _Edit(span.start.index, span.end.index, text)


def _before(node: "SgNode", text: str) -> _Edit:
    start = node.range().start.index
    return _Edit(start, start, text)


def _after(node: "SgNode", text: str) -> _Edit:
    end = node.range().end.index
    return _Edit(end, end, text)


def _apply(code: str, edits: list[_Edit]) -> str:
    parts = []
    position = 0
    for edit in sorted(edits, key=attrgetter("start")):
        if edit.start >= position:  # `-1…` matches both as a whole and as its number
            parts += [code[position : edit.start], edit.text]
            position = edit.end
    return "".join(parts) + code[position:]

"""`symbols`, `references` and `match`: code by its syntax rather than its text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ctxmode.codemode.tools.files import Files, check_count
from ctxmode.codemode.tools.tool import Caller
from ctxmode.errors import BadInput, TooLarge, Unreadable
from ctxmode.readers.symbols import MAX_CHARACTERS, Symbol, language_of, symbols

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_CALL = re.compile(
    r"(?:^|_)(?:call|invocation)(?:_expression)?$"
    r"|^(?:new_expression|object_creation_expression|command_name|jsx_(?:opening|self_closing)_element)$"
)
_QUALIFIED = re.compile(
    r"attribute|member|access|selector|field_expression|scoped|qualified|generic|template|navigation|non_null"
)
_VARIABLE = re.compile(r"\$(\$\$)?([A-Z][A-Z0-9_]*)")
_ALIASES = {"c++": "cpp", "c#": "csharp", "golang": "go"}
_LONGEST_TEXT = 2000
# These grammars read a lone `f(x)` as a declaration or a conversion, so it is given a setting.
_AS_EXPRESSION = {
    "c": "void f() {{ x = {}; }}",
    "cpp": "void f() {{ x = {}; }}",
    "go": "func f() {{ {} }}",
    "csharp": "class C {{ void f() {{ x = {}; }} }}",
}


class Definition(Struct, omit_defaults=True):
    path: str
    name: str
    """After the names of its parents: `Cart.total`."""
    kind: str
    line: int
    last: int
    signature: str
    text: str = ""


class Reference(Struct):
    path: str
    line: int
    text: str
    caller: str
    """The definition that it stands in, or "" at the top level."""
    call: bool
    """False for an import, a type or another mention."""


class Match(Struct):
    path: str
    line: int
    last: int
    text: str
    captures: dict[str, str]


class Code:
    def __init__(self, files: Files) -> None:
        self._files = files

    def symbols(self, path: str = ".", name: str = "", glob: str = "", *, caller: Caller) -> list[Definition]:
        """Outline the functions, classes and other definitions of a file or folder.

        With `name`, find that definition, and give its source as `text`.
        """
        found: list[Definition] = []
        wanted = "." + name.replace("::", ".")
        for file, text, language in self._sources(path, glob, wanted.rpartition(".")[2], caller):
            lines = text.split("\n")
            for one in symbols(text, language):
                if not name or f".{one.path}".replace("::", ".").endswith(wanted):
                    body = "\n".join(lines[one.first - 1 : one.last]) if name else ""
                    found.append(
                        Definition(file, one.path, one.kind, one.line, one.last, one.signature, body)
                    )
            check_count(found)
        return found

    def references(
        self, name: str, path: str = ".", glob: str = "", mentions: bool = False, *, caller: Caller
    ) -> list[Reference]:
        """Find the callers and call sites of a function, method or class, by name.

        `mentions` adds imports and other uses. Comments and strings never count.
        """
        word = re.split(r"\.|::", name)[-1]
        if not word:
            raise BadInput("references needs a `name`.")
        found: list[Reference] = []
        exact = "^" + "".join(f"\\x{{{ord(character):x}}}" for character in word) + "$"
        for file, text, language in self._sources(path, glob, word, caller):
            lines, defined = text.split("\n"), symbols(text, language)
            for node in _named(text, language, exact):
                caller.check()
                line = node.range().start.line + 1
                around, is_call = _around(defined, line), _is_called(node)
                is_named = around and re.split(r"\W", around.name)[-1] == word
                is_definition = around and is_named and around.line <= line <= around.head_last
                if is_call or (mentions and not is_definition):
                    shown = lines[line - 1].strip()[:_LONGEST_TEXT]
                    found.append(Reference(file, line, shown, around.path if around else "", is_call))
            check_count(found)
        return found

    def match(
        self, pattern: str, path: str = ".", language: str = "", glob: str = "", *, caller: Caller
    ) -> list[Match]:
        """Find code by its structure, with an ast-grep pattern such as "fetch($URL, $$$REST)".

        $X stands for one node, and $$$XS for any number.
        """
        language = _ALIASES.get(language.lower()) or language_of(f".{language}") or language.lower()
        family = {"c": ("c", "cpp"), "typescript": ("typescript", "tsx")}.get(language, (language,))
        found: list[Match] = []
        complaint, was_usable = "", False
        # Only a file that holds the pattern's longest word is worth parsing.
        word = max(re.findall(r"(?<![\w$])\w+", pattern), key=len, default="")
        for file, text, own in self._sources(path, glob, "", caller):
            if language and own not in family:
                continue
            try:
                nodes, was_usable = _matches(_parse(text if word in text else "", own), pattern, own), True
            except RuntimeError as error:
                complaint = " ".join(str(error).partition("Stack backtrace")[0].split())
                continue
            for node in nodes:
                caller.check()
                span, shown = node.range(), node.text()[:_LONGEST_TEXT]
                found.append(
                    Match(file, span.start.line + 1, span.end.line + 1, shown, _captures(node, pattern, text))
                )
            check_count(found)
        if complaint and not was_usable:
            raise BadInput(f"{pattern[:80]!r} is not one piece of code in these files' language: {complaint}")
        if not was_usable:
            raise BadInput(
                f"There is no {language or 'source'} code in {path}. Check `path`, `glob` and `language`."
            )
        return found

    def _sources(self, path: str, glob: str, word: str, caller: Caller) -> Iterator[tuple[str, str, str]]:
        for file, text in self._files.texts(path, glob, caller, lambda text: word in text, language_of):
            if len(text) <= MAX_CHARACTERS and language_of(file):
                yield file, text, language_of(file)
            elif file.endswith(path.removeprefix("./")):
                if language_of(file):
                    raise TooLarge(
                        f"{path} is over the {MAX_CHARACTERS >> 20} MB limit on parsing. Use grep."
                    )
                raise Unreadable(f"There is no grammar for {path}. Use grep or slice.")


def _parse(text: str, language: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(text, language).root()


def _named(text: str, language: str, exact: str) -> "list[SgNode]":
    nodes = _parse(text, language).find_all(pattern="$NODE", regex=exact)
    return [
        node for node in nodes if node.is_leaf() and re.search("identifier|name|constant|word", node.kind())
    ]


def _around(defined: list[Symbol], line: int) -> Symbol | None:
    at = bisect_right(defined, line, key=lambda symbol: symbol.first) - 1
    while at >= 0 and defined[at].last < line:
        at = defined[at].parent
    return defined[at] if at >= 0 else None


def _is_called(node: "SgNode") -> bool:
    """Whether the name ends the thing that a call calls: `f()`, `a.f()`, `a::f<T>()`, `new F()`."""
    while parent := node.parent():
        following = node.next()
        after = following.text()[:1] if following else ""
        if parent.kind() == "token_tree":  # a Rust macro's arguments are not parsed
            return after == "("
        if _CALL.search(parent.kind()):
            return after not in (".", "-", ":", "&")
        if not _QUALIFIED.search(parent.kind()) or after not in ("", "<", "!"):
            return False
        node = parent
    return False


def _matches(root: "SgNode", pattern: str, language: str) -> "list[SgNode]":
    if language in _AS_EXPRESSION and re.fullmatch(r"[\w$.:>-]+\(.*\)", pattern.strip(), re.DOTALL):
        kind = "invocation_expression" if language == "csharp" else "call_expression"
        rule: Any = {"context": _AS_EXPRESSION[language].format(pattern), "selector": kind}
        return root.find_all(pattern=rule)
    return root.find_all(pattern=pattern)


def _captures(node: "SgNode", pattern: str, text: str) -> dict[str, str]:
    captured = {}
    for many, name in _VARIABLE.findall(pattern):
        nodes = node.get_multiple_matches(name) if many else list(filter(None, [node.get_match(name)]))
        start, end = (nodes[0].range().start.index, nodes[-1].range().end.index) if nodes else (0, 0)
        captured[name] = text[start : min(end, start + _LONGEST_TEXT)]
    return captured

"""`symbols`, `references` and `match`: code by its syntax rather than its text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ctxmode.codemode.tools.files import Files, check_count
from ctxmode.codemode.tools.tool import MB, Caller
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
_VARIABLE = re.compile(r"\$(?P<many>\$\$)?(?P<name>[A-Z][A-Z0-9_]*)")
_NAME_KIND = re.compile("identifier|name|constant|word")
_LITERAL_WORD = re.compile(r"(?<![\w$])\w+")
_ONE_CALL = re.compile(r"[\w$.:>-]+\(.*\)", re.DOTALL)
_DIALECTS = {"c": ("c", "cpp"), "typescript": ("typescript", "tsx")}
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
    """The code tools. Their docstrings are what a model is told of them."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def symbols(self, path: str = ".", name: str = "", glob: str = "", *, caller: Caller) -> list[Definition]:
        """Outline the functions, classes and other definitions of a file or folder.

        With `name`, find that definition, and give its source as `text`.
        """
        found: list[Definition] = []
        wanted = _dotted(name)
        for file, text, language in self._sources(path, glob, caller, holding=wanted.rpartition(".")[2]):
            lines = text.split("\n")
            for symbol in symbols(text, language):
                if name and not _dotted(symbol.path).endswith(wanted):
                    continue
                definition = Definition(
                    path=file,
                    name=symbol.path,
                    kind=symbol.kind,
                    line=symbol.line,
                    last=symbol.last,
                    signature=symbol.signature,
                )
                if name:
                    definition.text = "\n".join(lines[symbol.first - 1 : symbol.last])
                found.append(definition)
            check_count(found)
        return found

    def references(
        self, name: str, path: str = ".", glob: str = "", mentions: bool = False, *, caller: Caller
    ) -> list[Reference]:
        """Find the callers and call sites of a function, method or class, by name.

        `mentions` adds imports and other uses. Comments and strings never count.
        """
        word = _dotted(name).rpartition(".")[2]
        if not word:
            raise BadInput("references needs a `name`.")
        found: list[Reference] = []
        for file, text, language in self._sources(path, glob, caller, holding=word):
            lines = text.split("\n")
            defined = symbols(text, language)
            for node in _name_nodes(text, language, word):
                caller.check()
                line = node.range().start.line + 1
                enclosing = _enclosing(defined, line)
                is_call = _is_called(node)
                if is_call or (mentions and not _defines(enclosing, word, line)):
                    reference = Reference(
                        path=file,
                        line=line,
                        text=lines[line - 1].strip()[:_LONGEST_TEXT],
                        caller=enclosing.path if enclosing else "",
                        call=is_call,
                    )
                    found.append(reference)
            check_count(found)
        return found

    def match(
        self, pattern: str, path: str = ".", language: str = "", glob: str = "", *, caller: Caller
    ) -> list[Match]:
        """Find code by its structure, with an ast-grep pattern such as "fetch($URL, $$$REST)".

        $X stands for one node, and $$$XS for any number.
        """
        language = _ALIASES.get(language.lower()) or language_of(f".{language}") or language.lower()
        dialects = _DIALECTS.get(language, (language,))
        longest_word = max(_LITERAL_WORD.findall(pattern), key=len, default="")
        found: list[Match] = []
        complaint = ""
        was_usable = False
        for file, text, file_language in self._sources(path, glob, caller):
            if language and file_language not in dialects:
                continue
            # A file without that word cannot match, but the pattern is still tried in its language.
            root = _parse(text if longest_word in text else "", file_language)
            try:
                nodes = _matches(root, pattern, file_language)
            except RuntimeError as error:
                complaint = " ".join(str(error).partition("Stack backtrace")[0].split())
                continue
            was_usable = True
            for node in nodes:
                caller.check()
                span = node.range()
                match = Match(
                    path=file,
                    line=span.start.line + 1,
                    last=span.end.line + 1,
                    text=node.text()[:_LONGEST_TEXT],
                    captures=_captures(node, pattern, text),
                )
                found.append(match)
            check_count(found)

        if was_usable:
            return found
        if complaint:
            raise BadInput(f"{pattern!r:.80} is not one piece of code in these files' language: {complaint}")
        kind = language or "source"
        raise BadInput(f"There is no {kind} code in {path}. Check `path`, `glob` and `language`.")

    def _sources(
        self, path: str, glob: str, caller: Caller, *, holding: str = ""
    ) -> Iterator[tuple[str, str, str]]:
        """The name, text and language of each source file that holds a word."""
        too_large = f"is over the {MAX_CHARACTERS // MB} MB limit on parsing. Use grep."
        texts = self._files.texts(
            path, glob, caller, wants_text=lambda text: holding in text, wants_name=language_of
        )
        for file, text in texts:
            language = language_of(file)
            was_named = file.endswith(path.removeprefix("./"))
            if not language:
                if was_named:
                    raise Unreadable(f"There is no grammar for {path}. Use grep or slice.")
            elif len(text) <= MAX_CHARACTERS:
                yield file, text, language
            elif was_named:
                raise TooLarge(f"{path} {too_large}")
            else:
                caller.notes.add(f"{file} was not searched: it {too_large}")


def _dotted(name: str) -> str:
    return "." + name.replace("::", ".")


def _parse(text: str, language: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(text, language).root()


def _name_nodes(text: str, language: str, word: str) -> "list[SgNode]":
    escaped = "".join(f"\\x{{{ord(character):x}}}" for character in word)  # in Rust's syntax
    nodes = _parse(text, language).find_all(pattern="$NODE", regex=f"^{escaped}$")
    return [node for node in nodes if node.is_leaf() and _NAME_KIND.search(node.kind())]


def _enclosing(defined: list[Symbol], line: int) -> Symbol | None:
    index = bisect_right(defined, line, key=lambda symbol: symbol.first) - 1
    while index >= 0 and defined[index].last < line:
        index = defined[index].parent
    return defined[index] if index >= 0 else None


def _defines(symbol: Symbol | None, word: str, line: int) -> bool:
    if symbol is None or re.split(r"\W", symbol.name)[-1] != word:
        return False
    return symbol.line <= line <= symbol.head_last


def _is_called(node: "SgNode") -> bool:
    """Whether the name ends the thing that a call calls: `f()`, `a.f()`, `a::f<T>()`, `new F()`."""
    for parent in node.ancestors():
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
    if language in _AS_EXPRESSION and _ONE_CALL.fullmatch(pattern.strip()):
        kind = "invocation_expression" if language == "csharp" else "call_expression"
        rule: Any = {"context": _AS_EXPRESSION[language].format(pattern), "selector": kind}
        return root.find_all(pattern=rule)
    return root.find_all(pattern=pattern)


def _captures(match: "SgNode", pattern: str, text: str) -> dict[str, str]:
    captured = {}
    for is_many, name in _VARIABLE.findall(pattern):
        matched = match.get_multiple_matches(name) if is_many else [match.get_match(name)]
        nodes = [node for node in matched if node]
        captured[name] = ""
        if nodes:
            start = nodes[0].range().start.index
            end = nodes[-1].range().end.index
            captured[name] = text[start:end][:_LONGEST_TEXT]
    return captured

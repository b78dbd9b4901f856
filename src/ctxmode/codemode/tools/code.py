"""`symbols`, `references` and `match`: code by its syntax rather than its text."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ctxmode.codemode.tools.files import Files, check_count
from ctxmode.codemode.tools.tool import MB, Caller
from ctxmode.errors import BadInput, TooLarge, Unreadable
from ctxmode.readers.codebase import Codebase
from ctxmode.readers.symbols import MAX_CHARACTERS, Symbol, language_of
from ctxmode.readers.uses import CodeFile, plain_name

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_VARIABLE = re.compile(r"\$(?P<many>\$\$)?(?P<name>[A-Z][A-Z0-9_]*)")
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
        codebase, names = self._codebase(path, glob, caller, holding=plain_name(name))
        if name:
            return [
                _definition(file, symbol, file.body(symbol)) for file, symbol in codebase.definitions(name)
            ]
        found: list[Definition] = []
        for file in map(codebase.file, names):
            caller.check()
            found += [_definition(file, symbol) for symbol in file.symbols]
            check_count(found)
        return found

    def references(
        self, name: str, path: str = ".", glob: str = "", mentions: bool = False, *, caller: Caller
    ) -> list[Reference]:
        """Find the callers and call sites of a function, method or class, by name.

        `mentions` adds imports and other uses. Comments and strings never count.
        """
        word = plain_name(name)
        if not word:
            raise BadInput("references needs a `name`.")
        codebase, _ = self._codebase(path, glob, caller, holding=word)
        # A plain name means anything of that name, even what another package defines.
        meant = codebase.definitions(name) if word != name else []
        found: list[Reference] = []
        for file, use, targets, _ in codebase.uses_of(word):
            caller.check()
            if (use.is_call or mentions) and (not meant or any(target in meant for target in targets)):
                reference = Reference(
                    path=file.name,
                    line=use.line,
                    text=file.lines[use.line - 1].strip()[:_LONGEST_TEXT],
                    caller=use.within.path if use.within else "",
                    call=use.is_call,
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

    def _codebase(self, path: str, glob: str, caller: Caller, *, holding: str) -> tuple[Codebase, list[str]]:
        texts = {file: text for file, text, _ in self._sources(path, glob, caller, holding=holding)}
        contents = {file: text.encode("utf-8", "replace") for file, text in texts.items()}
        return Codebase(contents, texts.__getitem__), list(texts)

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


def _definition(file: CodeFile, symbol: Symbol, text: str = "") -> Definition:
    return Definition(
        path=file.name,
        name=symbol.path,
        kind=symbol.kind,
        line=symbol.line,
        last=symbol.last,
        signature=symbol.signature,
        text=text,
    )


def _parse(text: str, language: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(text, language).root()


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

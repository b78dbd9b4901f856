"""Which of a file's definitions and imports some of its lines use, going by names."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from ctxmode.errors import TooLarge
from ctxmode.modes.selection.schema import Definition
from ctxmode.readers.symbols import MAX_CHARACTERS, Symbol, language_of, symbols
from ctxmode.text.source import Source

# Kinds of syntax node, across the grammars.
_NAME_KIND = re.compile(r"identifier$|^(name|constant|word|variable_name)$")
_IMPORT_KIND = re.compile(
    r"(import_(from_)?(statement|declaration|list|header)|use_declaration|using_directive)$"
)
_IMPORT_HOLDER_KIND = re.compile(
    r"(if|try)_statement|\w+_(clause|definition)|block|namespace.*|declaration_list"
)
_PARAMETERS_KIND = re.compile(r"parameters$|parameter_list$")

_REQUIRE = re.compile(r"=\s*require\(")
_REQUIRE_WITHIN = 300  # characters from the start of a declaration
_MODULE_IN_IMPORT = re.compile(
    r"""
    ^from\s+\S+          # Python
    | \bfrom\s+['"].*    # JavaScript
    | require\(.*
    """,
    re.VERBOSE,
)
_MEMBER_OPERATORS = (".", "?.", "->", "::")
_SELF_NAMES = frozenset({"self", "this", "cls", "$this", "Self", "super"})
_MOST_GUESSES = 3  # members of one name, when their owner's type is unknown


class Import(NamedTuple):
    """An import statement that the lines need."""

    symbol: Symbol
    names: dict[str, set[str]]
    """Those of its names that are used, each with the members taken from it."""


class Use(NamedTuple):
    """A name that the lines mention."""

    name: str
    owner: str | None = None
    """What stands before the dot, when it is a member."""


class Code:
    """A source file's definitions."""

    def __init__(self, source: Source) -> None:
        if len(source.text) > MAX_CHARACTERS:
            raise TooLarge(
                f"{source.name} is over {MAX_CHARACTERS >> 20} MB, too long to parse. Ask for its lines."
            )
        self._lines = source.lines
        self._language = language_of(source.name)
        self.symbols = symbols(source.text, self._language)
        self._by_name: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            self._by_name.setdefault(symbol.name, []).append(symbol)

    def parents(self, symbol: Symbol | None) -> list[Symbol]:
        """Innermost first."""
        parents = []
        while symbol and symbol.parent >= 0:
            symbol = self.symbols[symbol.parent]
            parents.append(symbol)
        return parents

    def definition(self, symbol: Symbol, source: str = "") -> Definition:
        text = "\n".join(self._lines[symbol.first - 1 : symbol.last])
        return Definition(
            name=symbol.path,
            kind=symbol.kind,
            lines=f"{symbol.first}-{symbol.last}",
            text=text,
            source=source,
        )

    def used_by(self, first: int, last: int, enclosing: Symbol | None) -> tuple[list[Symbol], list[Import]]:
        """The definitions and imports that these lines use, the former in the order of their first use."""
        root = self._parse_around(first, last)
        uses = dict.fromkeys(_uses(root, first - 1, last - 1))
        parents = self.parents(enclosing)
        scopes = {parent.path for parent in parents}
        if enclosing:
            scopes.add(_owner(enclosing))
        by_line = {}
        for use in uses:
            for symbol in self._definitions_of(use, scopes):
                if not first <= symbol.first <= last and symbol not in parents:
                    by_line[symbol.first] = symbol
        return list(by_line.values()), list(_imports(root, uses))

    def _parse_around(self, first: int, last: int) -> SgNode:
        """Other functions are blanked, so that little is parsed and lines keep their numbers."""
        lines = list(self._lines)
        for symbol in self.symbols:
            if symbol.kind in ("function", "method") and (symbol.last < first or symbol.first > last):
                span = slice(symbol.first - 1, symbol.last)
                lines[span] = [""] * len(lines[span])
        return SgRoot("\n".join(lines), self._language).root()

    def _definitions_of(self, use: Use, scopes: set[str]) -> list[Symbol]:
        named = self._by_name.get(use.name, [])
        members = [symbol for symbol in named if _owner(symbol)]
        in_scope = [symbol for symbol in members if _owner(symbol) in scopes]
        if use.owner is None:
            return [symbol for symbol in named if not _owner(symbol)] or in_scope
        guesses = members[:_MOST_GUESSES]
        if use.owner in _SELF_NAMES:
            return in_scope or guesses
        return [symbol for symbol in named if _owner(symbol) == use.owner] or guesses


def _owner(symbol: Symbol) -> str:
    return symbol.path.rpartition(".")[0]


def _is_import(node: SgNode) -> bool:
    if _IMPORT_KIND.search(node.kind()):
        return True
    return node.kind().endswith("_declaration") and bool(_REQUIRE.search(node.text(), endpos=_REQUIRE_WITHIN))


def _imports(parent: SgNode, uses: Collection[Use]) -> Iterator[Import]:
    for node in parent.children():
        if _is_import(node):
            names = _used_names(node.text(), uses)
            if names:
                yield Import(_import_symbol(node, ", ".join(names)), names)
        elif _IMPORT_HOLDER_KIND.fullmatch(node.kind()):
            yield from _imports(node, uses)


def _used_names(statement: str, uses: Collection[Use]) -> dict[str, set[str]]:
    names = {}
    # A module's name is not a name that the import brings in.
    for word in re.findall(r"\w+", _MODULE_IN_IMPORT.sub("", statement)):
        if Use(word) in uses:
            names[word] = {use.name for use in uses if use.owner == word}
    return names


def _import_symbol(node: SgNode, name: str) -> Symbol:
    first = node.range().start.line + 1
    last = node.range().end.line + 1
    return Symbol(
        name=name,
        kind="import",
        first=first,
        last=last,
        line=first,
        head_last=last,
        signature=node.text(),
        parent=-1,
        path=name,
    )


def _uses(root: SgNode, first: int, last: int) -> Iterator[Use]:
    """The names between two lines, counted from 0. Parameters, strings and comments do not count."""
    waiting = [root]
    parameters: set[str] = set()
    previous = before_previous = ""
    while waiting:
        node = waiting.pop()
        span = node.range()
        if span.end.line < first or span.start.line > last:
            continue
        children = node.children()
        if children:
            if _PARAMETERS_KIND.search(node.kind()):
                parameters.update(map(_parameter_name, children))
            waiting += reversed(children)
            continue
        text = node.text()
        if _NAME_KIND.search(node.kind()):
            if previous in _MEMBER_OPERATORS:
                yield Use(text, owner=before_previous)
            elif text not in parameters:
                yield Use(text)
        before_previous = previous
        previous = text


def _parameter_name(parameter: SgNode) -> str:
    named = parameter.field("name") or parameter.field("pattern") or parameter.field("declarator")
    named = named or parameter.child(0) or parameter
    return named.text() if named.kind() == "identifier" else ""

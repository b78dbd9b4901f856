"""Which of a file's definitions and imports some of its lines use, going by names."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from ctxmode.errors import TooLarge
from ctxmode.modes.selection.schema import Definition
from ctxmode.readers.symbols import MAX_CHARACTERS, Symbol, language_of, symbols
from ctxmode.text.source import Source

_NAME = re.compile(r"identifier$|^(name|constant|word|variable_name)$")
_IMPORT = re.compile(r"import_(from_)?(statement|declaration|list|header)$|use_declaration$|using_directive$")
_AROUND_IMPORTS = re.compile(r"(if|try)_statement|\w+_(clause|definition)|block|namespace.*|declaration_list")
_REQUIRE = re.compile(r"=\s*require\(")
_PARAMETERS = re.compile(r"parameters$|parameter_list$")
_OWN_OBJECT = frozenset({"self", "this", "cls", "$this", "Self", "super"})


class Import(NamedTuple):
    symbol: Symbol
    names: dict[str, set[str]]
    """Those of its names that are used, each with the members taken from it."""


class Use(NamedTuple):
    name: str
    owner: str | None
    """What stands before the dot, when it is a member."""


class Code:
    def __init__(self, source: Source) -> None:
        if len(source.text) > MAX_CHARACTERS:
            raise TooLarge(
                f"{source.name} is over {MAX_CHARACTERS >> 20} MB, too long to parse. Ask for its lines."
            )
        self._lines, self._language = source.lines, language_of(source.name)
        self.symbols = symbols(source.text, self._language)
        self._named: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            self._named.setdefault(symbol.name, []).append(symbol)

    def parents(self, symbol: Symbol | None) -> list[Symbol]:
        """Innermost first."""
        found = []
        while symbol and symbol.parent >= 0:
            found.append(symbol := self.symbols[symbol.parent])
        return found

    def definition(self, symbol: Symbol, source: str = "") -> Definition:
        text = "\n".join(self._lines[symbol.first - 1 : symbol.last])
        return Definition(symbol.path, symbol.kind, f"{symbol.first}-{symbol.last}", text, source)

    def used_by(self, first: int, last: int, symbol: Symbol | None) -> tuple[list[Symbol], list[Import]]:
        """In the order of their first use."""
        # Other functions are blanked, so that little is parsed and lines keep their numbers.
        lines = list(self._lines)
        for one in self.symbols:
            if one.kind in ("function", "method") and (one.last < first or one.first > last):
                lines[one.first - 1 : one.last] = [""] * len(lines[one.first - 1 : one.last])
        root = SgRoot("\n".join(lines), self._language).root()
        uses = dict.fromkeys(_uses(root, first - 1, last - 1))
        around = self.parents(symbol)
        scopes = {one.path for one in around} | {symbol.path.rpartition(".")[0] if symbol else ""}
        found = {
            one.first: one
            for use in uses
            for one in self._meant(use, scopes)
            if not (first <= one.first <= last or one in around)
        }
        return list(found.values()), list(_imports(root, uses))

    def _meant(self, use: Use, scopes: set[str]) -> list[Symbol]:
        named = [(one, one.path.rpartition(".")[0]) for one in self._named.get(use.name, ())]
        members = [(one, owner) for one, owner in named if owner]
        near = [one for one, owner in members if owner in scopes]
        if use.owner is None:
            return [one for one, owner in named if not owner] or near
        exact = [one for one, owner in named if owner == use.owner]
        return (near if use.owner in _OWN_OBJECT else exact) or [one for one, _ in members[:3]]


def _imports(outer: SgNode, uses: Collection[Use]) -> Iterator[Import]:
    for node in outer.children():
        kind = node.kind()
        if _IMPORT.search(kind) or (kind.endswith("_declaration") and _REQUIRE.search(node.text(), 0, 300)):
            # A module's name is not a name that the import brings in.
            brought = re.findall(r"\w+", re.sub(r"^from\s+\S+|\bfrom\s+['\"].*|require\(.*", "", node.text()))
            words = [word for word in brought if Use(word, None) in uses]
            used = {word: {use.name for use in uses if use.owner == word} for word in words}
            if name := ", ".join(used):
                first, last = node.range().start.line + 1, node.range().end.line + 1
                yield Import(Symbol(name, "import", first, last, first, last, node.text(), -1, name), used)
        elif _AROUND_IMPORTS.fullmatch(kind):
            yield from _imports(node, uses)


def _uses(root: SgNode, first: int, last: int) -> Iterator[Use]:
    """The names between two lines, apart from those in strings and comments, and parameters."""
    waiting, parameters, before = [root], set(), ["", ""]
    while waiting:
        span = (node := waiting.pop()).range()
        if span.end.line < first or span.start.line > last:
            continue
        if children := node.children():
            if _PARAMETERS.search(node.kind()):
                for one in children:
                    fields = map(one.field, ("name", "pattern", "declarator"))
                    named = next(filter(None, fields), None) or one.child(0) or one
                    parameters |= {named.text()} if named.kind() == "identifier" else set()
            waiting += reversed(children)
            continue
        text, is_member = node.text(), before[1] in (".", "?.", "->", "::")
        if _NAME.search(node.kind()) and (is_member or text not in parameters):
            yield Use(text, before[0] if is_member else None)
        before = [before[1], text]

"""Which of a file's definitions and imports some of its lines use, going by names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from ctxmode.errors import TooLarge
from ctxmode.modes.selection.shapes import Definition
from ctxmode.readers.symbols import MAX_CHARACTERS, Symbol, language_of, symbols
from ctxmode.text.source import Source

_NAME = re.compile(r"identifier$|^(name|constant|word|variable_name)$")
_IMPORT = re.compile(r"import_(from_)?(statement|declaration|list|header)$|use_declaration$|using_directive$")
_PARAMETERS = re.compile(r"parameters$|parameter_list$")
_OWN_OBJECT = frozenset({"self", "this", "cls", "$this", "Self", "super"})


class Import(NamedTuple):
    symbol: Symbol
    names: list[str]
    """Those of its names that are used."""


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
        self._lines, language = source.lines, language_of(source.name)
        self.symbols, self._root = symbols(source.text, language), SgRoot(source.text, language).root()
        self._named: dict[str, list[Symbol]] = {}
        for symbol in self.symbols:
            self._named.setdefault(symbol.name, []).append(symbol)

    def parents(self, symbol: Symbol | None) -> list[Symbol]:
        """Innermost first."""
        found = []
        while symbol and symbol.parent >= 0:
            found.append(symbol := self.symbols[symbol.parent])
        return found

    def definition(self, symbol: Symbol) -> Definition:
        text = "\n".join(self._lines[symbol.first - 1 : symbol.last])
        return Definition(symbol.path, symbol.kind, f"{symbol.first}-{symbol.last}", text)

    def used_by(self, first: int, last: int, symbol: Symbol | None) -> tuple[list[Symbol], list[Import]]:
        """In the order of their first use."""
        uses = dict.fromkeys(_uses(self._root, first - 1, last - 1))
        around = self.parents(symbol)
        scopes = {one.path for one in around} | {symbol.path.rpartition(".")[0] if symbol else ""}
        found = {
            one.first: one
            for use in uses
            for one in self._meant(use, scopes)
            if not (first <= one.first <= last or one in around)
        }
        return list(found.values()), list(self._imports({use.name for use in uses if use.owner is None}))

    def _meant(self, use: Use, scopes: set[str]) -> list[Symbol]:
        named = self._named.get(use.name, [])
        owners = [one.path.rpartition(".")[0] for one in named]
        members = [one for one, owner in zip(named, owners, strict=True) if owner]
        near = [one for one, owner in zip(named, owners, strict=True) if owner and owner in scopes]
        if use.owner is None:
            return [one for one in named if one not in members] or near
        exact = [one for one, owner in zip(named, owners, strict=True) if owner == use.owner]
        return (near if use.owner in _OWN_OBJECT else exact) or members[:3]

    def _imports(self, names: set[str]) -> Iterator[Import]:
        for node in self._root.children():
            is_require = node.kind().endswith("_declaration") and re.search(
                r"=\s*require\(", node.text()[:300]
            )
            if not (_IMPORT.search(node.kind()) or is_require):
                continue
            # A module's name is not a name that the import brings in.
            brought = re.sub(r"^from\s+\S+|\bfrom\s+['\"].*|require\(.*", "", node.text())
            if used := [word for word in dict.fromkeys(re.findall(r"\w+", brought)) if word in names]:
                first, last = node.range().start.line + 1, node.range().end.line + 1
                name = ", ".join(used)
                yield Import(Symbol(name, "import", first, last, first, last, node.text(), -1, name), used)


def code_of(source: Source) -> Code:
    return Code(source)


def _uses(root: SgNode, first: int, last: int) -> Iterator[Use]:
    """The names between two lines, apart from those in strings and comments, and parameters."""
    waiting, parameters, before = [root], set(), ["", ""]
    while waiting:
        span = (node := waiting.pop()).range()
        if span.end.line < first or span.start.line > last:
            continue
        if children := node.children():
            if _PARAMETERS.search(node.kind()):
                named = (
                    one.field("name")
                    or one.field("pattern")
                    or one.field("declarator")
                    or one.child(0)
                    or one
                    for one in children
                )
                parameters |= {one.text() for one in named if one.kind() == "identifier"}
            waiting += reversed(children)
            continue
        text, is_member = node.text(), before[1] in (".", "?.", "->", "::")
        if _NAME.search(node.kind()) and (is_member or text not in parameters):
            yield Use(text, before[0] if is_member else None)
        before = [before[1], text]

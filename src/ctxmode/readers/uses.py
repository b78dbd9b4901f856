"""One file of code: what it defines and imports, and where it uses a name."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ctxmode.readers.declarations import Declaration, declarations_of
from ctxmode.readers.symbols import MAX_CHARACTERS, Symbol, language_of, symbols

if TYPE_CHECKING:
    from ast_grep_py import SgNode

REMEMBERED_NAMES = 8192
"""Each use of a name is compared with each definition of it, so the same names are taken apart often."""
_CALL = re.compile(
    r"(?:^|_)(?:call|invocation)(?:_expression)?$"
    r"|^(?:new_expression|object_creation_expression|command_name|jsx_(?:opening|self_closing)_element)$"
)
_QUALIFIED = re.compile(
    r"attribute|member|access|selector|field_expression|scoped|qualified|generic|template|navigation|non_null"
)
_NAME_KIND = re.compile("identifier|name|constant|word")
_RECEIVER = re.compile(
    r"""
    (?<! [\w$@] )
    (?P<name> [\w$@]++ (?: (?:\??\.|::|->) \w++ )* )    # a, or a.b.c
    (?P<call> (?:<[^<>()]*+>)? \( [^()]*+ \) )?         # which may be called
    [!?&]? \s*+ (?:\.|::|->|(?<=\w):) \s*+ \Z
    """,
    re.VERBOSE,
)
_RECEIVER_REACH = 160  # characters before a name
_IMPORT = re.compile(
    r"""
      ^[ \t]* (?:from [ ]+ [\w.]+ [ ]+)? import [ ]* \( [^)]* \)                     # Python's and Go's lists
    | ^[ \t]* (?:import|export) [\w ,]* \{ [^}]* \} \s* from .*                      # JavaScript's
    | ^[ \t]* (?:pub\S* [ ])? use [ ] [^;]* ;                                        # Rust and PHP
    | ^[ \t]* (?:import|from|using|\#[ ]*include|require\w*|source) \b [ (<"'] .*
    | ^.* \b require \( .*
    """,
    re.VERBOSE | re.MULTILINE,
)
_RELATIVE_PATH = re.compile(r"""['"](?P<path>\.[^'"]*?)(?:\.[cm]?[jt]sx?)?['"]""")
_OTHER_RECEIVER = "()"
_PRIVATE_MARK = "#"  # JavaScript's, which its grammar counts as part of the name


class Use(NamedTuple):
    """A place where code names something. Comments, strings and definitions are not uses."""

    name: str
    line: int
    is_call: bool
    receiver: str
    """What stands before its dot: `self.cart`, `Cart()`, "()" for any other expression, or nothing."""
    within: Symbol | None


class CodeFile:
    """Each part is worked out when it is first asked for."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.language = language_of(name)
        self._declarations: dict[str, list[Declaration]] = {}

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def symbols(self) -> list[Symbol]:
        return symbols(self.text, self.language)

    @cached_property
    def imports(self) -> list[set[str]]:
        """The words of each statement that brings in other code."""
        return [set(re.findall(r"[\w*]+", statement)) for statement in _IMPORT.findall(self.text)]

    @cached_property
    def imported_paths(self) -> dict[str, str]:
        """For each word of a JavaScript import by a relative path: that path, without an extension."""
        paths: dict[str, str] = {}
        for statement in _IMPORT.findall(self.text):
            relative = _RELATIVE_PATH.search(statement)
            if relative:
                path = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), relative["path"]))
                paths |= dict.fromkeys(re.findall(r"[\w$]+", statement[: relative.start()]), path)
        return paths

    def body(self, symbol: Symbol) -> str:
        """A definition's lines, exactly."""
        return "\n".join(self.lines[symbol.first - 1 : symbol.last])

    def symbol_at(self, line: int) -> Symbol | None:
        """The innermost definition that holds a line."""
        index = bisect_right(self.symbols, line, key=lambda symbol: symbol.first) - 1
        while index >= 0 and self.symbols[index].last < line:
            index = self.symbols[index].parent
        return self.symbols[index] if index >= 0 else None

    def declarations(self, name: str) -> list[Declaration]:
        """Those of a variable or field, in order."""
        if name not in self._declarations:
            self._declarations[name] = declarations_of(name, self.text, self.language)
        return self._declarations[name]

    def uses(self, names: Collection[str], inside: Symbol | None = None) -> list[Use]:
        """Every use of any of these plain names, in order: in the file, or in one definition's lines."""
        if not names or len(self.text) > MAX_CHARACTERS:
            return []
        wanted = "|".join(map(_escaped_for_rust, names))
        found = []
        for node in self._root.find_all(pattern="$NODE", regex=f"^{_PRIVATE_MARK}?(?:{wanted})$"):
            start = node.range().start
            line = start.line + 1
            is_outside = inside is not None and not inside.first <= line <= inside.last
            if is_outside or not (node.is_leaf() and _NAME_KIND.search(node.kind())):
                continue
            name = node.text().removeprefix(_PRIVATE_MARK)
            within = self.symbol_at(line)
            is_call = _is_called(node)
            if is_call or not _is_defined_at(within, name, line):
                found.append(Use(name, line, is_call, self._receiver(start.index), within))
        return found

    @cached_property
    def _root(self) -> "SgNode":
        from ast_grep_py import SgRoot

        return SgRoot(self.text, self.language).root()

    def _receiver(self, position: int) -> str:
        before = self.text[max(position - _RECEIVER_REACH, 0) : position]
        ending = before.rstrip()
        is_python_colon = ending.endswith(":") and not ending.endswith("::") and self.language != "lua"
        if not ending.endswith((".", ":", "->")) or ending.endswith("...") or is_python_colon:
            return ""
        if "\n" in before[len(ending) :] and self.language != "go":  # a comment's full stop
            return ""
        found = _RECEIVER.search(before)
        if not found:
            return _OTHER_RECEIVER
        return found["name"] + ("()" if found["call"] else "")


@lru_cache(REMEMBERED_NAMES)
def plain_name(name: str) -> str:
    """`total`, of `Cart.total` or `Cart::total`."""
    return re.split(r"[^\w$]+", name.rstrip("()!?="))[-1]


def _escaped_for_rust(word: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in word)


def _is_defined_at(symbol: Symbol | None, name: str, line: int) -> bool:
    return symbol is not None and plain_name(symbol.name) == name and symbol.line <= line <= symbol.head_last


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

"""Which definition a name means, across many files, as far as imports and receivers tell."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ctxmode.readers.symbols import Symbol, is_titled_test, language_of
from ctxmode.readers.uses import REMEMBERED_NAMES, CodeFile, Use, plain_name

_FAMILIES = {
    **dict.fromkeys(("javascript", "typescript", "tsx"), "js"),
    **dict.fromkeys(("c", "cpp"), "c"),
    **dict.fromkeys(("java", "kotlin", "scala"), "jvm"),
}
_IMPLICIT_SELF = frozenset({"jvm", "c", "csharp", "ruby", "swift"})  # where `f()` can be a method
_EXPLICIT_IMPORTS = frozenset({"python", "js"})  # where a file sees only what it imports
_SELF = frozenset({"self", "this", "cls", "$this", "Self", "static"})
_SUPER = {"csharp": "base", "php": "parent", "python": "super()"}  # elsewhere, it is `super`
_TYPES = frozenset({"class", "interface", "struct", "enum", "type", "module"})
_NAMED_BY_FOLDER = frozenset({"index", "mod", "__init__", "lib"})
_OPEN_TYPE = re.compile(r"Any|Arc|Box|Rc|Pin|[A-Z]")  # it can stand for any type, or passes calls on to one
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>")
_MOST_ANCESTORS = 12
_MOST_FILES_FOR_A_CALLEE = 30
_MOST_WORDS_IN_A_BODY = 300


class Definition(NamedTuple):
    """A symbol, and its file."""

    file: CodeFile
    symbol: Symbol

    @property
    def place(self) -> str:
        return f"{self.file.name}:{self.symbol.line}"

    @property
    def owner(self) -> str:
        """The name of the type that it is a member of, if any."""
        return _owner_of(self.symbol)


class Link(NamedTuple):
    """A use of a name, and the definitions that it may mean."""

    file: CodeFile
    use: Use
    targets: list[Definition]
    is_guess: bool
    """Whether nothing but the name connects them."""


class Codebase:
    """Files of code by name. `contents` is only searched for words; a file is read when it has one."""

    def __init__(self, contents: Mapping[str, bytes], read: Callable[[str], str]) -> None:
        self._contents = contents
        self._read = read
        self._files: dict[str, CodeFile] = {}
        self._holders: dict[str, list[str]] = {}
        self._types_by_name: dict[str, list[Definition]] = {}
        self._links_by_name: dict[str, list[Link]] = {}
        self._modules = {word for name in contents for word in _module_words(name)}

    def file(self, name: str) -> CodeFile:
        if name not in self._files:
            self._files[name] = CodeFile(name, self._read(name))
        return self._files[name]

    def definitions(self, name: str) -> list[Definition]:
        """Those of `total`, `Cart.total`, `cart.Cart.total` or `shop/cart.py:total`."""
        wanted = _dotted(name.rstrip("()"))
        found = []
        for definition in self._named(plain_name(name), self._holding(plain_name(name))):
            module = posixpath.splitext(definition.file.name)[0]
            whole_names = [f"{start}.{definition.symbol.path}" for start in (module, definition.file.name)]
            if any(_dotted(whole).endswith(wanted) for whole in whole_names):
                found.append(definition)
        return found

    def uses_of(self, name: str) -> Iterator[Link]:
        """Every use of a plain name, also under the name that a file imports it as."""
        candidates = self._named(name, self._holding(name))
        for file in map(self.file, self._holding(name)):
            aliases = re.findall(rf"\b{re.escape(name)} as (\w+)", file.text)
            imported = [alias for alias in aliases if any(alias in words for words in file.imports)]
            for use in file.uses({name, *imported}):
                yield self._link(file, use._replace(name=name), candidates)

    def references(self, definition: Definition) -> list[Link]:
        """The uses that mean this definition, or may: one for each line, and a call before any other."""
        name = plain_name(definition.symbol.name)
        if name not in self._links_by_name:
            self._links_by_name[name] = list(self.uses_of(name))
        links = self._links_by_name[name]
        by_line: dict[tuple[str, int], Link] = {}
        for link in sorted(links, key=lambda link: (not link.use.is_call, link.is_guess)):
            if definition in link.targets:
                by_line.setdefault((link.file.name, link.use.line), link)
        return list(by_line.values())

    def callees(self, definition: Definition) -> list[Link]:
        """The calls in a definition's body to what these files define."""
        file, symbol = definition
        words = list(dict.fromkeys(re.findall(r"[^\W\d][\w$]*", file.body(symbol))))
        links = []
        for use in file.uses(words[:_MOST_WORDS_IN_A_BODY], inside=symbol):
            if use.is_call:
                links.append(self._link(file, use, self._named(use.name, self._near(file, use.name))))
        return [link for link in links if link.targets]

    def _holding(self, word: str) -> list[str]:
        if word not in self._holders:
            wanted = word.encode("utf-8", "replace")
            self._holders[word] = [name for name, content in self._contents.items() if wanted in content]
        return self._holders[word]

    def _near(self, file: CodeFile, word: str) -> list[str]:
        """The files that may define a word. For a common one, only this file's folder and imports."""
        names = self._holding(word)
        if len(names) <= _MOST_FILES_FOR_A_CALLEE:
            return names
        imported = set().union(*file.imports)
        folder = posixpath.dirname(file.name)
        return [name for name in names if posixpath.dirname(name) == folder or _module(name) in imported]

    def _named(self, word: str, names: list[str]) -> list[Definition]:
        found = []
        for file in map(self.file, names):
            named = [symbol for symbol in file.symbols if plain_name(symbol.name) == word]
            for symbol in named:
                if symbol.kind != "impl" and not is_titled_test(symbol):
                    found.append(Definition(file, symbol))
        return found

    def _link(self, file: CodeFile, use: Use, candidates: list[Definition]) -> Link:
        family = _family(file.name)
        candidates = [candidate for candidate in candidates if _family(candidate.file.name) == family]
        resolve = self._after_a_dot if use.receiver else self._bare
        targets, is_guess = resolve(file, use, candidates)
        return Link(file, use, targets, is_guess)

    def _bare(self, file: CodeFile, use: Use, candidates: list[Definition]) -> tuple[list[Definition], bool]:
        """What `total()` means: the nearest scope that has one decides."""
        family = _family(file.name)
        if family in _IMPLICIT_SELF:
            inherited = self._member(_enclosing_type(file, use), candidates)
            if inherited:
                return inherited, False
            outer = [each for each in candidates if each.file is file and _is_in_outer_type(each, use)]
            if outer:
                return outer, False
        free = [candidate for candidate in candidates if candidate.symbol.kind != "method"]
        in_file = [each for each in free if each.file is file and _is_in_scope(each, use)]
        if in_file:
            return in_file, False
        free = [each for each in free if not _is_local(each)]
        if use.name in file.imported_paths:
            return _at_path(file.imported_paths[use.name], free)
        statements = [words for words in file.imports if use.name in words or "*" in words]
        imported = [each for each in free if any(_module(each.file.name) in words for words in statements)]
        if imported:
            return imported, False
        if family in _EXPLICIT_IMPORTS:
            # It may be passed on by a package's index. If it is not imported, it is a local or a built-in.
            is_ours = any(self._is_ours(words - {use.name}) for words in statements)
            return (free, _are_several(free)) if is_ours else ([], False)
        folder = posixpath.dirname(file.name)
        beside = [each for each in free if posixpath.dirname(each.file.name) == folder]
        return beside or free, _are_several(beside or free)

    def _after_a_dot(
        self, file: CodeFile, use: Use, candidates: list[Definition]
    ) -> tuple[list[Definition], bool]:
        """What `cart.total()` means: the receiver is a type, a value of one, or a module."""
        receiver = plain_name(use.receiver)
        members = [candidate for candidate in candidates if candidate.owner]
        own_type = _enclosing_type(file, use)
        if use.receiver == _SUPER.get(file.language, "super"):
            return self._member(own_type, [each for each in members if each.owner != own_type]), False
        type_name = own_type if use.receiver in _SELF else _declared_type(file, use) or receiver
        found = self._member(type_name, members)
        if found:
            in_file = [each for each in found if each.file is file]
            return in_file or found, False

        root = re.split(r"\W", use.receiver)[0]
        statements = [words for words in file.imports if root in words]
        is_path = bool(statements) or _family(file.name) not in _EXPLICIT_IMPORTS
        if is_path and type_name == receiver and not use.receiver.endswith("()"):
            free = [each for each in candidates if not each.owner and not _is_local(each)]
            in_module = [each for each in free if _module(each.file.name) == receiver]
            in_package = [each for each in free if receiver in _module_words(each.file.name)]
            if in_module or in_package:
                return in_module or in_package, _are_several(in_module or in_package)
            if statements and not any(map(self._is_ours, statements)):
                return [], False
            if statements:
                members = members + free
        # A field's type is read from whatever has its name in the file, too little to drop a call on.
        is_own_literal = root in _SELF and not type_name.isidentifier()  # self.items = []
        if receiver != use.receiver and not is_own_literal:
            return members, True
        is_foreign = type_name != receiver and type_name != own_type and not self._types(type_name)
        return ([], False) if is_foreign and not _OPEN_TYPE.fullmatch(type_name) else (members, True)

    def _member(self, type_name: str, candidates: list[Definition]) -> list[Definition]:
        """Those of a type, or else of its nearest ancestor that has any."""
        if not any(candidate.owner for candidate in candidates):
            return []
        waiting = [type_name] if type_name else []
        for name in waiting:
            found = [candidate for candidate in candidates if candidate.owner == name]
            if found:
                return found
            for definition in self._types(name) if len(waiting) < _MOST_ANCESTORS else ():
                bases = re.findall(r"\b[A-Z]\w*", definition.symbol.signature)
                waiting += [base for base in dict.fromkeys(bases) if base not in waiting]
        return []

    def _types(self, name: str) -> list[Definition]:
        if name not in self._types_by_name:
            self._types_by_name[name] = self._find_types(name)
        return self._types_by_name[name]

    def _find_types(self, name: str) -> list[Definition]:
        if not name[:1].isupper():
            return []
        declares = re.compile(
            rb"\b(?:class|interface|struct|trait|type|enum|module|record|object) +%b\b"
            % re.escape(name.encode())
        )
        names = [each for each in self._holding(name) if declares.search(self._contents[each])]
        return [definition for definition in self._named(name, names) if definition.symbol.kind in _TYPES]

    def _is_ours(self, statement: set[str]) -> bool:
        """Whether an import may be of these files. One that names no module at all is relative."""
        words = statement - {"import", "from", "as", "type", "use", "const", "require", "*"}
        return not words or not words.isdisjoint(self._modules)


def _at_path(path: str, candidates: list[Definition]) -> tuple[list[Definition], bool]:
    """Those in the module at a path. If it only passes the name on, those in its folder, or else all."""
    exact = [each for each in candidates if posixpath.splitext(each.file.name)[0] in (path, f"{path}/index")]
    below = [each for each in candidates if each.file.name.startswith(f"{path}/")]
    found = exact or below or candidates
    return found, not exact and _are_several(found)


def _dotted(name: str) -> str:
    """A name with a dot for each separator. Ruby's names can end in `?`, `!` or `=`."""
    return re.sub(r"[^\w$?!=]+", ".", f".{_without_type_arguments(name)}")


def _without_type_arguments(name: str) -> str:
    while _TYPE_ARGUMENTS.search(name):
        name = _TYPE_ARGUMENTS.sub("", name)
    return name


@lru_cache(REMEMBERED_NAMES)
def _family(name: str) -> str:
    language = language_of(name)
    return _FAMILIES.get(language, language)


@lru_cache(REMEMBERED_NAMES)
def _module(name: str) -> str:
    """The word that imports a file."""
    folder, file = posixpath.split(name)
    stem = file.partition(".")[0]
    if stem in _NAMED_BY_FOLDER or file.endswith(".go"):
        stem = posixpath.basename(folder)
    return re.split(r"\W", stem)[-1]


def _module_words(name: str) -> list[str]:
    return re.findall(r"\w+", posixpath.splitext(name)[0])


def _owner_of(symbol: Symbol) -> str:
    if symbol.kind not in ("method", "property") and "::" not in symbol.name:
        return ""
    return _last_but_one(symbol.path)


@lru_cache(REMEMBERED_NAMES)
def _last_but_one(path: str) -> str:
    steps = re.split(r"\.|::", _without_type_arguments(path))
    return plain_name(steps[-2]) if len(steps) > 1 else ""


def _enclosing_type(file: CodeFile, use: Use) -> str:
    symbol = use.within
    while symbol:
        if symbol.kind in _TYPES:
            return plain_name(symbol.name)
        if _owner_of(symbol):
            return _owner_of(symbol)
        symbol = file.symbols[symbol.parent] if symbol.parent >= 0 else None
    return ""


def _declared_type(file: CodeFile, use: Use) -> str:
    """The type that the receiver was given: in this function, or for a field anywhere in the file."""
    if use.receiver.endswith("()"):
        return ""
    name = plain_name(use.receiver)
    declarations = file.declarations(name)
    if name != use.receiver:
        return declarations[-1].type if declarations else ""
    earlier = bisect_right(declarations, use.line, key=lambda declaration: declaration.line)
    if not earlier:
        return ""
    latest = declarations[earlier - 1]
    is_outside = use.within is not None and latest.line < use.within.first
    return "" if is_outside and file.language == "python" else latest.type


def _is_local(definition: Definition) -> bool:
    file, symbol = definition
    return symbol.parent >= 0 and file.symbols[symbol.parent].kind in ("function", "method")


def _is_in_scope(definition: Definition, use: Use) -> bool:
    if not _is_local(definition):
        return True
    parent = definition.file.symbols[definition.symbol.parent]
    return parent.first <= use.line <= parent.last


def _is_in_outer_type(definition: Definition, use: Use) -> bool:
    """Whether the use lies within the type that has this method, as one in a nested class does."""
    file, symbol = definition
    if symbol.kind != "method" or symbol.parent < 0:
        return False
    owner = file.symbols[symbol.parent]
    return owner.first <= use.line <= owner.last


def _are_several(definitions: list[Definition]) -> bool:
    """Overloads in one file count as one."""
    return len({definition.file.name for definition in definitions}) > 1

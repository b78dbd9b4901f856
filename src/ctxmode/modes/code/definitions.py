"""The symbol mode: each definition's text, who calls it, what it calls, and the calls between two."""

import re
from collections import Counter
from difflib import SequenceMatcher, get_close_matches
from itertools import pairwise
from typing import Any

from ctxmode.errors import BadInput, NotFound
from ctxmode.modes.code.names import names_in
from ctxmode.modes.code.schema import SymbolParams, is_folder
from ctxmode.modes.mode import Request
from ctxmode.ranking.packing import best_first, choose, fit
from ctxmode.readers.codebase import Codebase, Definition, Link
from ctxmode.readers.symbols import MAX_CHARACTERS, language_of
from ctxmode.readers.uses import plain_name
from ctxmode.search.code_marks import Role, role_of_code
from ctxmode.text.decoding import is_utf8
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice, Unit

_MOST_NAMES = 20
_LONGEST_QUESTION = 500  # characters that are read for names
_MOST_DETAILED = 4  # definitions of one name; the rest are only listed
_MOST_VISITED = 400  # definitions, in looking for a path
_MOST_TARGETS_FOLLOWED = 3
_NEAREST = 5
_LONGEST_CALL = 100
_FIRST_LINKS = 4  # so many callers and callees come before the end of a long body

# What is taken first.
_HEADING = 9
_SIGNATURE = 8
_FIRST_LINK = 7
_MEMBER = 6
_BODY = 5
_LINK = 4
_CALL_TEXT = 3
_GUESS = 2


def cut(source: Source, request: Request[SymbolParams]) -> Slice:
    contents, codebase = _open(source, request)
    names = _names(source, request, codebase)
    page = _Page()
    data: dict[str, Any] = {"definitions": [], "unknown": {}}
    found = {name: sorted(codebase.definitions(name), key=_importance) for name in names}
    for name in names:
        if not found[name]:
            data["unknown"][name] = _nearest(name, contents, codebase)
            nearest = ", ".join(data["unknown"][name]) or "none"
            page.add(f"No definition of {name} in {source.name}. Nearest by name: {nearest}.", _HEADING)
    if not any(found.values()):
        raise NotFound(" ".join(unit.text for unit in page.units))

    # Two names ask how they are connected, too.
    ends = [found[name] for name in (names[0], names[-1])]
    if len(names) == 2 or (request.params.to and len(names) > 1):
        path = _path(codebase, *ends) or (not request.params.to and _path(codebase, *reversed(ends)))
        data["path"] = _add_path(page, path or [], names)
        on_path = [definition for definition, _ in path or []]
        for definitions in found.values():
            definitions.sort(key=lambda definition: definition not in on_path)
    scope = _scope(source)
    for definitions in found.values():
        for rank, definition in enumerate(definitions[:_MOST_DETAILED]):
            added = _add_definition(page, codebase, definition, lateness=rank, scope=scope)
            data["definitions"].append(added)
        others = [f"{each.symbol.path} {each.place}" for each in definitions[_MOST_DETAILED:]]
        if others:
            page.add_list(f"{len(others)} more of that name", [(other, "", _LINK) for other in others])

    head = (
        f"[{source.name} · {', '.join(names)} · ? marks a guess by name · more: slice a path with its lines]"
    )
    cut = page.pack(head, request.budget)
    cut.data = data
    return cut


def _names(source: Source, request: Request[SymbolParams], codebase: Codebase) -> list[str]:
    names = request.params.name
    if isinstance(names, str):
        names = _split(names) or _names_in_question(request.question or "", source, codebase)
    names = list(dict.fromkeys(filter(plain_name, [*names, request.params.to])))
    if not 0 < len(names) <= _MOST_NAMES:
        raise BadInput(f'The symbol mode needs `name`: up to {_MOST_NAMES}, such as "Cart.total, checkout".')
    return names


def _split(names: str) -> list[str]:
    return [name for name in re.split(r"[,\s]+|->|→", names) if name]


def _names_in_question(question: str, source: Source, codebase: Codebase) -> list[str]:
    """A question is one name, a list of names that are defined, or else a sentence."""
    words = _split(question)
    is_one_name = len(words) == 1 and question.isascii()
    if is_one_name or (len(words) <= _MOST_NAMES and all(map(codebase.definitions, words))):
        return words
    names = names_in(question[:_LONGEST_QUESTION], lambda word: bool(codebase.definitions(word)))
    if not names:
        raise NotFound(
            f"The question names nothing that {source.name} defines. "
            'Give `name`, such as "Cart.total", or ask it without the symbol mode.'
        )
    return list(dict.fromkeys(names))[: _MOST_NAMES - 1]


def _open(source: Source, request: Request[SymbolParams]) -> tuple[dict[str, bytes], Codebase]:
    if not is_folder(source):
        contents = {source.name: source.content}
        return contents, Codebase(contents, lambda _: source.text)
    folder = request.folder(source)
    contents = {}
    for name in filter(language_of, folder.names):
        if folder.size(name) <= MAX_CHARACTERS:
            content = folder.raw(name)
            # A name is looked for as UTF-8, which the file may not be.
            is_plain = is_utf8(content) and b"\0" not in content
            contents[name] = content if is_plain else folder.text(name).encode("utf-8", "replace")
    return contents, Codebase(contents, folder.text)


def _scope(source: Source) -> str:
    """Where callers are looked for, if that is not the whole project."""
    if not is_folder(source):
        return " in this file only"
    return "" if source.name == "./" else f" in {source.name} only"


def _importance(definition: Definition) -> tuple[bool, bool, int]:
    """Source before tests, and the longest first, as the others are often its overloads or stubs."""
    symbol = definition.symbol
    return _is_aside(definition.file.name), symbol.kind == "variable", symbol.first - symbol.last


def _is_aside(name: str) -> bool:
    return role_of_code(name) != Role.SOURCE


def _nearest(name: str, contents: dict[str, bytes], codebase: Codebase) -> list[str]:
    wanted = plain_name(name).lower()
    words = {word for content in contents.values() for word in re.findall(rb"[\w\x80-\xff]{2,}", content)}
    spellings: dict[str, list[str]] = {}
    for word in sorted(word.decode(errors="replace") for word in words):
        spellings.setdefault(word.lower(), []).append(word)
    longer = sorted((word for word in spellings if wanted in word), key=len)
    nearest: list[Definition] = []
    for close in dict.fromkeys([*get_close_matches(wanted, spellings, 2 * _NEAREST), *longer[:_NEAREST]]):
        for word in spellings[close]:
            nearest += _most_alike(name, codebase.definitions(word))[:2]
    return [f"{each.symbol.path} ({each.place})" for each in _most_alike(name, nearest)[:_NEAREST]]


def _most_alike(name: str, definitions: list[Definition]) -> list[Definition]:
    """In order of their likeness to a name, whose owner counts if it gives one."""
    has_owner = plain_name(name) != name

    def likeness(definition: Definition) -> float:
        spelling = definition.symbol.path if has_owner else definition.symbol.name
        return SequenceMatcher(a=name.lower(), b=spelling.lower()).ratio()

    return sorted(definitions, key=likeness, reverse=True)


def _path(
    codebase: Codebase, starts: list[Definition], ends: list[Definition]
) -> list[tuple[Definition, bool]]:
    """The shortest chain of calls, each step with whether it is a guess. One with no guess comes first."""
    goals = {end.place for end in ends}
    for takes_guesses in (False, True):
        paths = [[(start, False)] for start in starts]
        seen = {start.place for start in starts}
        for path in paths:
            for link in codebase.callees(path[-1][0]):
                is_followed = not link.is_guess or (
                    takes_guesses and len(link.targets) <= _MOST_TARGETS_FOLLOWED
                )
                for target in link.targets if is_followed else ():
                    if target.place in goals:
                        return [*path, (target, link.is_guess)]
                    if target.place not in seen and len(seen) < _MOST_VISITED:
                        seen.add(target.place)
                        paths.append([*path, (target, link.is_guess)])
    return []


def _add_path(page: "_Page", path: list[tuple[Definition, bool]], names: list[str]) -> list[str]:
    steps = [f"{'?' if is_guess else ''}{each.symbol.path} ({each.place})" for each, is_guess in path]
    if steps:
        page.add(f"call path: {' → '.join(steps)}", _HEADING)
    else:
        page.add(f"call path: none found from {names[0]} to {names[-1]}", _HEADING)
    return [each.symbol.path for each, _ in path]


def _add_definition(
    page: "_Page", codebase: Codebase, definition: Definition, *, lateness: int, scope: str
) -> dict[str, Any]:
    file, symbol = definition
    page.lateness = lateness
    heading = page.add(f"\n{file.name}:{symbol.first}-{symbol.last} {symbol.kind} {symbol.path}", _HEADING)
    members = [each for each in file.symbols if each.parent >= 0 and file.symbols[each.parent] is symbol]
    member_lines = {each.line for each in members if each.kind != "variable"}
    previous = heading
    for line in range(symbol.first, symbol.last + 1):
        text = file.lines[line - 1]
        if symbol.line <= line <= symbol.head_last:
            previous = page.add(text, _SIGNATURE, parent=heading, line=line)
        elif line in member_lines:
            previous = page.add(text, _MEMBER, parent=heading, line=line)
        else:
            previous = page.add(text, _BODY, parent=previous, line=line)
    page.heading = heading

    references = codebase.references(definition)
    references.sort(key=lambda link: (link.is_guess, _is_aside(link.file.name)))
    callers = [link for link in references if link.use.is_call]
    mentions = [link for link in references if not link.use.is_call]
    callees = list({link.targets[0].place: link for link in codebase.callees(definition)}.values())
    callees.sort(key=lambda link: link.is_guess)
    rows = [_caller_row(link, rank) for rank, link in enumerate([*callers, *mentions])]
    page.add_list(_count(f"callers{scope}", callers), rows[: len(callers)])
    if mentions:
        page.add_list(_count("named without a call", mentions), rows[len(callers) :])
    if callees:
        page.add_list(
            _count("callees", callees), [_callee_row(link, rank) for rank, link in enumerate(callees)]
        )
    page.lateness = 0
    page.heading = -1
    return {
        "name": symbol.path,
        "kind": symbol.kind,
        "path": file.name,
        "lines": f"{symbol.first}-{symbol.last}",
        "text": file.body(symbol),
        "callers": [_use_as_data(link) for link in callers],
        "mentions": [_use_as_data(link) for link in mentions],
        "callees": [
            {
                "path": each.file.name,
                "line": each.symbol.line,
                "name": each.symbol.path,
                "guess": link.is_guess,
            }
            for link in callees
            for each in link.targets
        ],
    }


def _use_as_data(link: Link) -> dict[str, Any]:
    return {"path": link.file.name, "line": link.use.line, "name": _caller(link), "guess": link.is_guess}


def _count(what: str, links: list[Link]) -> str:
    guesses = Counter(link.is_guess for link in links)[True]
    return f"{what}: {len(links)}" + (f", {guesses} of them guessed" if guesses else "")


def _caller(link: Link) -> str:
    return link.use.within.path if link.use.within else ""


def _priority(link: Link, rank: int) -> int:
    if rank < _FIRST_LINKS:
        return _FIRST_LINK
    return _GUESS if link.is_guess else _LINK


def _caller_row(link: Link, rank: int) -> tuple[str, str, int]:
    mark = "?" if link.is_guess else ""
    call = link.file.lines[link.use.line - 1].strip()[:_LONGEST_CALL]
    row = f"{mark}{link.file.name}:{link.use.line} {_caller(link)[-_LONGEST_CALL:]}".rstrip()
    return row, f": {call}" if rank < _FIRST_LINKS else "", _priority(link, rank)


def _callee_row(link: Link, rank: int) -> tuple[str, str, int]:
    target = min(link.targets, key=_importance)
    row = f"{'?' if link.is_guess else ''}{target.symbol.path} {target.place}"
    if link.is_guess and len(link.targets) > 1:
        row += f", or {len(link.targets) - 1} more"
    return row, "", _priority(link, rank)


class _Page:
    """Rows in the order that they are shown. Whatever is left out of a body or a list is marked there."""

    def __init__(self) -> None:
        self.units: list[Unit] = []
        self.lateness = 0
        """Lowers all but the headings and signatures that are added next."""
        self.heading = -1
        """What the lists that are added next belong to."""
        self._lines: dict[int, int] = {}
        self._headings: dict[int, int] = {}
        self._items: set[int] = set()
        self._endings: set[int] = set()

    def add(self, text: str, priority: float, *, parent: int = -1, line: int = 0) -> int:
        weight = priority if priority >= _SIGNATURE else priority / (1 + self.lateness)
        self.units.append(Unit(text, weight=weight, parent=parent))
        if parent >= 0:
            self._headings[len(self.units) - 1] = self._headings.get(parent, parent) if line else parent
        if line:
            self._lines[len(self.units) - 1] = line
        return len(self.units) - 1

    def add_list(self, title: str, rows: list[tuple[str, str, int]]) -> None:
        """Each row has its text, an ending that it can do without, and its priority."""
        heading = self.add(title, _HEADING, parent=self.heading)
        for text, ending, priority in rows:
            item = self.add(f"  {text}", priority, parent=heading)
            self._items.add(item)
            if ending:
                self._endings.add(self.add(ending, _CALL_TEXT, parent=item))

    def pack(self, head: str, budget: int) -> Slice:
        order = best_first([unit.weight for unit in self.units])
        chosen = choose(self.units, order, budget - count_tokens(head), gap_tokens=0)
        return fit(chosen, budget, lambda shown: self._render(head, shown))

    def _render(self, head: str, shown: set[int]) -> tuple[str, list[str]]:
        parts = [head]
        omitted = []
        for before, after in pairwise([-1, *sorted(shown), len(self.units)]):
            # A definition whose heading is left out has no marks of its own.
            skipped = [index for index in range(before + 1, after) if self._headings.get(index) in shown]
            lines = [self._lines[index] for index in skipped if index in self._lines]
            items = len(self._items.intersection(skipped))
            if lines:
                omitted.append(f"{lines[0]}-{lines[-1]}")
                parts.append(f"\n[… {omitted[-1]}]")
            if items:
                parts.append(f"\n  [… {items} more]")
            if after < len(self.units):
                parts.append(("" if after in self._endings else "\n") + self.units[after].text)
        return "".join(parts), omitted

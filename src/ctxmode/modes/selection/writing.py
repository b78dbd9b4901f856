"""A selection as text inside a budget. What does not fit is listed by id."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import groupby, islice
from typing import Any

import msgspec
from msgspec.structs import replace

from ctxmode.modes.mode import Request
from ctxmode.modes.selection.outline import Line, lines_below
from ctxmode.modes.selection.shapes import Selected
from ctxmode.modes.selection.wording import Wording, one_line, quoted
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, header, too_small
from ctxmode.readers.designs.element import Element
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Slice, Unit

_PARTS = ("path", "properties", "states", "tokens", "notes", "history")
_EARLY_LINES = 3  # a button's label matters more than its history
_LAST_LINES = 8
_USUAL_LINE_TOKENS = 30
_SHORTEST_SHARED = 16  # characters
_NO_LIMIT = 1 << 30
_NTH = re.compile(r":nth-child\(\d+\)$")
Piece = str | Line


def write(
    source: Source,
    selected: Selected,
    request: Request[Any],
    ranking: Bm25,
    short: Callable[[str], str] = str,
) -> Slice:
    assert selected.element
    root, budget = Line(selected.element), request.budget
    version = selected.design_system_version
    head = header(source, "HANDLE", version and f"tokens {version}")
    lines = lines_below(root, _matches(root.element, request.question, ranking))
    pieces: list[Piece] = [*_PARTS[:2], *islice(lines, _EARLY_LINES), *_PARTS[2:]]
    essential, longest = len(pieces), max(budget // 2, 40)

    @cache
    def attempt(count: int, longest: int, most_ids: int) -> Slice | None:
        pieces.extend(islice(lines, max(count - len(pieces), 0)))
        sheet = _Sheet(selected, root, pieces[:count], longest, most_ids, short)
        text = "\n".join([head, *sheet.lines()])
        tokens = count_within(text, budget)
        return None if tokens is None else Slice(text, tokens, omitted=sheet.omitted)

    # Every id is listed, unless that would crowd out the element itself.
    most_ids = _NO_LIMIT if attempt(essential, longest, _NO_LIMIT) else budget // 50
    low, high = 0, essential + budget // _USUAL_LINE_TOKENS
    while attempt(high, longest, most_ids) and high <= len(pieces):
        low, high = high, high * 2
    high = len(pieces)
    # Showing the last child can cost less than listing it, so the whole is tried whatever came before.
    pieces.extend(rest := list(islice(lines, _LAST_LINES)))
    if not (best := attempt(len(pieces), _NO_LIMIT, most_ids) if len(rest) < _LAST_LINES else None):
        too_many = bisect(
            range(high + 1), False, low, key=lambda count: not attempt(count, longest, most_ids)
        )
        best = attempt(max(too_many - 1, 0), longest, most_ids)
    if best is None:
        least = _Sheet(selected, root, [], longest, most_ids, short).lines()
        raise too_small(budget, "\n".join([head, *least]))
    best.data = msgspec.to_builtins(selected)
    return best


def _matches(root: Element, question: str | None, ranking: Bm25) -> list[Element]:
    if not question:
        return []
    elements = list(root.walk())
    units = [Unit(element.text, fields={"name": element.name}) for element in elements]
    return [elements[at] for at in best_first(ranking.score(units, question))[:10]]


class _Sheet:
    """One attempt at the text, with some of the pieces."""

    def __init__(
        self,
        selected: Selected,
        root: Line,
        pieces: list[Piece],
        longest: int,
        most_ids: int,
        short: Callable[[str], str],
    ) -> None:
        self._selected, self._root, self._most_ids, self._short = selected, root, most_ids, short
        self._parts = {piece for piece in pieces if isinstance(piece, str)}
        self._wording = Wording(longest, "tokens" in self._parts)
        self._below: dict[Line | None, list[Line]] = {}
        self._rows: list[tuple[str, str]] = []  # each line's start, and the properties that may be shared
        self._models: dict[Line, str] = {}
        self.omitted: list[str] = []
        for piece in pieces:
            if isinstance(piece, Line):
                self._below.setdefault(piece.parent, []).append(piece)
                if piece.like:
                    self._models.setdefault(piece.like, f"T{len(self._models) + 1}")

    def lines(self) -> list[str]:
        selected, element, parts = self._selected, self._root.element, self._parts
        self._add(self._root, "", "")
        lines = []
        if "path" in parts and len(selected.path) > 1:
            lines.append("in: " + " > ".join(one_line(name, 80) for name in selected.path[:-1]))
        if "path" in parts and element.canvas and element.box:
            lines.append(f"canvas: {element.canvas.position} {element.canvas.size}")
        counts = Counter(shared for _, shared in self._rows if len(shared) >= _SHORTEST_SHARED)
        names: dict[str, str] = {}
        for start, shared in self._rows:
            if shared in names:
                lines.append(f"{start} {names[shared]}")
            elif counts[shared] > 1:
                lines.append(f"{start} {names.setdefault(shared, f'S{len(names) + 1}')}={{{shared}}}")
            else:
                lines.append(f"{start} {{{shared}}}" if shared else start)
        lines += self._wording.legend()
        if "history" in parts:
            lines += [f"changed {self._wording.change(change)}" for change in selected.history]
        lines += [f"note: {one_line(note, 400)}" for note in selected.notes if "notes" in parts]
        has = {"path": selected.path[1:], "notes": selected.notes, "history": selected.history}
        has |= {name: getattr(element, name) for name in ("properties", "states", "tokens")}
        if missing := [part for part in _PARTS if part not in parts and has[part]]:
            lines.append(f"[… {', '.join(missing)}]")
        outer = "parent" if selected.format == "html" else "instance"
        hint = f", with the {outer}'s id for ^" if any(" ^" in start for start, _ in self._rows) else ""
        return lines + [f"[more: node=ID{hint}]"] * bool(self.omitted)

    def _add(self, line: Line, indent: str, base: str) -> None:
        """`base` is the id of the nearest ancestor that the ids below may start with."""
        element, wording, id = line.element, self._wording, self._short(line.element.id)
        is_closed = element.hidden and line.parent is not None
        words = [] if line.like or self._selected.format == "html" else [element.type]
        words += [quoted(element.name, 200)] if element.name != element.text else []
        shown = sorted(self._below.get(line, ()), key=lambda child: child.place)
        is_cut = bool(line.inside and line.parent and not shown)
        words += [self._spelt(id if line.parent else element.id, "" if is_cut else base)] if id else []
        words += [f"={self._models[line]}"] if line in self._models else []
        words += ["hidden"] * element.hidden
        if not is_closed and (box := element.box or element.canvas):
            words.append(f"{'' if element.box else 'canvas:'}{box.position} {box.size}")
        words += [f"text:{quoted(element.text, wording.longest)}"] if element.text else []
        if line.like:
            words.append(f"like {self._models[line.like]}")
            words += [f"but {wording.differences(line.apart)}"] if line.apart else []
        elif is_cut:
            words.append(f"[… {len(line.inside)} inside]")
            self.omitted.append(id)
        is_described = "properties" in self._parts and not (line.like or is_closed)
        self._rows.append((indent + " ".join(words), wording.properties(element) if is_described else ""))
        for state, found in element.states.items() if is_described and "states" in self._parts else ():
            self._rows.append((f"{indent} :{one_line(state, 80)} {wording.differences(found)}", ""))
        if element.type == "instance" or self._selected.format == "html":
            base = id if self._selected.format != "figma" else "I" + id.removeprefix("I")
        for _, (first, *same) in groupby(shown, self._look):
            self._add(first, indent + " ", base)
            if same:
                listed = [self._placed(child.element, base) for child in same]
                is_range = 2 < len(same) == same[-1].place - first.place and all(map(_NTH.search, listed))
                ids = f"{listed[0]} to {listed[-1]}" if is_range else ", ".join(listed)
                self._rows.append((f"{indent} same ×{len(same)}: {ids}", ""))
        if (shown or not line.parent) and len(shown) < len(line.inside):
            places = {child.place for child in shown}
            rest = [self._short(child.id) for at, child in enumerate(line.inside) if at not in places]
            self.omitted += rest
            listed = [self._spelt(one, "") for one in rest[: self._most_ids]]
            listed += ["…"] if len(rest) > self._most_ids else []
            self._rows.append((f"{indent} [… {len(rest)} more: {' '.join(listed)}]", ""))

    def _look(self, line: Line) -> object:
        """Equal for siblings whose lines would differ only in id and position."""
        element = line.element
        is_simple = not line.apart if line.like else not (element.children or element.states)
        if not is_simple or line in self._models or not element.id:
            return line
        box = element.box or element.canvas
        bare = replace(element, id="", box=None, canvas=None, children=[])
        return line.like, bare, box and box.size, not element.box

    def _placed(self, element: Element, base: str) -> str:
        box = element.box or element.canvas
        return self._spelt(self._short(element.id), base) + (f" {box.position}" if box else "")

    def _spelt(self, id: str, base: str) -> str:
        if base and id.startswith((f"{base};", f"{base}/", f"{base}>", f"{base}::")):
            return "^" + id[len(base) :]
        return id if self._selected.format == "html" else f"#{id}"

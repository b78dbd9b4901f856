"""One draft of a selection's text, with some of its parts and lines."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from ctxmode.modes.selection.outline import Line
from ctxmode.modes.selection.readers.element import Element
from ctxmode.modes.selection.schema import Selected
from ctxmode.modes.selection.wording import Wording, one_line, quoted

PARTS = ("path", "properties", "states", "tokens", "notes", "history")
Piece = str | Line
_SHORTEST_SHARED = 16  # characters
_NTH = re.compile(r":nth-child\(\d+\)$")


@dataclass
class Draft:
    selected: Selected
    root: Line
    short: Callable[[str], str]
    pieces: list[Piece]
    longest: int
    """The most characters of one value."""
    most_ids: int
    """The most ids in one list of what is left out."""

    def __post_init__(self) -> None:
        self._parts = {piece for piece in self.pieces if isinstance(piece, str)}
        self._wording = Wording(self.longest, "tokens" in self._parts)
        self._below: dict[Line | None, list[Line]] = {}
        self._rows: list[tuple[str, str]] = []  # each line's start, and the properties that may be shared
        self._models: dict[Line, str] = {}
        self.omitted: list[str] = []
        for piece in self.pieces:
            if isinstance(piece, Line):
                self._below.setdefault(piece.parent, []).append(piece)
                if piece.like:
                    self._models.setdefault(piece.like, f"T{len(self._models) + 1}")

    def lines(self) -> list[str]:
        selected, element, parts = self.selected, self.root.element, self._parts
        self._add(self.root, "", "")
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
        if missing := [part for part in PARTS if part not in parts and has[part]]:
            lines.append(f"[… {', '.join(missing)}]")
        outer = "parent" if selected.format == "html" else "instance"
        hint = f", with the {outer}'s id for ^" if any(" ^" in start for start, _ in self._rows) else ""
        return lines + [f"[more: node=ID{hint}]"] * bool(self.omitted)

    def _add(self, line: Line, indent: str, base: str) -> None:
        """`base` is the id of the nearest ancestor that the ids below may start with."""
        element, wording, id = line.element, self._wording, self.short(line.element.id)
        shown = sorted(self._below.get(line, ()), key=lambda child: child.place)
        is_closed = element.hidden and line.parent is not None
        is_cut = bool(line.inside and line.parent and not shown)
        start = indent + self._start(line, "" if is_cut else base, is_closed)
        if is_cut:
            start += f" [… {len(line.inside)} inside]"
            self.omitted.append(id)
        is_described = "properties" in self._parts and not (line.like or is_closed)
        self._rows.append((start, wording.properties(element) if is_described else ""))
        for state, found in element.states.items() if is_described and "states" in self._parts else ():
            self._rows.append((f"{indent} :{one_line(state, 80)} {wording.differences(found)}", ""))
        if element.type == "instance" or self.selected.format == "html":
            base = "I" + id.removeprefix("I") if self.selected.format == "figma" else id
        if not is_cut:
            self._add_children(line, shown, indent + " ", base)

    def _start(self, line: Line, base: str, is_closed: bool) -> str:
        element = line.element
        id, box = self.short(element.id) if line.parent else element.id, element.box or element.canvas
        words = (
            not line.like and self.selected.format != "html" and element.type,
            element.name != element.text and quoted(element.name, 200),
            id and self._spelt(id, base),
            line in self._models and f"={self._models[line]}",
            element.hidden and "hidden",
            not is_closed and box and f"{'' if element.box else 'canvas:'}{box.position} {box.size}",
            element.text and f"text:{quoted(element.text, self.longest)}",
            line.like and f"like {self._models[line.like]}",
            line.apart and f"but {self._wording.differences(line.apart)}",
        )
        return " ".join(word for word in words if word and isinstance(word, str))

    def _add_children(self, line: Line, shown: list[Line], indent: str, base: str) -> None:
        for _, (first, *same) in groupby(shown, self._look):
            self._add(first, indent, base)
            if same:
                listed = [self._placed(child.element, base) for child in same]
                is_range = 2 < len(same) == same[-1].place - first.place and all(map(_NTH.search, listed))
                ids = f"{listed[0]} to {listed[-1]}" if is_range else ", ".join(listed)
                self._rows.append((f"{indent}same ×{len(same)}: {ids}", ""))
        if len(shown) < len(line.inside):
            places = {child.place for child in shown}
            rest = [self.short(child.id) for at, child in enumerate(line.inside) if at not in places]
            self.omitted += rest
            listed = [self._spelt(one, "") for one in rest[: self.most_ids]]
            listed += ["…"] if len(rest) > self.most_ids else []
            self._rows.append((f"{indent}[… {len(rest)} more: {' '.join(listed)}]", ""))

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
        return self._spelt(self.short(element.id), base) + (f" {box.position}" if box else "")

    def _spelt(self, id: str, base: str) -> str:
        if base and id.startswith((f"{base};", f"{base}/", f"{base}>", f"{base}::")):
            return "^" + id[len(base) :]
        return id if self.selected.format == "html" else f"#{id}"

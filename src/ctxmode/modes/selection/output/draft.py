"""One draft of a selection's text, with some of its sections and lines."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.modes.selection.elements.element import Element
from ctxmode.modes.selection.output.notation import LONGEST_LABEL, LONGEST_NAME, Notation, one_line, quoted
from ctxmode.modes.selection.output.outline import Line
from ctxmode.modes.selection.schema import Selected

Piece = str | Line
"""A section's name, or an element's line."""

_SHORTEST_SHARED = 16  # characters of properties, below which a name such as S1 saves nothing
_SHORTEST_RANGE = 3
_LONGEST_NOTE = 400
_NTH_CHILD = re.compile(r":nth-child\(\d+\)$")
_ID_SEPARATORS = (";", "/", ">", "::")


class Row(NamedTuple):
    """A line of the outline, before the properties that several rows share are named."""

    start: str
    properties: str = ""


class Draft:
    """Writes the pieces that it is given, and marks what they leave out."""

    def __init__(
        self,
        selected: Selected,
        root: Line,
        pieces: list[Piece],
        *,
        short_id: Callable[[str], str],
        longest_value: int,
        most_ids: int,
    ) -> None:
        """`longest_value` is in characters, and `most_ids` is for one list of what is left out."""
        self._selected = selected
        self._root = root
        self._short_id = short_id
        self._longest_value = longest_value
        self._most_ids = most_ids
        self._is_html = selected.format == "html"
        self._sections = {piece for piece in pieces if isinstance(piece, str)}
        self._notation = Notation(longest_value=longest_value, shows_tokens="tokens" in self._sections)
        self._children: dict[Line | None, list[Line]] = {}
        self._template_names: dict[Line, str] = {}
        for piece in pieces:
            if isinstance(piece, Line):
                self._children.setdefault(piece.parent, []).append(piece)
                if piece.template:
                    self._template_names.setdefault(piece.template, f"T{len(self._template_names) + 1}")
        self._rows: list[Row] = []
        self.omitted: list[str] = []
        self._add(root, indent="", base="")

    def lines(self) -> list[str]:
        lines = [*self._path(), *self._outline(), *self._notation.legend()]
        if "history" in self._sections:
            lines += [f"changed {self._notation.change(change)}" for change in self._selected.history]
        if "notes" in self._sections:
            lines += [f"note: {one_line(note, _LONGEST_NOTE)}" for note in self._selected.notes]
        return [*lines, *self._footer()]

    def _path(self) -> list[str]:
        if "path" not in self._sections:
            return []
        lines = []
        ancestors = self._selected.path[:-1]
        if ancestors:
            lines.append("in: " + " > ".join(one_line(name, LONGEST_LABEL) for name in ancestors))
        element = self._root.element
        if element.canvas and element.box:
            lines.append(f"canvas: {element.canvas.position} {element.canvas.size}")
        return lines

    def _outline(self) -> list[str]:
        counts = Counter(row.properties for row in self._rows)
        names: dict[str, str] = {}
        lines = []
        for start, properties in self._rows:
            if not properties:
                lines.append(start)
            elif properties in names:
                lines.append(f"{start} {names[properties]}")
            elif counts[properties] > 1 and len(properties) >= _SHORTEST_SHARED:
                names[properties] = f"S{len(names) + 1}"
                lines.append(f"{start} {names[properties]}={{{properties}}}")
            else:
                lines.append(f"{start} {{{properties}}}")
        return lines

    def _footer(self) -> list[str]:
        element = self._root.element
        contents = {
            "path": self._selected.path[1:],
            "properties": element.properties,
            "states": element.states,
            "tokens": element.tokens,
            "notes": self._selected.notes,
            "history": self._selected.history,
        }
        missing = [name for name, content in contents.items() if content and name not in self._sections]
        lines = [f"[… {', '.join(missing)}]"] if missing else []
        if not self.omitted:
            return lines
        if any(" ^" in row.start for row in self._rows):
            outer = "parent" if self._is_html else "instance"
            return [*lines, f"[more: node=ID, with the {outer}'s id for ^]"]
        return [*lines, "[more: node=ID]"]

    def _add(self, line: Line, indent: str, base: str) -> None:
        """`base` is the id of the nearest ancestor that the ids below may start with."""
        element = line.element
        id = self._short_id(element.id)
        shown = sorted(self._children.get(line, ()), key=lambda child: child.place)
        is_closed = element.hidden and line.parent is not None
        is_cut = bool(line.children and line.parent and not shown)
        if is_cut:  # its id is given whole, to be sliced next
            start = f"{indent}{self._start(line, '', is_closed)} [… {len(line.children)} inside]"
            self.omitted.append(id)
        else:
            start = indent + self._start(line, base, is_closed)

        if "properties" not in self._sections or line.template or is_closed:
            self._rows.append(Row(start))
        else:
            self._rows.append(Row(start, self._notation.properties(element)))
            self._add_states(element, indent)
        if is_cut:
            return

        if element.type == "instance" or self._is_html:
            base = id
            if self._selected.format == "figma":
                base = "I" + id.removeprefix("I")
        self._add_children(shown, indent + " ", base)
        if len(shown) < len(line.children):
            self._add_omitted(line, shown, indent + " ")

    def _add_states(self, element: Element, indent: str) -> None:
        if "states" not in self._sections:
            return
        for state, differences in element.states.items():
            name = one_line(state, LONGEST_LABEL)
            self._rows.append(Row(f"{indent} :{name} {self._notation.differences(differences)}"))

    def _start(self, line: Line, base: str, is_closed: bool) -> str:
        """An element's line, up to its properties."""
        element = line.element
        words = []
        if not line.template and not self._is_html:
            words.append(element.type)
        if element.name != element.text:
            words.append(quoted(element.name, LONGEST_NAME))
        if element.id:
            id = self._short_id(element.id) if line.parent else element.id
            words.append(self._format_id(id, base))
        if line in self._template_names:
            words.append(f"={self._template_names[line]}")
        if element.hidden:
            words.append("hidden")
        if element.box and not is_closed:
            words.append(f"{element.box.position} {element.box.size}")
        elif element.canvas and not is_closed:
            words.append(f"canvas:{element.canvas.position} {element.canvas.size}")
        if element.text:
            words.append(f"text:{quoted(element.text, self._longest_value)}")
        if line.template:
            words.append(f"like {self._template_names[line.template]}")
        if line.differences:
            words.append(f"but {self._notation.differences(line.differences)}")
        return " ".join(words)

    def _add_children(self, shown: list[Line], indent: str, base: str) -> None:
        for _, (first, *repeats) in groupby(shown, self._appearance):
            self._add(first, indent, base)
            if not repeats:
                continue
            entries = [self._id_and_position(repeat.element, base) for repeat in repeats]
            is_unbroken = repeats[-1].place - first.place == len(repeats)
            if is_unbroken and len(repeats) >= _SHORTEST_RANGE and all(map(_NTH_CHILD.search, entries)):
                listed = f"{entries[0]} to {entries[-1]}"
            else:
                listed = ", ".join(entries)
            self._rows.append(Row(f"{indent}same ×{len(repeats)}: {listed}"))

    def _add_omitted(self, line: Line, shown: list[Line], indent: str) -> None:
        places = {child.place for child in shown}
        ids = [self._short_id(child.id) for place, child in enumerate(line.children) if place not in places]
        self.omitted += ids
        listed = [self._format_id(id) for id in ids[: self._most_ids]]
        if len(ids) > self._most_ids:
            listed.append("…")
        self._rows.append(Row(f"{indent}[… {len(ids)} more: {' '.join(listed)}]"))

    def _appearance(self, line: Line) -> object:
        """Equal for siblings whose lines would differ only in id and position."""
        element = line.element
        has_details = line.differences if line.template else element.children or element.states
        if has_details or line in self._template_names or not element.id:
            return line
        box = element.box or element.canvas
        size = box.size if box else None
        unplaced = replace(element, id="", box=None, canvas=None, children=[])
        return line.template, unplaced, size, element.box is None

    def _id_and_position(self, element: Element, base: str) -> str:
        id = self._format_id(self._short_id(element.id), base)
        box = element.box or element.canvas
        return f"{id} {box.position}" if box else id

    def _format_id(self, id: str, base: str = "") -> str:
        if base and id.startswith(base) and id.startswith(_ID_SEPARATORS, len(base)):
            return "^" + id.removeprefix(base)
        return id if self._is_html else f"#{id}"

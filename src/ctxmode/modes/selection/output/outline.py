"""The lines that an element's descendants could get, most wanted first, with repeats said once."""

from collections import deque
from collections.abc import Iterator

from msgspec import Struct

from ctxmode.modes.selection.elements.differences import PLACE_AND_WORDS, PRESENCE, differences
from ctxmode.modes.selection.elements.element import Difference, Element

_MOST_TEMPLATES = 3
_MOST_DIFFERENCES = 40
_MOST_RESTYLED = 4


class Line(Struct, eq=False):
    """An element's place in the outline."""

    element: Element
    parent: "Line | None" = None
    place: int = 0
    """Among its parent's children."""
    template: "Line | None" = None
    """The earlier sibling that it repeats."""
    differences: list[Difference] = []
    """From its template."""

    @property
    def children(self) -> list[Element]:
        """The children that need lines of their own."""
        if self.template:
            return []
        return self.element.parts if self.parent else self.element.children


def lines_below(root: Line, first: list[Element]) -> Iterator[Line]:
    """The elements of `first` with their ancestors, and then the rest, level by level."""
    early = _lines_down_to(root, first)
    yield from early.values()
    waiting = deque([root])
    while waiting:
        parent = waiting.popleft()
        templates: dict[object, list[Line]] = {}
        for place, child in enumerate(parent.children):
            alike = templates.setdefault((child.type, child.hidden, len(child.children), *child.states), [])
            line = early.get(id(child))
            if not line:
                line = Line(child, parent, place)
                _set_template(line, alike)
                yield line
            if not line.template:
                alike.append(line)
                waiting.append(line)


def _lines_down_to(root: Line, elements: list[Element]) -> dict[int, Line]:
    """Lines for the elements and their ancestors below the root, by each element's identity."""
    if not elements:
        return {}
    parents = {}
    for parent in root.element.walk():
        for place, child in enumerate(parent.children):
            parents[id(child)] = parent, place
    lines: dict[int, Line] = {}

    def line_of(element: Element) -> Line:
        if element is root.element:
            return root
        if id(element) not in lines:
            parent, place = parents[id(element)]
            lines[id(element)] = Line(element, line_of(parent), place)
        return lines[id(element)]

    for element in elements:
        line_of(element)
    return lines


def _set_template(line: Line, candidates: list[Line]) -> None:
    """Of the last few siblings, take the one from which it is least restyled."""
    element = line.element
    if element.hidden or not (element.parts or element.states):
        return
    most_restyled = _MOST_RESTYLED
    for candidate in reversed(candidates[-_MOST_TEMPLATES:]):
        changed = _small_differences(candidate.element, element, most_restyled)
        if changed is None or not _has_same_states(candidate.element, element):
            continue
        line.template = candidate
        # Its own name, text and box are on its line anyway.
        line.differences = [
            difference for difference in changed if difference.element or _is_restyling(difference)
        ]
        restyled = sum(map(_is_restyling, changed))
        if not restyled:
            return
        most_restyled = restyled - 1


def _small_differences(template: Element, element: Element, most_restyled: int) -> list[Difference] | None:
    """None as soon as they are too many, or show that the two have different parts."""
    changed = []
    for difference in differences(template, element):
        changed.append(difference)
        if _is_restyling(difference):
            most_restyled -= 1
        if (
            most_restyled < 0
            or len(changed) > _MOST_DIFFERENCES
            or difference.property in (PRESENCE, "visible")
        ):
            return None
    return changed


def _is_restyling(difference: Difference) -> bool:
    return difference.property not in PLACE_AND_WORDS


def _has_same_states(left: Element, right: Element) -> bool:
    return left.states == right.states and all(map(_has_same_states, left.parts, right.parts))

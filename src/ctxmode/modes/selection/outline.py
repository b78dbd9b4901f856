"""The lines that an element's descendants could get, most wanted first, with repeats said once."""

from collections import deque
from collections.abc import Iterator

from msgspec import Struct

from ctxmode.modes.selection.readers.differences import PLACE_AND_WORDS, PRESENCE, differences
from ctxmode.modes.selection.readers.element import Difference, Element

_MOST_MODELS = 3
_MOST_DIFFERENCES = 40
_MOST_RESTYLED = 4


class Line(Struct, eq=False):
    element: Element
    parent: "Line | None" = None
    place: int = 0
    """Among its parent's children."""
    like: "Line | None" = None
    """The earlier sibling that it repeats, apart from `apart`."""
    apart: list[Difference] = []

    @property
    def inside(self) -> list[Element]:
        """The children that need lines of their own."""
        return [] if self.like else self.element.parts if self.parent else self.element.children


def lines_below(root: Line, first: list[Element]) -> Iterator[Line]:
    """The elements of `first` with their ancestors, and then the rest, level by level."""
    made: dict[int, Line] = {id(root.element): root}
    if first:
        above = {id(c): (e, at) for e in root.element.walk() for at, c in enumerate(e.children)}
        for element in first:
            missing = []
            while id(element) not in made:
                missing.append(element)
                element = above[id(element)][0]
            for inner in reversed(missing):
                parent, place = above[id(inner)]
                made[id(inner)] = Line(inner, made[id(parent)], place)
                yield made[id(inner)]
    waiting = deque([root])
    while waiting:
        parent_line = waiting.popleft()
        models: dict[object, list[Line]] = {}
        for place, child in enumerate(parent_line.inside):
            alike = models.setdefault((child.type, child.hidden, len(child.children), *child.states), [])
            if not (line := made.get(id(child))):
                line = Line(child, parent_line, place)
                _find_model(line, alike)
                yield line
            if not line.like:
                alike.append(line)
                waiting.append(line)


def _find_model(line: Line, models: list[Line]) -> None:
    element, least = line.element, _MOST_RESTYLED + 1
    if element.hidden or not (element.parts or element.states):
        return
    for model in models[: -_MOST_MODELS - 1 : -1]:
        found, restyled = [], 0
        for one in differences(model.element, element):
            found.append(one)
            is_another_shape = one.property in (PRESENCE, "visible")
            restyled += least if is_another_shape else one.property not in PLACE_AND_WORDS
            if restyled >= least or len(found) > _MOST_DIFFERENCES:
                break
        else:
            if restyled < least and _same_states(model.element, element):
                # Its own name, text and box are on its line anyway.
                line.like, least = model, restyled
                line.apart = [one for one in found if one.element or one.property not in PLACE_AND_WORDS]
        if not least:
            return


def _same_states(one: Element, other: Element) -> bool:
    pairs = zip(one.parts, other.parts, strict=False)
    return one.states == other.states and all(_same_states(*pair) for pair in pairs)

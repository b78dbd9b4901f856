"""An element of a design, the same whatever tool drew it. Lengths without a unit are pixels."""

from collections.abc import Iterator

from msgspec import Struct

from ctxmode.modes.selection.elements.values import number

_MOST_MODES_SHOWN = 3


class Box(Struct, frozen=True, gc=False):
    """x runs right and y runs down."""

    x: float
    y: float
    width: float
    height: float

    @property
    def position(self) -> str:
        return f"{number(self.x)},{number(self.y)}"

    @property
    def size(self) -> str:
        return f"{number(self.width)}x{number(self.height)}"


class Binding(Struct, frozen=True, omit_defaults=True):
    """A design token that a property uses, followed to its base value."""

    chain: tuple[str, ...]
    """The token's name, then each name that it leads to."""
    value: str = ""
    problem: str = ""
    """Why the value is missing or in doubt, such as `cycle` or `dangling`."""
    mode: str = ""
    other_modes: tuple[tuple[str, str], ...] = ()
    """Each mode in which the value differs, with that value."""
    id: str = ""
    """The Figma variable's id."""
    chosen: tuple[str, ...] = ()
    """The Figma modes set around the element, each as `COLLECTION=MODE`."""

    def __str__(self) -> str:
        steps = list(self.chain)
        if self.value:
            steps.append(self.value.strip() or "nothing")
        notes = [self.problem]
        if self.other_modes:
            notes.append(self.mode)
            notes += [f"{mode}: {value}" for mode, value in self.other_modes[:_MOST_MODES_SHOWN]]
        if len(self.other_modes) > _MOST_MODES_SHOWN:
            notes.append("…")
        text = " → ".join(filter(None, steps))
        note = "; ".join(filter(None, notes))
        return f"{text} ({note})" if note else text


class Difference(Struct, omit_defaults=True):
    """One property that differs. None stands for a side that lacks it."""

    property: str
    before: str | None = None
    after: str | None = None
    element: str = ""
    """The descendant that differs, by name; empty for the element itself."""
    tokens: tuple[Binding, ...] = ()


class Element(Struct, omit_defaults=True, gc=False):
    """A layer of a design, or an element of a page, with all that is inside it."""

    id: str
    name: str
    type: str
    text: str = ""
    box: Box | None = None
    """In its parent's coordinates, before its own flip and rotation, which are about its centre."""
    canvas: Box | None = None
    """Its upright bounds on the canvas or page, after every flip and rotation."""
    layout: dict[str, str] = {}
    style: dict[str, str] = {}
    attributes: dict[str, str] = {}
    """An instance's component and properties, links, and an HTML element's attributes."""
    tokens: dict[str, tuple[Binding, ...]] = {}
    """By property."""
    states: dict[str, list[Difference]] = {}
    hidden: bool = False
    children: list["Element"] = []

    @property
    def properties(self) -> dict[str, str]:
        return self.layout | self.style | self.attributes

    @property
    def parts(self) -> list["Element"]:
        """The children that are seen as such: not those of a hidden element, nor a shape's operands."""
        return [] if self.hidden or self.type == "shape" else self.children

    def walk(self) -> Iterator["Element"]:
        waiting = [self]
        while waiting:
            element = waiting.pop()
            yield element
            waiting += reversed(element.children)

    def walk_visible(self) -> Iterator["Element"]:
        """As `walk`, without hidden elements and what is inside them."""
        if not self.hidden:
            yield self
            for child in self.children:
                yield from child.walk_visible()

"""What Figma and Sketch files have in common: a tree of layers, any of which can be read as an element."""

from abc import ABC, abstractmethod
from typing import ClassVar

from msgspec import Struct

from ctxmode.modes.selection.elements.element import Element
from ctxmode.modes.selection.schema import Change
from ctxmode.modes.selection.sources import Json
from ctxmode.modes.selection.tokens.aliases import Tokens


class Layer(Struct):
    """Enough of an element to find it."""

    id: str
    name: str
    type: str
    parent: "Layer | None"
    raw: Json

    @property
    def lineage(self) -> list["Layer"]:
        """From the outermost layer down to this one."""
        layers = [self]
        layer = self
        while layer.parent:
            layer = layer.parent
            layers.append(layer)
        return layers[::-1]

    @property
    def is_hidden(self) -> bool:
        """Whether it is switched off, by Figma's field or by Sketch's."""
        return not self.raw.get("visible", self.raw.get("isVisible", True))

    @property
    def is_drawn(self) -> bool:
        return not any(layer.is_hidden for layer in self.lineage)

    @property
    def is_operand(self) -> bool:
        """Whether it is only a part of a boolean shape."""
        return self.parent is not None and self.parent.type == "shape"


class Design(ABC):
    """A design file. Its layers are indexed at once, and read as elements when they are asked for."""

    tool: ClassVar[str]

    def __init__(self) -> None:
        self.layers: dict[str, Layer] = {}
        """By id, each after its parent."""
        self.tokens = Tokens()
        self.last_edit = Change()

    @abstractmethod
    def element(self, id: str) -> Element | None:
        """The element with all that is inside it. Callers must not change it."""

    @abstractmethod
    def text_of(self, layer: Layer) -> str:
        """The words by which search finds a layer."""

    @abstractmethod
    def has_struck_text(self, layer: Layer) -> bool:
        """Whether any of a layer's text is struck through."""

    def is_drawn(self, id: str) -> bool:
        """Whether neither the element nor one around it is hidden."""
        return self.layers[id].is_drawn

    def path(self, id: str) -> list[str]:
        return [layer.name for layer in self.layers[id].lineage if layer.type != "document"]

    def short_id(self, id: str) -> str:
        """The shortest spelling of an id that `element` takes."""
        return id

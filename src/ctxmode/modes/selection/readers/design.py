"""What Figma and Sketch files have in common: a tree of layers, any of which can be read as an element."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from msgspec import MsgspecError, Struct

from ctxmode.errors import CtxmodeError, TooLarge, Unreadable
from ctxmode.modes.selection.readers.element import Element
from ctxmode.modes.selection.readers.tokens import Tokens

Json = dict[str, Any]
MAX_DEPTH = 150
MAX_ELEMENTS = 50_000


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
        while parent := layers[-1].parent:
            layers.append(parent)
        return layers[::-1]


class Design(ABC):
    tool: ClassVar[str]

    def __init__(self) -> None:
        self.layers: dict[str, Layer] = {}
        """By id, each after its parent."""
        self.tokens = Tokens()
        self.edit: dict[str, Any] = {}
        """What the file says of its last edit: `at`, `by` and `description`."""

    @abstractmethod
    def element(self, id: str) -> Element | None:
        """The element with all that is inside it. Callers must not change it."""

    @abstractmethod
    def text_of(self, layer: Layer) -> str: ...

    def path(self, id: str) -> list[str]:
        return [layer.name for layer in self.layers[id].lineage if layer.type != "document"]

    def short(self, id: str) -> str:
        """The shortest spelling of an id that `element` takes."""
        return id


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooLarge(f"The design is nested more than {MAX_DEPTH} deep, which is the limit.")


def check_count(count: int) -> None:
    """Instances of instances can multiply without end, so whatever makes elements counts them."""
    if count >= MAX_ELEMENTS:
        raise TooLarge(f"The selection has more than {MAX_ELEMENTS:,} elements. Choose a smaller part.")


@contextmanager
def well_formed(name: str, expected: str) -> Iterator[None]:
    """These formats have hundreds of optional fields, so they are checked as they are used."""
    name = name or "The source"
    try:
        yield
    except CtxmodeError:
        raise
    except RecursionError:
        raise TooLarge(f"{name} is nested too deeply to be read as {expected}.") from None
    except (MsgspecError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        if isinstance(error, TypeError | AttributeError):
            cause = f"a field has the wrong type, such as a number in quotes ({cause})"
        raise Unreadable(f"{name} is not valid as {expected}: {cause}. Export it again.") from error

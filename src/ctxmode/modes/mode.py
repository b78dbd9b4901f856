"""What a mode is, and what it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Section, Settings
from ctxmode.store.opening import Store
from ctxmode.store.sources import Version
from ctxmode.text.source import Source
from ctxmode.types import Slice, Unit

P = TypeVar("P")


class NoParams(Section, frozen=True):
    pass


@dataclass(frozen=True)
class Request(Generic[P]):
    question: str | None
    budget: int
    params: P
    open: Callable[[str], Source]
    """The only way to read another path, URL, handle or live system: it makes the access check."""
    versions: Callable[[str], list[Version]]
    """What was stored from an origin, newest first."""
    settings: Settings
    recall: str
    """The call that returns a range through the caller's interface, with HANDLE for the handle."""
    ref: str = ""
    """What the caller named as the source, when that was text."""


class Mode(ABC, Generic[P]):
    """Its docstring's first line is its description."""

    name: ClassVar[str]
    version: ClassVar[str] = "1.0"
    params: ClassVar[type[Any]] = NoParams
    """The type of its parameters, checked by msgspec."""
    data: ClassVar[type[Any]] = dict
    """The type of its slices' `data`, published as a schema."""
    ranking: Bm25 = Bm25()
    """Settings under [modes.NAME] adjust this."""

    @abstractmethod
    def cut(self, source: Source, request: Request[P]) -> Slice:
        """Return the slice. The workspace fills in its handle and mode, and refuses one over budget."""

    def recognises(self, source: Source) -> bool:
        """Whether `auto` should pick this mode. It is asked of every capture, so it must be quick."""
        return False

    def reads(self, source: Source) -> bool:
        """Whether it can cut this source at all. It is asked before the parameters are checked."""
        return not source.is_binary

    def mask(self, source: Source, settings: Settings, store: Store) -> bytes:
        """What anyone but the owner may see of a source that it recognises. Asked once, at capture."""
        return source.content

    def mask_excerpt(self, source: Source, settings: Settings, store: Store) -> bytes:
        """The same for a source that no mode recognises, which may quote one of its own. It must be quick."""
        return source.content

    def units(self, source: Source) -> list[Unit]:
        """What search holds of a source that it recognises."""
        from ctxmode.readers import read

        return read(source, with_fields=True).units

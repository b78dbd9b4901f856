"""What a mode is, and what it is asked."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Generic, NoReturn, TypeVar, cast

import msgspec

from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, Denied
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Section, Settings
from ctxmode.sources.folders import Folder
from ctxmode.store.opening import Store
from ctxmode.store.sources import Version
from ctxmode.text.source import Source
from ctxmode.types import Capture, Slice, Unit

P = TypeVar("P")


class NoParams(Section, frozen=True):
    """The parameters of a mode that takes none."""


def _refuse_to_open(_: object) -> NoReturn:
    raise Denied("Nothing else can be opened here: this source is cut apart from any workspace.")


@dataclass(frozen=True, kw_only=True)
class Request(Generic[P]):
    """What a mode is asked, and its only ways to reach beyond the source."""

    question: str | None
    budget: int
    """The most tokens that the slice's text may have."""
    params: P
    """The mode's own parameters, already checked."""
    terms: tuple[str, ...] = ()
    """The caller's guesses at words that the answer holds."""
    is_hint: bool = False
    """Whether the question is only a guess at what the caller wants, so nothing is left out for it."""
    recall: str = "HANDLE"
    """The call that returns a range through the caller's interface, with HANDLE for the handle."""
    ref: str = ""
    """What the caller named as the source, when that was text."""
    settings: Settings = field(default_factory=Settings)
    open: Callable[[str], Source] = _refuse_to_open
    """Reads another path, URL, handle or live system, after the access check."""
    folder: Callable[[Source], Folder] = _refuse_to_open
    """The files of a folder, after the access check."""
    versions: Callable[[str], list[Version]] = lambda origin: []
    """What was stored from an origin, newest first."""
    as_data: Callable[[Source], Any] = lambda source: None
    """A binary source as a JSON value, from the mode that recognised it; None if it has none."""
    original: Callable[[Source], bytes | None] = lambda source: None
    """A stored source's bytes as captured. They are not masked, so they must never be quoted."""

    @property
    def query(self) -> str:
        """The question and the terms as one text, for a mode that ranks by words alone."""
        return " ".join(filter(None, (self.question, *self.terms)))


class Mode(ABC, Generic[P]):
    """A named, versioned way to choose from a source.

    A subclass sets `name` and writes `cut`. Every other method is a hook with a default. The first line of
    its docstring is its description.
    """

    name: ClassVar[str]
    version: ClassVar[str] = "1.0"
    params: ClassVar[type[Any]] = NoParams
    """The type of its parameters, checked by msgspec."""
    data: ClassVar[type[Any]] = dict
    """The type of its slices' `data`, published as a schema."""
    commands: ClassVar[Mapping[str, str]] = {}
    """Its subcommands: each one's name, and a module with `SUMMARY`, `configure(parser)` and `main(args)`."""
    ranking: Bm25 = Bm25()
    """Settings under [modes.NAME] adjust this."""

    # Cutting

    @abstractmethod
    def cut(self, source: Source, request: Request[P]) -> Slice:
        """Return the slice. The workspace fills in its handle and mode, and refuses one over budget."""

    def recognises(self, source: Source) -> bool:
        """Whether `auto` should pick this mode. It is asked of every capture, so it must be quick."""
        return False

    def reads(self, source: Source) -> bool:
        """Whether it can cut this source at all. It is asked before the parameters are checked."""
        return not source.is_binary

    def units(self, source: Source) -> list[Unit]:
        """What search holds of a source that it recognises."""
        from ctxmode.readers import read

        return read(source, with_fields=True).units

    def as_data(self, source: Source) -> Any:
        """A binary source that it recognises as a JSON value, for other modes to use; else None."""
        return None

    # Fetching

    def fetch(self, ref: str, context: Context) -> Capture | str | None:
        """Fetch a reference of its own kind, such as `figma:KEY`, making the access check itself.

        Returns the capture, the handle of a stored source that is still current, or None for any other
        reference. It is asked of every reference, so that answer must be quick.
        """
        return None

    def fetch_object(self, system: object, context: Context) -> Capture | None:
        """Capture from a Python object that was given as the source; None if it is not of its kind."""
        return None

    def expects_revision(self, params: Mapping[str, Any]) -> bool:
        """Whether a name that no file has means a git revision, when this mode is asked for."""
        return False

    def take_pushed(self, folder: str, store: Callable[[Iterable[Capture]], object]) -> None:
        """Pass to `store` what its live systems have left in the workspace's folder, then delete that."""
        return

    # Redaction

    def mask(self, source: Source, settings: Settings, store: Store) -> bytes:
        """What anyone but the owner may see of a source that it recognises. Asked once, at capture."""
        return source.content

    def mask_excerpt(self, source: Source, settings: Settings, store: Store) -> bytes:
        """The same for any other source, which may quote one of its own. It must be quick.

        `source.metadata.mode` names the mode that recognised the source, if one did.
        """
        return source.content

    def why_no_diff(self, content: bytes) -> str:
        """Why changes to a data file with this content cannot be shown line by line; "" if they can."""
        return ""

    # Not hooks

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """The names that `params` has."""
        return _field_names(cast(type, self.params))

    def parse(self, params: Mapping[str, Any]) -> P:
        """Check a caller's parameters, and return them as `params`.

        Raises:
            BadInput: A name is unknown, or a value has the wrong type.
        """
        plain = dict(params)
        for name, value in params.items():
            if isinstance(value, os.PathLike):
                plain[name] = os.fspath(value)
        try:
            return cast(P, msgspec.convert(plain, self.params, strict=False))
        except msgspec.ValidationError as error:
            takes = ", ".join(self.parameter_names) or "none"
            message = f"The {self.name} mode's parameters are wrong: {error}. It takes: {takes}."
            raise BadInput(message) from None

    def describe(self) -> dict[str, Any]:
        """Its name, version, description, schemas and ranking, as JSON values."""
        return {
            "name": self.name,
            "version": self.version,
            "description": (self.__doc__ or "").strip().partition("\n")[0],
            "params": msgspec.json.schema(self.params),
            "data": msgspec.json.schema(self.data),
            "ranking": msgspec.structs.asdict(self.ranking),
        }


@cache
def _field_names(params: type) -> tuple[str, ...]:
    fields = getattr(msgspec.inspect.type_info(params), "fields", ())
    return tuple(one.encode_name for one in fields)

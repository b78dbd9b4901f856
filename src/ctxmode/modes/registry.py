"""Finds and loads modes, and passes the lower layers' questions on to their hooks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pkgutil import resolve_name
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from ctxmode import connectors
from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, UnknownMode
from ctxmode.modes.mode import Mode
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Section, Settings
from ctxmode.settings.plugins import is_built_in, published
from ctxmode.store.opening import Store
from ctxmode.text.source import Source
from ctxmode.types import Capture, Unit

DEFAULT_MODE = "digest"


class ModeSettings(Section, frozen=True):
    """A [modes.NAME] table."""

    handler: str = ""
    """A mode's class, as `package.module:Class`."""
    version: str = ""
    k1: float | None = None
    b: float | None = None
    field_weights: dict[str, float] = msgspec.field(default_factory=dict)


class Registry:
    """A workspace's modes. Each comes from an entry point or from settings, and loads on first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.section("modes", dict[str, ModeSettings])
        self._loaded: dict[str, Mode[Any]] = {}
        self._working: list[Mode[Any]] | None = None

    def names(self) -> list[str]:
        """The name of every mode, sorted."""
        configured = [name for name, settings in self._settings.items() if settings.handler]
        return sorted({*_installed(), *self._loaded, *configured})

    def register(self, mode: Mode[Any]) -> None:
        """Add a mode, in place of any with its name.

        Raises:
            BadInput: Its [modes.NAME] settings are out of range.
        """
        settings = self._settings.get(mode.name, ModeSettings())
        ranking = asdict(mode.ranking)
        if settings.k1 is not None:
            ranking["k1"] = settings.k1
        if settings.b is not None:
            ranking["b"] = settings.b
        ranking["field_weights"] = mode.ranking.field_weights | settings.field_weights
        try:
            mode.ranking = msgspec.convert(ranking, Bm25)
        except msgspec.ValidationError as error:
            raise BadInput(f"The setting `modes.{mode.name}` is wrong: {error}.") from None
        self._loaded[mode.name] = mode
        self._working = None

    def get(self, name: str) -> Mode[Any]:
        """The mode with this name.

        Raises:
            UnknownMode: There is none.
            BadInput: It cannot be loaded.
        """
        if name not in self._loaded:
            self.register(self._load(name))
        return self._loaded[name]

    def __iter__(self) -> Iterator[Mode[Any]]:
        """Every mode that loads."""
        if self._working is None:
            # A mode that masks is asked first, so that no other claims its sources and leaves them bare.
            self._working = sorted(self._load_all(), key=lambda mode: type(mode).mask is Mode.mask)
        return iter(self._working)

    def of(self, source: Source) -> Mode[Any]:
        """The mode that recognised a source when it was captured."""
        name = source.metadata.mode
        if name and name in self.names():
            return self.get(name)
        return self.get(DEFAULT_MODE)

    def choose(self, source: Source, params: Mapping[str, Any]) -> Mode[Any]:
        """What `auto` means: the mode that recognised it, unless another takes more of the parameters."""
        recognising = self.of(source)
        if not params:
            return recognising

        def count_unknown(mode: Mode[Any]) -> int:
            return len(params.keys() - mode.parameter_names)

        modes = sorted((recognising, self.get(DEFAULT_MODE), *self), key=count_unknown)
        taking_all = [mode for mode in modes if not count_unknown(mode)]
        for mode in taking_all or modes:
            if mode.reads(source):
                return mode
        # When those that take the parameters cannot read it, that is the fault to report.
        return taking_all[0] if taking_all else recognising

    def as_data(self, source: Source) -> Any:
        """A binary source as a JSON value, or None."""
        return source.derive(self.of(source).as_data)

    def fetch_object(self, system: object, context: Context) -> Capture:
        """Capture from a Python object, through the mode that knows its kind."""
        for mode in self:
            capture = mode.fetch_object(system, context)
            if capture is not None:
                return capture
        raise BadInput(f"A source is a path, URL, handle or bytes, not {type(system).__name__}.")

    # What follows is `sources.modes.Modes`, which documents each.

    def fetch(self, ref: str, context: Context, mode: str = "") -> Capture | str:
        for each in self:
            fetched = each.fetch(ref, context)
            if fetched is not None:
                return fetched
        expects_revision = mode in self._loaded and self._loaded[mode].expects_revision(context.params)
        context = context._replace(why_no_diff=self._why_no_diff)
        return connectors.fetch(ref, context, expects_revision=expects_revision)

    def take_pushed(self, folder: str, store: Callable[[Iterable[Capture]], object]) -> None:
        for mode in self:
            mode.take_pushed(folder, store)

    def claim(self, source: Source, settings: Settings, store: Store) -> Source:
        owner = next((mode for mode in self if mode.recognises(source)), None)
        masks = [mode.mask_excerpt for mode in self if mode is not owner]
        if owner:
            source.metadata = replace(source.metadata, mode=owner.name)
            masks.insert(0, owner.mask)
        for mask in masks:
            content = mask(source, settings, store)
            if content != source.content:
                source = Source(content, replace(source.metadata, is_redacted=True), source.handle)
        return source

    def units(self, source: Source) -> list[Unit]:
        return self.of(source).units(source)

    def ranking(self, name: str) -> Bm25 | None:
        return self.get(name).ranking if name in self.names() else None

    def _why_no_diff(self, content: bytes) -> str:
        reasons = (mode.why_no_diff(content) for mode in self)
        return next(filter(None, reasons), "")

    def _load(self, name: str) -> Mode[Any]:
        settings = self._settings.get(name, ModeSettings())
        handler = settings.handler or _installed().get(name)
        if not handler:
            raise UnknownMode(f"No mode named {name}. The modes are: auto, {', '.join(self.names())}.")
        try:
            mode = resolve_name(handler)()
            if not isinstance(mode, Mode):
                raise TypeError("it is not a subclass of ctxmode.Mode")
        except Exception as error:
            raise BadInput(f"The mode {name} cannot be loaded from {handler}: {error}.") from error
        vars(mode).update(name=name, version=settings.version or mode.version)
        return mode

    def _load_all(self) -> Iterator[Mode[Any]]:
        for name in self.names():
            try:
                yield self.get(name)
            except BadInput as error:
                # A stranger's broken package must not stop all slicing. But ours may be the one that masks.
                if name in self._settings or is_built_in(_installed()[name]):
                    raise
                import logging

                logging.getLogger("ctxmode").info("%s", error)


def _installed() -> dict[str, str]:
    return published("ctxmode.modes")

"""Every mode, built in or not, comes from an entry point or from settings, and loads on first use."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any, cast

import msgspec

from ctxmode.errors import BadInput, UnknownMode
from ctxmode.modes.mode import Mode
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Section, Settings
from ctxmode.text.source import Source


class ModeSettings(Section, frozen=True):
    handler: str = ""
    """A mode's class, as `package.module:Class`."""
    version: str = ""
    k1: float | None = None
    b: float | None = None
    field_weights: dict[str, float] = {}  # noqa: RUF012


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="ctxmode.modes")}


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.section("modes", dict[str, ModeSettings])
        self._loaded: dict[str, Mode[Any]] = {}
        self._working: list[Mode[Any]] | None = None

    def names(self) -> list[str]:
        return sorted(
            {*_installed(), *self._loaded, *(n for n, own in self._settings.items() if own.handler)}
        )

    def register(self, mode: Mode[Any]) -> None:
        own = self._settings.get(mode.name, ModeSettings())
        values = msgspec.structs.asdict(mode.ranking)
        values |= {key: value for key in ("k1", "b") if (value := getattr(own, key)) is not None}
        values["field_weights"] = mode.ranking.field_weights | own.field_weights
        try:
            mode.ranking = msgspec.convert(values, Bm25)
        except msgspec.ValidationError as error:
            raise BadInput(f"The setting `modes.{mode.name}` is wrong: {error}.") from None
        self._loaded[mode.name], self._working = mode, None

    def get(self, name: str) -> Mode[Any]:
        if name not in self._loaded:
            own = self._settings.get(name, ModeSettings())
            if not (handler := own.handler or _installed().get(name)):
                raise UnknownMode(f"No mode named {name}. The modes are: auto, {', '.join(self.names())}.")
            try:
                mode = resolve_name(handler)()
                if not isinstance(mode, Mode):
                    raise TypeError("it is not a subclass of ctxmode.Mode")
            except Exception as error:
                raise BadInput(f"The mode {name} cannot be loaded from {handler}: {error}.") from error
            vars(mode).update(name=name, version=own.version or mode.version)
            self.register(mode)
        return self._loaded[name]

    def __iter__(self) -> Iterator[Mode[Any]]:
        """Every mode that loads: one broken package must not stop all slicing."""
        if self._working is None:
            working = []
            for name in self.names():
                try:
                    working.append(self.get(name))
                except BadInput as error:
                    if name in self._settings or _installed()[name].startswith("ctxmode."):  # ours may mask
                        raise
                    import logging

                    logging.getLogger("ctxmode").info("%s", error)
            # A mode that masks is asked first, so that no other claims its sources and leaves them bare.
            self._working = sorted(working, key=lambda mode: type(mode).mask is Mode.mask)
        return iter(self._working)

    def of(self, source: Source) -> Mode[Any]:
        """The mode that recognised a source when it was captured."""
        return self.get(
            source.about.mode if source.about.mode and source.about.mode in self.names() else "digest"
        )

    def choose(self, source: Source, params: Mapping[str, Any]) -> Mode[Any]:
        """What `auto` means: the mode that recognised it, unless another takes more of the parameters."""
        first = self.of(source)
        if not params:
            return first
        modes = sorted(
            (first, self.get("digest"), *self), key=lambda m: len(params.keys() - parameter_names(m))
        )
        # When those that take the parameters cannot read it, that is the fault to report.
        fitting = [mode for mode in modes if params.keys() <= set(parameter_names(mode))]
        return next(
            (mode for mode in fitting or modes if mode.reads(source)), fitting[0] if fitting else first
        )

    def recognising(self, source: Source) -> Mode[Any] | None:
        return next((mode for mode in self if mode.recognises(source)), None)


def parameter_names(mode: Mode[Any]) -> list[str]:
    return list(_field_names(cast(type, mode.params)))


@cache
def _field_names(params: type) -> tuple[str, ...]:
    return tuple(field.encode_name for field in getattr(msgspec.inspect.type_info(params), "fields", ()))


def checked_params(mode: Mode[Any], given: Mapping[str, Any]) -> Any:
    plain = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()
    }
    try:
        return msgspec.convert(plain, mode.params, strict=False)
    except msgspec.ValidationError as error:
        takes = ", ".join(parameter_names(mode)) or "none"
        raise BadInput(f"The {mode.name} mode's parameters are wrong: {error}. It takes: {takes}.") from None


def describe(mode: Mode[Any]) -> dict[str, Any]:
    return {
        "name": mode.name,
        "version": mode.version,
        "description": (mode.__doc__ or "").strip().partition("\n")[0],
        "params": msgspec.json.schema(mode.params),
        "data": msgspec.json.schema(mode.data),
        "ranking": msgspec.structs.asdict(mode.ranking),
    }

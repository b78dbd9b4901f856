"""A caller names modes in order of preference; the first that is on offer and reads the source cuts it."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ctxmode.errors import BadInput, CtxmodeError, Unreadable
from ctxmode.modes.mode import Mode
from ctxmode.modes.registry import Registry
from ctxmode.server.problems import NotAcceptable
from ctxmode.text.source import Source
from ctxmode.types import Slice
from ctxmode.workspace import Workspace

AUTO = "auto"
Budget = Annotated[int, Meta(ge=1, le=10_000_000)]
Terms = list[str] | str | None
_MAX_PREFERENCES = 32
_WEIGHT = re.compile(r"[01](\.\d*)?")


class SliceRequest(Struct, forbid_unknown_fields=True):
    """`source` is a handle. `mode` is written as the header is, and takes its place."""

    source: str
    question: str | None = None
    mode: str | None = None
    params: dict[str, Any] | None = None
    lines: str | int | None = None
    budget: Budget | None = None
    terms: Terms = None
    grep: str | None = None


class _Preference(NamedTuple):
    """One entry of a list of modes, such as `selection;version=1;q=0.5`."""

    name: str
    version: str
    weight: float


def acceptable(preferences: str, modes: Registry, offered: Sequence[str] | None) -> list[str]:
    """The offered modes among `selection, file-diff;version=1, auto`, most wanted first."""
    names = modes.names() if offered is None else offered
    accepted = []
    for preference in _parse_preferences(preferences):
        name = preference.name if preference.name in names else preference.name.lower()
        if name in (AUTO, "*"):
            accepted.append(AUTO)
        elif name in names and _has_version(modes, name, preference.version):
            accepted.append(name)
    if not accepted:
        working = [mode for mode in modes if mode.name in names]
        listed = ", ".join(f"{mode.name};version={mode.version}" for mode in working)
        message = f"No mode on offer matches {preferences[:200]!r}. The modes are: auto, {listed}."
        raise NotAcceptable(message, [mode.name for mode in working])
    return list(dict.fromkeys(accepted))


def _has_version(modes: Registry, name: str, version: str) -> bool:
    """Version `1` matches every `1.x`."""
    return not version or f"{modes.get(name).version}.".startswith(f"{version}.")


def _parse_preferences(header: str) -> list[_Preference]:
    """As in Accept, a `q` outranks the order, and `q=0` refuses."""
    entries = header.split(",", _MAX_PREFERENCES)[:_MAX_PREFERENCES]
    preferences = [_parse_preference(entry) for entry in entries if entry.strip()]
    if not preferences:
        return [_Preference(AUTO, version="", weight=1)]
    wanted = [preference for preference in preferences if preference.weight > 0]
    return sorted(wanted, key=lambda preference: -preference.weight)


def _parse_preference(entry: str) -> _Preference:
    head, *pairs = entry.split(";")
    name, _, version = head.strip().replace("/", "@").partition("@")
    options = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        options[key.strip().lower()] = value.strip(' "')
    weight = options.get("q", "")
    return _Preference(
        name=name,
        version=options.get("version") or options.get("v") or version,
        weight=float(weight) if _WEIGHT.fullmatch(weight) else 1,
    )


def preferences_of(request: SliceRequest, header: str) -> str:
    """A mode in the request itself takes the header's place."""
    if request.mode and request.mode != AUTO:
        return request.mode
    return header


def negotiated_slice(
    workspace: Workspace,
    request: SliceRequest,
    header: str,
    offered: Sequence[str] | None = None,
    source: Source | None = None,
) -> Slice:
    """Cut with the first acceptable mode that reads the source. Pass `source` if it is already open."""
    names = acceptable(preferences_of(request, header), workspace.modes, offered)
    source = source or workspace.open(request.source, names[0], request.params)
    lines = None if request.lines in (None, "") else str(request.lines)
    if lines or request.grep:
        return workspace.slice(source, budget=request.budget, lines=lines, grep=request.grep)

    modes: list[Mode[Any]] = []
    for name in names:
        meant = _automatic(workspace, source, request, offered) if name == AUTO else [name]
        modes += map(workspace.modes.get, meant)
    known_parameters: set[str] = set()
    for mode in modes:
        known_parameters.update(mode.parameter_names)

    advice = "It is binary." if source.is_binary else "Try another, such as digest."
    refusal = Unreadable(
        f"The {' or '.join(names)} mode cannot read {source.name or source.handle}. {advice}"
    )
    for mode in modes:
        if not mode.reads(source):
            continue
        # What is meant for another of the listed modes is no mistake.
        for_others = known_parameters.difference(mode.parameter_names)
        params = {key: value for key, value in (request.params or {}).items() if key not in for_others}
        try:
            return _cut(workspace, source, request, mode, params)
        except Unreadable as error:
            refusal = error
    raise refusal


def _cut(
    workspace: Workspace, source: Source, request: SliceRequest, mode: Mode[Any], params: dict[str, Any]
) -> Slice:
    """Some modes learn only while cutting that they cannot read a source, which outranks its parameters."""
    cut = partial(
        Workspace.slice,
        source=source,
        question=request.question,
        mode=mode.name,
        budget=request.budget,
        terms=request.terms,
        named=request.source,
    )
    try:
        return cut(workspace, params=params)
    except BadInput:
        usable = {key: value for key, value in params.items() if _takes(mode, key, value)}
        if len(usable) < len(params):
            try:
                cut(workspace.unrecorded(), params=usable)
            except Unreadable:
                raise
            except CtxmodeError:
                pass
        raise


def _takes(mode: Mode[Any], key: str, value: object) -> bool:
    try:
        msgspec.convert({key: value}, mode.params, strict=False)
    except msgspec.ValidationError:
        return False
    return True


def _automatic(
    workspace: Workspace, source: Source, request: SliceRequest, offered: Sequence[str] | None
) -> list[str]:
    best = workspace.modes.choose(source, request.params or {}).name
    if offered is None or best in offered:
        return [best]
    return sorted(offered, key=lambda name: name != "digest")

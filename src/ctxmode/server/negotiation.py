"""A caller names modes in order of preference; the first that is on offer and reads the source cuts it."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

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
_MAX_WISHES = 32


class SliceRequest(Struct, forbid_unknown_fields=True):
    """`source` is a handle. `mode` is written as the header is, and takes its place."""

    source: str
    question: str | None = None
    mode: str | None = None
    params: dict[str, Any] | None = None
    lines: str | int | None = None
    budget: Budget | None = None


def acceptable(wishes: str, modes: Registry, offered: Sequence[str] | None) -> list[str]:
    """The offered modes among `selection, file-diff;version=1, auto`. Version `1` matches every `1.x`."""
    names = modes.names() if offered is None else offered
    found = []
    for given, version in _in_order(wishes) or [(AUTO, "")]:
        name = given if given in names else given.lower()
        if name in (AUTO, "*"):
            found.append(AUTO)
        elif name in names and (not version or f"{modes.get(name).version}.".startswith(f"{version}.")):
            found.append(name)
    if not found:
        working = [mode for mode in modes if mode.name in names]
        listed = ", ".join(f"{mode.name};version={mode.version}" for mode in working)
        message = f"No mode on offer matches {wishes[:200]!r}. The modes are: auto, {listed}."
        raise NotAcceptable(message, [mode.name for mode in working])
    return list(dict.fromkeys(found))


def _in_order(wishes: str) -> list[tuple[str, str]]:
    """Each name with its version. As in Accept, a `q` outranks the order, and `q=0` refuses."""
    weighed = []
    for wish in filter(str.strip, wishes.split(",", _MAX_WISHES)[:_MAX_WISHES]):
        head, *rest = wish.split(";")
        name, _, version = head.strip().replace("/", "@").partition("@")
        pairs = (one.partition("=") for one in rest)
        options = {key.strip().lower(): value.strip(' "') for key, _, value in pairs}
        weight = float(options["q"]) if re.fullmatch(r"[01](\.\d*)?", options.get("q", "")) else 1
        version = options.get("version") or options.get("v") or version
        weighed.append((weight, name if weight else "", version))
    return [(name, version) for _, name, version in sorted(weighed, key=lambda one: -one[0])]


def wishes_of(request: SliceRequest, header: str) -> str:
    return header if request.mode in (None, "", AUTO) else str(request.mode)


def negotiated_slice(
    workspace: Workspace,
    request: SliceRequest,
    header: str,
    offered: Sequence[str] | None = None,
    source: Source | None = None,
) -> Slice:
    names = acceptable(wishes_of(request, header), workspace.modes, offered)
    source = source or workspace.open(request.source, names[0], request.params)
    if request.lines not in (None, ""):
        return workspace.slice(source, budget=request.budget, lines=str(request.lines))
    modes: list[Mode[Any]] = []
    for name in names:
        meant = _automatic(workspace, source, request, offered) if name == AUTO else [name]
        modes += map(workspace.modes.get, meant)
    listed = {key for mode in modes for key in mode.parameter_names}
    advice = "It is binary." if source.is_binary else "Try another, such as digest."
    refusal = Unreadable(
        f"The {' or '.join(names)} mode cannot read {source.name or source.handle}. {advice}"
    )
    for mode in (mode for mode in modes if mode.reads(source)):
        # What is meant for another of the listed modes is no mistake.
        foreign = listed.difference(mode.parameter_names)
        params = {key: value for key, value in (request.params or {}).items() if key not in foreign}
        try:
            return _cut(workspace, source, request, mode, params)
        except Unreadable as error:
            refusal = error
    raise refusal


def _cut(
    workspace: Workspace, source: Source, request: SliceRequest, mode: Mode[Any], params: dict[str, Any]
) -> Slice:
    """Some modes learn only while cutting that they cannot read a source, which outranks its parameters."""
    cut = partial(workspace.slice, source, request.question, mode.name, request.budget, named=request.source)
    try:
        return cut(params=params)
    except BadInput:
        usable = {key: value for key, value in params.items() if _takes(mode, key, value)}
        if len(usable) < len(params):
            try:
                cut(params=usable)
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

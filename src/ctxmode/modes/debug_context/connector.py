"""A debugger that the user has connected with `ctxmode bridge`: `debugger:NAME`."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ctxmode.connectors.context import Context
from ctxmode.errors import NotFound, Unavailable
from ctxmode.modes.debug_context.bridges.recorder import write_whole
from ctxmode.settings import places
from ctxmode.settings.files import Section, Settings
from ctxmode.types import Capture, Metadata

Strategy = Literal["push", "pull", "hybrid"]
CACHE_SECONDS = 5
_REFRESH_SECONDS = 1
_SILENT_SECONDS = 3


class DebuggerSettings(Section, frozen=True):
    strategy: Strategy = "hybrid"
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 2


class _Stamp(msgspec.Struct):
    session: str = ""
    stop: int = 0
    taken: float = 0
    status: str = "paused"


def folder_of(settings: Settings, name: str) -> Path:
    workspace = places.workspace_folder(str(settings.project))
    return Path(workspace, "debuggers", places.checked_name(name, "debugger"))


def fetch(ref: str, context: Context) -> Capture:
    name = ref.removeprefix("debugger:")
    context.access.check_live(f"the debugger {name[:80]}")
    if not (folder := folder_of(context.settings, name)).is_dir():
        raise NotFound(f"No debugger named {name} is connected to this project. See `ctxmode bridge --help`.")
    configured = context.settings.section("debuggers", dict[str, DebuggerSettings])
    settings = configured.get(name, DebuggerSettings())
    strategy = context.params.get("strategy") or settings.strategy
    address = _address(context.params.get("address"))
    content, stamp = _latest(folder)
    age, silence = time.time() - stamp.taken, None
    if strategy == "pull" or (strategy == "hybrid" and (age > CACHE_SECONDS or address)):
        silence, before = _pull(folder, address, settings.timeout), stamp
        content, stamp = _latest(folder)
        if not silence and content and stamp == before and stamp.status == "paused":
            silence = "could not read its program; its own console says why"
    elif strategy == "hybrid" and age > _REFRESH_SECONDS and _is_alive(folder):
        write_whole(folder / "refresh.ask", "")
    if strategy == "pull" and content and not silence and stamp.status != "paused":
        silence = f"is not paused: its program is {stamp.status}"
    if silence and (strategy == "pull" or not content):
        raise Unavailable(f"The debugger {name} {silence}. strategy=push gives its last stop.")
    if not content:
        raise Unavailable(f"The debugger {name} has not paused yet. Run the program to a breakpoint.")
    return _capture(name, content, stamp)


def take_pushed(folder: str, store: Callable[[Iterable[Capture]], object]) -> None:
    """Store every stop that a debugger has saved since the last call."""
    files = sorted(Path(folder).glob("*/*.stop"))

    def captures() -> Iterable[Capture]:
        for file in files:
            with suppress(FileNotFoundError, msgspec.DecodeError):  # another process took it, or it is torn
                content = file.read_bytes()
                yield _capture(file.parent.name, content, msgspec.json.decode(content, type=_Stamp))

    if files:
        store(captures())
    for file in files:
        file.unlink(missing_ok=True)


def _capture(name: str, content: bytes, stamp: _Stamp) -> Capture:
    """Each stop has an origin of its own, so every stop stays searchable, and only once."""
    return Capture(content, Metadata(f"debugger:{name}", f"debugger:{name}/{stamp.session}/{stamp.stop}"))


def _address(given: object) -> int:
    with suppress(ValueError):
        return int(str(given), 0) % (1 << 64)
    return 0  # a register, whose memory every snapshot holds


def _latest(folder: Path) -> tuple[bytes, _Stamp]:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return (content := (folder / "latest.json").read_bytes()), msgspec.json.decode(content, type=_Stamp)
    return b"", _Stamp()


def _is_alive(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - (folder / "alive").stat().st_mtime < _SILENT_SECONDS
    return False


def _pull(folder: Path, address: int, timeout: float) -> str | None:
    """Ask for a new snapshot, and wait for it. Returns why there is none."""
    if not _is_alive(folder):
        return "is not running, or has not loaded its bridge"
    ask, deadline = folder / f"{os.urandom(8).hex()}.ask", time.monotonic() + timeout
    write_whole(ask, str(address))
    while ask.exists():
        if time.monotonic() > deadline:
            ask.unlink(missing_ok=True)
            return f"did not answer within {timeout:g} s"
        time.sleep(0.001)
    return None

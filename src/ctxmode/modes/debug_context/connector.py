"""A debugger that the user has connected with `ctxmode bridge`: `debugger:NAME`."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from ctxmode.connectors.context import Context
from ctxmode.errors import NotFound, Unavailable
from ctxmode.modes.debug_context.bridges.recorder import write_whole
from ctxmode.modes.debug_context.schema import Strategy
from ctxmode.settings import places
from ctxmode.settings.files import Section, Settings
from ctxmode.types import Capture, Metadata

CACHE_SECONDS = 5
"""How old a snapshot may be for `hybrid` to give it without waiting."""
_REFRESH_SECONDS = 1
_SILENT_SECONDS = 3
_POLL_SECONDS = 0.001
_REQUEST_NAME_BYTES = 8
_LONGEST_QUOTED = 80
_ADDRESS_SPACE = 1 << 64


class DebuggerSettings(Section, frozen=True):
    """A [debuggers.NAME] table."""

    strategy: Strategy = "hybrid"
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 2


class _Stamp(msgspec.Struct):
    """What tells one snapshot of a debugger from another."""

    session: str = ""
    stop: int = 0
    taken: float = 0
    status: str = "paused"


def folder_of(settings: Settings, name: str) -> Path:
    """The folder through which this debugger's snapshots pass."""
    workspace = places.workspace_folder(str(settings.project))
    return Path(workspace, "debuggers", places.checked_name(name, "debugger"))


def fetch(ref: str, context: Context) -> Capture:
    """A debugger's snapshot, as fresh as the strategy asks.

    Raises:
        NotFound: No debugger has that name.
        Unavailable: It has no snapshot, or a pull gave none.
    """
    name = ref.removeprefix("debugger:")
    context.access.check_live(f"the debugger {name[:_LONGEST_QUOTED]}")
    folder = folder_of(context.settings, name)
    if not folder.is_dir():
        raise NotFound(f"No debugger named {name} is connected to this project. See `ctxmode bridge --help`.")
    configured = context.settings.section("debuggers", dict[str, DebuggerSettings])
    settings = configured.get(name, DebuggerSettings())
    strategy = context.params.get("strategy") or settings.strategy
    address = _address(context.params.get("address"))

    content, stamp = _latest(folder)
    age = time.time() - stamp.taken
    failure = ""
    if strategy == "pull" or (strategy == "hybrid" and (age > CACHE_SECONDS or address)):
        old_stamp = stamp
        failure = _pull(folder, address, settings.timeout)
        content, stamp = _latest(folder)
        if content and not failure:
            failure = _why_stale(stamp, old_stamp)
    elif strategy == "hybrid" and age > _REFRESH_SECONDS and _is_alive(folder):
        write_whole(folder / "refresh.ask", "")

    if failure and (strategy == "pull" or not content):
        raise Unavailable(f"The debugger {name} {failure}. strategy=push gives its last stop.")
    if not content:
        raise Unavailable(f"The debugger {name} has not paused yet. Run the program to a breakpoint.")
    return _capture(name, content, stamp)


def take_pushed(folder: str, store: Callable[[Iterable[Capture]], object]) -> None:
    """Store every stop that a debugger has saved since the last call."""
    files = sorted(Path(folder).glob("*/*.stop"))
    if files:
        store(_captures(files))
    for file in files:
        file.unlink(missing_ok=True)


def _captures(files: list[Path]) -> Iterator[Capture]:
    for file in files:
        content, stamp = _read(file)
        if content:
            yield _capture(file.parent.name, content, stamp)


def _capture(name: str, content: bytes, stamp: _Stamp) -> Capture:
    """Each stop has an origin of its own, so every stop stays searchable, and only once."""
    ref = f"debugger:{name}"
    return Capture(content, Metadata(name=ref, origin=f"{ref}/{stamp.session}/{stamp.stop}"))


def _address(given: object) -> int:
    with suppress(ValueError):
        return int(str(given), 0) % _ADDRESS_SPACE
    return 0  # a register, whose memory every snapshot holds


def _latest(folder: Path) -> tuple[bytes, _Stamp]:
    return _read(folder / "latest.json")


def _read(file: Path) -> tuple[bytes, _Stamp]:
    """Empty if there is no such file, as when another process took it, or if it is torn."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        content = file.read_bytes()
        return content, msgspec.json.decode(content, type=_Stamp)
    return b"", _Stamp()


def _is_alive(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        heartbeat = (folder / "alive").stat().st_mtime
        return time.time() - heartbeat < _SILENT_SECONDS
    return False


def _pull(folder: Path, address: int, timeout: float) -> str:
    """Ask for a new snapshot, and wait for it. Returns why there was no answer, or ""."""
    if not _is_alive(folder):
        return "is not running, or has not loaded its bridge"
    deadline = time.monotonic() + timeout
    request = folder / f"{os.urandom(_REQUEST_NAME_BYTES).hex()}.ask"
    write_whole(request, str(address))
    while request.exists():
        if time.monotonic() > deadline:
            request.unlink(missing_ok=True)
            return f"did not answer within {timeout:g} s"
        time.sleep(_POLL_SECONDS)
    return ""


def _why_stale(stamp: _Stamp, old_stamp: _Stamp) -> str:
    """Why an answer is not a snapshot that was taken just now, or ""."""
    if stamp.status != "paused":
        return f"is not paused: its program is {stamp.status}"
    if stamp == old_stamp:
        return "could not read its program; its own console says why"
    return ""

"""Takes snapshots of any debugger, and hands them over through a private folder.

The folder holds `latest.json`, a `*.stop` file for each pause until it is stored, a `*.ask` file for each
request until it is answered, and `alive`, which is touched while the debugger is there.
"""

from __future__ import annotations

import atexit
import fnmatch
import json
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxmode.modes.debug_context.bridges.listing import around

FORMAT = "ctxmode.snapshot/1"
REGISTERS = {
    32: "eax ebx ecx edx esi edi ebp esp eip eflags".split(),  # noqa: SIM905
    64: "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip eflags".split(),  # noqa: SIM905
}
WINDOW = 256  # bytes
_COMPARED = ("bits", "process", "thread", "registers", "memory")
_PAGE = 4096
_MOST_WAITING = 10_000  # stops
_POLL_SECONDS = 0.01


class Debugger(ABC):
    """What a bridge implements. What it cannot read is None."""

    name: str

    @abstractmethod
    def status(self) -> str:
        """`paused`, `running` or `exited`."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """`bits`, and any of `program`, `os`, `process`, `thread`, `modules` and `frames`."""

    @abstractmethod
    def register(self, name: str) -> int | None: ...

    @abstractmethod
    def read(self, address: int, size: int) -> bytes | None: ...

    @abstractmethod
    def decode(self, address: int) -> tuple[int, str] | None: ...

    @abstractmethod
    def symbol(self, address: int) -> tuple[str, int] | None:
        """The name that covers an address, and the offset from it."""

    @abstractmethod
    def schedule(self, action: Callable[[], None]) -> None:
        """Run an action on the thread that may use the debugger."""


def write_whole(file: Path, text: str) -> None:
    part = file.with_name(f"{file.name}.{os.getpid()}.part")
    part.write_text(text, encoding="utf-8")
    for _ in range(50):
        with suppress(PermissionError):  # Windows will not replace a file that is being read
            return os.replace(part, file)
        time.sleep(_POLL_SECONDS)


def take(debugger: Debugger, wanted: list[int]) -> dict[str, Any]:
    snapshot = debugger.describe()
    names, word = REGISTERS[snapshot["bits"]], snapshot["bits"] // 8
    registers = {name: debugger.register(name) for name in names}
    registers = {name: value and value % 256**word for name, value in registers.items()}
    pc, sp = registers[names[-2]], registers[names[7]]
    pointers = [value for name, value in registers.items() if value and name != "eflags"]
    memory = {at: _readable(debugger, at, WINDOW) for at in {*pointers, *wanted} if at >= _PAGE}
    stack = memory.get(sp or 0, b"")
    words = {int.from_bytes(stack[at : at + word], "little") for at in range(0, len(stack), word)}
    memory.update({at: _readable(debugger, at, 96) for at in words - memory.keys() if at >= _PAGE})
    symbols = {at: debugger.symbol(at) for at in memory if memory[at]}
    own = symbols.get(pc or 0)
    listing = around(debugger.decode, pc, pc - own[1] if own else None) if pc else []
    return {
        "format": FORMAT,
        "debugger": debugger.name,
        "taken": time.time(),
        **snapshot,
        "registers": {name: None if value is None else hex(value) for name, value in registers.items()},
        "instructions": [{"address": hex(at), "size": size, "text": text} for at, size, text in listing],
        "memory": [{"address": hex(at), "hex": data.hex()} for at, data in sorted(memory.items()) if data],
        "symbols": {hex(at): f"{s[0]}+{s[1]:#x}" if s[1] else s[0] for at, s in symbols.items() if s},
    }


def _readable(debugger: Debugger, address: int, size: int) -> bytes:
    """Page by page, as the next page may not be mapped."""
    first = min(size, _PAGE - address % _PAGE)
    data = debugger.read(address, first) or b""
    return data + (debugger.read(address + first, size - first) or b"") if len(data) == first < size else data


class Recorder:
    def __init__(self, debugger: Debugger, folder: str, push: bool) -> None:
        self._debugger, self._folder, self._push = debugger, Path(folder), push
        self._session, self._stops = f"{time.time_ns():x}", 0
        self._latest: dict[str, Any] = {}
        self._of_stop: dict[str, Any] = {}
        self._lock, self._idle = threading.RLock(), threading.Event()

    def paused(
        self, reason: str = "", exception: dict[str, Any] | None = None, *, late: bool = False
    ) -> None:
        """News that comes `late` may be of the stop that is already recorded."""
        with self._lock:
            before = {key: self._latest.get(key) for key in _COMPARED}
            # The last stop's stack is read again, so that a change shows even after the pointer has moved.
            old = before["registers"] or {}
            now = take(self._debugger, [int(old.get("esp") or old.get("rsp") or "0", 16)])
            has_exited = self._latest.get("status") == "exited"
            is_same_run = old and not has_exited and before["process"] == now.get("process")
            is_unmoved = is_same_run and old == now["registers"]
            if late and is_unmoved and all(one in self._latest["memory"] for one in now["memory"]):
                self._latest["status"] = "paused"
                self._of_stop.update({"reason": reason, "exception": exception} if exception else {})
            else:
                self._stops += 1
                self._latest = now
                self._of_stop = {"stop": self._stops, "reason": reason, "exception": exception}
                self._of_stop.update({"previous": before} if is_same_run else {})
            text = self._save()
            if self._push:
                write_whole(self._stop_file(self._stops), text)
                self._stop_file(self._stops - _MOST_WAITING).unlink(missing_ok=True)

    def left(self, status: str) -> None:
        """The program runs on or has ended, and its last snapshot says so."""
        with self._lock:
            if self._latest and self._latest.get("status") != status:
                self._latest["status"] = status
                self._save()

    def serve(self) -> None:
        """Answer requests for as long as the debugger lives."""
        self._idle.set()
        atexit.register((self._folder / "alive").unlink, missing_ok=True)
        while True:
            with suppress(OSError):
                (self._folder / "alive").touch()
                for _ in range(50):
                    if self._idle.is_set() and fnmatch.filter(os.listdir(self._folder), "*.ask"):
                        self._idle.clear()
                        self._debugger.schedule(self._answer)
                    time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS)

    def _answer(self) -> None:
        asks, wanted = list(self._folder.glob("*.ask")), []
        for ask in asks:
            with suppress(OSError, ValueError):
                wanted.append(int(ask.read_text(encoding="utf-8")))
        try:
            with self._lock:
                if (status := self._debugger.status()) != "paused":
                    return self.left(status)
                self._latest = take(self._debugger, wanted)
                self._save()
        finally:
            for ask in asks:
                with suppress(OSError):
                    ask.unlink()
            self._idle.set()

    def _stop_file(self, stop: int) -> Path:
        return self._folder / f"{self._session}-{stop:09}.stop"

    def _save(self) -> str:
        text = json.dumps({**self._latest, "session": self._session, **self._of_stop})
        write_whole(self._folder / "latest.json", text)
        return text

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

from ctxmode.modes.debug_context.bridges import x86

FORMAT = "ctxmode.snapshot/1"
MOST_FRAMES = 32
_COMPARED = ("bits", "process", "thread", "registers", "memory")
_PAGE = 4096
_MOST_WAITING = 10_000  # stops
_POLL_SECONDS = 0.01
_POLLS_PER_HEARTBEAT = 50
_REPLACE_ATTEMPTS = 50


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
    def register(self, name: str) -> int | None:
        """A register's value, by its name in lower case."""

    @abstractmethod
    def read(self, address: int, size: int) -> bytes | None:
        """Memory, from within one page."""

    @abstractmethod
    def decode(self, address: int) -> tuple[int, str] | None:
        """The size and text of the instruction at an address."""

    @abstractmethod
    def symbol(self, address: int) -> tuple[str, int] | None:
        """The name that covers an address, and the offset from it."""

    @abstractmethod
    def schedule(self, action: Callable[[], None]) -> None:
        """Run an action on the thread that may use the debugger."""


def write_whole(file: Path, text: str) -> None:
    """Write a file so that no reader sees a part of it."""
    part = file.with_name(f"{file.name}.{os.getpid()}.part")
    part.write_text(text, encoding="utf-8")
    for _ in range(_REPLACE_ATTEMPTS):
        with suppress(PermissionError):  # Windows will not replace a file that is being read
            os.replace(part, file)
            return
        time.sleep(_POLL_SECONDS)


def take_snapshot(debugger: Debugger, addresses: list[int]) -> dict[str, Any]:
    """The paused program, with its memory at each register and at these addresses."""
    description = debugger.describe()
    bits = description["bits"]
    registers = _read_registers(debugger, bits)
    memory = _read_memory(debugger, registers, addresses, bits=bits)
    symbols = {address: debugger.symbol(address) for address in memory}
    pc = registers[x86.INSTRUCTION_POINTER[bits]]
    instructions = _read_instructions(debugger, pc, symbols.get(pc)) if pc else []
    return {
        "format": FORMAT,
        "debugger": debugger.name,
        "taken": time.time(),
        **description,
        "registers": {name: None if value is None else hex(value) for name, value in registers.items()},
        "instructions": instructions,
        "memory": [{"address": hex(address), "hex": data.hex()} for address, data in sorted(memory.items())],
        "symbols": {hex(address): _symbol_text(*symbol) for address, symbol in symbols.items() if symbol},
    }


def _read_registers(debugger: Debugger, bits: int) -> dict[str, int | None]:
    """Unsigned, as a debugger may give them with a sign."""
    registers = {}
    for name in x86.REGISTERS[bits]:
        value = debugger.register(name)
        registers[name] = None if value is None else value % (1 << bits)
    return registers


def _read_memory(
    debugger: Debugger, registers: dict[str, int | None], addresses: list[int], *, bits: int
) -> dict[int, bytes]:
    """What can be read at the registers, at the addresses, and at each word of the stack."""
    pointers = {value for name, value in registers.items() if value and name != "eflags"}
    memory = {address: _read_pages(debugger, address, x86.WINDOW) for address in pointers.union(addresses)}
    stack = memory.get(registers[x86.STACK_POINTER[bits]] or 0, b"")
    word_size = bits // 8
    for offset in range(0, len(stack), word_size):
        word = int.from_bytes(stack[offset : offset + word_size], "little")
        if word not in memory:
            memory[word] = _read_pages(debugger, word, x86.STRING_BYTES)
    return {address: data for address, data in memory.items() if data}


def _read_pages(debugger: Debugger, address: int, size: int) -> bytes:
    """Page by page, as the next page may not be mapped. The first page of all never is."""
    if address < _PAGE:
        return b""
    in_page = min(size, _PAGE - address % _PAGE)
    data = debugger.read(address, in_page) or b""
    if len(data) == in_page and in_page < size:
        data += debugger.read(address + in_page, size - in_page) or b""
    return data


def _read_instructions(debugger: Debugger, pc: int, symbol: tuple[str, int] | None) -> list[dict[str, Any]]:
    function_start = None
    if symbol:
        _, offset = symbol
        function_start = pc - offset
    instructions = x86.instructions_around(debugger.decode, pc, function_start)
    return [{"address": hex(address), "size": size, "text": text} for address, size, text in instructions]


def _symbol_text(name: str, offset: int) -> str:
    return f"{name}+{offset:#x}" if offset else name


class Recorder:
    """Saves a snapshot at each pause, and whenever one is asked for."""

    def __init__(self, debugger: Debugger, folder: str, push: bool) -> None:
        """With `push`, every stop is kept until it is stored, and not only the latest."""
        self._debugger = debugger
        self._folder = Path(folder)
        self._push = push
        self._session = f"{time.time_ns():x}"
        self._stops = 0
        self._latest: dict[str, Any] = {}
        self._stop_facts: dict[str, Any] = {}  # these outlast a new snapshot of the same stop
        self._lock = threading.RLock()
        self._idle = threading.Event()

    def paused(
        self, reason: str = "", exception: dict[str, Any] | None = None, *, late: bool = False
    ) -> None:
        """Record a stop. News that comes `late` may be of the one that is already recorded."""
        with self._lock:
            # The last stop's stack is read again, so that a change shows even after the pointer has moved.
            snapshot = take_snapshot(self._debugger, [self._last_stack_pointer()])
            if late and self._is_same_stop(snapshot):
                self._latest["status"] = "paused"
                if exception:
                    self._stop_facts.update(reason=reason, exception=exception)
            else:
                self._stops += 1
                self._stop_facts = {"stop": self._stops, "reason": reason, "exception": exception}
                if self._is_same_run(snapshot):
                    self._stop_facts["previous"] = {key: self._latest.get(key) for key in _COMPARED}
                self._latest = snapshot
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
        heartbeat = self._folder / "alive"
        atexit.register(heartbeat.unlink, missing_ok=True)
        while True:
            with suppress(OSError):
                heartbeat.touch()
                for _ in range(_POLLS_PER_HEARTBEAT):
                    self._poll()
                    time.sleep(_POLL_SECONDS)
            time.sleep(_POLL_SECONDS)

    def _last_stack_pointer(self) -> int:
        if not self._latest:
            return 0
        name = x86.STACK_POINTER[self._latest["bits"]]
        return int(self._latest["registers"][name] or "0", 16)

    def _is_same_run(self, snapshot: dict[str, Any]) -> bool:
        if not self._latest or self._latest.get("status") == "exited":
            return False
        return self._latest.get("process") == snapshot.get("process")

    def _is_same_stop(self, snapshot: dict[str, Any]) -> bool:
        if not self._is_same_run(snapshot) or self._latest["registers"] != snapshot["registers"]:
            return False
        return all(region in self._latest["memory"] for region in snapshot["memory"])

    def _poll(self) -> None:
        if self._idle.is_set() and fnmatch.filter(os.listdir(self._folder), "*.ask"):
            self._idle.clear()
            self._debugger.schedule(self._answer)

    def _answer(self) -> None:
        """Deleting a request tells its sender that `latest.json` is the answer."""
        requests = list(self._folder.glob("*.ask"))
        addresses = []
        for request in requests:
            with suppress(OSError, ValueError):
                addresses.append(int(request.read_text(encoding="utf-8")))
        try:
            self._refresh(addresses)
        finally:
            for request in requests:
                with suppress(OSError):
                    request.unlink()
            self._idle.set()

    def _refresh(self, addresses: list[int]) -> None:
        with self._lock:
            status = self._debugger.status()
            if status == "paused":
                self._latest = take_snapshot(self._debugger, addresses)
                self._save()
            else:
                self.left(status)

    def _stop_file(self, stop: int) -> Path:
        return self._folder / f"{self._session}-{stop:09}.stop"

    def _save(self) -> str:
        text = json.dumps({**self._latest, "session": self._session, **self._stop_facts})
        write_whole(self._folder / "latest.json", text)
        return text

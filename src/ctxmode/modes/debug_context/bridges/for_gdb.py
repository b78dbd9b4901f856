"""gdb, through its Python API."""

from __future__ import annotations

import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gdb

from ctxmode.modes.debug_context.bridges.recorder import MOST_FRAMES, Debugger, Recorder

_BITS = {"i386": 32, "i386:x86-64": 64}
_SYMBOL = re.compile(r"(?P<name>.+?)(?: \+ (?P<offset>\d+))? in section ")
_MAPPING = re.compile(
    r"""^\s* (0x\w+) \s+ (0x\w+)       # its start and end
    \s+ 0x\w+ \s+ 0x\w+ \s+            # its size and offset
    (?:[-rwxsp]{4}\s+)?                # its permissions, since gdb 12
    ([/\[].*?) \s*$                    # a path, or a name such as [stack]""",
    re.VERBOSE | re.MULTILINE,
)


class Gdb(Debugger):
    """The gdb that this runs in."""

    name = "gdb"

    def status(self) -> str:
        thread = gdb.selected_thread()
        if thread is None:
            return "exited"
        return "running" if thread.is_running() else "paused"

    def describe(self) -> dict[str, Any]:
        # Not the selected frame: after `up`, its registers are only what could be unwound.
        self._frame = gdb.newest_frame()
        machine = self._frame.architecture().name().replace(":intel", "")
        if machine not in _BITS:
            raise gdb.GdbError(f"ctxmode reads x86 and x86-64 programs, and this one is {machine}.")
        return {
            "bits": _BITS[machine],
            "program": os.path.basename(gdb.current_progspace().filename or ""),
            "os": _operating_system(),
            "process": gdb.selected_inferior().pid,
            "thread": gdb.selected_thread().num,
            "modules": _modules(),
            "frames": _frames(self._frame),
        }

    def register(self, name: str) -> int | None:
        with suppress(gdb.error, ValueError):
            return int(self._frame.read_register(name))
        return None

    def read(self, address: int, size: int) -> bytes | None:
        with suppress(gdb.error, OverflowError):
            return bytes(gdb.selected_inferior().read_memory(address, size))
        return None

    def decode(self, address: int) -> tuple[int, str] | None:
        with suppress(gdb.error):
            instruction = self._frame.architecture().disassemble(address)[0]
            if "(bad)" not in instruction["asm"]:
                return instruction["length"], " ".join(instruction["asm"].split())
        return None

    def symbol(self, address: int) -> tuple[str, int] | None:
        match = _SYMBOL.match(_output_of(f"info symbol {address}"))
        if not match:
            return None
        return match["name"], int(match["offset"] or 0)

    def schedule(self, action: Callable[[], None]) -> None:
        gdb.post_event(action)


def _output_of(command: str) -> str:
    with suppress(gdb.error):
        return str(gdb.execute(command, to_string=True))
    return ""


def _operating_system() -> str:
    abi, _, _ = _output_of("show osabi").partition("\n")
    if '"GNU/Linux"' in abi:
        return "linux"
    return "windows" if "Windows" in abi else sys.platform


def _frames(frame: Any) -> list[dict[str, str]]:
    frames: list[dict[str, str]] = []
    with suppress(gdb.error):
        while frame and len(frames) < MOST_FRAMES:
            place = frame.find_sal()
            source = ""
            if place.symtab:
                source = f"{os.path.basename(place.symtab.filename)}:{place.line}"
            frames.append({"address": hex(frame.pc()), "symbol": frame.name() or "", "source": source})
            frame = frame.older()
    return frames


def _modules() -> list[dict[str, str]]:
    """Each file, from the start of its first mapping to the end of its last."""
    starts: dict[str, int] = {}
    ends: dict[str, int] = {}
    for start, end, path in _MAPPING.findall(_output_of("info proc mappings")):
        starts.setdefault(path, int(start, 16))
        ends[path] = int(end, 16)
    return [
        {"name": os.path.basename(path), "base": hex(base), "size": hex(ends[path] - base)}
        for path, base in starts.items()
    ]


def _cause(event: Any) -> tuple[str, dict[str, Any] | None]:
    """A stop's reason, and its exception."""
    if isinstance(event, gdb.BreakpointEvent):
        return "breakpoint", None
    if not isinstance(event, gdb.SignalEvent):
        return "step", None
    exception = {"name": event.stop_signal}
    if event.stop_signal in ("SIGSEGV", "SIGBUS"):
        with suppress(gdb.error):
            exception["accessed"] = hex(int(gdb.parse_and_eval("$_siginfo._sifields._sigfault.si_addr")))
    return "signal", exception


def start(folder: str, push: bool) -> None:
    """Record this gdb's stops in the folder."""
    recorder = Recorder(Gdb(), folder, push)
    gdb.events.stop.connect(lambda event: recorder.paused(*_cause(event)))
    gdb.events.cont.connect(lambda _: recorder.left("running"))
    gdb.events.exited.connect(lambda _: recorder.left("exited"))
    thread = threading.Thread(target=recorder.serve, daemon=True)
    if sys.platform == "win32":
        thread.start()
        return
    # gdb hangs if another thread takes its signals, and a thread inherits the mask that it starts under.
    old_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    thread.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, old_mask)

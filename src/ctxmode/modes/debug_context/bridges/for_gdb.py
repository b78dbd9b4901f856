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

from ctxmode.modes.debug_context.bridges.recorder import Debugger, Recorder

_BITS = {"i386": 32, "i386:x86-64": 64}
_MOST_FRAMES = 32


def _ask(command: str) -> str:
    with suppress(gdb.error):
        return str(gdb.execute(command, to_string=True))
    return ""


class Gdb(Debugger):
    name = "gdb"

    def status(self) -> str:
        thread = gdb.selected_thread()
        return "exited" if thread is None else "running" if thread.is_running() else "paused"

    def describe(self) -> dict[str, Any]:
        # Not the selected frame: after `up`, its registers are only what could be unwound.
        self._frame = frame = gdb.newest_frame()
        if (machine := frame.architecture().name().replace(":intel", "")) not in _BITS:
            raise gdb.GdbError(f"ctxmode reads x86 and x86-64 programs, and this one is {machine}.")
        frames: list[dict[str, str]] = []
        with suppress(gdb.error):
            while frame and len(frames) < _MOST_FRAMES:
                place = frame.find_sal()
                line = f"{os.path.basename(place.symtab.filename)}:{place.line}" if place.symtab else ""
                frames.append({"address": hex(frame.pc()), "symbol": frame.name() or "", "source": line})
                frame = frame.older()
        abi = _ask("show osabi").partition("\n")[0]
        return {
            "bits": _BITS[machine],
            "program": os.path.basename(gdb.current_progspace().filename or ""),
            "os": "linux" if '"GNU/Linux"' in abi else "windows" if "Windows" in abi else sys.platform,
            "process": gdb.selected_inferior().pid,
            "thread": gdb.selected_thread().num,
            "modules": _modules(),
            "frames": frames,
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
            one = self._frame.architecture().disassemble(address)[0]
            return None if "(bad)" in one["asm"] else (one["length"], " ".join(one["asm"].split()))
        return None

    def symbol(self, address: int) -> tuple[str, int] | None:
        found = re.match(r"(.+?)(?: \+ (\d+))? in section ", _ask(f"info symbol {address}"))
        return (found[1], int(found[2] or 0)) if found else None

    def schedule(self, action: Callable[[], None]) -> None:
        gdb.post_event(action)


def _modules() -> list[dict[str, str]]:
    spans: dict[str, list[int]] = {}
    rows = re.findall(
        r"^\s*(0x\w+)\s+(0x\w+)\s+0x\w+\s+0x\w+\s+(?:[-rwxsp]{4}\s+)?([/\[].*?)\s*$",
        _ask("info proc mappings"),
        re.M,
    )
    for start, end, path in rows:
        spans.setdefault(path, [int(start, 16), 0])[1] = int(end, 16)
    return [
        {"name": os.path.basename(path), "base": hex(start), "size": hex(end - start)}
        for path, (start, end) in spans.items()
    ]


def _cause(event: Any) -> tuple[str, dict[str, Any] | None]:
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
    recorder = Recorder(Gdb(), folder, push)
    gdb.events.stop.connect(lambda event: recorder.paused(*_cause(event)))
    gdb.events.cont.connect(lambda _: recorder.left("running"))
    gdb.events.exited.connect(lambda _: recorder.left("exited"))
    thread = threading.Thread(target=recorder.serve, daemon=True)
    if sys.platform == "win32":
        return thread.start()
    # gdb hangs if another thread takes its signals, and a thread inherits the mask that it starts under.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    thread.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, before)

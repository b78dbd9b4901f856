"""IDA, through IDAPython. Its API may be used on the main thread only."""

from __future__ import annotations

import ntpath
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import idaapi
import idautils

from ctxmode.modes.debug_context.bridges.recorder import MOST_FRAMES, Debugger, Recorder
from ctxmode.modes.debug_context.bridges.x86 import LOW_32_BITS

_hooks: list[Any] = []  # IDA drops a hook that Python has collected


class Ida(Debugger):
    """The IDA that this runs in."""

    name = "ida"

    def status(self) -> str:
        states = {idaapi.DSTATE_SUSP: "paused", idaapi.DSTATE_RUN: "running"}
        return states.get(idaapi.get_process_state(), "exited")

    def describe(self) -> dict[str, Any]:
        idaapi.refresh_debugger_memory()
        thread = idaapi.get_current_thread()
        systems = {idaapi.f_PE: "windows", idaapi.f_ELF: "linux"}
        return {
            "bits": 64 if idaapi.inf_is_64bit() else 32,
            "program": idaapi.get_root_filename(),
            "os": systems.get(idaapi.inf_get_filetype(), ""),
            "thread": thread,
            "modules": _modules(),
            "frames": _frames(thread),
        }

    def register(self, name: str) -> int | None:
        with suppress(Exception):  # what IDAPython raises for a register that it cannot read
            return int(idaapi.get_reg_val("EFL" if name == "eflags" else name.upper()))
        return None

    def read(self, address: int, size: int) -> bytes | None:
        data: bytes | None = idaapi.dbg_read_memory(address, size)
        return data

    def decode(self, address: int) -> tuple[int, str] | None:
        size = idaapi.decode_insn(idaapi.insn_t(), address)
        if not size:
            return None
        line = idaapi.generate_disasm_line(address, idaapi.GENDSM_FORCE_CODE | idaapi.GENDSM_REMOVE_TAGS)
        if not line:
            return None
        return size, " ".join(line.split())

    def symbol(self, address: int) -> tuple[str, int] | None:
        start = getattr(idaapi.get_func(address), "start_ea", address)
        name = idaapi.get_name(start) or idaapi.get_debug_name(start, idaapi.DEBNAME_EXACT)
        if not name or address < start:
            return None
        return name, address - start

    def schedule(self, action: Callable[[], None]) -> None:
        def run() -> int:
            action()
            return 0

        idaapi.execute_sync(run, idaapi.MFF_WRITE)


def _modules() -> list[dict[str, Any]]:
    return [
        {"name": ntpath.basename(module.name), "base": module.base, "size": module.size}
        for module in idautils.Modules()
    ]


def _frames(thread: int) -> list[dict[str, Any]]:
    trace = idaapi.call_stack_t()
    if not idaapi.collect_stack_trace(thread, trace):
        return []
    calls = [frame.callea for frame in trace]
    return [{"address": call, "symbol": idaapi.get_func_name(call) or ""} for call in calls[:MOST_FRAMES]]


class _Hooks(idaapi.DBG_Hooks):  # type: ignore[misc]
    """Passes IDA's events on. An exception's comes before the pause that it may cause."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        self._exception: dict[str, Any] = {}

    def dbg_exception(self, pid: int, tid: int, ea: int, code: int, *_: Any) -> int:
        self._exception = {"code": code & LOW_32_BITS, "address": ea}
        return 0

    def dbg_suspend_process(self) -> None:
        exception = self._exception
        self._exception = {}
        if exception.get("address") == idaapi.get_ip_val():
            self._recorder.paused("exception", exception)
        else:
            self._recorder.paused("pause")

    def dbg_process_exit(self, *_: Any) -> None:
        self._recorder.left("exited")


def start(folder: str, push: bool) -> None:
    """Record this IDA's stops in the folder."""
    recorder = Recorder(Ida(), folder, push)
    hooks = _Hooks(recorder)
    hooks.hook()
    _hooks.append(hooks)
    threading.Thread(target=recorder.serve, daemon=True).start()

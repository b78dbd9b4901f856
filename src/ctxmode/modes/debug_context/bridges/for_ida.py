"""IDA, through IDAPython. Its API may be used on the main thread only."""

from __future__ import annotations

import ntpath
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import idaapi
import idautils

from ctxmode.modes.debug_context.bridges.recorder import Debugger, Recorder

_hooks: list[Any] = []  # IDA drops a hook that Python has collected


class Ida(Debugger):
    name = "ida"

    def status(self) -> str:
        states = {idaapi.DSTATE_SUSP: "paused", idaapi.DSTATE_RUN: "running"}
        return states.get(idaapi.get_process_state(), "exited")

    def describe(self) -> dict[str, Any]:
        idaapi.refresh_debugger_memory()
        thread, trace = idaapi.get_current_thread(), idaapi.call_stack_t()
        frames = [frame.callea for frame in trace] if idaapi.collect_stack_trace(thread, trace) else []
        return {
            "bits": 64 if idaapi.inf_is_64bit() else 32,
            "program": idaapi.get_root_filename(),
            "os": {idaapi.f_PE: "windows", idaapi.f_ELF: "linux"}.get(idaapi.inf_get_filetype(), ""),
            "thread": thread,
            "modules": [
                {"name": ntpath.basename(m.name), "base": m.base, "size": m.size} for m in idautils.Modules()
            ],
            "frames": [{"address": at, "symbol": idaapi.get_func_name(at) or ""} for at in frames[:32]],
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
        flags = idaapi.GENDSM_FORCE_CODE | idaapi.GENDSM_REMOVE_TAGS
        line = idaapi.generate_disasm_line(address, flags) if size else ""
        return (size, " ".join(line.split())) if line else None

    def symbol(self, address: int) -> tuple[str, int] | None:
        start = getattr(idaapi.get_func(address), "start_ea", address)
        name = idaapi.get_name(start) or idaapi.get_debug_name(start, idaapi.DEBNAME_EXACT)
        return (name, address - start) if name and address >= start else None

    def schedule(self, action: Callable[[], None]) -> None:
        def run() -> int:
            action()
            return 0

        idaapi.execute_sync(run, idaapi.MFF_WRITE)


class _Hooks(idaapi.DBG_Hooks):  # type: ignore[misc]
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        self._exception: dict[str, Any] = {}

    def dbg_exception(self, pid: int, tid: int, ea: int, code: int, *_: Any) -> int:
        self._exception = {"code": code & 0xFFFFFFFF, "address": ea}
        return 0

    def dbg_suspend_process(self) -> None:
        raised, self._exception = self._exception, {}
        is_here = raised.get("address") == idaapi.get_ip_val()
        self._recorder.paused("exception" if is_here else "pause", raised if is_here else None)

    def dbg_process_exit(self, *_: Any) -> None:
        self._recorder.left("exited")


def start(folder: str, push: bool) -> None:
    recorder = Recorder(Ida(), folder, push)
    _hooks.append(_Hooks(recorder))
    _hooks[-1].hook()
    threading.Thread(target=recorder.serve, daemon=True).start()

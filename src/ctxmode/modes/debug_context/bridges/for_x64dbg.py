"""x64dbg and x32dbg, through the x64dbg-automate plugin and its client."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from x64dbg_automate import X64DbgClient
from x64dbg_automate.events import EventType

from ctxmode.modes.debug_context.bridges.recorder import Debugger, Recorder

_MEM_IMAGE = 0x1000000


class X64dbg(Debugger):
    """A running x64dbg or x32dbg, as its client reaches it."""

    name = "x64dbg"

    def __init__(self, client: Any) -> None:
        self._client = client

    def status(self) -> str:
        if not self._client.is_debugging():
            return "exited"
        return "running" if self._client.is_running() else "paused"

    def describe(self) -> dict[str, Any]:
        self._context = self._client.get_regs().context
        modules = self._modules_by_base()
        main_module = modules.get(self.evaluate("mod.main()") or 0, {})
        return {
            "bits": 64 if hasattr(self._context, "rip") else 32,
            "program": main_module.get("name", ""),
            "os": "windows",
            "process": self._client.debugee_pid(),
            "thread": self.evaluate("tid()"),
            "modules": list(modules.values()),
        }

    def register(self, name: str) -> int | None:
        return getattr(self._context, name, None)

    def read(self, address: int, size: int) -> bytes | None:
        with suppress(RuntimeError):
            return bytes(self._client.read_memory(address, size))
        return None

    def decode(self, address: int) -> tuple[int, str] | None:
        with suppress(RuntimeError):
            instruction = self._client.disassemble_at(address)
            if instruction and instruction.instruction != "???":
                return instruction.instr_size, instruction.symbolized_instruction or instruction.instruction
        return None

    def symbol(self, address: int) -> tuple[str, int] | None:
        for start in (address, self.evaluate(f"func.start({address:#x})")):
            if not start:
                continue
            label = self._client.get_label_at(start)
            if label:
                return label, address - start
        return None

    def schedule(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the program ran on while it was read
            action()

    def evaluate(self, expression: str) -> int | None:
        """The value of one of x64dbg's expressions."""
        value, is_valid = self._client.eval_sync(expression)
        return value if is_valid else None

    def _modules_by_base(self) -> dict[int, dict[str, Any]]:
        """An image's first page bears its name, and the rest its sections'."""
        modules: dict[int, dict[str, Any]] = {}
        for page in self._client.memmap():
            if page.type == _MEM_IMAGE:
                base = page.allocation_base
                module = modules.setdefault(base, {"name": page.info, "base": base})
                module["size"] = page.base_address + page.region_size - base
        return modules


def connect(client: Any, folder: str, push: bool) -> Recorder:
    """A recorder that follows the client's events."""
    debugger = X64dbg(client)
    recorder = Recorder(debugger, folder, push)

    # The client looks for events five times a second, and an error in a listener would end its thread.
    def on_pause(_: Any) -> None:
        with suppress(RuntimeError):
            if debugger.status() == "paused":
                recorder.paused("pause", late=True)

    def on_exception(event: Any) -> None:
        data = event.event_data
        fault = {
            "code": data.ExceptionCode,
            "address": data.ExceptionAddress,
            "parameters": list(data.ExceptionInformation),
        }
        with suppress(RuntimeError):
            if debugger.status() == "paused" and debugger.evaluate("cip") == data.ExceptionAddress:
                recorder.paused("exception", fault, late=True)

    # Breakpoints, steps and exceptions all send the pause event. An exception's own comes after it.
    client.watch_debug_event(EventType.EVENT_PAUSE_DEBUG, on_pause)
    client.watch_debug_event(EventType.EVENT_EXCEPTION, on_exception)
    client.watch_debug_event(EventType.EVENT_RESUME_DEBUG, lambda _: recorder.left("running"))
    client.watch_debug_event(EventType.EVENT_STOP_DEBUG, lambda _: recorder.left("exited"))
    on_pause(None)
    return recorder


def start(folder: str, push: bool) -> None:
    """Attach to the x64dbg that runs, and record its stops in the folder until it ends."""
    sessions = [session.pid for session in X64DbgClient.list_sessions()]
    chosen = [int(word) for word in sys.argv[1:]] or sessions
    if len(chosen) != 1:
        sys.exit(
            f"Start x64dbg with the x64dbg-automate plugin. With several, give one's process id: {sessions}"
        )
    client = X64DbgClient(sys.executable)  # it wants a program's path, which attaching never starts
    client.attach_session(chosen[0])
    try:
        connect(client, folder, push).serve()
    finally:
        client.detach_session()

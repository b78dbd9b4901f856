"""Windows minidumps of x86 and x64 programs, by the layouts in minidumpapiset.h and winnt.h."""

import ntpath
import struct
from collections.abc import Iterator
from typing import Any, Literal

from ctxmode.errors import NotFound, Unreadable
from ctxmode.modes.debug_context.readers.machine import Bytes, Machine
from ctxmode.modes.debug_context.readers.snapshot import Fault, Module, Number, Snapshot

_THREADS, _MODULES, _MEMORY, _EXCEPTION, _SYSTEM, _MEMORY64 = 3, 4, 5, 6, 7, 9
_BITS: dict[int, Literal[32, 64]] = {0: 32, 9: 64}
_CONTROL, _INTEGER = 1, 2
# For each group of registers in a CONTEXT: the flag that says it was saved, its offset, layout and names.
_CONTEXTS = {
    32: (
        (_INTEGER, 156, "6I", "edi esi ebx edx ecx eax"),
        (_CONTROL, 180, "2I4x2I", "ebp eip eflags esp"),
    ),
    64: (
        (_INTEGER, 120, "4Q8x11Q", "rax rcx rdx rbx rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15"),
        (_CONTROL, 68, "I80xQ88xQ", "eflags rsp rip"),
    ),
}


class _Dump:
    def __init__(self, content: bytes, name: str) -> None:
        self.view, self.name = memoryview(content), name
        count, directory, _, self.time = self.unpack("4I", 8, "header")
        entries = struct.iter_unpack("<3I", self.span(directory, count * 12, "directory"))
        self.streams = {kind: (size, at) for kind, size, at in entries}
        for kind, (size, at) in self.streams.items():
            self.span(at, size, f"stream {kind}")

    def span(self, at: int, size: int, what: str) -> memoryview:
        if at + size > len(self.view):
            raise Unreadable(
                f"The minidump {self.name} is truncated or corrupt: its {what} ends at byte {at + size}, "
                f"and the file has {len(self.view)}. Copy or write the dump again."
            )
        return self.view[at : at + size]

    def unpack(self, layout: str, at: int, what: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.span(at, struct.calcsize("<" + layout), what))

    def rows(self, stream: int, layout: str, what: str) -> Iterator[tuple[Any, ...]]:
        if stream not in self.streams:
            return iter(())
        size, at = self.streams[stream]
        length = self.unpack("I", at, what)[0] * struct.calcsize("<" + layout)
        padding = 4 if size == length + 8 else 0  # some writers align the rows to 8 bytes
        return struct.iter_unpack("<" + layout, self.span(at + 4 + padding, length, what))

    def regions(self) -> Iterator[tuple[int, Bytes]]:
        for address, size, at in self.rows(_MEMORY, "Q2I", "memory list"):
            yield address, self.span(at, size, "memory")
        if _MEMORY64 in self.streams:
            count, at = self.unpack("2Q", start := self.streams[_MEMORY64][1], "memory list")
            for address, size in struct.iter_unpack("<2Q", self.span(start + 16, count * 16, "memory list")):
                yield address, self.span(at, size, "memory")
                at += size

    def modules(self, limit: int) -> Iterator[Module]:
        for base, size, at in self.rows(_MODULES, "QI8xI84x", "module list"):
            name = self.span(at + 4, self.unpack("I", at, "module name")[0], "module name")[-520:]
            yield Module(ntpath.basename(str(name, "utf-16-le", "replace")), base % limit, size)

    def registers(self, bits: int, size: int, at: int) -> dict[str, Number | None]:
        self.span(at, size, "thread context")
        saved = self.unpack("I", at + (48 if bits == 64 else 0), "thread context")[0] if size >= 200 else 0
        found: dict[str, Number | None] = {}
        for flag, offset, layout, names in _CONTEXTS[bits]:
            if saved & flag:
                values = self.unpack(layout, at + offset, "thread context")
                found.update(zip(names.split(), values, strict=True))
        return found


def read_minidump(content: bytes, name: str, thread: int | None = None) -> Machine:
    """The thread that crashed, unless another is named."""
    dump = _Dump(content, name)
    if _SYSTEM not in dump.streams:
        raise Unreadable(f"The minidump {name} has no system information. Write it again.")
    processor, platform = dump.unpack("H18xI", dump.streams[_SYSTEM][1], "system information")
    if not (bits := _BITS.get(processor)):
        raise Unreadable(f"The minidump {name} is of processor type {processor}. Only x86 and x64 are read.")
    limit = 1 << bits  # Windows sign-extends a 32-bit program's addresses
    regions, contexts, fault = list(dump.regions()), {}, None
    for key, stack, size, at, *context in dump.rows(_THREADS, "I20xQ4I", "thread list"):
        contexts[key] = context
        regions += [(stack, dump.span(at, size, "stack"))] if at else []
    if _EXCEPTION in dump.streams:
        crashed, code, address, count, *rest = dump.unpack(
            "I4xI12xQI4x15Q2I", dump.streams[_EXCEPTION][1], "exception"
        )
        if thread in (None, crashed):
            # The thread's own context is that of the handler which wrote the dump.
            thread, contexts[crashed] = crashed, rest[15:]
            fault = Fault("", code, address % limit, [one % limit for one in rest[: min(count, 15)]])
    thread = next(iter(contexts), None) if thread is None else thread
    if thread not in contexts:
        known = ", ".join(map(str, list(contexts)[:30]))
        raise NotFound(f"No thread {thread} in {name}. Its threads: {known}.")
    modules = list(dump.modules(limit))
    snapshot = Snapshot(
        dump.registers(bits, *contexts[thread]),
        bits,
        "minidump",
        modules[0].name if modules else "",
        "windows" if platform <= 3 else "",
        thread=thread,
        taken=dump.time or None,
        reason="exception" if fault else "",
        exception=fault,
        modules=modules,
    )
    return Machine(snapshot, [(start % limit, held) for start, held in regions])

"""Windows minidumps of x86 and x64 programs, by the layouts in minidumpapiset.h and winnt.h."""

import ntpath
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from ctxmode.errors import NotFound, Unreadable
from ctxmode.modes.debug_context.readers.machine import Block, Machine
from ctxmode.modes.debug_context.readers.snapshot import Fault, Module, Number, Snapshot


class _Stream(IntEnum):
    """The parts of a dump that are read."""

    THREADS = 3
    MODULES = 4
    MEMORY = 5
    EXCEPTION = 6
    SYSTEM = 7
    MEMORY64 = 9


class _Location(NamedTuple):
    """Where something stands in the file."""

    size: int
    offset: int


class _RegisterGroup(NamedTuple):
    """Registers of a CONTEXT that are saved together."""

    flag: int
    """The bit of ContextFlags which says that they were."""
    offset: int
    layout: struct.Struct
    names: str


_COUNT = struct.Struct("<I")
_HEADER = struct.Struct("<8x2I4xI")  # the number of streams, their directory's offset, the time
_DIRECTORY_ENTRY = struct.Struct("<3I")  # a stream's type and location
_SYSTEM = struct.Struct("<H18xI")  # the processor, the platform
_THREAD = struct.Struct("<I20xQ4I")  # its id, its stack's address and location, its context's location
_EXCEPTION = struct.Struct("<I4xI12xQI4x15Q2I")  # thread, code, address, parameters, its context's location
_MODULE = struct.Struct("<QI8xI84x")  # its base and size, its name's offset
_MEMORY = struct.Struct("<Q2I")  # an address, a location
_MEMORY64_HEADER = struct.Struct("<2Q")  # the number of ranges, the first one's offset
_MEMORY64 = struct.Struct("<2Q")  # an address, a size

_CONTROL = 1
_INTEGER = 2
_GENERAL_64 = "rax rcx rdx rbx rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15"
_REGISTER_GROUPS = {
    32: (
        _RegisterGroup(_INTEGER, 156, struct.Struct("<6I"), "edi esi ebx edx ecx eax"),
        _RegisterGroup(_CONTROL, 180, struct.Struct("<2I4x2I"), "ebp eip eflags esp"),
    ),
    64: (
        _RegisterGroup(_INTEGER, 120, struct.Struct("<4Q8x11Q"), _GENERAL_64),
        _RegisterGroup(_CONTROL, 68, struct.Struct("<I80xQ88xQ"), "eflags rsp rip"),
    ),
}
_CONTEXT_FLAGS_OFFSET = {32: 0, 64: 48}
_SMALLEST_CONTEXT = 200  # bytes
_BITS_BY_PROCESSOR: dict[int, Literal[32, 64]] = {0: 32, 9: 64}
_LAST_WINDOWS_PLATFORM = 3  # Breakpad numbers other systems above it
_ALIGNMENT = 8
_LONGEST_PATH = 520  # bytes
_MOST_LISTED_THREADS = 30


def read_minidump(content: bytes, name: str, thread: int | None = None) -> Machine:
    """The thread that crashed, unless another is named.

    Raises:
        Unreadable: The dump is cut short, or is of another processor.
        NotFound: It has no such thread.
    """
    dump = _Dump(content, name)
    blocks = list(dump.memory())
    contexts = {}
    for thread_id, stack, context in dump.threads():
        contexts[thread_id] = context
        if stack:
            blocks.append(stack)

    fault = None
    if _Stream.EXCEPTION in dump.streams:
        crashed, crash, context = dump.exception()
        if thread in (None, crashed):
            thread = crashed
            fault = crash
            contexts[crashed] = context  # the thread's own is that of the handler which wrote the dump
    if thread is None:
        thread = next(iter(contexts), None)
    if thread not in contexts:
        known = ", ".join(map(str, list(contexts)[:_MOST_LISTED_THREADS]))
        raise NotFound(f"No thread {thread} in {name}. Its threads: {known}.")

    modules = list(dump.modules())
    snapshot = Snapshot(
        registers=dump.registers(contexts[thread]),
        bits=dump.bits,
        debugger="minidump",
        program=modules[0].name if modules else "",
        os="windows" if dump.is_windows else "",
        thread=thread,
        taken=dump.time or None,
        reason="exception" if fault else "",
        exception=fault,
        modules=modules,
    )
    return Machine(snapshot, blocks)


class _Dump:
    """A minidump's streams. Every read is checked against the file's end."""

    def __init__(self, content: bytes, name: str) -> None:
        self._content = memoryview(content)
        self._name = name
        count, directory, self.time = self._unpack(_HEADER, 0, "header")
        entries = self._unpack_many(_DIRECTORY_ENTRY, directory, count=count, what="directory")
        self.streams = {kind: _Location(size, offset) for kind, size, offset in entries}
        for kind, stream in self.streams.items():
            self._bytes(stream.offset, stream.size, f"stream {kind}")

        if _Stream.SYSTEM not in self.streams:
            raise Unreadable(f"The minidump {name} has no system information. Write it again.")
        processor, platform = self._unpack(_SYSTEM, self.streams[_Stream.SYSTEM].offset, "system information")
        if processor not in _BITS_BY_PROCESSOR:
            raise Unreadable(
                f"The minidump {name} is of processor type {processor}. Only x86 and x64 are read."
            )
        self.bits = _BITS_BY_PROCESSOR[processor]
        self.is_windows = platform <= _LAST_WINDOWS_PLATFORM

    def memory(self) -> Iterator[Block]:
        for address, size, offset in self._list(_Stream.MEMORY, _MEMORY, "memory list"):
            yield Block(self._address(address), self._bytes(offset, size, "memory"))
        if _Stream.MEMORY64 not in self.streams:
            return
        start = self.streams[_Stream.MEMORY64].offset
        count, offset = self._unpack(_MEMORY64_HEADER, start, "memory list")
        ranges = self._unpack_many(_MEMORY64, start + _MEMORY64_HEADER.size, count=count, what="memory list")
        for address, size in ranges:
            yield Block(self._address(address), self._bytes(offset, size, "memory"))
            offset += size

    def threads(self) -> Iterator[tuple[int, Block | None, _Location]]:
        """Each one's id, stack and context."""
        for thread, address, size, offset, *context in self._list(_Stream.THREADS, _THREAD, "thread list"):
            stack = None
            if offset:
                stack = Block(self._address(address), self._bytes(offset, size, "stack"))
            yield thread, stack, _Location(*context)

    def exception(self) -> tuple[int, Fault, _Location]:
        """The thread that crashed, why, and its context at that moment."""
        record = self._unpack(_EXCEPTION, self.streams[_Stream.EXCEPTION].offset, "exception")
        thread, code, address, count, *parameters, context_size, context_offset = record
        fault = Fault(
            code=code,
            address=self._address(address),
            parameters=[self._address(parameter) for parameter in parameters[:count]],
        )
        return thread, fault, _Location(context_size, context_offset)

    def modules(self) -> Iterator[Module]:
        for base, size, name_offset in self._list(_Stream.MODULES, _MODULE, "module list"):
            (length,) = self._unpack(_COUNT, name_offset, "module name")
            encoded = self._bytes(name_offset + _COUNT.size, length, "module name")
            path = str(encoded[-_LONGEST_PATH:], "utf-16-le", "replace")
            yield Module(ntpath.basename(path), self._address(base), size)

    def registers(self, context: _Location) -> dict[str, Number | None]:
        """Those that the context saved."""
        what = "thread context"
        self._bytes(context.offset, context.size, what)
        if context.size < _SMALLEST_CONTEXT:
            return {}
        (flags,) = self._unpack(_COUNT, context.offset + _CONTEXT_FLAGS_OFFSET[self.bits], what)
        registers: dict[str, Number | None] = {}
        for group in _REGISTER_GROUPS[self.bits]:
            if flags & group.flag:
                values = self._unpack(group.layout, context.offset + group.offset, what)
                registers.update(zip(group.names.split(), values, strict=True))
        return registers

    def _address(self, stored: int) -> int:
        """Windows sign-extends a 32-bit program's addresses."""
        return stored % (1 << self.bits)

    def _list(self, stream: _Stream, layout: struct.Struct, what: str) -> Iterator[tuple[Any, ...]]:
        """The rows of a stream that starts with their count."""
        if stream not in self.streams:
            return iter(())
        size, offset = self.streams[stream]
        (count,) = self._unpack(_COUNT, offset, what)
        is_aligned = size == _ALIGNMENT + count * layout.size  # as some writers leave the rows
        offset += _ALIGNMENT if is_aligned else _COUNT.size
        return self._unpack_many(layout, offset, count=count, what=what)

    def _unpack(self, layout: struct.Struct, offset: int, what: str) -> tuple[Any, ...]:
        return layout.unpack(self._bytes(offset, layout.size, what))

    def _unpack_many(
        self, layout: struct.Struct, offset: int, *, count: int, what: str
    ) -> Iterator[tuple[Any, ...]]:
        return layout.iter_unpack(self._bytes(offset, count * layout.size, what))

    def _bytes(self, offset: int, size: int, what: str) -> memoryview:
        end = offset + size
        if end > len(self._content):
            raise Unreadable(
                f"The minidump {self._name} is truncated or corrupt: its {what} ends at byte {end}, "
                f"and the file has {len(self._content)}. Copy or write the dump again."
            )
        return self._content[offset:end]

"""A snapshot, ready to be asked what is at an address."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from ctxmode.bridges.listing import around
from ctxmode.bridges.recorder import REGISTERS
from ctxmode.errors import MissingExtra, Unreadable
from ctxmode.readers.debugging.snapshot import Instruction, Snapshot, number

Bytes = bytes | memoryview
_NARROW = re.compile(rb"([ -~\t\r\n]|[\xc2-\xf4][\x80-\xbf]{1,3})+")
_WIDE = re.compile(rb"(?:[ -~\t\r\n]\0){3,}")
_LONGEST_STRING = 96  # bytes


def _further(one: tuple[int, Bytes], other: tuple[int, Bytes]) -> tuple[int, Bytes]:
    return one if one[0] + len(one[1]) > other[0] + len(other[1]) else other


class Machine:
    def __init__(self, snapshot: Snapshot, regions: Iterable[tuple[int, Bytes]] = ()) -> None:
        self.snapshot, self._given = snapshot, regions
        given = {name.lower(): value for name, value in snapshot.registers.items()}
        self.bits = snapshot.bits or (64 if "rip" in given or "rax" in given else 32)
        self.word, names = self.bits // 8, REGISTERS[self.bits]
        given.setdefault("eflags", given.pop("rflags", None))
        self.registers = {
            name: None if (value := given.get(name)) is None else number(value) % (1 << self.bits)
            for name in dict.fromkeys((*names, *given))
        }
        self.pc, self.sp = self.registers[names[-2]], self.registers[names[7]]
        self._symbols = {number(at): name for at, name in snapshot.symbols.items()}
        self._modules = sorted((number(m.base), number(m.size), m.name) for m in snapshot.modules)

    @cached_property
    def regions(self) -> list[tuple[int, Bytes]]:
        try:
            own = [(number(one.address), bytes.fromhex(one.hex or "")) for one in self.snapshot.memory]
        except ValueError as error:
            raise Unreadable(f"The snapshot's memory is not bytes in hex: {error}.") from None
        return sorted((*own, *self._given), key=lambda region: region[0])

    @cached_property
    def _furthest(self) -> list[tuple[int, Bytes]]:
        """Regions overlap: for each, the one up to it that reaches furthest."""
        return list(accumulate(self.regions, _further))

    def hex(self, value: int) -> str:
        return f"0x{value:0{self.word * 2}X}"

    def read(self, address: int, size: int) -> bytes:
        """As many bytes from the address as the snapshot holds without a gap."""
        data = b""
        while len(data) < size and (after := bisect_right(self.regions, address, key=lambda one: one[0])):
            start, held = self._furthest[after - 1]
            if not (more := held[address - start : address - start + size - len(data)]):
                break
            data, address = data + more, address + len(more)
        return data

    def word_at(self, address: int) -> int | None:
        return (
            int.from_bytes(data, "little")
            if len(data := self.read(address, self.word)) == self.word
            else None
        )

    def place(self, address: int) -> str:
        """`main+0x1c`, or else `ntdll.dll+0x1eb94`."""
        after = bisect_right(self._modules, address, key=lambda module: module[0])
        base, size, name = self._modules[after - 1] if after else (0, 0, "")
        in_module = (
            "" if address - base >= size else name if name.startswith("[") else f"{name}+{address - base:#x}"
        )
        return self._symbols.get(address, in_module)

    def string_at(self, address: int) -> str:
        """Short runs of printable bytes are everywhere, so one counts only if it ends as a string does."""
        data = self.read(address, _LONGEST_STRING)
        for pattern, codec, lead in ((_WIDE, "utf-16-le", "L"), (_NARROW, "utf-8", "")):
            if found := pattern.match(data):
                rest, text = data[found.end() :], found[0].decode(codec, "ignore")
                is_cut = len(rest) < 3 and not rest.startswith(b"\0") and len(text) > 7
                is_pointer = len(found[0]) <= self.word and self.place(self.word_at(address) or 0)
                if (is_cut or rest.startswith(b"\0")) and len(found[0]) >= 3 and not is_pointer:
                    escaped = text[:60].translate({9: "\\t", 10: "\\n", 13: "\\r", 34: '\\"'})
                    return f'{lead}"{escaped}"' + "…" * (is_cut or len(text) > 60)
        return ""

    def listing(self) -> list[Instruction]:
        """The debugger's own instructions, or else those in the snapshot's memory."""
        if self.snapshot.instructions or self.pc is None or not self.read(self.pc, 1):
            return sorted(self.snapshot.instructions, key=lambda one: number(one.address))
        try:
            import capstone
        except ImportError:
            raise MissingExtra("Disassembly", "debug") from None
        disassembler = capstone.Cs(
            capstone.CS_ARCH_X86, capstone.CS_MODE_64 if self.bits == 64 else capstone.CS_MODE_32
        )

        def decode(address: int) -> tuple[int, str] | None:
            found = disassembler.disasm_lite(self.read(address, 15), address, 1)
            return next(((size, f"{name} {operands}".strip()) for _, size, name, operands in found), None)

        return [Instruction(at, text, size) for at, size, text in around(decode, self.pc)]

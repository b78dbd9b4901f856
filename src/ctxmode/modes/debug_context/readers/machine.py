"""A snapshot, ready to be asked what is at an address."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from ctxmode.errors import MissingExtra, Unreadable
from ctxmode.modes.debug_context.bridges.listing import around
from ctxmode.modes.debug_context.bridges.recorder import REGISTERS
from ctxmode.modes.debug_context.readers.snapshot import Frame, Instruction, Snapshot, number

Bytes = bytes | memoryview
_SCANNED_WORDS = 512
_MOST_FRAMES = 16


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
        self.is_windows = snapshot.os.lower() == "windows"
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
        data = self.read(address, self.word)
        return int.from_bytes(data, "little") if len(data) == self.word else None

    def place(self, address: int) -> str:
        """`main+0x1c`, or else `ntdll.dll+0x1eb94`."""
        after = bisect_right(self._modules, address, key=lambda module: module[0])
        base, size, name = self._modules[after - 1] if after else (0, 0, "")
        in_module = name if name.startswith("[") else f"{name}+{address - base:#x}"
        return self._symbols.get(address, in_module if address - base < size else "")

    def frames(self) -> list[Frame]:
        """The debugger's own, or else by EBP, or else the stack's words that point into a module."""
        if self.snapshot.frames or self.pc is None or self.sp is None:
            return self.snapshot.frames
        frames, base, floor = [Frame(self.pc)], self.registers.get("ebp") or 0, self.sp
        while base >= floor and len(frames) < _MOST_FRAMES:
            if not self._is_placed(caller := self.word_at(base + 4)):
                break
            frames.append(Frame(caller or 0))
            base, floor = self.word_at(base) or 0, base + 1
        if len(frames) == 1:
            words = (self.word_at(self.sp + at * self.word) for at in range(_SCANNED_WORDS))
            frames += [Frame(word or 0, guessed=True) for word in words if self._is_placed(word)]
        return frames[:_MOST_FRAMES]

    def _is_placed(self, address: int | None) -> bool:
        return self.place(address or 0)[:1] not in ("", "[")

    def listing(self) -> list[Instruction]:
        """The debugger's own instructions, or else those in the snapshot's memory."""
        if self.snapshot.instructions or self.pc is None or not self.read(self.pc, 1):
            return sorted(self.snapshot.instructions, key=lambda one: number(one.address))
        try:
            import capstone
        except ImportError:
            raise MissingExtra("Disassembly", "debug") from None
        mode = capstone.CS_MODE_64 if self.bits == 64 else capstone.CS_MODE_32
        disassembler = capstone.Cs(capstone.CS_ARCH_X86, mode)

        def decode(address: int) -> tuple[int, str] | None:
            found = disassembler.disasm_lite(self.read(address, 15), address, 1)
            return next(((size, f"{name} {operands}".strip()) for _, size, name, operands in found), None)

        return [Instruction(at, text, size) for at, size, text in around(decode, self.pc)]

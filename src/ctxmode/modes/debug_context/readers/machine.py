"""A snapshot, ready to be asked what is at an address."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from ctxmode.errors import MissingExtra, Unreadable
from ctxmode.modes.debug_context.bridges import x86
from ctxmode.modes.debug_context.readers.snapshot import Frame, Instruction, Snapshot, number

_SCANNED_WORDS = 512
_MOST_FRAMES = 16
_LONGEST_INSTRUCTION = 15  # bytes
_START = attrgetter("start")


class Block(NamedTuple):
    """Bytes of the program's memory."""

    start: int
    data: bytes | memoryview

    @property
    def end(self) -> int:
        return self.start + len(self.data)


class _Image(NamedTuple):
    """Where a module is loaded."""

    start: int
    size: int
    name: str


class Machine:
    """The registers and memory of a paused program. `blocks` is memory beside the snapshot's own."""

    def __init__(self, snapshot: Snapshot, blocks: Iterable[Block] = ()) -> None:
        given = {name.lower(): value for name, value in snapshot.registers.items()}
        given.setdefault("eflags", given.pop("rflags", None))
        is_wide = "rip" in given or "rax" in given
        self.snapshot = snapshot
        self.bits: int = snapshot.bits or (64 if is_wide else 32)
        self.word_size = self.bits // 8
        self.address_space = 1 << self.bits
        self.registers: dict[str, int | None] = dict.fromkeys(x86.REGISTERS[self.bits])
        for name, value in given.items():
            self.registers[name] = None if value is None else number(value) % self.address_space
        self.pc = self.registers[x86.INSTRUCTION_POINTER[self.bits]]
        self.sp = self.registers[x86.STACK_POINTER[self.bits]]
        self.is_windows = snapshot.os.lower() == "windows"
        self.is_linux = snapshot.os.lower() == "linux"
        self._given_blocks = blocks
        self._symbols = {number(address): name for address, name in snapshot.symbols.items()}
        self._images = sorted(
            _Image(number(module.base), number(module.size), module.name) for module in snapshot.modules
        )

    @cached_property
    def blocks(self) -> list[Block]:
        """All its memory, by address. Blocks may overlap."""
        try:
            blocks = [
                Block(number(region.address), bytes.fromhex(region.hex or ""))
                for region in self.snapshot.memory
            ]
        except ValueError as error:
            raise Unreadable(f"The snapshot's memory is not bytes in hex: {error}.") from None
        return sorted((*blocks, *self._given_blocks), key=_START)

    @cached_property
    def _furthest(self) -> list[Block]:
        """For each block, the one up to it that reaches furthest."""
        return list(accumulate(self.blocks, _further))

    def hex(self, value: int) -> str:
        """With all the digits of a word."""
        return f"0x{value:0{self.word_size * 2}X}"

    def read(self, address: int, size: int) -> bytes:
        """As many bytes from the address as the snapshot holds without a gap."""
        data = b""
        while len(data) < size:
            index = bisect_right(self.blocks, address, key=_START) - 1
            if index < 0:
                break
            block = self._furthest[index]
            offset = address - block.start
            more = block.data[offset : offset + size - len(data)]
            if not more:
                break
            data += more
            address += len(more)
        return data

    def word_at(self, address: int) -> int | None:
        """None unless the snapshot holds all of it."""
        data = self.read(address, self.word_size)
        if len(data) < self.word_size:
            return None
        return int.from_bytes(data, "little")

    def place(self, address: int) -> str:
        """`main+0x1c`, or else `ntdll.dll+0x1eb94` or `[stack]`, or else ""."""
        if address in self._symbols:
            return self._symbols[address]
        index = bisect_right(self._images, address, key=_START) - 1
        if index < 0:
            return ""
        image = self._images[index]
        offset = address - image.start
        if offset >= image.size:
            return ""
        if image.name.startswith("["):
            return image.name
        return f"{image.name}+{offset:#x}"

    def frames(self) -> list[Frame]:
        """The debugger's own, or else by EBP, or else the stack's words that point into a module."""
        if self.snapshot.frames or self.pc is None or self.sp is None:
            return self.snapshot.frames
        callers = self._callers_by_ebp(self.sp) or self._callers_by_scanning(self.sp)
        return [Frame(self.pc), *callers][:_MOST_FRAMES]

    def instructions(self) -> list[Instruction]:
        """The debugger's own, or else those around the instruction pointer in the snapshot's memory.

        Raises:
            MissingExtra: They must be disassembled, and nothing is installed that can.
        """
        if self.snapshot.instructions or self.pc is None or not self.read(self.pc, 1):
            return sorted(self.snapshot.instructions, key=lambda instruction: number(instruction.address))
        try:
            import capstone
        except ImportError:
            raise MissingExtra("Disassembly", "debug") from None
        mode = capstone.CS_MODE_64 if self.bits == 64 else capstone.CS_MODE_32
        disassembler = capstone.Cs(capstone.CS_ARCH_X86, mode)

        def decode(address: int) -> tuple[int, str] | None:
            code = self.read(address, _LONGEST_INSTRUCTION)
            for _, size, mnemonic, operands in disassembler.disasm_lite(code, address, count=1):
                return size, f"{mnemonic} {operands}".strip()
            return None

        around = x86.instructions_around(decode, self.pc)
        return [Instruction(address, text, size) for address, size, text in around]

    def _callers_by_ebp(self, sp: int) -> list[Frame]:
        """Each frame holds its caller's EBP, which is higher, and then the return address."""
        callers: list[Frame] = []
        base = self.registers.get("ebp") or 0
        lowest = sp
        while base >= lowest and len(callers) < _MOST_FRAMES:
            caller = self.word_at(base + self.word_size) or 0
            if not self._is_in_module(caller):
                break
            callers.append(Frame(caller))
            lowest = base + 1
            base = self.word_at(base) or 0
        return callers

    def _callers_by_scanning(self, sp: int) -> list[Frame]:
        words = (self.word_at(sp + index * self.word_size) or 0 for index in range(_SCANNED_WORDS))
        return [Frame(word, guessed=True) for word in words if self._is_in_module(word)]

    def _is_in_module(self, address: int) -> bool:
        place = self.place(address)
        return bool(place) and not place.startswith("[")


def _further(earlier: Block, later: Block) -> Block:
    return earlier if earlier.end > later.end else later

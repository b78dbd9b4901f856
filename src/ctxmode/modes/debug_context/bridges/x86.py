"""What a snapshot holds of an x86 machine: its registers, and the instructions around an address."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

REGISTERS = {
    32: ("eax", "ebx", "ecx", "edx", "esi", "edi", "ebp", "esp", "eip", "eflags"),
    64: (
        *("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp"),
        *("r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip", "eflags"),
    ),
}
INSTRUCTION_POINTER = {32: "eip", 64: "rip"}
STACK_POINTER = {32: "esp", 64: "rsp"}
LOW_32_BITS = 0xFFFFFFFF
WINDOW = 256
"""The bytes that are kept, and shown, at an address."""
STRING_BYTES = 96
"""The bytes that are kept at a word of the stack, which may point to a string."""
EACH_SIDE = 5
"""The instructions that are listed before the current one, and after it."""

_LOOK_BACK = 96  # bytes: more than five of the longest instructions
_FURTHEST_ANCHOR = 2048  # bytes


class Decoded(NamedTuple):
    """An instruction, as a disassembler gave it."""

    address: int
    size: int
    text: str

    @property
    def end(self) -> int:
        return self.address + self.size


def instructions_around(
    decode: Callable[[int], tuple[int, str] | None], address: int, anchor: int | None = None
) -> list[Decoded]:
    """The instruction at an address, with those on each side.

    x86 cannot be decoded backwards. Without an anchor, take the earliest start that lands on the address:
    a wrong start falls into step within a few instructions.

    Args:
        decode: Gives the size and text of the instruction at an address.
        address: The current instruction's.
        anchor: A known start before it, such as the function's.
    """
    decode = lru_cache(None)(decode)
    after = _decode_range(decode, address, address + WINDOW, limit=EACH_SIDE + 1)
    if not after:
        return []
    starts = list(range(max(address - _LOOK_BACK, 0), address))
    if anchor is not None and 0 < address - anchor <= _FURTHEST_ANCHOR:
        starts.insert(0, anchor)
    before: list[Decoded] = []
    for start in starts:
        found = _decode_range(decode, start, address, limit=_FURTHEST_ANCHOR)
        if not found or found[-1].end != address:
            continue
        agrees = not before or before[0] in found
        if agrees and len(found) > len(before):
            before = found
        if len(before) >= EACH_SIDE:
            break
    return before[-EACH_SIDE:] + after


def _decode_range(
    decode: Callable[[int], tuple[int, str] | None], address: int, stop: int, *, limit: int
) -> list[Decoded]:
    found: list[Decoded] = []
    while address < stop and len(found) < limit:
        size, text = decode(address) or (0, "")
        if size < 1:
            break
        found.append(Decoded(address, size, text))
        address += size
    return found

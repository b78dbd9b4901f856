"""One stop, as data."""

import time

from ctxmode.bridges.listing import EACH_SIDE
from ctxmode.bridges.recorder import WINDOW
from ctxmode.errors import BadInput, MissingExtra
from ctxmode.modes.debug_context.shape import (
    Change,
    FrameEntry,
    InstructionEntry,
    MemoryEntry,
    StackEntry,
    StopData,
    Value,
)
from ctxmode.readers.debugging import meanings
from ctxmode.readers.debugging.machine import Machine
from ctxmode.readers.debugging.snapshot import number
from ctxmode.readers.workflows.process import seconds

_MOST_COMPARED = 1 << 16  # bytes


def describe(machine: Machine, before: Machine | None, address: str | int | None) -> StopData:
    snapshot, unavailable = machine.snapshot, dict[str, str]()
    try:
        instructions = _instructions(machine)
    except MissingExtra as error:
        instructions, unavailable["instructions"] = [], str(error)
    current = next((at for at, one in enumerate(instructions) if one["current"]), 0)
    last = instructions[current - 1]["text"] if current else ""
    registers = {
        name.upper(): Value(value=None, meaning="unavailable")
        if value is None
        else Value(value=machine.hex(value), meaning=meanings.of_register(machine, name, value, last))
        for name, value in machine.registers.items()
    }
    stack, memory, taken = (
        _stack(machine),
        _memory(machine, _start(machine, address)),
        seconds(snapshot.taken),
    )
    missing = {
        "instructions": not instructions and "the snapshot holds no code at the instruction pointer",
        "memory": memory["hex"].count("??") == WINDOW and "the snapshot holds no bytes at this address",
        "stack": not stack and "the snapshot holds no bytes at the stack pointer",
        "changed": before is None and "no earlier stop is known",
    }
    return StopData(
        debugger=snapshot.debugger,
        program=snapshot.program,
        bits=machine.bits,
        thread=snapshot.thread,
        stop=snapshot.stop,
        status=snapshot.status,
        reason=snapshot.reason,
        exception=meanings.of_fault(machine, snapshot.exception) if snapshot.exception else None,
        age_seconds=None if taken is None else round(max(time.time() - taken, 0), 3),
        instructions=instructions,
        registers=registers,
        memory=memory,
        stack=stack,
        frames=_frames(machine),
        changed=_changes(before, machine) if before else None,
        unavailable={part: why for part, why in missing.items() if why} | unavailable,
    )


def _instructions(machine: Machine) -> list[InstructionEntry]:
    listed = [(number(one.address) % (1 << machine.bits), one.text) for one in machine.listing()]
    if (at := next((at for at, (address, _) in enumerate(listed) if address == machine.pc), None)) is None:
        return []
    near = listed[max(at - EACH_SIDE, 0) : at + EACH_SIDE + 1]
    return [
        InstructionEntry(address=machine.hex(own), text=text, current=own == machine.pc) for own, text in near
    ]


def _start(machine: Machine, address: str | int | None) -> int | None:
    if address in (None, ""):
        return machine.sp
    if (name := str(address).lower().lstrip("$")) in machine.registers:
        return machine.registers[name]
    try:
        if 0 <= (start := int(name, 0)) < 1 << machine.bits:
            return start
    except ValueError:
        pass
    raise BadInput(
        f"{name[:40]} is not a register or an address of this {machine.bits}-bit program. "
        f"Write 0x401000, or one of: {', '.join(machine.registers)}."
    )


def _memory(machine: Machine, start: int | None) -> MemoryEntry:
    held: list[int | None] = []
    while len(held) < WINDOW:
        held += (b"" if start is None else machine.read(start + len(held), WINDOW - len(held))) or [None]
    return MemoryEntry(
        address=None if start is None else machine.hex(start),
        hex=" ".join("??" if byte is None else f"{byte:02x}" for byte in held),
        ascii="".join("?" if byte is None else chr(byte) if 32 <= byte < 127 else "." for byte in held),
    )


def _stack(machine: Machine) -> list[StackEntry]:
    offsets = range(0, WINDOW, machine.word) if machine.sp is not None else ()
    words = ((offset, machine.word_at((machine.sp or 0) + offset)) for offset in offsets)
    return [
        StackEntry(offset=offset, value=machine.hex(word), meaning=meanings.pointed_to(machine, word))
        for offset, word in words
        if word is not None
    ]


def _frames(machine: Machine) -> list[FrameEntry]:
    return [
        FrameEntry(
            address=machine.hex(at := number(one.address)),
            place=f"{one.symbol or machine.place(at)} {one.source}".strip(),
            guessed=one.guessed,
        )
        for one in machine.frames()
    ]


def _changes(before: Machine, after: Machine) -> list[Change]:
    """The registers that differ, and the words of memory that both snapshots hold and that differ."""

    def change(what: str, old: int | None, new: int | None) -> Change:
        return Change(
            what=what,
            before=None if old is None else after.hex(old),
            after=None if new is None else after.hex(new),
        )

    found = [
        change(name.upper(), old, new)
        for name, new in after.registers.items()
        if (old := before.registers.get(name)) != new
    ]
    if before.snapshot.thread != after.snapshot.thread:
        found.insert(
            0, Change(what="thread", before=str(before.snapshot.thread), after=str(after.snapshot.thread))
        )
    words, room = set[int](), _MOST_COMPARED
    for start, held in sorted(after.regions, key=lambda region: abs(region[0] - (after.sp or 0))):
        held = held[:room]
        room -= len(held)
        if before.read(start, len(held)) != held:
            words.update(range(start - start % after.word, start + len(held), after.word))
    pairs = ((at, before.word_at(at), after.word_at(at)) for at in sorted(words))
    return found + [
        change(after.hex(at), old, new) for at, old, new in pairs if None not in (old, new) and old != new
    ]

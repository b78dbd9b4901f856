"""One stop, as data."""

import time
from contextlib import suppress

from ctxmode.errors import BadInput, MissingExtra
from ctxmode.modes.debug_context import schema as shape
from ctxmode.modes.debug_context.bridges.listing import EACH_SIDE
from ctxmode.modes.debug_context.bridges.recorder import WINDOW
from ctxmode.modes.debug_context.readers import meanings
from ctxmode.modes.debug_context.readers.machine import Machine
from ctxmode.modes.debug_context.readers.snapshot import number
from ctxmode.text.times import seconds

_MOST_COMPARED = 1 << 16  # bytes


def describe(machine: Machine, before: Machine | None, address: str | int | None) -> shape.StopData:
    snapshot, no_code = machine.snapshot, "the snapshot holds no code at the instruction pointer"
    try:
        instructions = _instructions(machine)
    except MissingExtra as error:
        instructions, no_code = [], str(error)
    current = next((at for at, one in enumerate(instructions) if one["current"]), 0)
    last = instructions[current - 1]["text"] if current else ""
    stack, memory = _stack(machine), _memory(machine, _start(machine, address))
    taken = seconds(snapshot.taken)
    missing = {
        "instructions": not instructions and no_code,
        "memory": memory["hex"].count("??") == WINDOW and "the snapshot holds no bytes at this address",
        "stack": not stack and "the snapshot holds no bytes at the stack pointer",
        "changed": before is None and "no earlier stop is known",
    }
    return shape.StopData(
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
        registers={name.upper(): _register(machine, name, last) for name in machine.registers},
        memory=memory,
        stack=stack,
        frames=_frames(machine),
        changed=_changes(before, machine) if before else None,
        unavailable={part: why for part, why in missing.items() if why},
    )


def _register(machine: Machine, name: str, last_instruction: str) -> shape.Value:
    if (value := machine.registers[name]) is None:
        return {"value": None, "meaning": "unavailable"}
    meaning = meanings.of_register(machine, name, value, last_instruction)
    return {"value": machine.hex(value), "meaning": meaning}


def _instructions(machine: Machine) -> list[shape.InstructionEntry]:
    listed = [(number(one.address) % (1 << machine.bits), one.text) for one in machine.listing()]
    if (at := next((at for at, (address, _) in enumerate(listed) if address == machine.pc), None)) is None:
        return []
    near = listed[max(at - EACH_SIDE, 0) : at + EACH_SIDE + 1]
    return [{"address": machine.hex(own), "text": text, "current": own == machine.pc} for own, text in near]


def _start(machine: Machine, address: str | int | None) -> int | None:
    if address in (None, ""):
        return machine.sp
    if (name := str(address).lower().lstrip("$")) in machine.registers:
        return machine.registers[name]
    with suppress(ValueError):
        if 0 <= (start := int(name, 0)) < 1 << machine.bits:
            return start
    raise BadInput(
        f"{name[:40]} is not a register or an address of this {machine.bits}-bit program. "
        f"Write 0x401000, or one of: {', '.join(machine.registers)}."
    )


def _memory(machine: Machine, start: int | None) -> shape.MemoryEntry:
    held: list[int | None] = []
    while len(held) < WINDOW:
        held += (b"" if start is None else machine.read(start + len(held), WINDOW - len(held))) or [None]
    return shape.MemoryEntry(
        address=None if start is None else machine.hex(start),
        hex=" ".join("??" if byte is None else f"{byte:02x}" for byte in held),
        ascii="".join("?" if byte is None else chr(byte) if 32 <= byte < 127 else "." for byte in held),
    )


def _stack(machine: Machine) -> list[shape.StackEntry]:
    offsets = range(0, WINDOW, machine.word) if machine.sp is not None else ()
    words = ((offset, machine.word_at((machine.sp or 0) + offset)) for offset in offsets)
    return [
        shape.StackEntry(offset=offset, value=machine.hex(word), meaning=meanings.pointed_to(machine, word))
        for offset, word in words
        if word is not None
    ]


def _frames(machine: Machine) -> list[shape.FrameEntry]:
    return [
        shape.FrameEntry(
            address=machine.hex(at := number(one.address)),
            place=f"{one.symbol or machine.place(at)} {one.source}".strip(),
            guessed=one.guessed,
        )
        for one in machine.frames()
    ]


def _changes(before: Machine, after: Machine) -> list[shape.Change]:
    """The registers that differ, and the words of memory that both snapshots hold and that differ."""

    def change(what: str, old: int | None, new: int | None) -> shape.Change:
        was, now = (None if value is None else after.hex(value) for value in (old, new))
        return {"what": what, "before": was, "after": now}

    found: list[shape.Change] = []
    if before.snapshot.thread != after.snapshot.thread:
        found.append(
            {"what": "thread", "before": str(before.snapshot.thread), "after": str(after.snapshot.thread)}
        )
    for name, new in after.registers.items():
        if (old := before.registers.get(name)) != new:
            found.append(change(name.upper(), old, new))
    words, room = set[int](), _MOST_COMPARED
    for start, held in sorted(after.regions, key=lambda region: abs(region[0] - (after.sp or 0))):
        held = held[:room]
        room -= len(held)
        if before.read(start, len(held)) != held:
            words.update(range(start - start % after.word, start + len(held), after.word))
    for at in sorted(words):
        old, new = before.word_at(at), after.word_at(at)
        if None not in (old, new) and old != new:
            found.append(change(after.hex(at), old, new))
    return found

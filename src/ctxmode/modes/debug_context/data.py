"""One stop, as a slice's `data`."""

import time
from contextlib import suppress

from ctxmode.errors import BadInput, MissingExtra
from ctxmode.modes.debug_context.bridges.x86 import EACH_SIDE, WINDOW
from ctxmode.modes.debug_context.readers import meanings
from ctxmode.modes.debug_context.readers.machine import Machine
from ctxmode.modes.debug_context.readers.snapshot import number
from ctxmode.modes.debug_context.schema import (
    Change,
    FrameEntry,
    InstructionEntry,
    MemoryEntry,
    StackEntry,
    StopData,
    Value,
)
from ctxmode.text.times import seconds

_MOST_COMPARED = 1 << 16  # bytes
_UNKNOWN_BYTE = "??"
_PRINTABLE = range(ord(" "), ord("~") + 1)
_LONGEST_QUOTED = 40
_AGE_DECIMALS = 3


def stop_data(machine: Machine, previous: Machine | None, address: str | int | None) -> StopData:
    """All that is known of a stop, with the memory at an address or a register.

    Raises:
        BadInput: The address is neither.
    """
    snapshot = machine.snapshot
    unavailable = {}
    try:
        instructions = _instructions(machine)
    except MissingExtra as error:
        instructions = []
        unavailable["instructions"] = str(error)
    if not instructions:
        unavailable.setdefault("instructions", "the snapshot holds no code at the instruction pointer")
    memory = _memory(machine, _memory_start(machine, address))
    if memory["hex"].count(_UNKNOWN_BYTE) == WINDOW:
        unavailable["memory"] = "the snapshot holds no bytes at this address"
    stack = _stack(machine)
    if not stack:
        unavailable["stack"] = "the snapshot holds no bytes at the stack pointer"
    if previous is None:
        unavailable["changed"] = "no earlier stop is known"
    return StopData(
        debugger=snapshot.debugger,
        program=snapshot.program,
        bits=machine.bits,
        thread=snapshot.thread,
        stop=snapshot.stop,
        status=snapshot.status,
        reason=snapshot.reason,
        exception=meanings.of_fault(snapshot.exception) if snapshot.exception else None,
        age_seconds=_age(snapshot.taken),
        instructions=instructions,
        registers=_registers(machine, _last_executed(instructions)),
        memory=memory,
        stack=stack,
        frames=_frames(machine),
        changed=_changes(previous, machine) if previous else None,
        unavailable=unavailable,
    )


def _age(taken: float | str | None) -> float | None:
    moment = seconds(taken)
    if moment is None:
        return None
    return round(max(time.time() - moment, 0), _AGE_DECIMALS)


def _hex_or_none(machine: Machine, value: int | None) -> str | None:
    return None if value is None else machine.hex(value)


def _instructions(machine: Machine) -> list[InstructionEntry]:
    entries = []
    current = None
    for index, instruction in enumerate(machine.instructions()):
        address = number(instruction.address) % machine.address_space
        is_current = address == machine.pc
        if is_current and current is None:
            current = index
        entries.append(
            InstructionEntry(address=machine.hex(address), text=instruction.text, current=is_current)
        )
    if current is None:
        return []
    return entries[max(current - EACH_SIDE, 0) : current + EACH_SIDE + 1]


def _last_executed(instructions: list[InstructionEntry]) -> str:
    text = ""
    for instruction in instructions:
        if instruction["current"]:
            break
        text = instruction["text"]
    return text


def _registers(machine: Machine, last_instruction: str) -> dict[str, Value]:
    registers = {}
    for name, value in machine.registers.items():
        meaning = "unavailable"
        if value is not None:
            meaning = meanings.of_register(machine, name, value, last_instruction=last_instruction)
        registers[name.upper()] = Value(value=_hex_or_none(machine, value), meaning=meaning)
    return registers


def _memory_start(machine: Machine, address: str | int | None) -> int | None:
    if address in (None, ""):
        return machine.sp
    name = str(address).lower().lstrip("$")
    if name in machine.registers:
        return machine.registers[name]
    with suppress(ValueError):
        start = int(name, 0)
        if 0 <= start < machine.address_space:
            return start
    raise BadInput(
        f"{name[:_LONGEST_QUOTED]} is not a register or an address of this {machine.bits}-bit program. "
        f"Write 0x401000, or one of: {', '.join(machine.registers)}."
    )


def _memory(machine: Machine, start: int | None) -> MemoryEntry:
    window: list[int | None] = []
    while len(window) < WINDOW:
        data = b"" if start is None else machine.read(start + len(window), WINDOW - len(window))
        if data:
            window.extend(data)
        else:
            window.append(None)
    return MemoryEntry(
        address=_hex_or_none(machine, start),
        hex=" ".join(_UNKNOWN_BYTE if byte is None else f"{byte:02x}" for byte in window),
        ascii="".join(map(_character, window)),
    )


def _character(byte: int | None) -> str:
    if byte is None:
        return "?"
    return chr(byte) if byte in _PRINTABLE else "."


def _stack(machine: Machine) -> list[StackEntry]:
    if machine.sp is None:
        return []
    entries = []
    for offset in range(0, WINDOW, machine.word_size):
        word = machine.word_at(machine.sp + offset)
        if word is not None:
            meaning = meanings.of_pointer(machine, word)
            entries.append(StackEntry(offset=offset, value=machine.hex(word), meaning=meaning))
    return entries


def _frames(machine: Machine) -> list[FrameEntry]:
    entries = []
    for frame in machine.frames():
        address = number(frame.address)
        place = f"{frame.symbol or machine.place(address)} {frame.source}".strip()
        entries.append(FrameEntry(address=machine.hex(address), place=place, guessed=frame.guessed))
    return entries


def _changes(before: Machine, after: Machine) -> list[Change]:
    """The registers that differ, and the words of memory that both snapshots hold and that differ."""
    changes = []

    def add(what: str, old: int | None, new: int | None) -> None:
        changes.append(Change(what=what, before=_hex_or_none(after, old), after=_hex_or_none(after, new)))

    old_thread = before.snapshot.thread
    new_thread = after.snapshot.thread
    if old_thread != new_thread:
        changes.append(Change(what="thread", before=str(old_thread), after=str(new_thread)))
    for name, new in after.registers.items():
        old = before.registers.get(name)
        if old != new:
            add(name.upper(), old, new)
    for address in _words_to_compare(before, after):
        old = before.word_at(address)
        new = after.word_at(address)
        if None not in (old, new) and old != new:
            add(after.hex(address), old, new)
    return changes


def _words_to_compare(before: Machine, after: Machine) -> list[int]:
    """The addresses of the words in each block that differs. Of a large dump, those nearest to the stack."""
    addresses: set[int] = set()
    room = _MOST_COMPARED
    for block in sorted(after.blocks, key=lambda block: abs(block.start - (after.sp or 0))):
        data = block.data[:room]
        room -= len(data)
        if before.read(block.start, len(data)) != data:
            aligned = block.start - block.start % after.word_size
            addresses.update(range(aligned, block.start + len(data), after.word_size))
    return sorted(addresses)

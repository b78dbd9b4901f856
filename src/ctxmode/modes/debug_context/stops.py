"""The stops that a source holds: which one is meant, which came before it, and what search keeps of each."""

import re
from contextlib import suppress
from typing import NamedTuple

from ctxmode.errors import BadInput, CtxmodeError, NotFound
from ctxmode.modes.debug_context.bridges.x86 import EACH_SIDE, LOW_32_BITS
from ctxmode.modes.debug_context.detection import is_minidump
from ctxmode.modes.debug_context.readers import meanings
from ctxmode.modes.debug_context.readers.machine import Machine
from ctxmode.modes.debug_context.readers.minidump import read_minidump
from ctxmode.modes.debug_context.readers.snapshot import read_snapshots
from ctxmode.modes.debug_context.schema import StopParams
from ctxmode.modes.mode import Request
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Unit

_WIDENED_REGISTER = re.compile("r[a-z]{2}")  # rax, and not r8
_INDEXED_INSTRUCTIONS = 2 * EACH_SIDE + 1
_INDEXED_FRAMES = 8
_INDEXED_CHARACTERS = 2900


class _Stop(NamedTuple):
    """A paused program, and its lines in the source."""

    machine: Machine
    first: int
    last: int


def chosen_stops(source: Source, request: Request[StopParams]) -> tuple[Machine, Machine | None]:
    """The stop that is asked for, and the one before it.

    Raises:
        NotFound: The source has no such stop or thread.
        BadInput: `previous` is of another word size.
    """
    params = request.params
    machines = [stop.machine for stop in source.derive(_read_stops)]
    index = _index_of(params.stop, machines, source.name)
    machine = _in_thread(params.thread, machines[index], source)
    if params.previous:
        previous = _last_stop(request.open(params.previous))
        if previous.bits != machine.bits:
            raise BadInput(
                f"{params.previous} is {previous.bits}-bit, and this program is {machine.bits}-bit."
            )
        return machine, previous
    if machine.snapshot.previous:
        return machine, Machine(machine.snapshot.previous)
    earlier = machines[index - 1] if index else _earlier_version(source, request)
    if earlier and _run_of(earlier) == _run_of(machine):
        return machine, earlier
    return machine, None


def stop_units(source: Source) -> list[Unit]:
    """A unit for each stop, with its registers as fields."""
    return [_unit(stop) for stop in _read_stops(source)]


def _read_stops(source: Source) -> list[_Stop]:
    name = source.name or source.handle
    if is_minidump(source):
        return [_Stop(read_minidump(source.content, name), first=1, last=1)]
    entries = read_snapshots(source.text, name)
    return [_Stop(Machine(entry.snapshot), entry.first, entry.last) for entry in entries]


def _last_stop(source: Source) -> Machine:
    return source.derive(_read_stops)[-1].machine


def _index_of(stop: int | None, machines: list[Machine], name: str) -> int:
    """A snapshot without a number of its own is known by its position."""
    if stop is None:
        return len(machines) - 1
    indices = {machine.snapshot.stop or index + 1: index for index, machine in enumerate(machines)}
    if stop not in indices:
        raise NotFound(f"No stop {stop} in {name}. It has {min(indices)} to {max(indices)}.")
    return indices[stop]


def _in_thread(thread: int | None, machine: Machine, source: Source) -> Machine:
    if thread is None or str(thread) == str(machine.snapshot.thread):
        return machine
    if not is_minidump(source):
        raise NotFound(f"No thread {thread} in {source.name}: it holds only the one that stopped.")
    return read_minidump(source.content, source.name, thread)


def _run_of(machine: Machine) -> tuple[object, ...]:
    return machine.snapshot.program, machine.snapshot.process, machine.bits


def _earlier_version(source: Source, request: Request[StopParams]) -> Machine | None:
    """A tool may save each stop over the same file."""
    origin = source.metadata.origin
    if not origin.startswith("file:") or is_minidump(source):
        return None
    newest_first = [version.handle for version in request.versions(origin)]
    with suppress(CtxmodeError, ValueError, IndexError):
        earlier = newest_first[newest_first.index(source.handle) + 1]
        return _last_stop(request.open(earlier))
    return None


def _unit(stop: _Stop) -> Unit:
    machine = stop.machine
    snapshot = machine.snapshot
    fields: dict[str, FieldValue] = {}
    lines = []
    for name, value in machine.registers.items():
        if value is None:
            continue
        fields[name.upper()] = machine.hex(value)
        if _WIDENED_REGISTER.fullmatch(name):  # 64-bit code mostly works in the lower halves
            fields[f"E{name[1:].upper()}"] = f"0x{value & LOW_32_BITS:08X}"
        meaning = meanings.of_register(machine, name, value)
        lines.append(f"{name.upper()}={machine.hex(value)} {meaning}".strip())

    fault = meanings.of_fault(snapshot.exception) if snapshot.exception else ""
    if fault:
        fields["exception"] = fault.split(" ")[0]
        lines.append(fault)
    title = []
    if snapshot.program:
        fields["program"] = snapshot.program
        title.append(snapshot.program)
    if snapshot.stop:
        fields["stop"] = str(snapshot.stop)
        title.append(f"stop {snapshot.stop}")
    title.append(machine.place(machine.pc or 0))

    lines += [instruction.text for instruction in snapshot.instructions[:_INDEXED_INSTRUCTIONS]]
    lines.append(" ".join(frame.symbol for frame in snapshot.frames[:_INDEXED_FRAMES]))
    text = "\n".join(filter(None, lines))[:_INDEXED_CHARACTERS]
    return Unit(text, stop.first, stop.last, title=" ".join(filter(None, title)), fields=fields)

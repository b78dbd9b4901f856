"""The stops that a source holds: which one is meant, which came before it, and what search keeps of each."""

import re
from contextlib import suppress

from ctxmode.errors import BadInput, CtxmodeError, NotFound
from ctxmode.modes.debug_context import StopParams, is_minidump
from ctxmode.modes.debug_context.readers import meanings
from ctxmode.modes.debug_context.readers.machine import Machine
from ctxmode.modes.debug_context.readers.minidump import read_minidump
from ctxmode.modes.debug_context.readers.snapshot import checked, read_json
from ctxmode.modes.mode import Request
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Unit


def _stops(source: Source) -> list[tuple[Machine, int, int]]:
    name = source.name or source.handle
    if is_minidump(source):
        return [(read_minidump(source.content, name), 1, 1)]
    return [(Machine(checked(one, name)), first, last) for one, first, last in read_json(source.text, name)]


def chosen_stops(source: Source, request: Request[StopParams]) -> tuple[Machine, Machine | None]:
    """The stop that is asked for, and the one before it."""
    params, stops = request.params, [machine for machine, _, _ in source.derive(_stops)]
    numbers = {one.snapshot.stop or at + 1: at for at, one in enumerate(stops)}
    if params.stop is not None and params.stop not in numbers:
        raise NotFound(f"No stop {params.stop} in {source.name}. It has {min(numbers)} to {max(numbers)}.")
    at = len(stops) - 1 if params.stop is None else numbers[params.stop]
    machine = stops[at]
    if params.thread is not None and str(params.thread) != str(machine.snapshot.thread):
        if not is_minidump(source):
            raise NotFound(f"No thread {params.thread} in {source.name}: it holds only the one that stopped.")
        machine = read_minidump(source.content, source.name, params.thread)
    if params.previous:
        before = request.open(params.previous).derive(_stops)[-1][0]
        if before.bits != machine.bits:
            raise BadInput(f"{params.previous} is {before.bits}-bit, and this program is {machine.bits}-bit.")
        return machine, before
    if machine.snapshot.previous:
        return machine, Machine(machine.snapshot.previous)
    earlier = stops[at - 1] if at else _earlier_version(source, request)
    return machine, earlier if earlier and _run_of(earlier) == _run_of(machine) else None


def _run_of(machine: Machine) -> tuple[object, ...]:
    return machine.snapshot.program, machine.snapshot.process, machine.bits


def _earlier_version(source: Source, request: Request[StopParams]) -> Machine | None:
    """A tool may save each stop over the same file."""
    if source.metadata.origin.startswith("file:") and not is_minidump(source):
        handles = [version.handle for version in request.versions(source.metadata.origin)]
        with suppress(CtxmodeError, ValueError, IndexError):
            return request.open(handles[handles.index(source.handle) + 1]).derive(_stops)[-1][0]
    return None


def stop_units(source: Source) -> list[Unit]:
    return [_unit(*stop) for stop in _stops(source)]


def _unit(machine: Machine, first: int, last: int) -> Unit:
    snapshot, fields, lines = machine.snapshot, dict[str, FieldValue](), []
    for name, value in machine.registers.items():
        if value is not None:
            fields[name.upper()] = machine.hex(value)
            meaning = meanings.of_register(machine, name, value, "")
            lines.append(f"{name.upper()}={machine.hex(value)} {meaning}".strip())
            if re.fullmatch("r[a-z]{2}", name):  # 64-bit code mostly works in the lower halves
                fields[f"E{name[1:].upper()}"] = f"0x{value & 0xFFFFFFFF:08X}"
    fault = meanings.of_fault(machine, snapshot.exception) if snapshot.exception else ""
    named = {"exception": fault.split(" ")[0], "program": snapshot.program, "stop": str(snapshot.stop or "")}
    fields |= {name: value for name, value in named.items() if value}
    lines += [fault, *(one.text for one in snapshot.instructions[:11])]
    lines.append(" ".join(one.symbol for one in snapshot.frames[:8]))
    stop = f"stop {snapshot.stop}" * bool(snapshot.stop)
    title = " ".join(filter(None, (snapshot.program, stop, machine.place(machine.pc or 0))))
    return Unit("\n".join(filter(None, lines))[:2900], first, last, title=title, fields=fields)

"""The part of a JSON or YAML source that a pointer names."""

import sys

from msgspec.structs import replace

from ctxmode.readers import read
from ctxmode.readers.pointer import locate
from ctxmode.readers.reading import Reading
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Unit


def part_of(source: Source, pointer: str, room: int) -> Reading:
    """The value as one unit if it fits `room` tokens, or else the source's units that lie in it."""
    part, reading = locate(source, pointer), source.derive(read)
    if count_within(f"[{part.label}]\n{part.text}", room) is None:
        inside = [
            number
            for number, unit in enumerate(reading.units)
            if _end(unit) >= (part.first, part.column) and (unit.first, unit.column) <= _end(part)
        ]
        if len(inside) > 2:
            places = {number: place for place, number in enumerate(inside)}
            units = [reading.units[number] for number in inside]
            units = [replace(unit, parent=places.get(unit.parent, -1)) for unit in units]
            return Reading(reading.format, units, f"{pointer} is {part.lines}")
    return Reading(reading.format, [part])


def _end(unit: Unit) -> tuple[int, int]:
    return unit.last, unit.end_column or sys.maxsize

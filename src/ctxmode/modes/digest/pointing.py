"""The part of a JSON or YAML source that a pointer names."""

import sys

from msgspec.structs import replace

from ctxmode.readers import read
from ctxmode.readers.pointer import locate
from ctxmode.readers.reading import Reading
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Unit

_FEWEST_INSIDE = 3  # of fewer units, most of the text may lie outside the value


def part_of(source: Source, pointer: str, room: int) -> Reading:
    """The value as one unit if it fits `room` tokens, or else the source's units that lie in it."""
    part = locate(source, pointer)
    reading = source.derive(read)
    whole = Reading(reading.format, [part])
    if count_within(f"[{part.label}]\n{part.text}", room) is not None:
        return whole
    inside = [index for index, unit in enumerate(reading.units) if _overlap(unit, part)]
    if len(inside) < _FEWEST_INSIDE:
        return whole
    new_indices = {index: place for place, index in enumerate(inside)}
    units = [reading.units[index] for index in inside]
    units = [replace(unit, parent=new_indices.get(unit.parent, -1)) for unit in units]
    return Reading(reading.format, units, f"{pointer} is {part.lines}")


def _overlap(unit: Unit, other: Unit) -> bool:
    return _end(unit) >= (other.first, other.column) and _end(other) >= (unit.first, unit.column)


def _end(unit: Unit) -> tuple[int, int]:
    return unit.last, unit.end_column or sys.maxsize

"""Reads a text, and checks what every reader promises."""

from ctxmode import readers
from ctxmode.readers.reading import MARKUP
from ctxmode.text.ranges import unit_of
from ctxmode.text.source import Source
from ctxmode.types import Metadata


def source_of(text, name=""):
    return Source(text.encode(), Metadata(name, f"file:/{name}" if name else ""))


def read(text, name=""):
    source = source_of(text, name)
    reading = readers.read(source, with_fields=True)
    if reading.format in ("log", "output"):
        return reading
    reached, tiles = (1, 1), reading.format not in MARKUP
    for index, unit in enumerate(reading.units):
        start = (unit.first, max(unit.column, 1))
        assert start == reached if tiles else start >= reached
        assert not tiles or unit_of(source.lines, unit.lines).text == unit.text
        assert unit.parent < index and unit.weight > 0
        reached = (unit.last, unit.end_column + 1) if unit.end_column else (unit.last + 1, 1)
    assert not tiles or reached == (len(source.lines) + 1, 1)
    return reading


def holding(reading, text):
    (unit,) = (unit for unit in reading.units if text in unit.text)
    return unit


def sliced(workspace, name, content, question=None, budget=400, **more):
    path = workspace.settings.project / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return workspace.slice(path, question, budget=budget, **more).text

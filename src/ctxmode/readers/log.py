"""Command output and logs: a unit for each line."""

from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.types import Unit


def read_log(source: Source) -> Reading:
    lines = (Unit(line, number, number) for number, line in enumerate(source.lines, 1))
    return Reading("log", [piece for line in lines for piece in split(line, 400)])

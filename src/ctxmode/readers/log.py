"""Command output and logs: a unit for each event, which is a line and the stack trace or detail under it."""

import re

from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.types import Unit

_EVENT_START = re.compile(r"\n(?=\S)(?!Caused by: |Traceback \(|[\w.$]+(?:Error|Exception)\b)")
_LONGEST_EVENT = 3000  # characters


def read_log(source: Source) -> Reading:
    units: list[Unit] = []
    first = 1
    for text in _EVENT_START.split(source.text.removesuffix("\n")) if source.text else ():
        last = first + text.count("\n")
        if len(text) <= _LONGEST_EVENT:
            units.append(Unit(text, first, last))
        else:
            units += split(Unit(text, first, last), _LONGEST_EVENT)
        first = last + 1
    return Reading("log", units)

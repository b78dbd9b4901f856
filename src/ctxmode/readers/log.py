"""Command output and logs, in runs of whole events: a line and the stack trace or detail under it.

These are what a search holds. A digest reads a log more closely, line by line.
"""

import re
from collections.abc import Iterator

from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import split
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import Unit

_EVENT_START = lazy_regex(
    r"""
    \n (?=\S)  # a line that is not indented, and is no part of a stack trace
    (?! Caused\ by:\  | Traceback\ \( | [\w.$]{1,200} (?:Error|Exception) \b )
    """,
    re.VERBOSE,
)
_SHORTEST_UNIT = 1200  # characters
_LONGEST_UNIT = 3000
_DECODED_AT_ONCE = 1 << 22  # bytes


def read_log(source: Source) -> Reading:
    buffer = source.buffer
    units: list[Unit] = []
    start = 0
    first = 1
    while start < len(buffer):
        end = buffer.find(b"\n", start + _DECODED_AT_ONCE) + 1 or len(buffer)
        text = source.text_between(start, end)
        units += _units(text.removesuffix("\n"), first)
        start = end
        first += text.count("\n")
    return Reading("log", units)


def _units(text: str, first: int) -> Iterator[Unit]:
    start = 0
    while start < len(text):
        next_event = _EVENT_START.search(text, start + _SHORTEST_UNIT)
        end = next_event.start() if next_event else len(text)
        last = first + text.count("\n", start, end)
        yield from split(Unit(text[start:end], first, last), _LONGEST_UNIT)
        start = end + 1
        first = last + 1

"""Command output and logs, in runs of whole events: a line and the stack trace or detail under it.

These are what a search holds. A digest reads more closely, with `output.read_output`.
"""

import re

from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.types import Unit

_EVENT_START = re.compile(r"\n(?=\S)(?!Caused by: |Traceback \(|[\w.$]{1,200}(?:Error|Exception)\b)")
_ENOUGH, _LONGEST = 1200, 3000  # characters


def read_log(source: Source) -> Reading:
    text = source.text.removesuffix("\n")
    units: list[Unit] = []
    start, first = 0, 1
    while start < len(text):
        following = _EVENT_START.search(text, start + _ENOUGH)
        end = following.start() if following else len(text)
        last = first + text.count("\n", start, end)
        units += split(Unit(text[start:end], first, last), _LONGEST)
        start, first = end + 1, last + 1
    return Reading("log", units)

"""One file per format: text to units. No I/O."""

from ctxmode.readers.log import read_log
from ctxmode.readers.reading import Reading
from ctxmode.text.source import Source


def read(source: Source) -> Reading:
    """Recognise the source's format and read it. What no other reader takes is read as a log."""
    return read_log(source)

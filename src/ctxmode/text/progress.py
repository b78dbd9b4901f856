"""Tells a progress meter, which a terminal overwrites, from data that holds carriage returns."""

import re
from functools import lru_cache
from itertools import groupby

KEPT_RETURN = "␍".encode()
"""What is shown for a carriage return that overwrote nothing."""

_RETURN = ord("\r")  # `in` is far quicker with a number than with bytes
_ERASE_LINE = re.compile(rb"\r(?:\x1b\[[02]?K|(?<=\x1b\[2K\r))")  # the code may come first
_ERASED = b"\r\x1b\r"  # no escape code, so it outlasts their removal
_METER = re.compile(
    r"""
      \d\ ?%                                         # 45%
    | (?<![\d/]) \d+ \ ? (?:/|of) \ ? \d+ (?![\d/])  # 3/20, but no date
    | B/s | \bETA\b | \d:\d\d:\d\d\ +\d+[kMG]?$      # a transfer
    | [#=━█]{3} | [⠁-⣿] | (?:^|\ )[-\\|/]\ *$        # a bar or a spinner
    """,
    re.VERBOSE,
)
_FIELDS = re.compile(
    r"""
      ["\t] | \w[;|]\w
    | [^\W\d],\S | \S,[^\W\d] | ,\S*,  # a comma, but not the one in 1,024
    """,
    re.VERBOSE,
)
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_LONGEST_METER = 1000  # bytes
_CACHED_PARTS = 2048


def mark_erasures(text: bytes) -> bytes:
    """Note where the program erased its line. Call this before escape codes are removed."""
    return _ERASE_LINE.sub(_ERASED, text) if b"\x1b" in text else text


def drop(text: bytes) -> bytes:
    """Drop what was erased, and each meter that is drawn again. Other returns are shown as `␍`."""
    return b"\n".join([_last_written(line) if _RETURN in line else line for line in text.split(b"\n")])


def _last_written(line: bytes) -> bytes:
    for written in reversed(line.split(_ERASED)):
        if written.strip():
            return _without_meters(written) if _RETURN in written else written
    return b""


def _without_meters(line: bytes) -> bytes:
    parts = list(filter(bytes.strip, line.split(b"\r")))
    if len(parts) == 1:
        return parts[0]
    # A meter's drawings differ in little but their digits, so each run of them is examined once.
    zeroed = b"\r".join(parts).translate(_DIGITS_TO_ZERO).split(b"\r")
    runs = [(_examine(form[:_LONGEST_METER]), len(list(alike))) for form, alike in groupby(zeroed)]
    all_words = [None, *(words for (words, _), _ in runs), None]
    kept = []
    end = 0
    for number, ((words, is_meter), count) in enumerate(runs, 1):
        end += count
        is_redrawn = count > 1 or words in (all_words[number - 1], all_words[number + 1])
        if not (is_meter and is_redrawn):
            kept += parts[end - count : end]
        elif end == len(parts):
            kept.append(parts[-1])
    return KEPT_RETURN.join(kept)


@lru_cache(_CACHED_PARTS)
def _examine(part: bytes) -> tuple[str, bool]:
    """Its letters, and whether it looks like a meter."""
    text = part.decode("utf-8", "replace")
    is_meter = len(part) < _LONGEST_METER and _METER.search(text) and not _FIELDS.search(text)
    return _NOT_LETTERS.sub("", text), bool(is_meter)

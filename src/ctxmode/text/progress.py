"""Tells a progress meter, which a terminal overwrites, from data that holds carriage returns."""

import re
from functools import lru_cache
from itertools import groupby

_KEPT_RETURN = "␍"
_ERASE_LINE = re.compile(r"\r(?:\x1b\[[02]?K|(?<=\x1b\[2K\r))")  # the code may come first
_ERASED = "\r\x1b\r"  # no escape code, so it outlasts their removal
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


def mark_erasures(text: str) -> str:
    """Note where the program erased its line. Call this before escape codes are removed."""
    return _ERASE_LINE.sub(_ERASED, text) if "\x1b" in text else text


def drop(text: str) -> str:
    """Drop what was erased, and each meter that is drawn again. Other returns are shown as `␍`."""
    return "\n".join([_last_written(line) if "\r" in line else line for line in text.split("\n")])


def _last_written(line: str) -> str:
    for written in reversed(line.split(_ERASED)):
        if written.strip():
            return _without_meters(written) if "\r" in written else written
    return ""


def _without_meters(line: str) -> str:
    parts = list(filter(str.strip, line.split("\r")))
    if len(parts) == 1:
        return parts[0]
    # A meter's drawings differ in little but their digits, so each run of them is examined once.
    zeroed = "\r".join(parts).encode("utf-8", "replace").translate(_DIGITS_TO_ZERO).split(b"\r")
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
    return _KEPT_RETURN.join(kept)


@lru_cache(_CACHED_PARTS)
def _examine(part: bytes) -> tuple[str, bool]:
    """Its letters, and whether it looks like a meter."""
    text = part.decode("utf-8", "replace")
    is_meter = len(part) < _LONGEST_METER and _METER.search(text) and not _FIELDS.search(text)
    return _NOT_LETTERS.sub("", text), bool(is_meter)

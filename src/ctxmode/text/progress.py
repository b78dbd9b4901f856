"""Tells a progress meter, which a terminal overwrites, from data that holds carriage returns."""

import re
from functools import lru_cache

_KEPT_RETURN = "␍"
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


def without_progress(line: str) -> str:
    """Drop each meter that is drawn again with the same words. Other returns are shown as `␍`."""
    parts = list(filter(str.strip, line.split("\r")))
    if len(parts) <= 1:
        return "".join(parts)
    # A meter's drawings differ in little but their digits, so most need not be examined again.
    zeroed = "\r".join(parts).encode("utf-8", "replace").translate(_DIGITS_TO_ZERO).split(b"\r")
    examined = [_examine(part[:_LONGEST_METER]) for part in zeroed]
    kept = []
    words_before = None
    for part, (words, is_meter), (words_after, _) in zip(parts, examined, examined[1:], strict=False):
        if not (is_meter and (words in (words_before, words_after))):
            kept.append(part)
        words_before = words
    return _KEPT_RETURN.join([*kept, parts[-1]])


@lru_cache(_CACHED_PARTS)
def _examine(part: bytes) -> tuple[str, bool]:
    """Its letters, and whether it looks like a meter."""
    text = part.decode("utf-8", "replace")
    is_meter = len(part) < _LONGEST_METER and _METER.search(text) and not _FIELDS.search(text)
    return _NOT_LETTERS.sub("", text), bool(is_meter)

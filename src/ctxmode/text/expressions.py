"""Searches lines with a caller's regular expression, which is never allowed to run away."""

import time
from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.regexes import lazy_regex

MATCH_SECONDS = 3
_SECONDS_A_CHARACTER = 1e-6  # a whole text gets this much more
_MOST_REPEATS = 1_000_000
_GROUP_REPEAT = lazy_regex(r"\)[?+]?\{(?P<count>\d{1,12})")
_OTHER_REPEAT = lazy_regex(r"[^)]\{(?P<count>\d{1,12})")
_LOOKS_PAST_LINE = lazy_regex(r"\(\?<?[=!]|\\[AZz]")  # a lookaround, or an anchor to the whole text


class LineMatch(NamedTuple):
    """A line that matches."""

    number: int
    text: str
    start: int
    """The index in `text` of the first match."""


class Expression:
    """A Perl-style regular expression, matched against one line at a time.

    Raises:
        BadInput: It is malformed.
        TooLarge: It would take too long to compile.
    """

    def __init__(self, pattern: str, *, ignore_case: bool = False, literal: bool = False) -> None:
        self._pattern = _compile(pattern, ignore_case=ignore_case, literal=literal)
        # Searching a whole text for candidate lines is quick, but wrong for a pattern that sees past a line.
        self._finder = self._pattern
        if not literal and _LOOKS_PAST_LINE.search(pattern):
            self._finder = _compile("^")

    def may_match(self, text: str) -> bool:
        """False if no line of the text matches."""
        return _search(self._finder, text, 0, _deadline(text)) is not None

    def lines_of(self, text: str) -> Iterator[LineMatch]:
        """The text's matching lines, in order.

        Raises:
            TooLarge: The search ran past its time limit.
        """
        deadline = _deadline(text)
        position = 0  # always the start of a line
        number = 1
        while position < len(text):
            candidate = _search(self._finder, text, position, deadline)
            if not candidate:
                return
            start = max(text.rfind("\n", position, candidate.start()) + 1, position)
            if start == len(text):
                return
            end = text.find("\n", start)
            if end < 0:
                end = len(text)
            number += text.count("\n", position, start)
            line = text[start:end]
            match = _search(self._pattern, line, 0, deadline)
            if match:
                yield LineMatch(number, line, match.start())
            position = end + 1
            number += 1


def _deadline(text: str) -> float:
    """In the thread's own CPU time, so that a busy machine fails no search."""
    return time.thread_time() + MATCH_SECONDS + len(text) * _SECONDS_A_CHARACTER


def _search(pattern: Any, text: str, position: int, deadline: float) -> Any:
    try:
        return pattern.search(text, position, timeout=max(deadline - time.thread_time(), 0))
    except (TimeoutError, MemoryError):
        raise TooLarge(
            f"The pattern ran past grep's time limit of {MATCH_SECONDS} s. Avoid nested repeats."
        ) from None


def _compile(pattern: str, *, ignore_case: bool = False, literal: bool = False) -> Any:
    """A pattern of the `regex` package, whose searches take a time limit."""
    import regex

    if literal:
        pattern = regex.escape(pattern)
    else:
        _check_repeats(pattern)
    flags = regex.MULTILINE
    if ignore_case:
        flags |= regex.IGNORECASE
    try:
        return regex.compile(pattern, flags)
    except (regex.error, RecursionError) as error:
        advice = "Put a backslash before a literal ( [ * + or ?."
        raise BadInput(f"{pattern!r:.80} is not a regular expression: {error}. {advice}") from None


def _check_repeats(pattern: str) -> None:
    """Compiling unrolls counted repeats, and has no time limit."""
    of_groups = prod(int(count) or 1 for count in _GROUP_REPEAT.findall(pattern))
    largest_other = max(map(int, _OTHER_REPEAT.findall(pattern)), default=1)
    if of_groups * largest_other > _MOST_REPEATS:
        raise TooLarge(f"The pattern's counted repeats multiply to more than {_MOST_REPEATS:,}. Use * or +.")

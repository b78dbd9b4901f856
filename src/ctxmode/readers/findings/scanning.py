"""Finds the few lines of an output that can matter, without a step of Python for each of the others."""

import re
from collections.abc import Container, Iterator, Sequence

from ctxmode.text.regexes import lazy_regex

_LONGEST_LINE = 1000  # characters that are looked at
_SAMPLED_LINES = 40
# Of the lines that hold one sign, only so many are read: the first, and the last for a summary.
_FIRST_HOLDERS = 59_000
_LAST_HOLDERS = 1000
_CI_PREFIX = r"""
    # A CI system's clock, which may follow the names of the job and the step, and precede the stream's.
      (?:[^\t]+\t[^\t]+\t)? \ufeff? \[? \d{4}-\d\d-\d\dT[\d:.]+Z \]? \ ? (?:[\da-f]{2}[OE][ +])?
    | \[\d\d:\d\d:\d\d\][ ]
    | [\w.-]+\d\ +\|[ ] | \#\d+\ \d+\.\d+[ ]  # docker compose, docker build
    | [@\w/.-]+:[a-z][\w:-]*:[ ]              # a monorepo's package and task
"""
_PREFIX_SIGNS = ("Z ", "Z] ", " | ", "#", "[", ":test: ", ":lint: ", ":build: ")
_PREFIX_WITHIN = 80  # characters


def verbose(pattern: str) -> re.Pattern[str]:
    """A verbose regular expression, which is compiled only if it is used."""
    return lazy_regex(pattern, re.VERBOSE)


class Form:
    """A form of line, as a verbose regular expression that is tried only on lines with one of its signs.

    Args:
        pattern: It must match from the start of a line.
        signs: Strings, one of which every such line holds.
    """

    def __init__(self, pattern: str, *signs: str) -> None:
        self.regex = verbose(pattern)
        self.signs = signs

    def match(self, line: str) -> re.Match[str] | None:
        for sign in self.signs:
            if sign in line:
                return self.regex.match(line)
        return None

    def search(self, line: str) -> re.Match[str] | None:
        for sign in self.signs:
            if sign in line:
                return self.regex.search(line)
        return None


class Lines:
    """An output's lines by number, from 1, without what a CI system puts before each.

    Args:
        text: The output.
        lines: Its lines, if they have been split already.
        start: The character from which to search it.
    """

    def __init__(self, text: str, lines: Sequence[str] | None = None, start: int = 0) -> None:
        self.text = text
        self.is_skimmed = False
        """Whether some sign was on too many lines for them all to be read."""
        self._start = start
        self._first = text.count("\n", 0, start) + 1
        self._holders: dict[str | re.Pattern[str], list[int]] = {}
        self._lines = text.split("\n") if lines is None else lines
        self._count = len(self._lines)
        self._prefix = _common_prefix(self._lines)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> str:
        """A line, or "" beyond either end."""
        if not 0 < number <= self._count:
            return ""
        line = self._lines[number - 1][:_LONGEST_LINE].rstrip()
        prefix = self._prefix and self._prefix.match(line + " ")
        return line[prefix.end() :] if prefix else line

    def holding(self, *signs: str | re.Pattern[str]) -> list[int]:
        """The numbers of the lines that hold any of these, in order."""
        numbers: set[int] = set()
        for sign in signs:
            if sign not in self._holders:
                holders = list(self._holding(sign))
                self.is_skimmed |= len(holders) > _FIRST_HOLDERS + _LAST_HOLDERS
                del holders[_FIRST_HOLDERS:-_LAST_HOLDERS]
                self._holders[sign] = holders
            numbers.update(self._holders[sign])
        return sorted(numbers)

    def matching(self, form: Form, skip: Container[int] = ()) -> Iterator[tuple[int, re.Match[str]]]:
        """Each line of this form, with its number, apart from the numbers in `skip`."""
        for number in self.holding(*form.signs):
            if number in skip:
                continue
            match = form.regex.match(self[number])
            if match:
                yield number, match

    def nearest(self, number: int, step: int, reach: int = 3) -> int:
        """The closest line that is not blank, going up (-1) or down (1) from this one; or 0."""
        for other in range(number + step, number + step * (reach + 1), step):
            if self[other]:
                return other
        return 0

    def _holding(self, sign: str | re.Pattern[str]) -> Iterator[int]:
        text = self.text
        number = self._first
        start = self._start
        while True:
            if isinstance(sign, str):
                position = text.find(sign, start)
            else:
                match = sign.search(text, start)
                position = match.start() if match else -1
            if position < 0:
                return
            number += text.count("\n", start, position + 1)  # a sign may start with the line break before it
            yield number
            start = text.find("\n", position + 1)
            if start < 0:
                return


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _common_prefix(lines: Sequence[str]) -> re.Pattern[str] | None:
    step = len(lines) // _SAMPLED_LINES + 1
    sample = [line[:_PREFIX_WITHIN] + " " for line in lines[::step] if line]
    likely = [line for line in sample if any(sign in line for sign in _PREFIX_SIGNS)]
    if 2 * len(likely) <= len(sample):
        return None
    prefix = re.compile(_CI_PREFIX, re.VERBOSE)
    prefixed = [line for line in likely if prefix.match(line)]
    return prefix if 2 * len(prefixed) > len(sample) else None

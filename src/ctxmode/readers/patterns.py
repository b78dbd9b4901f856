"""Which lines say the same thing: those that differ only in numbers, ids and a name or two."""

import re
from collections import defaultdict
from itertools import count

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.intp]

# These numbers change what a line means: `0 failed`, `exited with 0`, an HTTP status.
_ZERO = re.compile(r"0(?<![^ =(\n]0)(?![\w:%-]|\.\d)")
_STATUS = (re.compile(r'" ([45])\d\d '), re.compile(r"status(?:_code)?[=:] ?([45])\d\d\b"))
_DATE_WORDS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun"
_DATES = frozenset(mark + word for word in _DATE_WORDS.split() for mark in ("", "["))
_DIGIT = re.compile(r"\d")
_VARIANTS = 5  # how many lines must differ in one place before that place counts as a variable


def shapes(lines: list[str]) -> list[bytes]:
    """Each line without its numbers."""
    text = _ZERO.sub("\x01", "\n".join(lines))
    for status in _STATUS:
        text = status.sub(lambda found: " \x02 " if found[1] == "4" else " \x03 ", text)
    return text.encode("utf-8", "replace").translate(None, b"0123456789").split(b"\n") if lines else []


def numbered(values: list[bytes] | list[str]) -> Numbers:
    """A number for each value, the same for equal ones, counted in order of appearance."""
    numbers: defaultdict[bytes | str, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, values), np.intp, len(values))


def patterns(lines: list[str], kinds: Numbers) -> Numbers:
    """Number lines by their pattern. Lines of different kinds never share one."""
    words = (" \n ".join(line.replace("\0", " ") for line in lines) + " \n").replace("\n", "\0").split()
    ids = numbered(words)
    vocabulary = list(dict.fromkeys(words))
    is_value = np.array([word in _DATES or bool(_DIGIT.search(word)) for word in vocabulary])
    ends = np.flatnonzero(ids == vocabulary.index("\0"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    owners = np.arange(len(lines)).repeat(ends - starts + 1)
    codes = np.random.default_rng(0).integers(1 << 40, size=len(vocabulary))
    codes[is_value] = 1
    placed = codes[ids] * (np.arange(len(ids)) - starts[owners] + 1)
    exact = np.add.reduceat(placed, starts) + kinds
    # The rarest word of a line is the one most likely to be a name. A value is never that word.
    frequency = np.where(is_value, len(ids), np.bincount(ids))[ids]
    frequency[ends] = len(ids) + 1
    rarest = np.minimum.reduceat(frequency * len(ids) + np.arange(len(ids)), starts) % len(ids)
    loose = exact - placed[rarest] + (rarest - starts + 1)
    _, firsts = np.unique(exact, return_index=True)
    keys, variants = np.unique(loose[firsts], return_counts=True)
    has_fixed_words = np.add.reduceat(~is_value[ids], starts, dtype=np.intp) > 2
    is_variable = np.isin(loose, keys[variants >= _VARIANTS]) & has_fixed_words
    return np.unique(np.where(is_variable, loose, exact), return_inverse=True)[1]


def occurrence(groups: Numbers) -> Numbers:
    """For each item, how many of its group came before it."""
    order = groups.argsort(kind="stable")
    ordered = groups[order]
    before = np.empty(len(groups), np.intp)
    before[order] = np.arange(len(groups)) - ordered.searchsorted(ordered)
    return before

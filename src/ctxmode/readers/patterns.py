"""Which lines say the same thing: those that differ only in numbers, ids and a name or two."""

import random
import re
from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.text.regexes import lazy_regex

Numbers = NDArray[np.intp]
Marks = NDArray[np.bool_]

BATCH = 30_000
"""Lines that are copied and worked on at a time, which bounds memory."""

# Some numbers change what a line means: `0 failed`, `exited with 0`, an HTTP status. A mark stands for each.
_ZERO_MARK = b"\x01"
CLIENT_ERROR = b"\x02"
SERVER_ERROR = b"\x03"
_STATUS_MARKS = {b"4": b" %b " % CLIENT_ERROR, b"5": b" %b " % SERVER_ERROR}
_STATUSES = (lazy_regex(rb'" ([45])\d\d '), lazy_regex(rb"status(?:_code)?[=:] ?([45])\d\d\b"))

_DIGITS = b"0123456789"
_ID_STEPS = (1, 2, 4)
_PADDING = b"\n" * sum(_ID_STEPS)
_BEFORE_ZERO = np.array([code in b" =(\n" for code in range(256)])
_GOES_ON = np.array([chr(code).isalnum() or code in b"_:%-" for code in range(256)])

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789\0", b"000000000 ")
_VALUE = lazy_regex(
    r"""
    (?<![\w-]) (?:
          [A-Za-z_-]*+ \d [!-+\--{]*+  # a word with a digit, up to a comma or a bar
        | (?<==) [\w-]++ \. \S++       # a host or a file, after an equals sign
        | (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun) \b
    )
    """,
    re.ASCII | re.VERBOSE,
)
_CHINESE_MARKS = [mark.encode() for mark in "，：；、（）【】“”「」"]
_LINE_END = 0  # the number of the word that stands after each line
_HASH_SHIFT = 24  # leaves room to add up a line's hashes
_VARIANTS = 5  # how many lines must differ in one place before that place counts as a variable
_CHINESE_VARIANTS = 20  # a Chinese word may be a whole message, so it takes more to show that it is a name
_FEWEST_FIXED_WORDS = 3


def shapes(lines: list[str]) -> list[bytes]:
    """Each line without its numbers and hexadecimal ids."""
    found = []
    for start in range(0, len(lines), BATCH):
        found += shapes_of_lines("\n".join(lines[start : start + BATCH]).encode("utf-8", "replace"))
    return found


def shapes_of_lines(text: bytes) -> list[bytes]:
    """The same for lines of UTF-8, with a line break between each two."""
    for status in _STATUSES:
        text = status.sub(lambda found: _STATUS_MARKS[found[1]], text)
    padded = bytearray(b"\n").join([b"", text, _PADDING])
    codes = np.frombuffer(padded, np.uint8)
    _mark_zeros(codes)
    _zero_ids(codes)
    return codes[1 : len(text) + 1].tobytes().translate(None, _DIGITS).split(b"\n")


def _mark_zeros(codes: NDArray[np.uint8]) -> None:
    """Mark each 0 that stands alone, and not in a time, a fraction or a name."""
    before = codes[:-2]
    may_be_alone = (codes[1:-1] == ord("0")) & ~_are_between(codes[2:], "0", ":")
    zeros = np.flatnonzero(may_be_alone & ((before <= ord("(")) | (before == ord("=")))) + 1
    after = codes[zeros + 1]
    is_fraction = (after == ord(".")) & _are_between(codes[zeros + 2], "0", "9")
    is_alone = _BEFORE_ZERO[codes[zeros - 1]] & ~_GOES_ON[after] & ~is_fraction
    codes[zeros[is_alone]] = ord(_ZERO_MARK)


def _zero_ids(codes: NDArray[np.uint8]) -> None:
    """Find each run of eight or more hexadecimal digits: wear all runs down by seven, and grow them back."""
    in_id = _are_between(codes, "0", "9") | _are_between(codes, "a", "f") | (codes == ord("-"))
    for step in _ID_STEPS:
        in_id[:-step] = in_id[:-step] & in_id[step:]
    for step in _ID_STEPS:
        in_id[step:] = in_id[step:] | in_id[:-step]
    codes -= (codes - ord("0")) * in_id.view(np.uint8)  # many times quicker than indexing by `in_id`


def _are_between(codes: NDArray[np.uint8], first: str, last: str) -> Marks:
    return codes - ord(first) <= ord(last) - ord(first)  # what is below the first wraps around


def numbering() -> defaultdict[Any, int]:
    """A mapping that gives each new key the next number, from 0."""
    return defaultdict(count().__next__)


def numbered(values: list[bytes] | list[str]) -> Numbers:
    """A number for each value, the same for equal ones, counted in order of appearance."""
    return np.fromiter(map(numbering().__getitem__, values), np.intp, len(values))


def firsts_of(numbers: Numbers) -> list[int]:
    """Where each of `numbered`'s numbers first stands."""
    return list(np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1)).tolist())


def occurrence(groups: Numbers) -> Numbers:
    """For each item, how many of its group came before it."""
    order = groups.argsort(kind="stable")
    ordered = groups[order]
    before = np.empty(len(groups), np.intp)
    before[order] = np.arange(len(groups)) - ordered.searchsorted(ordered)
    return before


class _Hashes(NamedTuple):
    """Of each line."""

    exact: Numbers
    """Of all its words."""
    loose: Numbers
    """Without its rarest word, which is the one most likely to be a name."""
    rarest_word: Numbers
    fixed_words: Numbers
    """How many of its words are not values."""


def patterns(lines: list[str], kinds: Numbers) -> Numbers:
    """Number lines by their pattern. Lines of different kinds never share one.

    A line's pattern is its loose hash when enough different lines share that, and else its exact one.
    """
    if not lines:
        return kinds
    batches, vocabulary = _words(lines)
    hashes = _hashes(batches, vocabulary, kind_count=kinds.max() + 1)
    exact = hashes.exact + kinds
    loose = hashes.loose + kinds

    _, distinct = np.unique(exact, return_index=True)
    keys, key_counts = np.unique(loose[distinct], return_counts=True)
    variants = key_counts[keys.searchsorted(loose).clip(max=len(keys) - 1)]
    is_ascii = np.fromiter(map(str.isascii, vocabulary), bool)
    needed = np.where(is_ascii[hashes.rarest_word], _VARIANTS, _CHINESE_VARIANTS)
    has_variable = (variants >= needed) & (hashes.fixed_words >= _FEWEST_FIXED_WORDS)
    _, numbers = np.unique(np.where(has_variable, loose, exact), return_inverse=True)
    return numbers


def _hashes(batches: list[NDArray[np.int32]], vocabulary: list[str], kind_count: int) -> _Hashes:
    """A line's hash is the sum of a random number for each word, times the word's place in the line."""
    is_value = np.array([word.strip("[]()<>0:,=-") in ("", "\0") for word in vocabulary])
    uses = sum(np.bincount(words, minlength=len(vocabulary)) for words in batches)
    uses = np.where(is_value, np.max(uses) + 1, uses)  # a value is never the rarest word
    randoms = np.frombuffer(random.Random(0).randbytes(8 * len(vocabulary)), np.int64) >> _HASH_SHIFT
    parts = []
    for words in batches:
        indices = np.arange(len(words))
        starts = np.concatenate([[0], np.flatnonzero(words == _LINE_END)[:-1] + 1])
        places = indices + 1 - starts.repeat(np.diff(starts, append=len(words)))
        terms = randoms[words] * places
        exact = np.add.reduceat(terms, starts)
        rarest = np.minimum.reduceat(uses[words] * len(words) + indices, starts) % len(words)
        loose = exact - terms[rarest] + places[rarest] * kind_count
        fixed_words = np.add.reduceat(~is_value[words], starts, dtype=np.intp)
        parts.append([exact, loose, words[rarest], fixed_words])
    return _Hashes(*np.concatenate(parts, axis=1))


def _words(lines: list[str]) -> tuple[list[NDArray[np.int32]], list[str]]:
    """The numbers of each batch's words, with one after each line; and those words, their values blanked."""
    numbers = defaultdict(count(_LINE_END + 1).__next__, {b"\0": _LINE_END})
    batches = []
    for start in range(0, len(lines), BATCH):
        text = "\n".join([*lines[start : start + BATCH], ""]).encode("utf-8", "replace")
        text = _with_spaces(text.translate(_DIGITS_AS_ZEROS))
        words = text.replace(b"\n", b" \0 ").split()
        batches.append(np.fromiter(map(numbers.__getitem__, words), np.int32, len(words)))
    blanked = _VALUE.sub("0", b"\n".join(numbers).decode()).split("\n")
    blanked_numbers = numbered(blanked).astype(np.int32)
    return [blanked_numbers[batch] for batch in batches], list(dict.fromkeys(blanked))


def _with_spaces(text: bytes) -> bytes:
    """Chinese has no spaces. Put one for each of its marks, and wherever it meets other text."""
    if text.isascii():
        return text
    for mark in _CHINESE_MARKS:
        if mark[0] in text:  # far quicker than a `replace` that finds nothing
            text = text.replace(mark, b" ")
    codes = np.frombuffer(text, np.uint8)
    borders = np.flatnonzero(np.diff(codes > ord("\x7f"))) + 1
    return np.insert(codes, borders, ord(" ")).tobytes()

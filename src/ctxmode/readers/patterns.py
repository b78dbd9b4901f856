"""Which lines say the same thing: those that differ only in numbers, ids and a name or two."""

import random
import re
from collections import defaultdict
from itertools import count

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.intp]

# These numbers change what a line means: `0 failed`, `exited with 0`, an HTTP status.
_ZERO = re.compile(r"0(?<![^ =(\n]0)(?![\w:%-]|\.\d)")
_STATUS = (re.compile(r'" ([45])\d\d '), re.compile(r"status(?:_code)?[=:] ?([45])\d\d\b"))
_IS_HEX = bytes(code in b"0123456789abcdef-" for code in range(256))
_PLAIN = bytes.maketrans(b"123456789\0", b"000000000 ")
_VALUE = re.compile(
    r"(?<![\w-])(?:[A-Za-z_-]*+\d[!-+\--{]*+|(?<==)[\w-]++\.\S++"
    r"|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b)",
    re.ASCII,
)
BATCH = 30_000
"""Lines that are copied and worked on at a time, which bounds memory."""
CLIENT_ERROR = b"\x02"
_VARIANTS = 5  # how many lines must differ in one place before that place counts as a variable


def shapes(lines: list[str]) -> list[bytes]:
    """Each line without its numbers and hexadecimal ids."""
    if len(lines) > BATCH:
        known: dict[bytes, bytes] = {}  # equal shapes share their memory
        batches = (shapes(lines[start : start + BATCH]) for start in range(0, len(lines), BATCH))
        return [known.setdefault(shape, shape) for batch in batches for shape in batch]
    text = _ZERO.sub("\x01", "\n".join(lines))
    for status in _STATUS:
        text = status.sub(lambda found: " \x02 " if found[1] == "4" else " \x03 ", text)
    plain = _without_ids(text.encode("utf-8", "replace"))
    return plain.translate(None, b"0123456789").split(b"\n") if lines else []


def _without_ids(text: bytes) -> bytes:
    """Drop each run of eight or more hexadecimal digits: wear all runs down by seven, and grow them back."""
    in_id = np.frombuffer(text.translate(_IS_HEX) + bytes(8), bool).copy()
    for step in (1, 2, 4):
        in_id[:-step] &= in_id[step:].copy()
    for step in (1, 2, 4):
        in_id[step:] |= in_id[:-step].copy()
    return bytes(np.frombuffer(text, np.uint8)[~in_id[:-8]])


def numbered(values: list[bytes] | list[str]) -> Numbers:
    """A number for each value, the same for equal ones, counted in order of appearance."""
    numbers: defaultdict[bytes | str, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, values), np.intp, len(values))


def firsts_of(numbers: Numbers) -> list[int]:
    """Where each of `numbered`'s numbers first stands."""
    firsts: list[int] = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1)).tolist()
    return firsts


def patterns(lines: list[str], kinds: Numbers) -> Numbers:
    """Number lines by their pattern. Lines of different kinds never share one.

    A line has two hashes: an exact one of all its words, and a loose one without its rarest word, which is
    the one most likely to be a name. The loose one is its pattern when enough different lines share it.
    """
    batches, vocabulary = _words(lines)
    is_value = np.array([word.strip("[]()<>0:,=-") in ("", "\0") for word in vocabulary])
    uses = sum(np.bincount(ids, minlength=len(vocabulary)) for ids in batches)
    uses = np.where(is_value, np.max(uses) + 1, uses)
    hashes = np.frombuffer(random.Random(0).randbytes(8 * len(vocabulary)), np.int64) >> 24
    parts = []
    for ids in batches:
        starts = np.concatenate([[0], np.flatnonzero(ids == 0)[:-1] + 1])
        at = np.arange(len(ids))
        places = at + 1 - starts.repeat(np.diff(starts, append=len(ids)))
        placed = hashes[ids] * places
        whole = np.add.reduceat(placed, starts)
        rarest = np.minimum.reduceat(uses[ids] * len(ids) + at, starts) % len(ids)
        blanked = whole - placed[rarest] + places[rarest] * (kinds.max() + 1)
        parts.append([whole, blanked, ids[rarest], np.add.reduceat(~is_value[ids], starts, dtype=np.intp)])
    whole, blanked, names, fixed_words = np.concatenate(parts, axis=1)
    exact, loose = whole + kinds, blanked + kinds
    keys, variants = np.unique(loose[np.unique(exact, return_index=True)[1]], return_counts=True)
    # A Chinese word may be a whole message, so it takes more to show that it is a name.
    needed = np.where(np.fromiter(map(str.isascii, vocabulary), bool)[names], _VARIANTS, 4 * _VARIANTS)
    is_variable = (variants[keys.searchsorted(loose).clip(max=len(keys) - 1)] >= needed) & (fixed_words > 2)
    return np.unique(np.where(is_variable, loose, exact), return_inverse=True)[1]


def _words(lines: list[str]) -> tuple[list[NDArray[np.int32]], list[str]]:
    """The numbers of each batch's words, with 0 after each line; and those words, their values blanked."""
    numbers: defaultdict[bytes, int] = defaultdict(count(1).__next__, {b"\0": 0})
    batches = []
    for start in range(0, len(lines), BATCH):
        text = "\n".join([*lines[start : start + BATCH], ""]).encode("utf-8", "replace").translate(_PLAIN)
        words = _parted(text).replace(b"\n", b" \0 ").split()
        batches.append(np.fromiter(map(numbers.__getitem__, words), np.int32, len(words)))
    blanked = _VALUE.sub("0", b"\n".join(numbers).decode()).split("\n")
    ids = numbered(blanked).astype(np.int32)
    return [ids[batch] for batch in batches], list(dict.fromkeys(blanked))


def _parted(text: bytes) -> bytes:
    """Chinese has no spaces. Put one for each of its marks, and wherever it meets other text."""
    if text.isascii():
        return text
    for mark in map(str.encode, "，：；、（）【】“”「」"):
        if mark[0] in text:  # far quicker than a `replace` that finds nothing
            text = text.replace(mark, b" ")
    codes = np.frombuffer(text, np.uint8)
    return bytes(np.insert(codes, np.flatnonzero(np.diff(codes > 127)) + 1, ord(" ")))


def occurrence(groups: Numbers) -> Numbers:
    """For each item, how many of its group came before it."""
    order = groups.argsort(kind="stable")
    ordered = groups[order]
    before = np.empty(len(groups), np.intp)
    before[order] = np.arange(len(groups)) - ordered.searchsorted(ordered)
    return before

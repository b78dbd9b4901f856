"""Finds clues in texts. Looking for substrings is ten times quicker than analysing every word."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.modes.digest.answering.clues import Clue
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.patterns import Numbers
from ctxmode.readers.substrings import as_arrays
from ctxmode.text.literals import find_overlapping
from ctxmode.text.terms import fold, stem

# How well a place matches, where the word itself or an inflection of it is 1.
_IN_A_NAME = 0.85  # `perl` in `perl-base`
_STARTS_A_WORD = 0.55  # `config` in `configure`
_INSIDE_A_WORD = 0.4  # `harfbuzz` in `libharfbuzz`
_SHORTEST_INSIDE = 4  # letters
_SHORTEST_STEM = 3
_AGENT_ENDINGS = ("er", "ers", "or", "ors", "r", "rs")

_BATCH = 1 << 20  # characters searched at a time, which bounds memory
_MOST_WITH_REPEATS = 32 << 20  # characters: a key that every record has makes millions of hits
_LONGEST_ENDING = 8  # bytes, so that an ending is one 64-bit number
_PADDING = b"\n" * (_LONGEST_ENDING + 2)
_HAN = range(0x3400, 0xA000)
_TO_PLAIN = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ_-", b"abcdefghijklmnopqrstuvwxyz  ")

_OTHER, _LOWER, _UPPER, _DIGIT, _JOINER = range(5)
_CLASSES = np.full(256, _OTHER, np.uint8)
_CLASSES[ord("a") : ord("z") + 1] = _LOWER
_CLASSES[ord("A") : ord("Z") + 1] = _UPPER
_CLASSES[ord("0") : ord("9") + 1] = _DIGIT
_CLASSES[[ord("_"), ord("-")]] = _JOINER


class Hits(NamedTuple):
    """Places where clues stand. Each array has an item for each place."""

    clues: Numbers
    texts: Numbers
    qualities: Scores
    """From 0 to 1: less for a synonym, or for a part of a longer word."""
    columns: Numbers
    """How many bytes into its text each one starts."""


class _Needle(NamedTuple):
    """One spelling of one clue."""

    clue: int
    weight: float
    root: str
    """What all its inflections start with."""
    word: str
    """Its last word, if that can be inflected."""


def find_hits(texts: list[str], clues: list[Clue]) -> Hits:
    """Every place where a clue stands, in any case, inflection or script."""
    needles = _needles(clues)
    is_huge = sum(map(len, texts)) > _MOST_WITH_REPEATS
    nothing = np.zeros(0, np.intp)
    found = [Hits(nothing, nothing, np.zeros(0), nothing)]
    for start, end in _batches(texts) if needles else ():
        batch = texts[start:end]
        folding = _folding(batch, needles)
        if folding:
            batch = [text if text.isascii() else text.translate(folding) for text in batch]
        hits = _search(batch, needles)
        if is_huge:
            hits = _best_in_each_text(hits, len(batch))
        found.append(hits._replace(texts=hits.texts + start))
    return Hits(*map(np.concatenate, zip(*found, strict=True)))


def _best_in_each_text(hits: Hits, text_count: int) -> Hits:
    """One hit for each clue that a text holds."""
    order = np.argsort(-hits.qualities, kind="stable")
    _, firsts = np.unique((hits.clues * text_count + hits.texts)[order], return_index=True)
    return Hits._make(column[order[firsts]] for column in hits)


def roots_of(clues: list[Clue], sample: list[str]) -> dict[str, int]:
    """What the clues' spellings start with, also in the sample's script, each with its clue's index."""
    needles = _needles(clues)
    unfolding = {ord(form): chr(point) for point, form in _folding(sample, needles).items()}
    roots = {}
    for needle in reversed(needles):
        roots[needle.root] = needle.clue
        roots[needle.root.translate(unfolding)] = needle.clue
    return roots


def as_searched(text: bytes) -> bytes:
    """A text as roots are looked for in it: in lower case, with a space for `_` and `-`."""
    return text.translate(_TO_PLAIN)


def _needles(clues: list[Clue]) -> list[_Needle]:
    needles: dict[_Needle, None] = {}
    for index, clue in enumerate(clues):
        for spelling, weight in clue.spellings.items():
            root, word = _root_and_word(spelling)
            if root.strip():  # a dash alone would match every space
                needles[_Needle(index, weight, root, word)] = None
    return list(needles)


@lru_cache(maxsize=4096)
def _root_and_word(spelling: str) -> tuple[str, str]:
    plain = spelling.encode("utf-8", "replace").translate(_TO_PLAIN).decode()
    if len(plain.strip()) > 1:
        plain = plain.strip()
    word = plain.rpartition(" ")[2]
    if not (word.isascii() and word.isalpha()):
        return plain, ""
    root = commonprefix([word, stem(word)])  # noqa: RUF071
    if len(root) > _SHORTEST_STEM:
        root = root.removesuffix("i").removesuffix("e")
    if len(root) < _SHORTEST_STEM:
        root = word
    return plain.removesuffix(word) + root, word


def _batches(texts: list[str]) -> Iterator[tuple[int, int]]:
    ends = np.fromiter(map(len, texts), np.intp, len(texts)).cumsum()
    start = 0
    while start < len(texts):
        end = int(ends.searchsorted(ends[start] + _BATCH, "right"))
        yield start, end
        start = end


def _search(texts: list[str], needles: list[_Needle]) -> Hits:
    encoded = [text.encode("utf-8", "replace") for text in texts]
    written = b"\n".join([b"", *encoded, _PADDING])
    plain = written.translate(_TO_PLAIN)
    found = find_overlapping(plain, tuple(needle.root for needle in needles))
    owners, starts, _ = as_arrays(found)
    by_needle = owners.argsort(kind="stable")
    owners = owners[by_needle]
    starts = starts[by_needle]

    qualities = _qualities(written, plain, needles, owners, starts)
    is_hit = qualities > 0
    starts = starts[is_hit]
    text_starts = np.cumsum([1, *(len(text) + 1 for text in encoded)])
    holders = text_starts.searchsorted(starts, "right") - 1
    return Hits(
        clues=np.array([needle.clue for needle in needles])[owners[is_hit]],
        texts=holders.clip(0, len(texts) - 1),
        qualities=qualities[is_hit],
        columns=starts - text_starts[holders],
    )


def _qualities(
    written: bytes, plain: bytes, needles: list[_Needle], owners: Numbers, starts: Numbers
) -> Scores:
    """How well each place matches, by what stands on either side of it."""
    codes = np.frombuffer(written, np.uint8)
    lengths = np.array([len(needle.root.encode()) for needle in needles])[owners]
    after = (starts + lengths)[:, None] + np.arange(-1, _LONGEST_ENDING + 1)
    classes = _CLASSES[codes.take(after, mode="clip")]
    is_ending = ~np.logical_or.accumulate(
        _is_break(classes[:, :-2], classes[:, 1:-1], classes[:, 2:]), axis=1
    )
    endings = np.frombuffer(plain, np.uint8).take(after[:, 1:-1], mode="clip") * is_ending
    is_inflection = _are_inflections(needles, owners, endings)

    before = _CLASSES[codes[starts - 1]]
    starts_word = _is_break(before, _CLASSES[codes[starts]], _CLASSES[codes[starts + 1]])
    following = classes[np.arange(len(starts)), is_ending.sum(axis=1) + 1]
    stands_alone = (before == _OTHER) & (following == _OTHER)

    weights = np.array([needle.weight for needle in needles])[owners]
    may_be_inside = (lengths >= _SHORTEST_INSIDE) & (weights >= 1)
    may_be_inside &= (classes[:, 0] != _DIGIT) | (lengths > _LONGEST_ENDING)  # 1024 is not in 10240
    as_part = may_be_inside * np.where(starts_word, _STARTS_A_WORD, _INSIDE_A_WORD)
    as_word = np.where(stands_alone, 1, _IN_A_NAME)
    qualities: Scores = weights * np.where(starts_word & is_inflection, as_word, as_part)
    return qualities


def _is_break(
    left: NDArray[np.uint8], right: NDArray[np.uint8], beyond: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """Whether a word, or a part of an identifier, ends between two bytes."""
    is_same = (left == right) & (left != _OTHER) & (left != _JOINER)
    is_capital = (left == _UPPER) & (right == _LOWER)
    ends_acronym = (right == _UPPER) & (beyond == _LOWER)  # HTTP|Response
    breaks: NDArray[np.bool_] = ~(is_same | is_capital) | ends_acronym
    return breaks


def _are_inflections(
    needles: list[_Needle], owners: Numbers, endings: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """Whether each root with its ending is the same word. Each distinct pair is stemmed once."""
    numbers = np.ascontiguousarray(endings).view(np.uint64).ravel()
    distinct, ending_indices = np.unique(numbers, return_inverse=True)
    pairs, pair_indices = np.unique(owners * len(distinct) + ending_indices, return_inverse=True)
    answers = []
    for pair in pairs.tolist():
        owner, ending = divmod(pair, len(distinct))
        answers.append(_is_inflection(needles[owner], distinct[ending].tobytes().rstrip(b"\0").decode()))
    return np.array(answers, bool)[pair_indices]


def _is_inflection(needle: _Needle, ending: str) -> bool:
    if not needle.word:
        return not ending
    found = needle.root.rpartition(" ")[2] + ending
    is_agent = ending in _AGENT_ENDINGS and len(needle.root) > _SHORTEST_STEM
    return found == needle.word or is_agent or stem(found) == stem(needle.word)


def _folding(texts: list[str], needles: list[_Needle]) -> dict[int, str]:
    """Enough of `fold` to find the needles, and far quicker: only what becomes a character of theirs."""
    wanted = set("".join(needle.root for needle in needles))
    others = "".join(filterfalse(str.isascii, texts))
    if not others:
        return {}
    points = np.flatnonzero(np.bincount(np.frombuffer(others.encode("utf-32-le", "replace"), np.uint32)))
    present = [point for point in points.tolist() if point >= 128]
    forms = {point: fold(chr(point)) for point in present if point not in _HAN and chr(point).isalnum()}
    han = [point for point in present if point in _HAN]
    if han and not all(map(str.isascii, wanted)):
        forms |= zip(han, fold("".join(map(chr, han))), strict=True)  # at once, as there may be thousands
    return {point: form for point, form in forms.items() if form != chr(point) and form in wanted}

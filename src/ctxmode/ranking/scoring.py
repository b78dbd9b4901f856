"""The arithmetic of BM25F, over any source of postings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.postings import FIELD_BITS, MAX_UNITS, Matches, Postings, combine, invert
from ctxmode.text.terms import Query, analyse_question
from ctxmode.types import Unit

Scores = NDArray[np.float64]
_CHARACTER_WEIGHT = 0.5
_ENOUGH_TERMS = 4  # with this many found, single characters add only cost


class Corpus(NamedTuple):
    find: Callable[[Sequence[int]], Matches]
    lengths: NDArray[np.float32]
    """Each unit's length over the mean length."""
    size: int
    """How many of the units are live."""
    fields: list[str]


class Ranked(NamedTuple):
    scores: Scores
    rarity: Scores
    """The idf of each of the question's terms, found or not."""


def field_number(fields: list[str], name: str) -> int:
    """Number fields as they first appear. Those past the last number share it."""
    if name not in fields and len(fields) < 1 << FIELD_BITS:
        fields.append(name)
    return fields.index(name) if name in fields else len(fields) - 1


def relative_lengths(lengths: NDArray[np.uint32], size: int) -> NDArray[np.float32]:
    return lengths.astype(np.float32) * np.float32(size / max(int(lengths.sum()), 1))


def rarity_of(found: Any, size: int) -> Scores:
    """The idf of what `found` units of `size` hold. It takes a number or an array."""
    return np.asarray(np.log1p((size - found + 0.5) / (found + 0.5)))


def rank(ranking: Bm25, query: Query, corpus: Corpus) -> Ranked:
    scores, rarity, found = _score(ranking, query.terms, corpus)
    missing = {term for term, units in zip(query.terms, found.tolist(), strict=True) if not units}
    alone = [character for character, pairs in query.characters.items() if missing.issuperset(pairs)]
    if alone and len(query.terms) - len(missing) < _ENOUGH_TERMS:
        scores += _score(ranking, alone, corpus, _CHARACTER_WEIGHT)[0]
    return Ranked(scores, rarity)


def _score(
    ranking: Bm25, terms: Sequence[int], corpus: Corpus, weight: float = 1.0
) -> tuple[Scores, Scores, Scores]:
    numbers, fields, sizes, units, counts = corpus.find(terms)
    frequency = counts.astype(np.float32)
    if fields.any() or "text" in ranking.field_weights:
        weights = np.array([ranking.field_weights.get(name, 1.0) for name in corpus.fields], np.float32)
        frequency *= weights[fields].repeat(sizes)
    if fields.any():
        # A term's counts in a unit's fields are added before they saturate.
        codes = numbers.repeat(sizes) << 32 | units
        order = codes.argsort(kind="stable")
        codes = codes[order]
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        frequency, units = np.add.reduceat(frequency[order], starts), codes[starts] & 0xFFFFFFFF
        numbers, sizes = np.arange(len(terms)), np.bincount(codes[starts] >> 32, minlength=len(terms))
    found = np.bincount(numbers, sizes, len(terms)).astype(np.float64)
    rarity = rarity_of(found, corpus.size)
    damping = corpus.lengths[units] * np.float32(ranking.k1 * ranking.b)
    damping += frequency + np.float32(ranking.k1 * (1 - ranking.b) + 1e-9)
    gains = (rarity * (weight * (ranking.k1 + 1)))[numbers].repeat(sizes) * (frequency / damping)
    return np.bincount(units, gains, len(corpus.lengths)).astype(np.float64, copy=False), rarity, found


def inverted(units: Sequence[Unit], fields: list[str], base: int = 0) -> tuple[Postings, NDArray[np.uint32]]:
    """The postings and lengths of any number of units, counted from `base`. New fields join `fields`."""
    parts, lengths = [], []
    for start in range(0, max(len(units), 1), MAX_UNITS):
        part, own = invert(units[start : start + MAX_UNITS], lambda name: field_number(fields, name))
        parts.append(part._replace(units=part.units + np.uint32(base + start)))
        lengths.append(own)
    return combine(parts) if len(parts) > 1 else parts[0], np.concatenate(lengths)


class MemoryIndex:
    """Units analysed once, to be ranked for any number of questions."""

    def __init__(self, units: Sequence[Unit]) -> None:
        fields = ["text"]
        postings, lengths = inverted(units, fields)
        self.corpus = Corpus(postings.find, relative_lengths(lengths, len(units)), len(units), fields)

    def rank(self, ranking: Bm25, question: str) -> Ranked:
        return rank(ranking, analyse_question(question), self.corpus)

"""The one scorer: BM25F over any source of postings, in memory or stored."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.postings import FIELD_BITS, MAX_UNITS, Matches, Postings, combine, invert
from ctxmode.text.terms import Query, analyse_question
from ctxmode.types import Unit

Scores = NDArray[np.float64]
Concept = dict[str, float]
"""Ways to write one thing, each with how much a match counts."""

_CHARACTER_WEIGHT = 0.5
_ENOUGH_TERMS = 4  # with this many found, single characters add only cost
_UNIT_BITS = 32  # in a sort key of a term and a unit
_NEVER_ZERO = 1e-9


class Parameters(Protocol):
    """What the scorer reads of a `Bm25`."""

    @property
    def k1(self) -> float: ...
    @property
    def b(self) -> float: ...
    @property
    def field_weights(self) -> Mapping[str, float]: ...


class Corpus(NamedTuple):
    """Units that can be ranked."""

    find: Callable[[Sequence[int]], Matches]
    lengths: NDArray[np.float32]
    """Each unit's length over the mean length."""
    size: int
    """How many of the units are live."""
    fields: list[str]


class Ranked(NamedTuple):
    """How a corpus matches a query."""

    scores: Scores
    rarity: Scores
    """The idf of each of the query's terms, found or not."""


class MemoryIndex:
    """Units analysed once, to be ranked for any number of questions.

    Args:
        units: What to rank.
        out_of: The size of the corpus that they were picked from, if its other units match nothing.
    """

    def __init__(self, units: Sequence[Unit], *, out_of: int = 0) -> None:
        fields = ["text"]
        postings, lengths = invert_all(units, fields)
        size = max(len(units), out_of)
        self.corpus = Corpus(postings.find, relative_lengths(lengths, len(units)), size, fields)

    def rank(self, ranking: Parameters, question: str) -> Ranked:
        """Score each unit for a question's own words."""
        return rank(ranking, analyse_question(question), self.corpus)

    def rank_concepts(self, ranking: Parameters, concepts: Sequence[Concept]) -> Scores:
        """Count each thing asked about once, by whichever of its synonyms and translations fits best."""
        total = np.zeros(len(self.corpus.lengths))
        for concept in concepts:
            by_form = [weight * self.rank(ranking, form).scores for form, weight in concept.items()]
            total += np.max(by_form, axis=0)
        return total


def rank(ranking: Parameters, query: Query, corpus: Corpus) -> Ranked:
    """Score each unit. A Chinese character counts by itself where none of its pairs is found."""
    scores, unit_counts = _bm25f(ranking, query.terms, corpus)
    missing = {term for term, count in zip(query.terms, unit_counts.tolist(), strict=True) if not count}
    if len(query.terms) - len(missing) < _ENOUGH_TERMS:
        characters = [character for character, pairs in query.characters.items() if missing.issuperset(pairs)]
        if characters:
            character_scores, _ = _bm25f(ranking, characters, corpus)
            scores += _CHARACTER_WEIGHT * character_scores
    return Ranked(scores, rarity_of(unit_counts, corpus.size))


def rarity_of(found: Any, size: int) -> Scores:
    """The idf of what `found` units of `size` hold. It takes a number or an array."""
    return np.asarray(np.log1p((size - found + 0.5) / (found + 0.5)))


def relative_lengths(lengths: NDArray[np.uint32], size: int) -> NDArray[np.float32]:
    """Each length over the mean length of `size` live units."""
    total = max(int(lengths.sum()), 1)
    return lengths.astype(np.float32) * np.float32(size / total)


def field_number(fields: list[str], name: str) -> int:
    """Number fields as they first appear. Those past the last number share it."""
    if name in fields:
        return fields.index(name)
    if len(fields) < 1 << FIELD_BITS:
        fields.append(name)
    return len(fields) - 1


def invert_all(
    units: Sequence[Unit], fields: list[str], base: int = 0
) -> tuple[Postings, NDArray[np.uint32]]:
    """The postings and lengths of any number of units, counted from `base`. New fields join `fields`."""
    batches = []
    lengths = []
    for start in range(0, max(len(units), 1), MAX_UNITS):
        batch, batch_lengths = invert(units[start : start + MAX_UNITS], partial(field_number, fields))
        batches.append(batch._replace(units=batch.units + np.uint32(base + start)))
        lengths.append(batch_lengths)
    postings = combine(batches) if len(batches) > 1 else batches[0]
    return postings, np.concatenate(lengths)


def _bm25f(ranking: Parameters, terms: Sequence[int], corpus: Corpus) -> tuple[Scores, Scores]:
    """Each unit's score, and how many units hold each term."""
    term_numbers, fields, sizes, units, counts = corpus.find(terms)
    has_other_fields = fields.any()
    frequency = counts.astype(np.float32)
    if has_other_fields or "text" in ranking.field_weights:
        weights = np.array([ranking.field_weights.get(name, 1.0) for name in corpus.fields], np.float32)
        frequency *= weights[fields].repeat(sizes)
    if has_other_fields:
        # A term's counts in a unit's fields are added before they saturate.
        keys = term_numbers.repeat(sizes) << _UNIT_BITS | units
        order = keys.argsort(kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        frequency = np.add.reduceat(frequency[order], starts)
        units = keys[starts] & ((1 << _UNIT_BITS) - 1)
        sizes = np.bincount(keys[starts] >> _UNIT_BITS, minlength=len(terms))
        term_numbers = np.arange(len(terms))
    unit_counts = np.bincount(term_numbers, sizes, len(terms)).astype(np.float64)
    term_weights = rarity_of(unit_counts, corpus.size) * (ranking.k1 + 1)
    damping = corpus.lengths[units] * np.float32(ranking.k1 * ranking.b)
    damping += frequency + np.float32(ranking.k1 * (1 - ranking.b) + _NEVER_ZERO)
    gains = term_weights[term_numbers].repeat(sizes) * (frequency / damping)
    scores = np.bincount(units, gains, len(corpus.lengths))
    return scores.astype(np.float64, copy=False), unit_counts

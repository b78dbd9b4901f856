"""What it says that a stretch of text holds a clue: more for a rarer clue, and for a shorter stretch."""

from typing import Any, NamedTuple

import numpy as np

from ctxmode.modes.digest.answering.clues import Clue, clues_of
from ctxmode.modes.digest.answering.matching import Hits, find_hits
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.patterns import Numbers
from ctxmode.types import Unit

LINE = 80
"""Characters. A shorter stretch says no more than one of this size."""
# The qualities that part a word that stands alone, one inside a name, and a synonym or a fragment.
_GRADES = np.array([0.95, 0.7])
_REPEAT = 0.5  # what a clue's further hits in one text count for, as they make it little commoner


class Rarity(NamedTuple):
    """How rare each clue is in a source."""

    spacing: Scores
    """The mean number of characters from one of its closest hits to the next."""
    factors: Scores
    """For each grade, what its hits keep of their quality, as synonyms may be common where a word is rare."""
    best_quality: Scores
    """0 for a clue that is nowhere."""

    def of(self, clues: Numbers) -> "Rarity":
        """The same for only these clues."""
        return Rarity(self.spacing[clues], self.factors[clues], self.best_quality[clues])

    def qualities(self, hits: Hits) -> Scores:
        """The hits' qualities, with the loose ones marked down."""
        return hits.qualities * self.factors[hits.clues, _grades(hits)]

    def table(self, hits: Hits, text_count: int) -> Scores:
        """The best quality of each clue in each text: a row for a clue, and a column for a text."""
        table = np.zeros((len(self.spacing), text_count))
        np.maximum.at(table, (hits.clues, hits.texts), self.qualities(hits))
        return table

    def evidence(self, qualities: Scores, sizes: Any) -> Scores:
        """What a table of qualities says, when its stretches have so many characters."""
        return qualities * surprise(self.spacing[:, None], sizes)


def surprise(spacing: Any, size: Any) -> Scores:
    """Like an idf, for documents of one size."""
    return np.asarray(np.log1p(spacing / np.maximum(size, LINE)))


def rarity_of(hits: Hits, clue_count: int, size: int) -> Rarity:
    """Measure the clues' hits in a source of `size` characters."""
    best_quality = np.zeros(clue_count)
    np.maximum.at(best_quality, hits.clues, hits.qualities)
    is_repeat = (np.diff(hits.texts, prepend=-1) == 0) & (np.diff(hits.clues, prepend=-1) == 0)
    counts = np.zeros((clue_count, len(_GRADES) + 1))
    np.add.at(counts, (hits.clues, _grades(hits)), np.where(is_repeat, _REPEAT, 1))
    # A hit is as rare as those of its grade or better.
    spacings = max(size, LINE) / counts.cumsum(axis=1).clip(min=1)
    spacing = spacings[np.arange(clue_count), (counts > 0).argmax(axis=1)]
    factors = surprise(spacings, LINE) / surprise(spacing, LINE)[:, None]
    return Rarity(spacing, factors.clip(max=1), best_quality)


def _grades(hits: Hits) -> Numbers:
    return np.digitize(hits.qualities, _GRADES)


class Matches(NamedTuple):
    """The clues of a question in all the units of a source."""

    clues: list[Clue]
    hits: Hits
    rarity: Rarity
    sizes: Numbers
    """Each unit's characters."""

    def scores(self) -> Scores:
        """Each unit's evidence by itself, all clues together."""
        hits = self.hits
        weights = np.array([clue.weight for clue in self.clues])[hits.clues]
        evidence = self.rarity.qualities(hits) * surprise(self.rarity.spacing[hits.clues], LINE) * weights
        pairs, indices = np.unique(hits.texts * len(self.clues) + hits.clues, return_inverse=True)
        best = np.zeros(len(pairs))
        np.maximum.at(best, indices, evidence)
        return np.bincount(pairs // max(len(self.clues), 1), best, len(self.sizes)).astype(np.float64)


def match(units: list[Unit], question: Question) -> Matches:
    """Look for a question's clues in every unit and its title."""
    clues = clues_of(question)
    texts = [f"{unit.title}\n{unit.text}" if unit.title else unit.text for unit in units]
    sizes = np.fromiter(map(len, texts), np.intp, len(texts)) + 1
    hits = find_hits(texts, clues)
    return Matches(clues, hits, rarity_of(hits, len(clues), int(sizes.sum())), sizes)


def unit_scores(units: list[Unit], question: Question) -> Scores:
    """How well each unit matches by itself."""
    return match(units, question).scores()

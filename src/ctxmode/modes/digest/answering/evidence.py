"""How much it says that a stretch of text holds a clue: the rarer the clue and the shorter the stretch, the more."""

from typing import Any, NamedTuple

import numpy as np

from ctxmode.modes.digest.answering.clues import Clue
from ctxmode.modes.digest.answering.matching import Hits, find_hits
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.patterns import Numbers

LINE = 80
"""Characters. A shorter stretch says no more than one of this size."""
_CLOSE = 0.7  # the quality from which a hit is the word itself


class Rarity(NamedTuple):
    """How rare each clue is in a source."""

    spacing: Scores
    """The mean number of characters from one of its closest hits to the next."""
    loose_factor: Scores
    """What its looser hits keep of their quality, as synonyms may be common where a word is rare."""
    best_quality: Scores
    """0 for a clue that is nowhere."""

    def of(self, clues: Numbers) -> "Rarity":
        """The same for only these clues."""
        return Rarity(self.spacing[clues], self.loose_factor[clues], self.best_quality[clues])

    def qualities(self, hits: Hits) -> Scores:
        """The hits' qualities, with the loose ones marked down."""
        return hits.qualities * np.where(hits.qualities >= _CLOSE, 1, self.loose_factor[hits.clues])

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
    # A text that says a word once tends to say it again, which makes the word no commoner.
    is_repeat = (np.diff(hits.texts, prepend=-1) == 0) & (np.diff(hits.clues, prepend=-1) == 0)
    counts = np.where(is_repeat, 0.5, 1)
    every = np.bincount(hits.clues, counts, clue_count)
    close = np.bincount(hits.clues, counts * (hits.qualities >= _CLOSE), clue_count)
    size = max(size, LINE)
    spacing = size / np.where(close, close, every).clip(min=1)
    loose_factor = surprise(size / every.clip(min=1), LINE) / surprise(spacing, LINE)
    return Rarity(spacing, loose_factor, best_quality)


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


def match(texts: list[str], clues: list[Clue]) -> Matches:
    """Look for the clues in every text."""
    sizes = np.fromiter(map(len, texts), np.intp, len(texts)) + 1
    hits = find_hits(texts, clues)
    return Matches(clues, hits, rarity_of(hits, len(clues), int(sizes.sum())), sizes)

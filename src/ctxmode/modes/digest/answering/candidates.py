"""The chance that each row of a source answers a question, and whether any really does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ctxmode.modes.digest.answering import weights
from ctxmode.modes.digest.answering.clues import Kind, parts_of
from ctxmode.modes.digest.answering.evidence import LINE, Matches, surprise
from ctxmode.modes.digest.answering.features import Features, RowFeatures
from ctxmode.modes.digest.answering.rows import Rows
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.patterns import Numbers

_OTHER_PART = 0.2  # what a clue counts for in a part of the question that it does not belong to
_CLOSE_KEY = 0.6  # of the evidence of the key that matches best
_BEST_ROWS = 5


@dataclass(kw_only=True)
class Candidates:
    """The rows that may answer a question."""

    rows: Rows
    question: Question
    matches: Matches
    format: str
    ranking: Bm25
    salience: Scores
    """How much each row stands out in a log, from 0 to 1."""

    @cached_property
    def chances_by_part(self) -> list[Scores]:
        """For the whole question, and then for each of its parts if it has several. Each adds up to 1."""
        parts = np.array(parts_of(self.question, self.matches.clues), bool)
        chances = [_softmax(self.features())]
        for part in parts:
            is_others = parts.any(axis=0) & ~part
            chances.append(_softmax(self.features(np.where(is_others, _OTHER_PART, 1))))
        return chances

    @property
    def chances(self) -> Scores:
        """They add up to 1, and each part of the question has an equal share."""
        return np.asarray(np.mean(self.chances_by_part, axis=0))

    def fields_beside(self, best: int) -> list[int]:
        """For each word that a row lacks, the likeliest row of the same record whose key has it."""
        evidence = self._measured.evidence
        sections = np.array(self.rows.sections)
        is_lacking = (evidence.in_row[:, best] == 0) & (self._clue_weights[self._found] >= 1)
        keys = evidence.in_key[is_lacking] * (sections == sections[best])
        keys = keys[keys.any(axis=1)]
        rarest_first = np.argsort(-keys.max(axis=1), kind="stable")
        is_closest = keys >= _CLOSE_KEY * keys.max(axis=1, keepdims=True)
        fields = (is_closest * self.chances).argmax(axis=1)[rarest_first]
        return list(dict.fromkeys(fields.tolist()))

    @property
    def is_weak(self) -> bool:
        """Whether the source probably does not hold what is asked for."""
        return bool(weights.DOUBT.score(**self.doubts()) > 0)

    @property
    def groups(self) -> Numbers:
        """A number for each row, which rows that repeat each other share."""
        return self._measured.groups

    def features(self, emphasis: Scores | float = 1) -> Features:
        """Each row's features, with each clue's weight multiplied by its emphasis."""
        features = self._measured.of((self._clue_weights * emphasis)[self._found])
        asks_for_failure = self.question.wants(Intent.FAILURE)
        return features | {"salience": self.salience, "failure_salience": self.salience * asks_for_failure}

    def doubts(self) -> dict[str, float]:
        """The features of the match as a whole."""
        clues = self.matches.clues
        rarity = self.matches.rarity
        is_whole = self._clue_weights >= 1
        is_word = is_whole & [clue.kind is Kind.WORD for clue in clues]
        is_guess = is_whole & [clue.kind is Kind.GUESS for clue in clues]
        is_name = np.array([clue.is_name for clue in clues])
        missing = 1 - rarity.best_quality
        best = np.argsort(-self.chances)[:_BEST_ROWS]

        evidence = self._measured.evidence
        tables = (evidence.in_heading, evidence.in_section, evidence.above, evidence.below)
        around = np.max([table[:, best] for table in tables], axis=0)
        covered = (is_word[self._found] @ around).max()
        possible = is_word @ surprise(rarity.spacing, LINE)
        return {
            "always": 1,
            "missing_name": missing[is_name].max(initial=0),
            "missing_words": _mean(missing[is_word]),
            "missing_guesses": _mean(missing[is_guess]),
            "has_guesses": is_guess.any(),
            "coverage": covered / possible if possible else 1,
            "certainty": self.chances[best].sum(),
        }

    @cached_property
    def _clue_weights(self) -> Scores:
        return np.array([clue.weight for clue in self.matches.clues])

    @cached_property
    def _found(self) -> Numbers:
        return np.flatnonzero(self.matches.rarity.best_quality)

    @cached_property
    def _measured(self) -> RowFeatures:
        clues = [self.matches.clues[index] for index in self._found]
        rarity = self.matches.rarity.of(self._found)
        return RowFeatures(self.rows, clues, rarity, self.question, format=self.format, ranking=self.ranking)


def _softmax(features: Features) -> Scores:
    scores = weights.ANSWER.score(**features)
    odds: Scores = np.exp(scores - scores.max())
    return odds / float(odds.sum())


def _mean(values: Scores) -> float:
    return float(values.mean()) if len(values) else 0

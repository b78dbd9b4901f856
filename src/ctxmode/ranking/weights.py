"""Joins named features, such as a match by words or by meaning, into one score."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ctxmode.ranking.scoring import Scores

MEANING_SHARE = 0.5


class Weights(NamedTuple):
    """A caller's table of weights, by feature."""

    adds: Mapping[str, float]
    """The score starts as the sum of each weight times its feature."""
    boosts: Mapping[str, float] = {}
    """It is then multiplied by 1 plus each weight times its feature, so what matches nothing stays at 0."""

    def score(self, **features: Any) -> Any:
        """Features are numbers, or arrays with a value for each unit. One that is not given counts as 0."""
        unknown = features.keys() - self.adds.keys() - self.boosts.keys()
        if unknown:
            raise KeyError(f"No weight for {', '.join(sorted(unknown))}.")
        total = sum(weight * features[name] for name, weight in self.adds.items() if name in features)
        for name, weight in self.boosts.items():
            if name in features:
                total = total * (1 + weight * features[name])
        return total


def scaled(scores: Scores) -> Scores:
    """The scores over the best one, from 0 to 1."""
    return scores / float(scores.max(initial=0) or 1)


def closeness(similarities: ArrayLike) -> Scores:
    """A model's similarities from 0 to 1. They have no natural zero, so their mean serves as one."""
    values = np.asarray(similarities, np.float64)
    zero = values.mean() if len(values) > 1 else 0
    return scaled(np.maximum(values - zero, 0))


def fuse(word_scores: Scores, similarities: ArrayLike, meaning_share: float = MEANING_SHARE) -> Scores:
    """Scores by words and by meaning together, from 0 to 1.

    Each side is scaled rather than ranked, so that a clear winner on one side stays clear.
    """
    return (1 - meaning_share) * scaled(word_scores) + meaning_share * closeness(similarities)

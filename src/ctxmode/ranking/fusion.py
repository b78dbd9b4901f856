"""Joins a ranking by words with one by meaning."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

MEANING_SHARE = 0.5


def fuse(
    word_scores: ArrayLike, similarities: ArrayLike, meaning: float = MEANING_SHARE
) -> NDArray[np.float64]:
    """Scores from 0 to 1. `meaning` is the similarities' share.

    Scores are scaled rather than ranked, so that a clear winner on one side stays clear. A model's
    similarities have no natural zero, so their mean serves as one.
    """
    words, near = np.asarray(word_scores, np.float64), np.asarray(similarities, np.float64)
    if not len(words):
        return words
    above = np.maximum(near - (near.mean() if len(near) > 1 else 0), 0)
    fused: NDArray[np.float64] = (1 - meaning) * words / (words.max() or 1) + meaning * above / (
        above.max() or 1
    )
    return fused

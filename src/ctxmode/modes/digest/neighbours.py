"""A line that matters makes the lines around it matter."""

import numpy as np

from ctxmode.ranking.scoring import Scores

_DIGITS = 9
_NEGLIGIBLE = 10.0**-_DIGITS
_NEARLY_ZERO = 1e-30  # stands for 0, which has no logarithm


def onward(scores: Scores, carry: Scores | float) -> Scores:
    """Each score, or its predecessor's result times its own `carry`, whichever is higher."""
    # As logarithms, the recurrence is a running maximum.
    carries = np.broadcast_to(np.maximum(carry, _NEGLIGIBLE), scores.shape)
    carried = np.log(carries).cumsum()
    best = np.maximum.accumulate(np.log(np.maximum(scores, _NEARLY_ZERO)) - carried)
    spread: Scores = np.exp(best + carried)
    spread[spread < _NEGLIGIBLE] = 0
    return np.maximum(spread.round(_DIGITS), scores)


def backward(scores: Scores, carry: Scores | float) -> Scores:
    """Like `onward`, from the end to the start."""
    return onward(scores[::-1], np.broadcast_to(carry, scores.shape)[::-1])[::-1]

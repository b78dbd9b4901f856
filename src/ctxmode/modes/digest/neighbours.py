"""A line that matters makes the lines around it matter."""

import numpy as np

from ctxmode.ranking.scoring import Scores


def onward(scores: Scores, carry: Scores | float) -> Scores:
    """Each score, or its predecessor's result times its own `carry`, whichever is higher."""
    # As logarithms, the recurrence is a running maximum.
    carried = np.log(np.broadcast_to(np.maximum(carry, 1e-9), scores.shape)).cumsum()
    best = np.maximum.accumulate(np.log(np.maximum(scores, 1e-30)) - carried)
    spread: Scores = np.exp(best + carried)
    spread[spread < 1e-9] = 0
    return np.maximum(spread.round(9), scores)


def backward(scores: Scores, carry: Scores | float) -> Scores:
    return onward(scores[::-1], np.broadcast_to(carry, scores.shape)[::-1])[::-1]

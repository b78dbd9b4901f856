"""A line that matters makes the lines around it matter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Carry = NDArray[np.floating[Any]] | float


def onward(scores: Scores, carry: Carry) -> Scores:
    """Each score, or its predecessor's result times its own `carry`, whichever is higher."""
    # As logarithms, the recurrence is a running maximum.
    carried = np.log(np.broadcast_to(np.maximum(carry, 1e-9), scores.shape)).cumsum()
    best = np.maximum.accumulate(np.log(np.maximum(scores, 1e-30)) - carried)
    spread: Scores = np.exp(best + carried)
    spread[spread < 1e-9] = 0
    return np.maximum(spread.round(9), scores)


def backward(scores: Scores, carry: Carry) -> Scores:
    return onward(scores[::-1], np.broadcast_to(carry, scores.shape)[::-1])[::-1]

import random

import numpy as np

from ctxmode.ranking.packing import best_first


def test_a_list_and_an_array_are_ordered_alike():
    assert best_first([0.5, 0, 2, -1, 0.5]) == [2, 0, 4]
    chance = random.Random(1)
    for size in range(50):
        scores = chance.choices([-1, 0, 0.25, 0.5, 3, float("inf"), float("nan")], k=size)
        assert best_first(scores) == best_first(np.array(scores))

"""What every input is made from: seeded words in Chinese and English, a size, and a folder."""

import random
from itertools import accumulate

QUESTION = "which refund timed out, and at what warehouse? 退款为什么超时"
TERMS = ["timeout", "refund", "warehouse", "ERROR", "超时"]
_COMMON_WORDS = "the of order refund warehouse customer 订单 退款 仓库 paid timed out parcel 运费 超时 retry"
_MADE_UP_WORDS = 5000
_LETTERS = "aeioubdgklmnprst"
_STATE_WEIGHTS = {"paid": 60, "shipped": 39, "failed": 1}


class Inputs:
    """The makings of one input. A size of 1,000 makes about 100 KB of text."""

    def __init__(self, folder, seed, size):
        self.folder = folder
        self.size = size
        self.chance = random.Random(seed)
        self._names = [self._make_up(4 + number % 5) for number in range(_MADE_UP_WORDS)]
        self._words = [*_COMMON_WORDS.split(), *self._names]
        self._zipf = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def said(self, words=8):
        """Words with the frequencies of a language."""
        return " ".join(self.chance.choices(self._words, cum_weights=self._zipf, k=words))

    def name(self):
        """A word that can be an identifier."""
        return self.chance.choice(self._names)

    def records(self):
        states = self.chance.choices(list(_STATE_WEIGHTS), _STATE_WEIGHTS.values(), k=self.size)
        return [
            {"id": number, "state": state, "total": self.chance.randrange(10**5) / 100, "note": self.said()}
            for number, state in enumerate(states)
        ]

    def save(self, name, lines):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    def _make_up(self, length):
        return "".join(self.chance.choices(_LETTERS, k=length))

"""Which of many texts hold which of many short strings, in about the time that looking for one takes."""

from itertools import chain

import numpy as np

from ctxmode.readers.patterns import BATCH, Marks, Numbers
from ctxmode.text.literals import Match, find_literals

_FIELDS = 3  # of a match


def hold_any(texts: list[str], needles: tuple[str, ...]) -> Marks:
    """Whether each text holds, in any case, one of the needles, which are in lower case."""
    marks = np.zeros(len(texts), bool)
    for start in range(0, len(texts), BATCH):
        batch = [text.encode("utf-8", "replace") for text in texts[start : start + BATCH]]
        ends = (np.fromiter(map(len, batch), np.intp, len(batch)) + 1).cumsum()
        _, places, _ = as_arrays(find_literals(b"\n".join(batch).lower(), needles))
        marks[start + ends.searchsorted(places, "right")] = True
    return marks


def as_arrays(matches: list[Match]) -> tuple[Numbers, Numbers, Numbers]:
    """Their literals' indices, their starts and their ends."""
    fields = np.fromiter(chain.from_iterable(matches), np.intp, _FIELDS * len(matches))
    literals, starts, ends = fields.reshape(-1, _FIELDS).T
    return literals, starts, ends

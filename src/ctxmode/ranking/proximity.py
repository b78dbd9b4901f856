"""Rewards a passage for having a question's words together. BM25 alone does not see where they stand."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ctxmode.text.terms import analyse

_SENTENCE_END = re.compile(r"[.?!] |[\n。？！]")
_SENTENCE_WEIGHT = 0.6
_PAIR_WEIGHT = 0.4
_PAIR_REACH = 3  # terms; leaves room for the small words that a question's terms leave out


def proximity(texts: Sequence[str], rarity: Mapping[int, float]) -> list[float]:
    """A bonus for each text, on BM25's scale. `rarity` has the question's terms, in order, with their idf."""
    sentences = [_SENTENCE_END.split(text) for text in texts]
    text_of = [number for number, own in enumerate(sentences) for _ in own]
    terms, owners = analyse([sentence for own in sentences for sentence in own])
    wanted = np.sort(np.array(list(rarity), np.uint64))
    at = np.flatnonzero(wanted.take(wanted.searchsorted(terms), mode="clip") == terms)
    found = list(zip(at.tolist(), terms[at].tolist(), owners[at].tolist(), strict=True))

    held: dict[int, float] = {}
    for sentence, term in sorted({(sentence, term) for _, term, sentence in found}):
        held[sentence] = held.get(sentence, 0) + rarity[term]
    bonus = [0.0] * len(texts)
    for sentence, weight in held.items():
        bonus[text_of[sentence]] = max(bonus[text_of[sentence]], _SENTENCE_WEIGHT * weight)

    asked = set(pairwise(rarity))
    pairs = {
        (text_of[sentence], left, right)
        for (start, left, sentence), (end, right, other) in pairwise(found)
        if sentence == other and end - start <= _PAIR_REACH and (left, right) in asked
    }
    for number, left, right in sorted(pairs):
        bonus[number] += _PAIR_WEIGHT * min(rarity[left], rarity[right])
    return bonus

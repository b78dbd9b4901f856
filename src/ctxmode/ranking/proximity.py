"""Rewards a passage for having a question's words together. BM25 alone does not see where they stand."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from ctxmode.text.terms import word_terms

_SENTENCE_END = re.compile(r"[.?!\n。？！](?:(?<![.?!])| )")
_WORD = re.compile(r"(?<![a-z0-9])[0-9a-z\u00c0-\u052f]+")
_SENTENCE_WEIGHT = 0.6
_PAIR_WEIGHT = 0.4
_PAIR_REACH = 3  # words; leaves room for the small ones that a question's terms leave out
_SHARED_START = 3  # letters that the forms of a word have in common
_MOST_WORDS = 32


def proximity(text: str, words: Mapping[int, str], rarity: Mapping[int, float]) -> float:
    """A bonus on BM25's scale. `rarity` has the question's terms in order, and `words` their spellings."""
    text = text.lower()
    found = sorted(_mentions(text, words, rarity))
    ends = [end.start() for end in _SENTENCE_END.finditer(text)]
    sentences: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for at, term in found:
        sentences[bisect(ends, at)][term] = rarity[term]
    asked = set(pairwise(rarity))
    pairs = {
        (left, right): min(rarity[left], rarity[right])
        for (start, left), (end, right) in pairwise(found)
        if (left, right) in asked
        and text.count(" ", start, end) <= _PAIR_REACH
        and bisect(ends, start) == bisect(ends, end)
    }
    best = max((sum(held.values()) for held in sentences.values()), default=0)
    return _SENTENCE_WEIGHT * best + _PAIR_WEIGHT * sum(pairs.values())


def _mentions(text: str, words: Mapping[int, str], rarity: Mapping[int, float]) -> Iterator[tuple[int, int]]:
    """Where the terms stand. Only words that start like one are analysed, which is far quicker than all."""
    spellings = (words[term] for term in list(rarity)[:_MOST_WORDS] if term in words)
    for start in {spelling[:_SHARED_START].lower() for spelling in spellings}:
        at = -1
        while (at := text.find(start, at + 1)) >= 0:
            if (word := _WORD.match(text, at)) and (term := word_terms(word[0])[0]) in rarity:
                yield at, term

"""Rewards a passage for having a question's words together. BM25 alone does not see where they stand."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

from ctxmode.ranking.weights import Weights
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.terms import word_terms

_WEIGHTS = Weights({"best_sentence": 0.6, "adjacent_pairs": 0.4})
_SENTENCE_END = lazy_regex(r"[.?!\n。？！](?:(?<![.?!])| )")  # an English mark needs a space after it
_WORD = lazy_regex(r"(?<![a-z0-9])[0-9a-z\u00c0-\u052f]+")
_PAIR_REACH = 3  # words; leaves room for the small ones that a question's terms leave out
_SHARED_START = 3  # letters that the forms of a word have in common
_MOST_TERMS = 32


def proximity(text: str, spellings: Mapping[int, str], rarity: Mapping[int, float]) -> float:
    """A bonus on BM25's scale. `rarity` has the question's terms in order."""
    text = text.lower()
    mentions = sorted(_mentions(text, spellings, rarity))
    sentence_ends = [end.start() for end in _SENTENCE_END.finditer(text)]

    sentences: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for position, term in mentions:
        sentences[bisect(sentence_ends, position)][term] = rarity[term]
    best_sentence = max((sum(terms.values()) for terms in sentences.values()), default=0)

    question_pairs = set(pairwise(rarity))
    pairs = {}
    for (start, left), (end, right) in pairwise(mentions):
        is_close = (left, right) in question_pairs and text.count(" ", start, end) <= _PAIR_REACH
        if is_close and bisect(sentence_ends, start) == bisect(sentence_ends, end):
            pairs[left, right] = min(rarity[left], rarity[right])
    return float(_WEIGHTS.score(best_sentence=best_sentence, adjacent_pairs=sum(pairs.values())))


def _mentions(
    text: str, spellings: Mapping[int, str], rarity: Mapping[int, float]
) -> Iterator[tuple[int, int]]:
    """Where the terms stand. Only words that start like one are analysed, which is far quicker than all."""
    words = [spellings[term] for term in islice(rarity, _MOST_TERMS) if term in spellings]
    for start in {word[:_SHARED_START].lower() for word in words}:
        position = text.find(start)
        while position >= 0:
            word = _WORD.match(text, position)
            term = word_terms(word[0])[0] if word else None
            if term is not None and term in rarity:
                yield position, term
            position = text.find(start, position + 1)

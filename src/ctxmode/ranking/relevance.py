"""Puts BM25 scores on one scale for every question and corpus, so that one threshold serves them all."""

import math
from collections.abc import Mapping

from ctxmode.text.terms import characters_of, has_filler, is_word

_LOOK_UP_TERMS = 2  # a word or two is a look-up, which any passage that has them answers
_LONG_PASSAGE = 0.6  # what one mention scores there
_WORDS_EXPONENT = 0.6
_PAIRS_EXPONENT = 0.8  # the longer a Chinese question, the more of its pairs match by accident


def scale(rarity: Mapping[int, float], size: int) -> float:
    """What to divide a score by. `rarity` is the idf of each of the question's terms among `size` units.

    A long question need not be matched whole, so its weight counts less than in full. A passage
    with all of a question's terms has a relevance of about 1 or more, however common they are.
    """
    rarest = math.log1p((size - 0.5) / 1.5) if size else 1.0
    is_found = {term: idf < rarest * 1.001 for term, idf in rarity.items()}
    matched = {c for term in rarity if is_found[term] and not is_word(term) for c in characters_of(term)}
    # That a word is nowhere in a handful of passages says little about what they cover.
    absent = min(0.5 + math.log10(max(size, 1)) / 5, 1.0)
    weights = {
        term: idf / rarest if is_found[term] else absent
        for term, idf in rarity.items()
        # A pair that is nowhere, and overlaps a known pair or a small word, only spans two words.
        if is_found[term]
        or is_word(term)
        or not (has_filler(term) or matched.intersection(characters_of(term)))
    }
    if not (total := sum(weights.values())):
        return 1.0
    if len(rarity) <= _LOOK_UP_TERMS and all(is_found.values()):
        return rarest * total * _LONG_PASSAGE
    in_words = sum(weight for term, weight in weights.items() if is_word(term)) / total
    return rarest * min(
        float(total ** (_WORDS_EXPONENT * in_words + _PAIRS_EXPONENT * (1 - in_words))), total
    )

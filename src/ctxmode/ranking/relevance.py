"""Puts BM25 scores on one scale for every question and corpus, so that one threshold serves them all."""

import math
from collections.abc import Mapping

from ctxmode.text.terms import characters_of, has_filler, is_word

_LENGTH_EXPONENT = 0.6
# A Chinese word of two or more characters is several pairs, and some pairs match by accident.
_PAIR_WEIGHT = 1.9


def scale(rarity: Mapping[int, float], size: int) -> float:
    """What to divide a score by. `rarity` is the idf of each of the question's terms among `size` units.

    A long question need not be matched whole, so its weight counts less than in full. A passage
    with all of a question's terms has a relevance of about 1 or more, however common they are.
    """
    rarest = math.log1p((size - 0.5) / 1.5) if size else 1.0
    is_found = {term: idf < rarest * 1.001 for term, idf in rarity.items()}
    matched = {c for term in rarity if is_found[term] and not is_word(term) for c in characters_of(term)}
    weights = {
        term: min(idf, rarest) / rarest
        for term, idf in rarity.items()
        # A pair that is nowhere, and overlaps a known pair or a small word, only spans two words.
        if is_found[term]
        or is_word(term)
        or not (has_filler(term) or matched.intersection(characters_of(term)))
    }
    weighted = sum(weight * (1 if is_word(term) else _PAIR_WEIGHT) for term, weight in weights.items())
    return rarest * min(float(weighted**_LENGTH_EXPONENT), sum(weights.values())) or 1.0

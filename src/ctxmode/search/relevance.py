"""Puts BM25 scores on one scale for every question and corpus, so that one threshold serves them all."""

import math
from collections.abc import Mapping

from ctxmode.ranking.scoring import rarity_of
from ctxmode.text.terms import characters_of, has_filler, is_word

_LOOK_UP_TERMS = 2  # a word or two is a look-up, which any passage that has them answers
_ONE_MENTION = 0.6  # what it scores in a long passage
_WORDS_EXPONENT = 0.6
_PAIRS_EXPONENT = 0.8  # the longer a Chinese question, the more of its pairs match by accident
_ROUNDING = 1.001
# That a word is nowhere in a handful of passages says little about what they cover.
_ABSENT_WEIGHT = 0.5
_ABSENT_WEIGHT_PER_TENFOLD = 0.2


def relevance_scale(rarity: Mapping[int, float], size: int) -> float:
    """What to divide a score by. `rarity` is the idf of each of the question's terms among `size` units.

    A long question need not be matched whole, so its weight counts less than in full. A passage
    with all of a question's terms has a relevance of about 1 or more, however common they are.
    """
    rarest = float(rarity_of(1, size)) if size else 1.0
    weights = {term: idf / rarest for term, idf in rarity.items() if idf < rarest * _ROUNDING}
    is_look_up = len(weights) == len(rarity) <= _LOOK_UP_TERMS
    absent_weight = min(_ABSENT_WEIGHT + _ABSENT_WEIGHT_PER_TENFOLD * math.log10(max(size, 1)), 1.0)
    weights |= dict.fromkeys(_absent_terms(rarity, found=weights), absent_weight)
    total = sum(weights.values())
    if not total:
        return 1.0
    if is_look_up:
        return rarest * total * _ONE_MENTION
    words_share = sum(weight for term, weight in weights.items() if is_word(term)) / total
    exponent = _WORDS_EXPONENT * words_share + _PAIRS_EXPONENT * (1 - words_share)
    return rarest * min(math.pow(total, exponent), total)


def _absent_terms(terms: Mapping[int, float], found: Mapping[int, float]) -> list[int]:
    """Those that no unit has. A pair that overlaps a found pair or a small word only spans two words."""
    found_characters: set[int] = set()
    for term in found:
        if not is_word(term):
            found_characters.update(characters_of(term))

    def spans_words(term: int) -> bool:
        return not is_word(term) and (
            has_filler(term) or not found_characters.isdisjoint(characters_of(term))
        )

    return [term for term in terms if term not in found and not spans_words(term)]

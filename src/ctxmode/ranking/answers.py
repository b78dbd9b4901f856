"""How well each unit of one source answers a question."""

import re
from collections.abc import Sequence
from itertools import filterfalse, repeat
from operator import contains

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.concepts import Concept, is_rambling
from ctxmode.ranking.neighbours import Scores, backward, onward
from ctxmode.ranking.postings import values_of
from ctxmode.ranking.scoring import MemoryIndex
from ctxmode.readers.patterns import BATCH, Numbers
from ctxmode.text.terms import fold, word_terms
from ctxmode.types import Unit

_ANALYSED = 60_000  # characters; of a larger source, only the likeliest units are analysed
_FEWEST_ANALYSED = 50
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\x00-\x7f]{1,2}")
_ENDING = re.compile(r"(?<=...)(?:ation|(?<=([gmnprt]))\1(?:ing|ed)|ing|ion|ies|ied|ed|es|ly|[esy])$")

_FROM_PARENT = 0.7
_INSIDE_A_WORD = 0.6
_IN_ANOTHER_NAME = 0.7
_PHRASE_BONUS = 0.5
_REREAD = 100


def answer_scores(
    ranking: Bm25,
    units: Sequence[Unit],
    concepts: list[Concept],
    phrases: list[str],
    reach: float,
    repeats: Numbers | None = None,
) -> tuple[Scores, Scores]:
    """Each unit's score among its neighbours, and by itself.

    A neighbour's match counts `reach` times as much as a unit's own, so the words of a question need not
    stand on one line. `repeats` is how many units like each one came before it.
    """
    together, alone = np.zeros(len(units)), np.zeros(len(units))
    likely = _likeliest(units, concepts, repeats)
    if not len(likely):
        return together, alone
    index = MemoryIndex([units[number] for number in likely.tolist()])
    # The units that were passed over match little, and still make a matching word rare.
    index.corpus = index.corpus._replace(size=min(len(units), 4 * len(likely)))
    texts = [_searched(units[number]).lower() for number in likely.tolist()]
    parents = np.fromiter((unit.parent for unit in units), np.intp, len(units))
    power = 4 if is_rambling(concepts) else 1  # there, one rare word outweighs any number of common ones
    for concept in concepts:
        best = _concept_scores(concept, index, ranking, texts)
        if best.any():
            own = np.zeros(len(units))
            # A part of an identifier is weak evidence beside a unit that holds all of it.
            own[likely] = best * best / best.max() if any(map(_is_compound, concept)) else best
            alone += own
            inherited = np.where(parents >= 0, own[parents] * _FROM_PARENT, 0)
            together += np.max([onward(own, reach), backward(own, reach), inherited], axis=0) ** power
    together **= 1 / power
    for number in np.argsort(-alone, kind="stable")[: _REREAD if phrases else 0].tolist():
        text = fold(units[number].text[:5000])
        together[number] *= 1 + _PHRASE_BONUS * sum(phrase in text for phrase in phrases) / len(phrases)
    return together, alone


def _concept_scores(concept: Concept, index: MemoryIndex, ranking: Bm25, texts: list[str]) -> Scores:
    """Each unit's best match among the ways to write a concept."""
    best, ceiling = np.zeros(len(texts)), np.inf
    for words, weight in sorted(concept.items(), key=lambda item: -item[1]):
        scores = index.rank(ranking, words).scores
        stem = _ENDING.sub("", words.lower())
        if words.isascii() and words.isalpha() and len(stem) >= (3 if weight >= 1 else 5):
            # Names run words together, as `libharfbuzz` and `phpenv` do.
            holds = np.fromiter(map(contains, texts, repeat(stem)), bool, len(texts))
            scores = np.maximum(
                scores, holds * _INSIDE_A_WORD * np.log1p(index.corpus.size / (holds.sum() + 1))
            )
            if weight >= 1:
                scores *= _standing_alone(words, texts, holds)
        # A synonym is no more telling than the word that was asked for, however rare it is.
        best = np.maximum(best, weight * np.minimum(scores, ceiling))
        ceiling = scores.max() if weight >= 1 and scores.any() else ceiling
    return best


def _standing_alone(word: str, texts: list[str], holds: NDArray[np.bool_]) -> Scores:
    """Where `perl` is a name by itself, `liburi-perl` and `perl-base` are other things."""
    whole = re.compile(rf"{word.lower()}(?<![\w-].{{{len(word)}}})(?![\w-])")
    joined = re.compile(rf"-{word.lower()}|{word.lower()}-")
    factors, found = np.ones(len(texts)), np.flatnonzero(holds).tolist()
    others = [number for number in found if not whole.search(texts[number])]
    if len(others) < len(found):
        factors[[number for number in others if joined.search(texts[number])]] = _IN_ANOTHER_NAME
    return factors


def _likeliest(units: Sequence[Unit], concepts: list[Concept], repeats: Numbers | None) -> Numbers:
    """Looking for substrings is ten times quicker than analysing, and tells which units are worth it."""
    texts = [_searched(unit) if unit.title or unit.fields else unit.text for unit in units]
    sizes = np.fromiter(map(len, texts), np.intp, len(texts))
    if sizes.sum() <= _ANALYSED:
        return np.arange(len(units))
    holders = _holders(
        texts, {needle for concept in concepts for words in concept for needle in _needles(words)}
    )
    promise = np.zeros(len(units))
    for concept in concepts:
        best = np.zeros(len(units))
        for words, weight in concept.items():
            own = np.zeros(len(units))
            for needle in _needles(words):
                own[holders[needle]] += weight * np.log1p(len(units) / max(len(holders[needle]), 1))
            best = np.maximum(best, own)
        promise += best**2
    promise /= 1 + 0.01 * np.log1p(sizes) + (0 if repeats is None else 0.03 * np.log1p(repeats))
    order = np.argsort(-promise, kind="stable")[: np.count_nonzero(promise)]
    return np.sort(order[: max(int(sizes[order].cumsum().searchsorted(_ANALYSED)), _FEWEST_ANALYSED)])


def _holders(texts: list[str], needles: set[str]) -> dict[str, Numbers]:
    """Which texts hold each needle."""
    found: dict[str, list[Numbers]] = {needle: [np.zeros(0, np.intp)] for needle in needles}
    for start in range(0, len(texts), BATCH):
        batch = _folded(texts[start : start + BATCH], set("".join(needles)))
        wide = "\n".join(filterfalse(str.isascii, batch))
        for needle in needles:
            if needle.isascii() or needle in wide:
                holds = np.fromiter(map(contains, batch, repeat(needle)), bool, len(batch))
                found[needle].append(start + np.flatnonzero(holds))
    return {needle: np.concatenate(parts) for needle, parts in found.items()}


def _folded(texts: list[str], wanted: set[str]) -> list[str]:
    """Enough of `fold` to find the wanted characters, and far quicker: only those that become one of them."""
    wide = "".join(filterfalse(str.isascii, texts)).encode("utf-32-le", "replace")
    present = np.flatnonzero(np.bincount(np.frombuffer(wide, np.uint32))).tolist()
    forms = {
        code: form for code in present if (form := fold(chr(code))) in wanted and form != chr(code).lower()
    }
    lowered = list(map(str.lower, texts))
    return [text if text.isascii() else text.translate(forms) for text in lowered] if forms else lowered


def _is_compound(words: str) -> bool:
    return words.isascii() and len(word_terms(words)) > 1


def _searched(unit: Unit) -> str:
    fields = (value for values in (unit.fields or {}).values() for value in values_of(values))
    return " ".join((unit.title, *fields, unit.text))


def _needles(words: str) -> list[str]:
    pieces = _PIECE.findall(words) + ([] if words.isascii() else _PIECE.findall(words[1:]))
    telling = [piece for piece in pieces if len(piece) > 2 or not piece.isascii()]
    return list(dict.fromkeys(_ENDING.sub("", fold(piece)) for piece in (words, *telling[:40])))

"""How well each unit of one source answers a question."""

import re
from collections.abc import Sequence
from itertools import filterfalse, repeat
from operator import contains

import numpy as np
from numpy.typing import NDArray

from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.postings import values_of
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Concept, MemoryIndex, Scores, rarity_of
from ctxmode.readers.patterns import Numbers
from ctxmode.readers.substrings import holders
from ctxmode.text.terms import fold
from ctxmode.types import Unit

_ANALYSED = 30_000  # characters; of a larger source, only the likeliest units are analysed
_FEWEST_ANALYSED = 50
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\x00-\x7f]{1,2}")
_ENDING = re.compile(r"(?<=...)(?:ation|(?<=([gmnprt]))\1(?:ing|ed)|ing|ion|ies|ied|ed|es|ly|[esy])$")

_FROM_PARENT = 0.7
_INSIDE_A_WORD = 0.8
_IN_ANOTHER_NAME = 0.7
_PHRASE_BONUS = 0.5
_REREAD = 100


def answer_scores(
    ranking: Bm25,
    units: Sequence[Unit],
    question: Question,
    reach: float,
    repeats: Numbers | None = None,
    concepts: list[Concept] | None = None,
) -> tuple[Scores, Scores]:
    """Each unit's score among its neighbours, and by itself.

    A neighbour's match counts `reach` times as much as a unit's own, so the words of a question need not
    stand on one line. `repeats` is how many units like each one came before it.
    `concepts` narrows the question.
    """
    concepts = concepts or question.concepts
    together, alone = np.zeros(len(units)), np.zeros(len(units))
    texts = [_searched(unit) if unit.title or unit.fields else unit.text for unit in units]
    likely = _likeliest(texts, concepts, repeats)
    if not len(likely):
        return together, alone
    index = MemoryIndex([units[number] for number in likely.tolist()], out_of=len(units))
    lowered = [texts[number].lower() for number in likely.tolist()]
    parents = np.array([unit.parent for unit in units], np.intp)
    power = 4 if question.is_rambling else 1  # there, one rare word outweighs any number of common ones
    for concept in concepts:
        if (found := _concept_scores(concept, index, ranking, lowered)).any():
            own = np.zeros(len(units))
            own[likely] = found
            alone += own
            near = np.maximum(onward(own, reach), backward(own, reach)) if reach else own
            together += np.maximum(near, own[parents] * (parents >= 0) * _FROM_PARENT) ** power
    together **= 1 / power
    for number in best_first(alone)[:_REREAD] if question.word_pairs else ():
        text = " ".join(units[number].text[:5000].lower().split())
        held = sum(phrase in text for phrase in question.word_pairs)
        together[number] *= 1 + _PHRASE_BONUS * held / len(question.word_pairs)
    return together, alone


def _concept_scores(concept: Concept, index: MemoryIndex, ranking: Bm25, texts: list[str]) -> Scores:
    """Each unit's best match among the ways to write a concept. They are as rare as all of them together."""
    best, held, size = np.zeros(len(texts)), np.zeros(len(texts)), index.corpus.size
    for words, weight in concept.items():
        scores = index.rank(ranking, words).scores
        stem = _ENDING.sub("", words.lower())
        if words.isascii() and words.isalpha() and len(stem) >= (3 if weight >= 1 else 4):
            # Names run words together, as `libharfbuzz` and `phpenv` do.
            holds = np.fromiter(map(contains, texts, repeat(stem)), bool, len(texts))
            scores = np.maximum(scores, holds * _INSIDE_A_WORD * rarity_of(holds.sum(), size))
            if weight >= 1:
                scores *= _standing_alone(words, texts, holds)
        best = np.maximum(best, weight * scores / rarity_of(np.count_nonzero(scores), size))
        held = np.maximum(held, (scores > 0) * weight**2)
    return best * rarity_of(held.sum() / (held.max() or 1), size)


def _standing_alone(word: str, texts: list[str], holds: NDArray[np.bool_]) -> Scores:
    """Where `perl` is a name by itself, `liburi-perl` and `perl-base` are other things."""
    word, factors = word.lower(), np.ones(len(texts))
    found = np.flatnonzero(holds).tolist()
    if joined := [number for number in found if f"-{word}" in texts[number] or f"{word}-" in texts[number]]:
        whole = re.compile(rf"{word}(?<![\w-].{{{len(word)}}})(?![\w-])")
        if any(whole.search(texts[number]) for number in found):
            factors[[number for number in joined if not whole.search(texts[number])]] = _IN_ANOTHER_NAME
    return factors


def _likeliest(texts: list[str], concepts: list[Concept], repeats: Numbers | None) -> Numbers:
    """Looking for substrings is ten times quicker than analysing, and tells which texts are worth it."""
    sizes = np.fromiter(map(len, texts), np.intp, len(texts))
    if sizes.sum() <= _ANALYSED:
        return np.arange(len(texts))
    needles = {words: _needles(words) for concept in concepts for words in concept}
    wanted = set[str]().union(*needles.values())
    found = holders(_folded(texts, set("".join(wanted))), wanted)
    promise = np.zeros(len(texts))
    for concept in concepts:
        best = np.zeros(len(texts))
        for words, weight in concept.items():
            if held := [found[needle] for needle in needles[words] if len(found[needle])]:
                own = np.zeros(len(texts))
                for numbers in held:
                    own[numbers] += weight * np.log1p(len(texts) / min(len(numbers), len(texts)))
                best = np.maximum(best, own)
        promise += best**2
    promise /= 1 + 0.01 * np.log1p(sizes) + (0 if repeats is None else 0.03 * np.log1p(repeats))
    order = np.argsort(-promise, kind="stable")[: np.count_nonzero(promise)]
    return np.sort(order[: max(int(sizes[order].cumsum().searchsorted(_ANALYSED)), _FEWEST_ANALYSED)])


def _folded(texts: list[str], wanted: set[str]) -> list[str]:
    """Enough of `fold` to find the wanted characters, and far quicker: only those that become one of them."""
    points = np.frombuffer("".join(filterfalse(str.isascii, texts)).encode("utf-32-le", "replace"), np.uint32)
    present = list(map(chr, (np.flatnonzero(np.bincount(points)[128:]) + 128).tolist()))
    han = "".join(one for one in present if "\u3400" <= one <= "\u9fff")
    forms = dict(zip(han, fold(han), strict=True))  # in one call, as there may be thousands
    forms |= {one: fold(one) for one in present if one not in forms}
    table = {ord(one): form for one, form in forms.items() if one != form and form in wanted}
    return [text if text.isascii() else text.translate(table) for text in texts] if table else texts


def _searched(unit: Unit) -> str:
    fields = (value for values in (unit.fields or {}).values() for value in values_of(values))
    return " ".join((unit.title, *fields, unit.text))


def _needles(words: str) -> list[str]:
    pieces = _PIECE.findall(words) + ([] if words.isascii() else _PIECE.findall(words[1:]))
    telling = [piece for piece in pieces if len(piece) > 2 or not piece.isascii()]
    return list(dict.fromkeys(_ENDING.sub("", fold(piece)) for piece in (words, *telling[:40])))

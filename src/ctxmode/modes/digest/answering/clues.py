"""What to look for in a source: a question's words and phrases, and the caller's guesses."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice, pairwise
from typing import NamedTuple

from ctxmode.ranking.glossary import chinese_words, other_words
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Concept
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.terms import characters_of, fold, has_filler, is_word, telling_terms

_MOST_OF_A_KIND = 60
_MOST_PARTS = 6
_PIECE_WEIGHT = 0.35  # of `retry` and `limit`, when `retryLimit` is asked for
_PAIR_WEIGHT = 0.6  # of two Chinese characters, which may belong to different words
_VAGUE_WEIGHT = 0.3
_SHORTEST_PIECE = 3
# How people ask. Code and output seldom have these, which would make them look telling.
_VAGUE_WORDS = (
    "something someone somebody anyone anybody everything nothing thing things ever actually really still "
    "already just only also even rather instead other another own same such very too again here way "
    "use used uses using get gets getting go goes going come comes make makes take takes give gives need "
    "needs want wants say says let lets put mean means know see look try tried kind sort like "
    "may might must being doing done while after before during without within between across over under "
    "up out off down back each every all both either no not but because whether they them he she t ll"
)
VAGUE = frozenset(_VAGUE_WORDS.split())

_PIECE = lazy_regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_WORD = lazy_regex(r"[A-Za-z\d_]+(?:[.-][A-Za-z\d_]+)*")
_LIKE_A_NAME = lazy_regex(r"[A-Z\d_.]")
_PART_BREAK = lazy_regex(r"[?;,](?:\s|$)|[？；，、]|\s(?:and|or|versus|vs\.?)\s|以及|还有|[和与]")


class Kind(Enum):
    """Where a clue comes from. Each kind has weights of its own."""

    WORD = auto()
    PHRASE = auto()
    GUESS = auto()


class Clue(NamedTuple):
    """One thing whose presence suggests the answer."""

    text: str
    spellings: Concept
    kind: Kind
    weight: float = 1.0
    is_name: bool = False
    """Whether it is written as a name or a number is, so that the answer can hardly do without it."""


def clues_of(question: Question) -> list[Clue]:
    """A question's clues, each once."""
    clues: dict[tuple[Kind, str], Clue] = {}
    for source in (_words, _chinese, _phrases, _guesses):
        for clue in islice(source(question), _MOST_OF_A_KIND):
            clues.setdefault((clue.kind, clue.text), clue)
    return list(clues.values())


def parts_of(question: Question, clues: list[Clue]) -> list[list[bool]]:
    """For each clause or list item of a question that has several, the clues that belong to it alone."""
    if question.is_rambling:
        return []
    parts = []
    for clause in _PART_BREAK.split(question.words)[:_MOST_PARTS]:
        folded = fold(clause)
        words = [clue.text for clue in clues if clue.kind is Kind.WORD and clue.text in folded]
        if words:
            parts.append([_belongs(clue, folded, words) for clue in clues])
    if len(parts) <= 1:
        return []
    is_shared = [all(column) for column in zip(*parts, strict=True)]
    return [[has and not shared for has, shared in zip(part, is_shared, strict=True)] for part in parts]


def _belongs(clue: Clue, clause: str, words: list[str]) -> bool:
    if clue.kind is Kind.GUESS:
        return any(word in clue.text for word in words if len(word) >= _SHORTEST_PIECE or not word.isascii())
    return clue.text in clause


def _words(question: Question) -> Iterator[Clue]:
    first_word = question.words.split(maxsplit=1)[:1]
    pieces = []
    for word in question.telling_words:
        # A sentence's first word has a capital anyway.
        is_name = bool(_LIKE_A_NAME.search(word[1:] if [word] == first_word else word))
        weight = _VAGUE_WEIGHT if word.lower() in VAGUE and not is_name else 1
        yield Clue(fold(word), other_words(word) | _spellings(word), Kind.WORD, weight, is_name)
        pieces += _pieces(word)
    for piece in pieces:
        yield Clue(piece, {piece: 1.0}, Kind.WORD, _PIECE_WEIGHT)
    if question.wants(Intent.FAILURE) and not question.topic:
        yield Clue("", question.concepts[-1], Kind.WORD)


def _chinese(question: Question) -> Iterator[Clue]:
    """Known words, with their translations, and then any other pairs of characters."""
    if question.words.isascii():
        return
    folded = fold(question.words)
    known = list(chinese_words(folded))
    for word in known:
        yield Clue(word, other_words(word) | {word: 1.0}, Kind.WORD)
    for term in question.query.terms:
        if is_word(term):
            continue
        pair = "".join(map(chr, characters_of(term)))
        if not any(pair in word for word in known):
            weight = _PIECE_WEIGHT if has_filler(term) else _PAIR_WEIGHT
            yield Clue(pair, {pair: 1.0}, Kind.WORD, weight)


def _phrases(question: Question) -> Iterator[Clue]:
    for quote in question.quotes:
        yield Clue(fold(quote), {fold(quote): 1.0}, Kind.PHRASE)
    telling = set(question.telling_words) - VAGUE
    for left, right in pairwise(_WORD.findall(question.words)):
        phrase = f"{left} {right}".lower()
        if left in telling and right in telling:
            yield Clue(phrase, {phrase: 1.0, (left + right).lower(): 1.0}, Kind.PHRASE)
        elif left in telling or right in telling:
            yield Clue(phrase, {phrase: 1.0}, Kind.PHRASE, _PIECE_WEIGHT)


def _guesses(question: Question) -> Iterator[Clue]:
    """Each guess whole, and then its words, for when it is nearly right."""
    for term in question.terms:
        yield Clue(fold(term), _spellings(term), Kind.GUESS)
    for term in question.terms:
        for piece in _pieces(term):
            yield Clue(piece, {piece: 1.0}, Kind.GUESS, _PIECE_WEIGHT)


def _spellings(name: str) -> Concept:
    """`retryLimit` is also written `retry_limit`, and the reverse."""
    spellings = [name]
    pieces = _PIECE.findall(name)
    if len(pieces) > 1 and re.fullmatch(r"[A-Za-z][A-Za-z _-]*", name):
        spellings += [" ".join(pieces), "".join(pieces)]
    return dict.fromkeys(map(fold, spellings), 1.0)


def _pieces(name: str) -> list[str]:
    pieces = [piece.lower() for piece in _PIECE.findall(name)]
    if len(pieces) <= 1:
        return []
    return [piece for piece in pieces if len(piece) >= _SHORTEST_PIECE and telling_terms(piece).terms]

"""The one term analyser. A term is a 44-bit number, so that a batch is analysed and sorted in NumPy.

Words are case-folded and stemmed; identifiers are split and also kept whole. Chinese, Japanese and
Korean runs give each character and each overlapping pair, with traditional forms made simplified.
Terms are stored: a change here needs a new `search.index.ANALYSIS`.
"""

import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np
import Stemmer
from numpy.typing import NDArray

TERM_BITS = 44
_CHARACTER_BITS = 18
_CJK_RANGES = ((0x3041, 0x30FA), (0x30FC, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0x20000, 0x323AF))
_CJK = "".join(f"{chr(low)}-{chr(high)}" for low, high in _CJK_RANGES)
_CJK_RUN = re.compile(f"[{_CJK}]+")
_ASCII_WORD = re.compile(r"\w++(?:[.-]\w++){0,7}+|\0", re.ASCII)
_WORD = re.compile(rf"[^\W{_CJK}]++(?:[.-][^\W{_CJK}]++){{0,7}}+|\0")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_PIECE = re.compile(r"[^._-]+")
_LONGEST_SPLIT = 120

_ENGLISH_FILLER = (
    "a an and are as at be been by did do does for from had has have how in is it its of on or s "
    "that the their there this to was were what when where which who whom whose why with"
)
_STOP_WORDS = frozenset(_ENGLISH_FILLER.split())
_CHINESE_FILLER = re.compile(
    "为什么|[是有叫]?什么|[是有在]?哪[些个里一儿]?|怎[么样]样?|如何|[是有]?多少|请问|是?谁|[吗呢]"
)
_STOP_CHARACTERS = frozenset("的了是在有和与及或被把为于之其这那个么我你他她它们吧啊呀")

_local = threading.local()  # a stemmer must not be shared between threads


class Analysed(NamedTuple):
    terms: NDArray[np.uint64]
    owners: NDArray[np.intp]
    """For each term, the index of the text that it stands in."""


class Query(NamedTuple):
    terms: list[int]
    characters: dict[int, list[int]]
    """Single characters, each with the pairs that it is part of. One counts where no such pair is found."""


def hashed(text: str) -> int:
    digest = blake2b(text.encode("utf-8", "replace"), digest_size=6).digest()
    return int.from_bytes(digest) >> (49 - TERM_BITS) | 1 << (TERM_BITS - 1)


def _stem(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFD", word) if not "\u0300" <= c <= "\u036f")
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))


@lru_cache(maxsize=1 << 16)
def word_terms(word: str) -> tuple[int, ...]:
    if word.isdigit() or len(word) > _LONGEST_SPLIT:
        return (hashed(word.casefold()),)
    if word.isalpha() and (word[1:].islower() or word.isupper()):
        return (hashed(_stem(word)),)
    forms = [word, *_PIECE.findall(word), *_PART.findall(word)]
    return tuple(map(hashed, dict.fromkeys(map(_stem, forms))))


@cache
def _simplified() -> NDArray[np.uint32]:
    """Maps a code point to its simplified form, or to 0 when it is not CJK."""
    import opencc

    table = np.zeros(1 << _CHARACTER_BITS, np.uint32)
    for low, high in _CJK_RANGES:
        table[low : high + 1] = np.arange(low, high + 1)
    converted = opencc.OpenCC("t2s").convert("\n".join(map(chr, range(0x3400, 0xA000))))
    table[0x3400:0xA000] = [ord(line[0]) for line in converted.split("\n")]
    return table


def _cjk_points(text: str) -> NDArray[np.uint32]:
    return _simplified().take(np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32), mode="clip")


def _simplify(run: str) -> str:
    return _cjk_points(run).tobytes().decode("utf-32-le")


def fold(text: str) -> str:
    """The form in which phrases and filter values are compared."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text if text.isascii() else _CJK_RUN.sub(lambda run: _simplify(run[0]), text)


def analyse(texts: Sequence[str]) -> Analysed:
    texts = [unicodedata.normalize("NFKC", text).replace("\0", " ") for text in texts]
    plain = [number for number, text in enumerate(texts) if text.isascii()]
    other = [number for number, text in enumerate(texts) if not text.isascii()]
    joined = "\0".join([texts[number] for number in other])
    found = [(plain, _words(_ASCII_WORD, "\0".join([texts[number] for number in plain])))]
    if other:
        found.append((other, _words(_WORD, joined)))
    if _CJK_RUN.search(joined):
        found.append((other, _characters(joined, [len(texts[number]) + 1 for number in other])))
    return Analysed(
        np.concatenate([part.terms for _, part in found]),
        np.concatenate([np.array(numbers, np.intp)[part.owners] for numbers, part in found]),
    )


def _words(pattern: re.Pattern[str], joined: str) -> Analysed:
    words = pattern.findall(joined)
    vocabulary: defaultdict[str, int] = defaultdict(count(1).__next__, {"\0": 0})
    numbers = np.fromiter(map(vocabulary.__getitem__, words), np.intp, len(words))
    terms = [(), *map(word_terms, list(vocabulary)[1:])]
    sizes = np.fromiter(map(len, terms), np.intp, len(terms))
    flat = np.fromiter(chain.from_iterable(terms), np.uint64)
    repeats = sizes[numbers]
    positions = spans((sizes.cumsum() - sizes)[numbers], repeats)
    return Analysed(flat[positions], (numbers == 0).cumsum().repeat(repeats))


def spans(starts: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Every position of the spans, one span after another."""
    positions: NDArray[np.intp] = (starts - (sizes.cumsum() - sizes)).repeat(sizes)
    positions += np.arange(len(positions))
    return positions


def _characters(joined: str, sizes: list[int]) -> Analysed:
    points = _cjk_points(joined + "\0")
    at = np.flatnonzero(points)
    owners = np.arange(len(sizes), dtype=np.int32).repeat(sizes)[at]
    singles, following = points[at].astype(np.uint64), points[at + 1]
    paired = following != 0
    pairs = (singles << np.uint64(_CHARACTER_BITS) | following)[paired]
    return Analysed(
        np.concatenate([singles, pairs]), np.concatenate([owners, owners[paired]]).astype(np.intp)
    )


def analyse_question(question: str) -> Query:
    """A question's terms, without the words that only make it a question, unless it has no others."""
    question = unicodedata.normalize("NFKC", question).replace("\0", " ")
    words = _WORD.findall(question)
    runs = [_simplify(run) for run in _CJK_RUN.findall(question)]
    telling = _query(
        [word for word in words if word.lower() not in _STOP_WORDS or (len(word) > 1 and word.isupper())],
        [part for run in runs for part in _CHINESE_FILLER.split(run) if part not in _STOP_CHARACTERS],
    )
    return telling if telling.terms else _query(words, runs)


def _query(words: list[str], runs: list[str]) -> Query:
    terms = [term for word in words for term in word_terms(word)]
    characters: defaultdict[int, list[int]] = defaultdict(list)
    for run in runs:
        if len(run) == 1:
            terms.append(ord(run))
        for left, right in pairwise(run):
            terms.append(ord(left) << _CHARACTER_BITS | ord(right))
            for character in (left, right):
                if character not in _STOP_CHARACTERS:
                    characters[ord(character)].append(terms[-1])
    unique = dict.fromkeys(terms)
    return Query(list(unique), {c: pairs for c, pairs in characters.items() if c not in unique})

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
_BELOW_CJK = bytes(range(0xE3))  # no byte among these starts a CJK character in UTF-8
_CJK_RANGES = ((0x3041, 0x30FA), (0x30FC, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7AF), (0x20000, 0x323AF))
_CJK = "".join(f"{chr(low)}-{chr(high)}" for low, high in _CJK_RANGES)
_CJK_RUN = re.compile(f"[{_CJK}]+")
_WORD = re.compile(r"\w++(?>(?:[.-]\w++){0,7})")
# Splitting bytes at what is never part of a word is far quicker than a regular expression, which then
# sees each distinct chunk only once.
_SPACES = bytes(b if b >= 0x80 or chr(b).isalnum() or b in b"._-\0" else 0x20 for b in range(256))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_PIECE = re.compile(r"[^._-]+")
_LONGEST_SPLIT = 120

_ENGLISH_FILLER = (
    "a an and are as at be been by did do does for from had has have how in is it its of on or s "
    "that the their there this to was were what when where which who whom whose why with"
)
_STOP_WORDS = frozenset(_ENGLISH_FILLER.split())
_CHINESE_FILLER = re.compile(
    "为什么|[是有叫]?什么|[是有在]?哪[些个里一儿]?|怎[么样]样?|如何|[是有]?多少|请问|刚[才刚]|我想|[这那]个|一下|是否|是?谁|[吗呢]"
)
_STOP_CHARACTERS = frozenset("的了是在有和与及或被把为于之其这那个么我你他她它们吧啊呀")

_local = threading.local()  # a stemmer must not be shared between threads


class Analysed(NamedTuple):
    """Terms in runs. Each run has a size, and the index of the text that it stands in."""

    terms: NDArray[np.uint64]
    sizes: NDArray[np.intp]
    owners: NDArray[np.intp]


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


@lru_cache(maxsize=1 << 12)
def word_terms(word: str) -> tuple[int, ...]:
    if word.isdigit() or len(word) > _LONGEST_SPLIT:
        return (hashed(word.casefold()),)
    if word.isalpha() and (word[1:].islower() or word.isupper()):
        return (hashed(_stem(word)),)
    forms = [word, *_PIECE.findall(word), *_PART.findall(word)]
    return tuple(map(hashed, dict.fromkeys(map(_stem, forms))))


def _words_in(text: str) -> list[str]:
    return _WORD.findall(text if text.isascii() else _CJK_RUN.sub(" ", unicodedata.normalize("NFKC", text)))


@lru_cache(maxsize=1 << 16)
def _chunk_terms(chunk: bytes) -> tuple[int, ...]:
    text = chunk.decode()
    if chunk.isalnum():
        return word_terms(text)
    return tuple(chain.from_iterable(map(word_terms, _words_in(text))))


@cache
def _simplified() -> NDArray[np.uint32]:
    """Maps a code point to its simplified form, or to 0 when it is not CJK."""
    import opencc

    table = np.zeros(1 << _CHARACTER_BITS, np.uint32)
    for low, high in _CJK_RANGES:
        table[low : high + 1] = np.arange(low, high + 1)
    converted = opencc.OpenCC("t2s").convert("\n".join(map(chr, range(0x3400, 0xA000))))
    table[0x3400:0xA000] = [ord(line[0]) for line in converted.split("\n")]
    # Radicals, compatibility ideographs and half-width kana, which PDFs and old systems produce.
    for point in (*range(0x2E80, 0x2FE0), *range(0xF900, 0xFB00), *range(0xFF66, 0xFF9E)):
        table[point] = table[ord(unicodedata.normalize("NFKC", chr(point))[0])]
    return table


def _simplify(run: str) -> str:
    return _simplified()[np.frombuffer(run.encode("utf-32-le"), np.uint32)].tobytes().decode("utf-32-le")


def has_chinese(text: str) -> bool:
    return not text.isascii() and bool(re.search("[\u3400-\u9fff]", text))


def fold(text: str) -> str:
    """The form in which phrases and filter values are compared."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text if text.isascii() else _CJK_RUN.sub(lambda run: _simplify(run[0]), text)


def analyse(texts: Sequence[str]) -> Analysed:
    """Every term of every text. A text's words come in their order."""
    texts = [unicodedata.normalize("NFC", text).replace("\0", " ") for text in texts]
    encoded = [text.encode("utf-8", "replace") for text in texts]
    numbers = [n for n, own in enumerate(encoded) if not own.isascii() and own.translate(None, _BELOW_CJK)]
    if not numbers:
        return _words(encoded)
    points = np.frombuffer(
        "\0".join([*(texts[n] for n in numbers), ""]).encode("utf-32-le", "replace"), np.uint32
    )
    simplified = _simplified().take(points, mode="clip")
    ends = np.cumsum([len(texts[n]) + 1 for n in numbers])
    characters = _characters(simplified, ends, np.array(numbers))
    # What is left for the words is each text with a space for each CJK run and its commonest punctuation.
    is_cjk = (simplified != 0) | (points == ord("，")) | (points == ord("。")) | (points == ord("、"))
    rest = np.where(is_cjk, np.uint32(0x20), points)[~(is_cjk & np.roll(is_cjk, 1))]
    for number, own in zip(numbers, rest.tobytes().decode("utf-32-le").encode().split(b"\0"), strict=False):
        encoded[number] = own
    return Analysed(*map(np.concatenate, zip(_words(encoded), *characters, strict=True)))


def _words(texts: list[bytes]) -> Analysed:
    # A text at a time, so that its chunks are still in the processor's cache.
    chunks = chain.from_iterable((text.translate(_SPACES) + b" \0").split() for text in texts)
    vocabulary: defaultdict[bytes, int] = defaultdict(count(1).__next__, {b"\0": 0})
    numbers = np.fromiter(map(vocabulary.__getitem__, chunks), np.intp)
    terms = [(), *map(_chunk_terms, list(vocabulary)[1:])]
    sizes = np.fromiter(map(len, terms), np.intp, len(terms))
    flat = np.fromiter(chain.from_iterable(terms), np.uint64)
    repeats = sizes[numbers]
    positions = spans((sizes.cumsum() - sizes)[numbers], repeats)
    ends = repeats.cumsum()[numbers == 0]
    return Analysed(flat[positions], np.diff(ends, prepend=0), np.arange(len(texts)))


def spans(starts: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Every position of the spans, one span after another."""
    positions: NDArray[np.intp] = (starts - (sizes.cumsum() - sizes)).repeat(sizes)
    positions += np.arange(len(positions))
    return positions


def _characters(
    points: NDArray[np.uint32], ends: NDArray[np.intp], owners: NDArray[np.intp]
) -> list[Analysed]:
    """The single characters, and the pairs, of texts that end at these places."""
    is_there = points != 0
    singles, firsts = np.flatnonzero(is_there), np.flatnonzero(is_there[:-1] & is_there[1:])
    pairs = points[firsts].astype(np.uint64) << np.uint64(_CHARACTER_BITS) | points[1:][firsts]
    return [
        Analysed(terms, np.diff(at.searchsorted(ends), prepend=0), owners)
        for terms, at in ((points[singles].astype(np.uint64), singles), (pairs, firsts))
    ]


def is_word(term: int) -> bool:
    return term >> (TERM_BITS - 1) == 1


def characters_of(term: int) -> tuple[int, ...]:
    """The one or two characters of a term that is not a word."""
    return tuple(filter(None, divmod(term, 1 << _CHARACTER_BITS)))


def has_filler(term: int) -> bool:
    return not _STOP_CHARACTERS.isdisjoint(map(chr, characters_of(term)))


def spellings(question: str) -> dict[int, str]:
    """The question's own word for each of its terms that is a word."""
    words = _words_in(question)
    return {term: word for word in reversed(words) for term in word_terms(word)}


def analyse_question(question: str) -> Query:
    """A question's terms, without the words that only make it a question, unless it has no others."""
    question = unicodedata.normalize("NFKC", question).replace("\0", " ")
    words = _words_in(question)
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

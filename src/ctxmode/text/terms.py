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

from ctxmode.text.regexes import lazy_regex

TERM_BITS = 44
_CHARACTER_BITS = 18
_WORD_BIT = 1 << (TERM_BITS - 1)  # a word is a hash with this bit set; one or two characters never have it
_HASH_BYTES = 6

_KANA = (range(0x3041, 0x30FB), range(0x30FC, 0x3100))
_HAN = range(0x3400, 0xA000)
_HANGUL = range(0xAC00, 0xD7B0)
_RARE_HAN = range(0x20000, 0x323B0)
_CJK_RANGES = (*_KANA, _HAN, _HANGUL, _RARE_HAN)
# Radicals, compatibility ideographs and half-width kana, which PDFs and old systems produce.
_VARIANT_RANGES = (range(0x2E80, 0x2FE0), range(0xF900, 0xFB00), range(0xFF66, 0xFF9E))
_BELOW_CJK = bytes(range(0xE3))  # no byte among these starts a CJK character in UTF-8
_CJK = "".join(f"{chr(points[0])}-{chr(points[-1])}" for points in _CJK_RANGES)
_CJK_RUN = lazy_regex(f"[{_CJK}]+")
_WORD = lazy_regex(r"\w++(?>(?:[.-]\w++){0,7})")  # `json.loads` and `utf-8` are each one word
# Splitting bytes at what is never part of a word is far quicker than a regular expression, which then
# sees each distinct chunk only once.
_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum() and byte not in b"._-\0")
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_LOWER = r"[^\W\d_A-Z]"
_PART = lazy_regex(
    rf"""
    [A-Z]{{2,}}s(?![a-z])  # URLs
    | [A-Z]+(?!{_LOWER})   # HTTP, in HTTPResponse
    | [A-Z]?{_LOWER}+
    | \d+
    """,
    re.VERBOSE,
)
_PIECE = lazy_regex(r"[^._-]+")
_ACCENT = lazy_regex("[\u0300-\u036f]")
_LONGEST_SPLIT = 120

_ENGLISH_FILLER = (
    "a an and are as at be been by did do does for from had has have how in is it its of on or s "
    "that the their there this to was were what when where which who whom whose why with"
)
_STOP_WORDS = frozenset(_ENGLISH_FILLER.split())
_CHINESE_FILLER = lazy_regex(
    "为什么|[是有叫]?什么|[是有在]?哪[些个里一儿]?|怎[么样]样?|如何|[是有]?多少|请问|刚[才刚]|我想|[这那]个|一下|是否|是?谁|[吗呢]"
    "|[为是有叫]?啥|咋样?"  # as they are spoken
)
_STOP_CHARACTERS = frozenset("的了是在有和与及或被把为于之其这那个么我你他她它们吧啊呀")

_local = threading.local()  # a stemmer must not be shared between threads


class Analysed(NamedTuple):
    """Terms in runs. Each run has a size, and the index of the text that it stands in."""

    terms: NDArray[np.uint64]
    sizes: NDArray[np.intp]
    owners: NDArray[np.intp]


class Query(NamedTuple):
    """A question's distinct terms, in order."""

    terms: list[int]
    characters: dict[int, list[int]]
    """Single characters, each with the pairs that it is part of. One counts where no such pair is found."""


def hashed(text: str) -> int:
    """The term of exactly this text."""
    digest = blake2b(text.encode("utf-8", "replace"), digest_size=_HASH_BYTES).digest()
    spare_bits = 8 * _HASH_BYTES - (TERM_BITS - 1)
    return int.from_bytes(digest) >> spare_bits | _WORD_BIT


def stem(word: str) -> str:
    """What the inflections of a word share."""
    word = word.casefold()
    if not word.isascii():
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))


@lru_cache(maxsize=1 << 12)
def word_terms(word: str) -> tuple[int, ...]:
    """A word's term, and then those of its parts if it is an identifier."""
    if word.isdigit() or len(word) > _LONGEST_SPLIT:
        return (hashed(word.casefold()),)
    if word.isalpha() and (word[1:].islower() or word.isupper()):
        return (_stem_term(word),)
    forms = [word, *_PIECE.findall(word), *_PART.findall(word)]
    return tuple(dict.fromkeys(map(_stem_term, forms)))


@lru_cache(maxsize=1 << 13)  # identifiers are made of few parts
def _stem_term(form: str) -> int:
    return hashed(stem(form))


def _words_in(text: str) -> list[str]:
    if not text.isascii():
        text = _CJK_RUN.sub(" ", unicodedata.normalize("NFKC", text))
    return _WORD.findall(text)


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
    for points in _CJK_RANGES:
        table[points.start : points.stop] = np.arange(points.start, points.stop)
    converted = opencc.OpenCC("t2s").convert("\n".join(map(chr, _HAN)))
    table[_HAN.start : _HAN.stop] = [ord(line[0]) for line in converted.split("\n")]
    for point in chain(*_VARIANT_RANGES):
        usual_form = unicodedata.normalize("NFKC", chr(point))[0]
        table[point] = table[ord(usual_form)]
    return table


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def _simplify(run: str) -> str:
    return _simplified()[_code_points(run)].tobytes().decode("utf-32-le")


def has_chinese(text: str) -> bool:
    """Whether any of its characters is Chinese."""
    return not text.isascii() and bool(re.search("[\u3400-\u9fff]", text))


def fold(text: str) -> str:
    """The form in which phrases and filter values are compared."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if text.isascii():
        return text
    return _CJK_RUN.sub(lambda run: _simplify(run[0]), text)


def analyse(texts: Sequence[str]) -> Analysed:
    """Every term of every text. A text's words come in their order."""
    texts = [unicodedata.normalize("NFC", text).replace("\0", " ") for text in texts]
    encoded = [text.encode("utf-8", "replace") for text in texts]
    with_cjk = [number for number, utf8 in enumerate(encoded) if _may_have_cjk(utf8)]
    if not with_cjk:
        return _words(encoded)
    points = _code_points("".join(f"{texts[number]}\0" for number in with_cjk))
    simplified = _simplified().take(points, mode="clip")
    ends = np.cumsum([len(texts[number]) + 1 for number in with_cjk])
    characters, pairs = _characters(simplified, ends, np.array(with_cjk))
    for number, rest in zip(with_cjk, _without_cjk(points, simplified), strict=False):
        encoded[number] = rest
    parts = [_words(encoded), characters, pairs]
    return Analysed(*map(np.concatenate, zip(*parts, strict=True)))


def _may_have_cjk(utf8: bytes) -> bool:
    return not utf8.isascii() and bool(utf8.translate(None, _BELOW_CJK))


def _without_cjk(points: NDArray[np.uint32], simplified: NDArray[np.uint32]) -> list[bytes]:
    """Each text in UTF-8, with one space for each CJK run and its commonest punctuation."""
    is_cjk = simplified != 0
    for mark in "，。、":
        is_cjk |= points == ord(mark)
    continues_run = is_cjk & np.roll(is_cjk, 1)
    rest: NDArray[np.uint32] = np.where(is_cjk, np.uint32(ord(" ")), points)[~continues_run]
    return rest.tobytes().decode("utf-32-le").encode().split(b"\0")


def _words(texts: list[bytes]) -> Analysed:
    # A text at a time, so that its chunks are still in the processor's cache. Chunk 0 ends each text.
    chunks = chain.from_iterable((text.translate(_TO_SPACES) + b" \0").split() for text in texts)
    vocabulary: defaultdict[bytes, int] = defaultdict(count(1).__next__, {b"\0": 0})
    chunk_numbers = np.fromiter(map(vocabulary.__getitem__, chunks), np.intp)

    terms_by_chunk = [(), *map(_chunk_terms, list(vocabulary)[1:])]
    terms = np.fromiter(chain.from_iterable(terms_by_chunk), np.uint64)
    term_counts = np.fromiter(map(len, terms_by_chunk), np.intp, len(terms_by_chunk))
    first_terms = term_counts.cumsum() - term_counts

    sizes = term_counts[chunk_numbers]
    positions = spans(first_terms[chunk_numbers], sizes)
    text_ends = sizes.cumsum()[chunk_numbers == 0]
    return Analysed(terms[positions], np.diff(text_ends, prepend=0), np.arange(len(texts)))


def spans(starts: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Every position of the spans, one span after another."""
    offsets = sizes.cumsum() - sizes
    positions: NDArray[np.intp] = (starts - offsets).repeat(sizes)
    positions += np.arange(len(positions))
    return positions


def _characters(
    points: NDArray[np.uint32], ends: NDArray[np.intp], owners: NDArray[np.intp]
) -> tuple[Analysed, Analysed]:
    """The single characters, and the pairs, of texts that end at these places."""

    def by_text(terms: NDArray[np.uint64], positions: NDArray[np.intp]) -> Analysed:
        return Analysed(terms, np.diff(positions.searchsorted(ends), prepend=0), owners)

    is_cjk = points != 0
    singles = np.flatnonzero(is_cjk)
    lefts = np.flatnonzero(is_cjk[:-1] & is_cjk[1:])
    pairs = points[lefts].astype(np.uint64) << np.uint64(_CHARACTER_BITS) | points[1:][lefts]
    return by_text(points[singles].astype(np.uint64), singles), by_text(pairs, lefts)


def is_word(term: int) -> bool:
    """Whether it is a word, rather than one or two CJK characters."""
    return bool(term & _WORD_BIT)


def characters_of(term: int) -> tuple[int, ...]:
    """The one or two characters of a term that is not a word."""
    return tuple(filter(None, divmod(term, 1 << _CHARACTER_BITS)))


def has_filler(term: int) -> bool:
    """Whether a term that is not a word has a character such as 的."""
    return not _STOP_CHARACTERS.isdisjoint(map(chr, characters_of(term)))


def spellings(question: str) -> dict[int, str]:
    """The question's own word for each of its terms that is a word."""
    words = _words_in(question)
    return {term: word for word in reversed(words) for term in word_terms(word)}


def analyse_question(question: str) -> Query:
    """A question's telling terms, or all its terms if none is telling."""
    telling = telling_terms(question)
    if telling.terms:
        return telling
    return _query(*_words_and_runs(question))


def telling_terms(question: str) -> Query:
    """A question's terms, without the words that only make it a question. There may be none."""
    words, runs = _words_and_runs(question)
    parts = chain.from_iterable(_CHINESE_FILLER.split(run) for run in runs)
    return _query(
        words=[word for word in words if word.lower() not in _STOP_WORDS or _is_acronym(word)],
        runs=[part for part in parts if part not in _STOP_CHARACTERS],
    )


def _is_acronym(word: str) -> bool:
    return word.isupper() and len(word) > 1  # IT, WHO


def _words_and_runs(question: str) -> tuple[list[str], list[str]]:
    if question.isascii():
        return _words_in(question), []
    question = unicodedata.normalize("NFKC", question)
    return _words_in(question), [_simplify(run) for run in _CJK_RUN.findall(question)]


def _query(words: list[str], runs: list[str]) -> Query:
    terms = dict.fromkeys(chain.from_iterable(map(word_terms, words)))
    pairs_of: defaultdict[int, list[int]] = defaultdict(list)
    for run in runs:
        if len(run) == 1:
            terms[ord(run)] = None
        for left, right in pairwise(run):
            pair = ord(left) << _CHARACTER_BITS | ord(right)
            terms[pair] = None
            for character in (left, right):
                if character not in _STOP_CHARACTERS:
                    pairs_of[ord(character)].append(pair)
    characters = {character: pairs for character, pairs in pairs_of.items() if character not in terms}
    return Query(list(terms), characters)

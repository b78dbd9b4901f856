"""Words of computing and business that mean the same, in Chinese and English.

Output is mostly English whatever its reader speaks, and a question seldom uses the output's own word.
In glossary.txt, an entry ends with a semicolon or the line. English words are matched by their stems.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ctxmode.text.terms import word_terms

_SYNONYM_WEIGHT = 0.55
_TRANSLATION_WEIGHT = 0.9
_LONGEST_CHINESE_WORD = 4  # characters
_SHARED_START = 2  # letters that the forms of an English word have in common


def other_words(word: str) -> dict[str, float]:
    """What else means a word, each with how much a match counts."""
    others = {}
    for known, entry in _entries().get(_key(word), ()):
        if word.isascii() and word_terms(known)[0] != word_terms(word)[0]:
            continue
        for other in entry:
            if other != known:
                is_same_language = other.isascii() == word.isascii()
                others[other] = _SYNONYM_WEIGHT if is_same_language else _TRANSLATION_WEIGHT
    return others


def chinese_words(text: str) -> Iterator[str]:
    """The known words of a Chinese text, the longest at each place."""
    entries = _entries()
    start = 0
    while start < len(text):
        for size in range(_LONGEST_CHINESE_WORD, 0, -1):
            word = text[start : start + size]
            if word in entries:
                yield word
                break
        start += size


def _key(word: str) -> str:
    """English words are filed by how they start, so that a look-up stems only a few."""
    return word[:_SHARED_START].lower() if word.isascii() else word


@cache
def _entries() -> dict[str, list[tuple[str, list[str]]]]:
    """Under each key, the words that have it, each with its whole entry."""
    entries = defaultdict(list)
    text = Path(__file__).with_suffix(".txt").read_text("utf-8")
    for line in text.replace(";", "\n").split("\n"):
        entry = line.split()
        for word in entry:
            entries[_key(word)].append((word, entry))
    return dict(entries)

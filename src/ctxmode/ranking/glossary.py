"""Words of computing and business that mean the same, in Chinese and English.

Output is mostly English whatever its reader speaks, and a question seldom uses the output's own word.
In glossary.txt, an entry ends with a semicolon or the line. English words are matched by their stems.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ctxmode.text.terms import word_terms

_SYNONYM, _TRANSLATION = 0.55, 0.9
_LONGEST = 4  # characters in a Chinese word


def other_words(word: str) -> dict[str, float]:
    """What else means a word, each with how much a match counts."""
    term = word_terms(word)[0] if word.isascii() else None
    return {
        other: _SYNONYM if other.isascii() == word.isascii() else _TRANSLATION
        for known, entry in _entries().get(_key(word), ())
        if term is None or word_terms(known)[0] == term
        for other in entry
        if other != known
    }


def chinese_words(text: str) -> Iterator[str]:
    """The known words of a Chinese text, the longest at each place."""
    at = 0
    while at < len(text):
        pieces = (text[at : at + size] for size in range(_LONGEST, 0, -1))
        if word := next(filter(_entries().__contains__, pieces), ""):
            yield word
        at += len(word) or 1


def _key(word: str) -> str:
    """The forms of an English word start alike, so few words need stemming."""
    return word[:2].lower() if word.isascii() else word


@cache
def _entries() -> dict[str, list[tuple[str, list[str]]]]:
    found = defaultdict(list)
    text = Path(__file__).with_suffix(".txt").read_text("utf-8")
    for entry in map(str.split, text.replace(";", "\n").split("\n")):
        for word in entry:
            found[_key(word)].append((word, entry))
    return dict(found)

"""Hide credentials. Only shapes that are hardly ever anything else are masked. Lines keep their numbers."""

import re
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick

from ctxmode.masking.assignments import NAMES, assigned_secret
from ctxmode.masking.credentials import CONTEXTS, TOKENS

MASK = "[masked]"
_LITERALS = [literal for literal in (*TOKENS, *CONTEXTS, *NAMES) if literal.isascii()]
_CHINESE = [literal for literal in CONTEXTS if not literal.isascii()]
_FINDER = BytesAhoCorasick([literal.lower().encode() for literal in _LITERALS])
_WINDOW = 1 << 20  # characters
_JSON_KEY_END = re.compile(r'(\\?"): ?\Z')
# In escaped text, the end of `\n` or `%3D` stands right before a word.
_WORD_START = r"(?:(?<![A-Za-z0-9+])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"


def mask_secrets(text: str) -> str:
    parts, done = [], 0
    for start, end in sorted(_secrets(text)):
        if start >= done:
            # A number in JSON becomes a string, so that the text still parses.
            quote = key[1] if (key := _JSON_KEY_END.search(text, max(start - 4, 0), start)) else ""
            parts += [text[done:start], quote, MASK, quote]
        parts.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    reached: dict[str, int] = {}
    for literal, at in _literals(text):
        if at < reached.get(literal, 0) or not (match := _rule(literal).match(text, at)):
            continue
        if literal in NAMES:
            start, end, reached[literal] = assigned_secret(text, match.end())
        else:
            start, end = match.span(match.lastindex or 0)
            reached[literal] = end
        if end > start:
            yield start, end


def _literals(text: str) -> Iterator[tuple[str, int]]:
    """Each place where a rule's literal may stand, in any case."""
    for offset in range(0, len(text), _WINDOW):
        # One byte to a character, so that offsets agree with the text's.
        window = text[offset : offset + _WINDOW + 100].encode("ascii", "replace").lower()
        for number, at, _ in _FINDER.find_matches_as_indexes(window, overlapping=True):
            yield _LITERALS[number], offset + at
    for literal in () if text.isascii() else _CHINESE:
        at = -1
        while (at := text.find(literal[0], at + 1)) >= 0:  # one character is far quicker to find than two
            yield literal, at


@cache
def _rule(literal: str) -> re.Pattern[str]:
    if literal in TOKENS:
        return re.compile(_WORD_START + re.escape(literal) + TOKENS[literal], re.ASCII)
    rest = CONTEXTS.get(literal) or NAMES[literal] + r"(?!\w| (?!value)\w)"
    return re.compile(re.escape(literal) + rest, re.ASCII | re.IGNORECASE)

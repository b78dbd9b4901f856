"""Identifiers, file names and hashes: the words that an agent copies, and could not guess."""

import re
from collections import Counter

_SHORTEST = 6  # characters
_LONGEST_KEPT = 40
_NAME_TOKENS = 5  # about
_WORD = re.compile(r"\w[\w-]{2,80}(?:\.[a-z]{1,4}\b)?", re.ASCII)
_NOT_PROSE = re.compile(r"[a-z][A-Z]|\w[_.]\w|\d")
_DEFINED = re.compile(
    r"""
    \b (?: func | function | fn | def | class | type | struct | interface | enum | trait ) [ ]
    (?: \( [^()\n]{0,80} \) [ ] )?    # Go's receiver
    (\w+)
    """,
    re.VERBOSE,
)
_PROMINENCE = 2  # a file's name, or one that the text defines, counts as so many more mentions


def names_in(text: str) -> set[str]:
    """All of a text's."""
    return {word for word in set(_WORD.findall(text)) if len(word) >= _SHORTEST and _NOT_PROSE.search(word)}


def key_names(text: str, among: set[str], tokens: float) -> list[str]:
    """Of these names in the text, those that matter most, in about so many tokens."""
    scores = Counter(word for word in _WORD.findall(text) if word in among)
    defined = set(_DEFINED.findall(text))
    for name in scores:
        if name in defined or "." in name:
            scores[name] += _PROMINENCE
    ranked = [name for name, _ in scores.most_common() if len(name) <= _LONGEST_KEPT and name[0].isalpha()]
    return ranked[: int(tokens / _NAME_TOKENS)]

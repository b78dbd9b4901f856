"""Which words of a question are names in the code."""

import re
from collections.abc import Callable

from ctxmode.ranking.question import parse

_WORD = re.compile(
    r"""
    (?P<quote> [`"'“‘「]? )
    (?P<name> [A-Za-z_$][\w$]* (?: (?: [./#] | ::? ) [A-Za-z_$][\w$]* )* (?: \(\) )? )
    """,
    re.VERBOSE | re.ASCII,
)
_SPELT_AS_CODE = re.compile(r"[_$.#:(] | [a-z][A-Z] | [A-Z]{2}[a-z]{2} | [A-Za-z]\d", re.VERBOSE)
_PATH = re.compile(r"\bfrom ([\w.]+) to (\w+)")
_ABBREVIATIONS = ("e.g", "i.e")
# A plain word beside one of these is meant as a name: "who calls total", "the send method".
_ABOUT_CODE = re.compile(
    r"""
      call(?:s|ed|ers?|ees?|ing)? | invoke[sd]? | reach(?:es)? | use[sd]? | usages? | references?
    | defin(?:e[sd]?|itions?) | implement(?:s|ed|ations?)? | functions? | methods? | class(?:es)?
    """,
    re.VERBOSE | re.IGNORECASE,
)


def names_in(question: str, is_defined: Callable[[str], bool]) -> list[str]:
    """The words that are spelt or quoted as code, and the plain ones that the code defines.

    Code defines many plain words, such as `send`. So where a sentence points out some words, the others
    are only its English.
    """
    matches = [match for match in _WORD.finditer(question) if match["name"] not in _ABBREVIATIONS]
    words = [match["name"] for match in matches]
    telling = {word.lower() for word in parse(question).telling_words}
    is_sentence = any(word.isalpha() and word.lower() not in telling for word in words)
    path = _PATH.search(question)
    path_ends = path.groups() if path else ()
    pointed_out = []
    plain: list[str] = []
    for index, match in enumerate(matches):
        word = match["name"]
        is_quoted = match["quote"] and not question[: match.start()][-1:].isalpha()  # no apostrophe
        if is_quoted or _SPELT_AS_CODE.search(word):
            pointed_out.append(word)
        elif word.lower() in telling and not _ABOUT_CODE.fullmatch(word) and is_defined(word):
            is_capitalised = index > 0 and word[0].isupper()
            is_beside_cue = any(map(_ABOUT_CODE.fullmatch, words[max(index - 1, 0) : index + 2]))
            is_meant = is_capitalised or is_beside_cue or word in path_ends or not is_sentence
            (pointed_out if is_meant else plain).append(word)
    return pointed_out or plain

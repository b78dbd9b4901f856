"""A large capture is indexed only once a search may be for it, so that it holds up no other."""

from ctxmode.search.request import SearchRequest
from ctxmode.text.source import Source
from ctxmode.text.terms import characters_of, is_word, spellings, telling_terms

LARGE_CAPTURE_BYTES = 2 << 20
_STEM_LETTERS = 5
_MOST_WORDS = 32


def may_be_for(request: SearchRequest, source: Source) -> bool:
    """Whether a source holds one of a search's `terms`, or at least half of its words."""
    content = source.name.encode("utf-8", "replace").lower() + source.content.lower()
    if any(term.lower().encode("utf-8", "replace") in content for term in request.terms):
        return True
    words = _words(" ".join([request.text, *map(str, request.where.values())]))
    return 2 * sum(word in content for word in words) >= len(words)


def _words(text: str) -> list[bytes]:
    """How each telling word starts, and each pair of Chinese characters."""
    spelt = spellings(text)
    words = []
    for term in telling_terms(text).terms[:_MOST_WORDS]:
        if is_word(term):
            words.append(spelt.get(term, "").lower()[:_STEM_LETTERS])
        else:
            words.append("".join(map(chr, characters_of(term))))
    return [word.encode("utf-8", "replace") for word in dict.fromkeys(words)]

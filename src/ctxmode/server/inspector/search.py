"""The Search view: hits, and why each scored as it did."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.server.inspector.viewer import Viewer
from ctxmode.text.terms import analyse, analyse_question

_MOST_HITS = 200
_HIT_CHARACTERS = 4000
_SPACED_WORD = re.compile(r"[A-Za-zÀ-ӿ\d]+")  # Latin, Greek or Cyrillic
_CHARACTER_PAIR = re.compile(r"(?=([^\W\0-ӿ]{1,2}))")  # overlapping, in the scripts that come after those


class Search(Struct):
    """The hits for a query, with the words that matched in each."""

    query: str
    limit: Annotated[int, Meta(ge=1, le=_MOST_HITS)] = 10
    archive: bool = False

    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace
        hits = workspace.search(self.query, self.limit, all=self.archive, explain=True)
        for hit in hits:
            if len(hit.text) > _HIT_CHARACTERS:
                hit.text = hit.text[:_HIT_CHARACTERS] + "…"
        terms = set(analyse_question(self.query).terms)
        return {
            "hits": hits,
            "matched": [_spellings(hit.text, terms) for hit in hits],
            "threshold": workspace.index.settings.threshold,
        }


def _spellings(text: str, wanted: set[int]) -> list[str]:
    """The words and pairs of characters that have one of the terms, as the text spells them."""
    pieces = list({*_SPACED_WORD.findall(text), *_CHARACTER_PAIR.findall(text)})
    terms, sizes, owners = analyse(pieces)
    terms_with_pieces = zip(terms.tolist(), owners.repeat(sizes), strict=True)
    return sorted({pieces[piece] for term, piece in terms_with_pieces if term in wanted})

"""Turns scores into hits: the best positions, read from the store and checked."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.scoring import Scores
from ctxmode.search.index import Index
from ctxmode.search.view import View
from ctxmode.types import Hit, Metadata

_BLOCK = 128
_MOST_REFUSED = 5000  # passages read and turned down, after which a search ends with what it has


def _best(scores: Scores, first: int) -> Iterator[NDArray[np.intp]]:
    """The positions of the scores above 0, best first, in growing batches. Ties go to the older."""
    # The best of each block bound the scores that matter, at far less cost than sorting them all.
    blocks = (
        np.sort(np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK))) if len(scores) else scores
    )
    done, wanted = 0, first
    while True:
        floor = blocks[-wanted] if len(blocks) >= wanted else 0.0
        positions = np.flatnonzero(scores >= floor if floor > 0 else scores)
        ordered = positions[np.argsort(-scores[positions], kind="stable")[done:wanted]]
        if not len(ordered):
            return
        yield ordered
        done, wanted = wanted, wanted + min(3 * wanted, 1000)


def collect(
    index: Index, view: View, scores: Scores, limit: int, accepts: Callable[[Hit, Metadata], bool]
) -> dict[int, Hit]:
    """The best hits by their positions. A text or row with an id of its own gives only its best."""
    hits: dict[int, Hit] = {}
    seen, refused = set(), 0
    for positions in _best(scores, limit):
        ids = view.ids[positions].tolist()
        found = index.passages(ids)
        for position, number in zip(positions.tolist(), ids, strict=True):
            if not (passage := found.get(number)):
                continue
            handle, metadata, title, text, lines, fields = passage
            is_text = metadata.origin.startswith("text:")
            name = metadata.origin.removeprefix("text:") if is_text else metadata.name or handle
            hit = Hit(
                name,
                title,
                text,
                float(scores[position]),
                handle,
                lines,
                metadata.name,
                metadata.kind,
                fields,
            )
            if not accepts(hit, metadata):
                refused += 1
            elif not (is_text and name in seen):
                seen.add(name if is_text else "")
                hits[position] = hit
                if len(hits) == limit:
                    return hits
        if refused >= _MOST_REFUSED:
            break
    return hits

"""Turns scores into hits: the best positions, read from the store and checked."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.scoring import Scores
from ctxmode.search.index import Index, Passage
from ctxmode.search.view import View
from ctxmode.types import Hit, Metadata

Accepts = Callable[[Hit, Metadata], bool]

_BLOCK_SIZE = 128
_BATCH_GROWTH = 3
_LARGEST_BATCH = 1000
_MOST_REFUSED = 5000  # passages read and turned down, after which a search ends with what it has
_TEXT_ORIGIN = "text:"


def collect(index: Index, view: View, scores: Scores, *, limit: int, accepts: Accepts) -> dict[int, Hit]:
    """The best hits by their positions. A text with an id of its own gives only its best."""
    hits: dict[int, Hit] = {}
    seen_texts = set()
    refused = 0
    for positions in _best_positions(scores, first_batch=limit):
        ids = view.ids[positions].tolist()
        passages = index.passages(ids)
        for position, unit_id in zip(positions.tolist(), ids, strict=True):
            passage = passages.get(unit_id)
            if passage is None or passage.metadata.origin in seen_texts:
                continue
            hit = _as_hit(passage, float(scores[position]))
            if not accepts(hit, passage.metadata):
                refused += 1
                continue
            hits[position] = hit
            if len(hits) == limit:
                return hits
            if passage.metadata.origin.startswith(_TEXT_ORIGIN):
                seen_texts.add(passage.metadata.origin)
        if refused >= _MOST_REFUSED:
            break
    return hits


def _best_positions(scores: Scores, first_batch: int) -> Iterator[NDArray[np.intp]]:
    """The positions of the scores above 0, best first, in growing batches. Ties go to the older."""
    if not len(scores):
        return
    # The best of each block bound the scores that matter, at far less cost than sorting them all.
    block_bests = np.sort(np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK_SIZE)))
    start = 0
    end = first_batch
    while True:
        floor = block_bests[-end] if len(block_bests) >= end else 0.0
        candidates = np.flatnonzero(scores >= floor if floor > 0 else scores)
        batch = candidates[np.argsort(-scores[candidates], kind="stable")[start:end]]
        if not len(batch):
            return
        yield batch
        start = end
        end += min(_BATCH_GROWTH * end, _LARGEST_BATCH)


def _as_hit(passage: Passage, score: float) -> Hit:
    metadata = passage.metadata
    if metadata.origin.startswith(_TEXT_ORIGIN):
        hit_id = metadata.origin.removeprefix(_TEXT_ORIGIN)
    else:
        hit_id = metadata.name or passage.handle
    return Hit(
        id=hit_id,
        title=passage.title,
        text=passage.text,
        score=score,
        handle=passage.handle,
        lines=passage.lines,
        name=metadata.name,
        kind=metadata.kind,
        fields=passage.fields,
    )

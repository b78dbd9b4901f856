"""Keeps segments few, and takes removed units out of them, in bounded memory."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ctxmode.ranking.pages import paginate, whole
from ctxmode.ranking.postings import FIELD_BITS, Postings, combine
from ctxmode.search.view import Segment
from ctxmode.store.segments import Segments
from ctxmode.text.terms import TERM_BITS

_LARGEST = 1 << 18  # units; bounds what one merge writes
_PAGES_AT_ONCE = 600
_REMOVED_SHARE = 0.25


def next_merge(segments: Sequence[Segment], thorough: bool) -> Sequence[Segment]:
    """The neighbours to rewrite as one, if any. Sizes at least halve along the list, so there are few."""
    sizes = [segment.size for segment in segments]
    for end in range(len(segments), 0, -1):
        start, total = end - 1, sizes[end - 1]
        while start and sizes[start - 1] <= 2 * total and total + sizes[start - 1] <= _LARGEST:
            start -= 1
            total += sizes[start]
        removed = 1 - sizes[start] / len(segments[start].live)
        if end - start > 1 or removed > (0 if thorough else _REMOVED_SHARE):
            return segments[start:end]
    return []


def merge(store: Segments, segments: Sequence[Segment], new_id: int) -> None:
    ids = np.concatenate([segment.head.ids[segment.live] for segment in segments])
    if len(ids):
        lengths = np.concatenate([segment.head.lengths[segment.live] for segment in segments])
        store.write(new_id, ids, lengths, map(paginate, _merged(store, segments)))
    for segment in segments:
        store.delete(segment.id)


def _merged(store: Segments, segments: Sequence[Segment]) -> Iterator[Postings]:
    """The live postings of all the segments, a range of terms at a time."""
    bases = np.cumsum([0, *(segment.size for segment in segments)])
    numbers = [
        (s.live.cumsum() - 1 + base).astype(np.uint32) for s, base in zip(segments, bases, strict=False)
    ]
    edges = np.sort(np.concatenate([segment.head.first_terms for segment in segments]))[::_PAGES_AT_ONCE]
    for low, high in pairwise([*np.unique(edges).tolist(), 1 << TERM_BITS]):
        parts = []
        for segment, renumbered in zip(segments, numbers, strict=True):
            after, end = segment.head.first_terms.searchsorted(np.array([low + 1, high], np.uint64)).tolist()
            keys, sizes, units, counts = whole(store.page_run(segment.id, max(after - 1, 0), end))
            terms = keys >> np.uint64(FIELD_BITS)
            wanted = ((terms >= low) & (terms < high)).repeat(sizes) & segment.live[units]
            if wanted.any():
                sizes = np.add.reduceat(wanted, sizes.cumsum() - sizes, dtype=np.intp)
                parts.append(
                    Postings(keys[sizes > 0], sizes[sizes > 0], renumbered[units[wanted]], counts[wanted])
                )
        if parts:
            yield combine(parts)

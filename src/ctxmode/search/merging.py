"""Keeps segments few, and takes removed units out of them, in bounded memory."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.pages import paginate, whole
from ctxmode.ranking.postings import FIELD_BITS, Postings, combine
from ctxmode.search.view import Segment, count_by_list
from ctxmode.store.segments import Segments
from ctxmode.text.terms import TERM_BITS

_LARGEST = 1 << 18  # units; bounds what one merge writes
_SIZE_RATIO = 2  # a segment stays apart while it is more than this many times all that follows it
_PAGES_AT_ONCE = 600
_MOST_REMOVED_SHARE = 0.25


def next_merge(segments: Sequence[Segment], *, thorough: bool) -> Sequence[Segment]:
    """The neighbours to rewrite as one, if any. Sizes at least halve along the list, so there are few."""
    sizes = [segment.size for segment in segments]
    most_removed = 0 if thorough else _MOST_REMOVED_SHARE
    for end in range(len(segments), 0, -1):
        start = end - 1
        total = sizes[start]
        while start and sizes[start - 1] <= min(_SIZE_RATIO * total, _LARGEST - total):
            start -= 1
            total += sizes[start]
        removed_share = 1 - sizes[start] / len(segments[start].live)
        if end - start > 1 or removed_share > most_removed:
            return segments[start:end]
    return []


def merge(store: Segments, segments: Sequence[Segment], new_id: int) -> None:
    """Replace the segments with one that holds their live units."""
    ids = np.concatenate([segment.head.ids[segment.live] for segment in segments])
    if len(ids):
        lengths = np.concatenate([segment.head.lengths[segment.live] for segment in segments])
        store.write(new_id, ids=ids, lengths=lengths, pages=map(paginate, _merged(store, segments)))
    for segment in segments:
        store.delete(segment.id)


def _merged(store: Segments, segments: Sequence[Segment]) -> Iterator[Postings]:
    """The live postings of all the segments, a range of terms at a time."""
    new_places = []
    base = 0
    for segment in segments:
        new_places.append((segment.live.cumsum() - 1 + base).astype(np.uint32))
        base += segment.size
    first_terms = np.sort(np.concatenate([segment.head.first_terms for segment in segments]))
    edges = np.unique(first_terms[::_PAGES_AT_ONCE]).tolist()
    for low, high in pairwise([*edges, 1 << TERM_BITS]):
        parts = []
        for segment, places in zip(segments, new_places, strict=True):
            postings = _live_postings(store, segment, terms=range(low, high), new_places=places)
            if postings is not None:
                parts.append(postings)
        if parts:
            yield combine(parts)


def _live_postings(
    store: Segments, segment: Segment, *, terms: range, new_places: NDArray[np.uint32]
) -> Postings | None:
    """A segment's postings for a range of terms, with its live units at their places in the new one."""
    bounds = np.array([terms.start + 1, terms.stop], np.uint64)
    after_first, end = segment.head.first_terms.searchsorted(bounds).tolist()
    keys, sizes, units, counts = whole(store.page_run(segment.id, max(after_first - 1, 0), end))
    list_terms = keys >> np.uint64(FIELD_BITS)
    is_in_range = (list_terms >= terms.start) & (list_terms < terms.stop)
    is_wanted = is_in_range.repeat(sizes) & segment.live[units]
    if not is_wanted.any():
        return None
    sizes = count_by_list(is_wanted, sizes)
    return Postings(keys[sizes > 0], sizes[sizes > 0], new_places[units[is_wanted]], counts[is_wanted])

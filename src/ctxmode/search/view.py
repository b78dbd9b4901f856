"""The index at one moment: its segments laid end to end, so that every unit has one position."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from ctxmode.ranking import pages
from ctxmode.ranking.postings import Matches
from ctxmode.ranking.scoring import Corpus, relative_lengths
from ctxmode.store.segments import Head, IndexState, Segments, page_id

_FILTERS_KEPT = 32
_SHARE_WORTH_KEEPING = 0.01  # a filter that fewer units pass is quick to read again


class Segment(NamedTuple):
    """A segment, and which of its units have not been removed."""

    id: int
    head: Head
    live: NDArray[np.bool_]

    @property
    def size(self) -> int:
        return int(self.live.sum())


def load_segments(store: Segments, known: Sequence[Segment] = ()) -> list[Segment]:
    """Every segment, in the order of its units. The heads of those `known` are not read again."""
    heads = {segment.id: segment.head for segment in known}
    found = []
    for number, removed in store.removals().items():
        head = heads.get(number) or store.head(number)
        live = np.ones(len(head.ids), bool)
        live[removed] = False
        found.append(Segment(number, head, live))
    return sorted(found, key=lambda segment: int(segment.head.ids[0]))


def count_by_list(flags: NDArray[np.bool_], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many flags are set in each of the consecutive lists with these sizes."""
    starts = sizes.cumsum() - sizes
    return np.add.reduceat(flags, starts, dtype=np.intp)


class View:
    """Each position's unit id and whether it is live, and the corpus that ranks them."""

    def __init__(self, store: Segments, state: IndexState, known: Sequence[Segment] = ()) -> None:
        self._store = store
        self._filters: LRUCache[tuple[int, ...], NDArray[np.bool_]] = LRUCache(_FILTERS_KEPT)
        self._filters_lock = threading.Lock()
        self.state = state
        self.segments = load_segments(store, known)
        heads = [segment.head for segment in self.segments]
        self.ids = np.concatenate([np.empty(0, np.int64), *(head.ids for head in heads)])
        self.live = np.concatenate([np.empty(0, bool), *(segment.live for segment in self.segments)])
        lengths = np.concatenate([np.empty(0, np.uint32), *(head.lengths for head in heads)])
        size = int(self.live.sum())
        self.corpus = Corpus(self.find, relative_lengths(lengths * self.live, size), size, state.fields)

    def having(self, *terms: int) -> NDArray[np.bool_]:
        """Which positions have any of the terms. Filters recur, so the last few long ones are kept."""
        with self._filters_lock:
            found = self._filters.get(terms)
        if found is not None:
            return found
        found = np.zeros(len(self.ids), bool)
        found[self.find(terms).units] = True
        if np.count_nonzero(found) > len(found) * _SHARE_WORTH_KEEPING:
            with self._filters_lock:
                self._filters[terms] = found
        return found

    def find(self, terms: Sequence[int]) -> Matches:
        """The terms' postings among the live units."""
        keys = np.array(terms, np.uint64)
        wanted = []
        base = 0
        for segment in self.segments:
            pages_before = segment.head.first_terms.searchsorted(keys, "right").tolist()
            for number, count in enumerate(pages_before):
                if count:
                    wanted.append((number, page_id(segment.id, count - 1), base))
            base += len(segment.head.ids)
        read = self._store.pages(list({page for _, page, _ in wanted}))
        matches = pages.find([(number, terms[number], read[page], base) for number, page, base in wanted])
        are_all_live = self.corpus.size == len(self.ids)
        if are_all_live or not len(matches.units):
            return matches
        live = self.live[matches.units]
        sizes = count_by_list(live, matches.sizes)
        return matches._replace(sizes=sizes, units=matches.units[live], counts=matches.counts[live])

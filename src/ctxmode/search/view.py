"""The index at one moment: its segments laid end to end, so that every unit has one position."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking import pages
from ctxmode.ranking.postings import Matches
from ctxmode.ranking.scoring import Corpus, relative_lengths
from ctxmode.store.segments import PAGE_BITS, Head, IndexState, Segments

_FILTERS_KEPT = 32


class Segment(NamedTuple):
    id: int
    head: Head
    live: NDArray[np.bool_]

    @property
    def size(self) -> int:
        return int(self.live.sum())


def load_segments(store: Segments, known: Sequence[Segment] = ()) -> list[Segment]:
    """Every segment, in the order of its units."""
    heads = {segment.id: segment.head for segment in known}
    found = []
    for number, removed in store.removals().items():
        head = heads.get(number) or store.head(number)
        live = np.ones(len(head.ids), bool)
        live[removed] = False
        found.append(Segment(number, head, live))
    return sorted(found, key=lambda segment: int(segment.head.ids[0]))


class View:
    def __init__(self, store: Segments, state: IndexState, known: Sequence[Segment] = ()) -> None:
        self._store, self.state = store, state
        self._having: dict[tuple[int, ...], NDArray[np.bool_]] = {}
        self.segments = load_segments(store, known)
        self.ids = np.concatenate([np.empty(0, np.int64), *(s.head.ids for s in self.segments)])
        self.live = np.concatenate([np.empty(0, bool), *(s.live for s in self.segments)])
        lengths = np.concatenate([np.empty(0, np.uint32), *(s.head.lengths for s in self.segments)])
        size = int(self.live.sum())
        self.corpus = Corpus(self.find, relative_lengths(lengths * self.live, size), size, state.fields)

    def having(self, *terms: int) -> NDArray[np.bool_]:
        """Which positions have any of the terms. Filters recur, so the last few long ones are kept."""
        if (found := self._having.get(terms)) is None:
            found = np.zeros(len(self.ids), bool)
            found[self.find(terms).units] = True
            if np.count_nonzero(found) > len(found) // 100:
                self._having = dict([*self._having.items(), (terms, found)][-_FILTERS_KEPT:])
        return found

    def find(self, terms: Sequence[int]) -> Matches:
        wanted, base = [], 0
        keys = np.array(terms, np.uint64)
        for segment, head, _ in self.segments:
            for number, after in enumerate(head.first_terms.searchsorted(keys, "right").tolist()):
                if after:
                    wanted.append((number, segment << PAGE_BITS | after - 1, base))
            base += len(head.ids)
        read = self._store.pages(list({page for _, page, _ in wanted}))
        matches = pages.find([(number, terms[number], read[page], base) for number, page, base in wanted])
        if self.corpus.size == len(self.ids) or not len(matches.units):
            return matches
        live = self.live[matches.units]
        sizes = np.add.reduceat(live, matches.sizes.cumsum() - matches.sizes, dtype=np.intp)
        return matches._replace(sizes=sizes, units=matches.units[live], counts=matches.counts[live])

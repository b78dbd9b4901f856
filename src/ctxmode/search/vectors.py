"""Each passage's meaning as a vector, stored beside the index and held in memory for search."""

import threading

import numpy as np
from numpy.typing import NDArray

from ctxmode.models.embeddings import Embedder
from ctxmode.search.index import Index
from ctxmode.search.view import View

_BATCH = 128


class Vectors:
    def __init__(self, index: Index, embedder: Embedder) -> None:
        self._index, self._embedder = index, embedder
        self._ids, self._rows = np.empty(0, np.int64), np.empty((0, 0), np.float32)
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        """Embed the passages that have no vector yet, once among all processes."""
        segments = self._index.segments
        while (state := segments.state()).embedder != self._embedder.name or state.embedded < state.next_unit:
            with segments.database.writing():
                state = segments.state()
                if state.embedder != self._embedder.name:
                    segments.clear_vectors()
                    state.embedder, state.embedded = self._embedder.name, 0
                ids = segments.unit_ids_from(state.embedded, _BATCH)
                found = self._index.passages(ids)
                rows = self._embedder.embed([f"{one.title}\n{one.text}".strip() for one in found.values()])
                segments.add_vectors(zip(found, (row.astype("<f2").tobytes() for row in rows), strict=True))
                state.embedded = ids[-1] + 1 if len(ids) == _BATCH else state.next_unit
                segments.save(state)

    def similarities(self, view: View, question: str) -> NDArray[np.float32]:
        """Each position's cosine with the question; 0 for one that is removed or has no vector."""
        with self._lock:
            while stored := self._index.segments.vectors_after(int(self._ids[-1]) if len(self._ids) else -1):
                new = np.frombuffer(b"".join(data for _, data in stored), "<f2").reshape(len(stored), -1)
                self._rows = np.concatenate([self._rows, new]) if len(self._ids) else new.astype(np.float32)
                self._ids = np.concatenate([self._ids, [number for number, _ in stored]])
            ids, rows = self._ids, self._rows
        if not len(ids):
            return np.zeros(len(view.ids), np.float32)
        at = ids.searchsorted(view.ids).clip(max=len(ids) - 1)
        asked = self._embedder.embed([question], is_query=True)[0]
        return np.asarray((rows @ asked)[at] * (view.live & (ids[at] == view.ids)))

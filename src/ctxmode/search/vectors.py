"""Each passage's meaning as a vector, stored beside the index and held in memory for search."""

import threading

import numpy as np
from numpy.typing import NDArray

from ctxmode.models.embeddings import Embedder
from ctxmode.search.index import Index
from ctxmode.search.view import View
from ctxmode.store.segments import IndexState

_PASSAGES_AT_ONCE = 128
_STORED_TYPE = "<f2"


class Vectors:
    """One index's vectors."""

    def __init__(self, index: Index, embedder: Embedder) -> None:
        self._index = index
        self._embedder = embedder
        self._ids = np.empty(0, np.int64)
        self._rows = np.empty((0, 0), np.float32)
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        """Embed the passages that have no vector yet, once among all processes."""
        segments = self._index.segments
        while self._is_behind(segments.state()):
            with segments.database.writing():
                state = segments.state()
                self._embed_some(state)
                segments.save(state)

    def similarities(self, view: View, question: str) -> NDArray[np.float32]:
        """Each position's cosine with the question; 0 for one that is removed or has no vector."""
        with self._lock:
            self._load_new()
            ids = self._ids
            rows = self._rows
        if not len(ids):
            return np.zeros(len(view.ids), np.float32)
        cosines = rows @ self._embedder.embed([question], is_query=True)[0]
        places = ids.searchsorted(view.ids).clip(max=len(ids) - 1)
        has_vector = view.live & (ids[places] == view.ids)
        return np.asarray(cosines[places] * has_vector)

    def _is_behind(self, state: IndexState) -> bool:
        return state.embedder != self._embedder.name or state.embedded < state.next_unit

    def _embed_some(self, state: IndexState) -> None:
        segments = self._index.segments
        if state.embedder != self._embedder.name:
            segments.clear_vectors()
            state.embedder = self._embedder.name
            state.embedded = 0
        ids = segments.unit_ids_from(state.embedded, _PASSAGES_AT_ONCE)
        passages = self._index.passages(ids)
        texts = [f"{passage.title}\n{passage.text}".strip() for passage in passages.values()]
        vectors = [row.astype(_STORED_TYPE).tobytes() for row in self._embedder.embed(texts)]
        segments.add_vectors(zip(passages, vectors, strict=True))
        is_last_batch = len(ids) < _PASSAGES_AT_ONCE
        state.embedded = state.next_unit if is_last_batch else ids[-1] + 1

    def _load_new(self) -> None:
        while True:
            last_id = int(self._ids[-1]) if len(self._ids) else -1
            stored = self._index.segments.vectors_after(last_id)
            if not stored:
                return
            data = b"".join(vector for _, vector in stored)
            rows = np.frombuffer(data, _STORED_TYPE).reshape(len(stored), -1).astype(np.float32)
            self._rows = np.concatenate([self._rows, rows]) if len(self._ids) else rows
            self._ids = np.concatenate([self._ids, [number for number, _ in stored]])

"""A workspace's search: its hot index, the archive's, and their vectors."""

from collections.abc import Mapping
from functools import partial

from ctxmode.errors import Unavailable, warn
from ctxmode.models.embeddings import embedder
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.postings import values_of
from ctxmode.search.index import Index
from ctxmode.search.large import may_be_for
from ctxmode.search.query import search
from ctxmode.search.request import SearchRequest
from ctxmode.search.settings import SearchSettings
from ctxmode.search.vectors import Vectors
from ctxmode.settings.files import Settings
from ctxmode.sources.library import Library
from ctxmode.store.opening import Store
from ctxmode.store.segments import DamagedIndex
from ctxmode.types import Hit, as_field


class Searcher:
    """Catches the indexes up, and asks them."""

    def __init__(self, settings: Settings, store: Store, library: Library) -> None:
        self._store = store
        self._library = library
        self.settings = settings.section("search", SearchSettings)
        self.hot = Index(store, library, cold=False)
        self.cold = Index(store, library, cold=True)
        model = embedder(settings)
        self._vectors = {index: Vectors(index, model) for index in (self.hot, self.cold)} if model else {}

    def search(self, request: SearchRequest, *, catch_up: bool = True) -> list[Hit]:
        """The best hits. Without `catch_up`, of what is indexed already."""
        try:
            hits = self._search(request, catch_up)
        except DamagedIndex:
            for index in self._indexes(request.archived):
                index.reset()
            hits = self._search(request, catch_up)
        self._library.touch([hit.handle for hit in hits])
        return hits

    def catch_up(self, *, archived: bool = False, thorough: bool = False) -> None:
        """Index what is new. `thorough` covers the archive, and leaves no trace of what was removed."""
        self._library.take_inbox()
        for index in self._indexes(archived or thorough):
            try:
                index.catch_up(thorough=thorough)
            except DamagedIndex:
                index.reset()
                index.catch_up()
            if index in self._vectors:
                self._vectors[index].catch_up()

    def purge(self) -> None:
        """Leave no trace of what was removed, without indexing anything."""
        for index in self._indexes(archived=True):
            try:
                index.purge()
            except DamagedIndex:
                index.reset()

    def _search(self, request: SearchRequest, catch_up: bool) -> list[Hit]:
        indexes = self._indexes(request.archived)
        try:
            if catch_up:
                self.catch_up(archived=request.archived)
                for index in indexes:
                    index.index_deferred(partial(may_be_for, request))
            elif self.hot.is_foreign():
                return []
        except Unavailable:
            if not self._store.is_read_only or any(index.is_foreign() for index in indexes):
                raise
            warn("the workspace cannot be written from here, so its newest outputs were not searched.")
        ranking = self._ranking(request.where)
        hits = []
        for index in indexes:
            vectors = self._vectors.get(index)
            hits += search(index, request, vectors=vectors, ranking=ranking, settings=self.settings)
        if len(indexes) > 1:  # each has its own statistics, so only relevance compares across them
            hits.sort(key=lambda hit: -hit.relevance)
        return hits[: request.limit]

    def _ranking(self, where: Mapping[str, object]) -> Bm25:
        """A search within one mode's sources is ranked as that mode ranks."""
        modes = set(values_of(as_field(where.get("mode", []))))
        if len(modes) != 1:
            return self.settings
        return self._library.modes.ranking(modes.pop()) or self.settings

    def _indexes(self, archived: bool) -> list[Index]:
        if archived and self._store.sources.listing.has_cold():
            return [self.hot, self.cold]
        return [self.hot]

"""A workspace's search: its hot index, the archive's, and their vectors."""

from collections.abc import Callable, Mapping

from ctxmode.errors import Unavailable, warn
from ctxmode.models.embeddings import embedder
from ctxmode.ranking.postings import values_of
from ctxmode.search.index import Index
from ctxmode.search.query import Asked, search
from ctxmode.search.settings import SearchSettings
from ctxmode.search.vectors import Vectors
from ctxmode.settings.files import Settings
from ctxmode.sources.library import Library
from ctxmode.sources.modes import Modes
from ctxmode.store.opening import Store
from ctxmode.types import Hit, Metadata, as_field


class Searcher:
    def __init__(self, settings: Settings, store: Store, library: Library, modes: Modes) -> None:
        self._store, self._library, self._modes = store, library, modes
        self.settings = settings.section("search", SearchSettings)
        self.hot, self.cold = (Index(store, library, modes, cold=cold) for cold in (False, True))
        model = embedder(settings)
        self._vectors = {index: Vectors(index, model) for index in (self.hot, self.cold)} if model else {}

    def search(
        self,
        text: str,
        limit: int,
        where: Mapping[str, object],
        archived: bool,
        may_show: Callable[[Metadata], bool],
        explain: bool,
    ) -> list[Hit]:
        try:
            self.catch_up(archived=archived)
        except Unavailable:
            if not self._store.is_read_only:
                raise
            warn("the workspace cannot be written from here, so its newest outputs were not searched.")
        named = set(values_of(as_field(where.get("mode", []))))
        own_ranking = self._modes.ranking(named.pop()) if len(named) == 1 else None
        ranking = own_ranking or self.settings
        asked = Asked(text, limit, where, ranking, self.settings, may_show, explain)
        found = [search(index, self._vectors.get(index), asked) for index in self._indexes(archived)]
        # Each index has its own statistics, so only relevance compares across them.
        hits = (
            found[0]
            if len(found) == 1
            else sorted(found[0] + found[1], key=lambda hit: -hit.relevance)[:limit]
        )
        self._library.touch([hit.handle for hit in hits])
        return hits

    def catch_up(self, *, archived: bool = False, thorough: bool = False) -> None:
        """Index what is new. `thorough` covers the archive, and leaves no trace of what was removed."""
        self._library.take_inbox()
        for index in self._indexes(archived or thorough):
            index.catch_up(thorough=thorough)
            if index in self._vectors:
                self._vectors[index].catch_up()

    def drop_removed(self) -> None:
        for index in self._indexes(archived=True):
            index.drop_removed()

    def _indexes(self, archived: bool) -> list[Index]:
        return [self.hot, self.cold] if archived and self._store.sources.listing.has_cold() else [self.hot]

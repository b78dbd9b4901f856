"""Searches a project's files together with what its workspace keeps, and shows nothing that is stale."""

import dataclasses
import os
from collections.abc import Callable
from heapq import merge
from pathlib import Path

from msgspec.structs import replace

from ctxmode.connectors import files
from ctxmode.errors import Unavailable
from ctxmode.search.adding import Adder
from ctxmode.search.request import SearchRequest
from ctxmode.search.searcher import Searcher
from ctxmode.search.tree import MOST_FILES, WorkingTree
from ctxmode.settings import places
from ctxmode.types import Hit, Metadata

WAIT_SECONDS = 1.2
STILL_INDEXING = "Still indexing the project, so some files were not searched. Ask again."
_NOT_WRITABLE = "The project's index cannot be written from here, so changed files were not searched."
_TOO_LARGE = f"Only the project's first {MOST_FILES:,} files are searched. List others in an .ignore file."
_OUTPUT_SHARE = 0.6  # of its relevance that an earlier output keeps beside files, again for each before it


class ProjectSearch:
    """One search. `adder` acts as the workspace's owner."""

    def __init__(self, tree: WorkingTree, searcher: Searcher, adder: Adder) -> None:
        self._tree = tree
        self._adder = adder
        self._sources = adder.context.store.sources
        self._searcher = searcher
        self.note = ""
        """Why the answer may be incomplete."""

    def catch_up(self, seconds: float | None = WAIT_SECONDS) -> None:
        """Read again whatever has changed: the files that were added, and the project's own."""
        try:
            self._adder.refresh()
            if self._tree.is_project and not self._tree.catch_up(seconds):
                self.note = STILL_INDEXING
            elif self._tree.is_too_large:
                self.note = _TOO_LARGE
        except Unavailable:
            if os.access(places.data_folder(), os.W_OK) and not self._adder.context.store.is_read_only:
                raise
            self.note = _NOT_WRITABLE

    def hits(self, request: SearchRequest) -> list[Hit]:
        """The hits of both, best first."""
        kept = self._searcher.search(_narrowed(request, self._is_fresh))
        return _merged(self._tree_hits(request), kept)[: request.limit]

    def _tree_hits(self, request: SearchRequest) -> list[Hit]:
        if not self._tree.is_project:
            return []
        request = _narrowed(request, lambda metadata: self._tree.is_current(metadata.origin))
        try:
            hits = self._tree.searcher.search(request, catch_up=False)
        except Unavailable:
            if self.note == _NOT_WRITABLE:  # then it may never have been made
                return []
            raise
        # The workspace has its own copy of a file that was added, read as its owner chose.
        hits = [hit for hit in hits if not self._is_added(files.origin_of(self._tree.root / hit.name))]
        return [replace(hit, handle=hit.name) for hit in hits]

    def _is_fresh(self, metadata: Metadata) -> bool:
        """Whether one of the workspace's sources is still the one to show of its origin."""
        origin = metadata.origin
        if not origin.startswith("file:"):
            return True
        path = Path(origin.removeprefix("file:"))
        is_inside = self._tree.is_project and path.is_relative_to(self._tree.root)
        is_added = self._is_added(origin)
        if not os.path.isfile(path):
            # A document outlasts its file, unless it only came with one of the project's folders.
            is_snapshot = metadata.kind == "outputs" and not is_added
            return not is_inside or is_snapshot or self._adder.was_named(origin)
        if is_added:
            return self._sources.listing.handle_of(origin, files.stamp_of(path.stat())) is not None
        return not (is_inside and self._tree.holds(origin))  # it was only sliced once

    def _is_added(self, origin: str) -> bool:
        return self._sources.listing.is_kept(origin)


def _narrowed(request: SearchRequest, accepts: Callable[[Metadata], bool]) -> SearchRequest:
    return dataclasses.replace(
        request, may_show=lambda metadata: request.may_show(metadata) and accepts(metadata)
    )


def _merged(current: list[Hit], kept: list[Hit]) -> list[Hit]:
    """Each list keeps its order, as only relevance compares across indexes. Outputs make way for files."""
    if not current:
        return kept
    outputs = [hit for hit in kept if hit.kind == "outputs"]
    lists = [
        [(hit.relevance, hit) for hit in current],
        [(hit.relevance, hit) for hit in kept if hit.kind != "outputs"],
        [(hit.relevance * _OUTPUT_SHARE**rank, hit) for rank, hit in enumerate(outputs, 1)],
    ]
    return [hit for _, hit in merge(*lists, key=lambda ranked: -ranked[0])]

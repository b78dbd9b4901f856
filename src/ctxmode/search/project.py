"""Searches a project's files together with what its workspace keeps, and shows nothing that is stale."""

import os
from collections.abc import Callable
from heapq import merge
from pathlib import Path

from msgspec.structs import replace

from ctxmode.connectors import files
from ctxmode.errors import Unavailable
from ctxmode.search.adding import Adder
from ctxmode.search.tree import MOST_FILES, WorkingTree
from ctxmode.settings import places
from ctxmode.types import Hit, Metadata

Search = Callable[[Callable[[Metadata], bool]], list[Hit]]
"""Asks one index the question, given which sources it may show."""

WAIT_SECONDS = 1.2
STILL_INDEXING = "Still indexing the project, so some files were not searched. Ask again."
_NOT_WRITABLE = "The project's index cannot be written from here, so changed files were not searched."
_TOO_LARGE = f"Only the project's first {MOST_FILES:,} files are searched. List others in an .ignore file."
_OUTPUT_SHARE = 0.6  # of its relevance that an earlier output keeps beside files, again for each before it


class ProjectSearch:
    """One search. `adder` acts as the owner, and `may_show` is the caller's."""

    def __init__(self, tree: WorkingTree, adder: Adder, may_show: Callable[[Metadata], bool]) -> None:
        self._tree = tree
        self._adder = adder
        self._sources = adder.context.store.sources
        self._may_show = may_show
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

    def hits(self, *, in_workspace: Search, in_tree: Search) -> list[Hit]:
        """The hits of both, best first."""
        kept = in_workspace(self._may_show_kept)
        current = []
        if self._tree.is_project:
            try:
                current = in_tree(self._may_show_current)
            except Unavailable:
                if self.note != _NOT_WRITABLE:  # then it may never have been made
                    raise
        # The workspace has its own copy of a file that was added, read as its owner chose.
        current = [hit for hit in current if not self._is_added(files.origin_of(self._tree.root / hit.name))]
        return _merged([replace(hit, handle=hit.name) for hit in current], kept)

    def _may_show_current(self, metadata: Metadata) -> bool:
        return self._may_show(metadata) and self._tree.is_current(metadata.origin)

    def _may_show_kept(self, metadata: Metadata) -> bool:
        if not self._may_show(metadata):
            return False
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

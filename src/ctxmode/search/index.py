"""Keeps the index level with the list of searchable sources. It can always be rebuilt from them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ctxmode.ranking.pages import paginate
from ctxmode.ranking.postings import MAX_UNITS, filter_term, invert, values_of
from ctxmode.ranking.scoring import field_number
from ctxmode.search.code_marks import marks_of
from ctxmode.search.large import LARGE_CAPTURE_BYTES
from ctxmode.search.merging import merge, next_merge
from ctxmode.search.passages import LONGEST, passages
from ctxmode.search.view import Segment, View, load_segments
from ctxmode.sources.library import Library
from ctxmode.store.blobs import ARCHIVE
from ctxmode.store.opening import Store
from ctxmode.store.segments import IndexState, Segments
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Metadata, Unit

ANALYSIS = "3"  # an index that was made another way is rebuilt
FACETS = {"kind": ("code", "docs", "outputs", "memory"), "mode": (), "path": ()}
_FETCH_BYTES = 4 << 20  # of sources, for one commit
_SEGMENT_BYTES = 4_500_000  # of text, for one new segment
_LONGEST_NAME = 120


class Passage(NamedTuple):
    """An indexed unit, as it is shown."""

    handle: str
    metadata: Metadata
    title: str
    text: str
    lines: str
    fields: dict[str, FieldValue]


class _Pending(NamedTuple):
    entry: int
    unit: Unit
    is_whole: bool
    metadata: Metadata
    is_first: bool = True


def facets(metadata: Metadata) -> dict[str, FieldValue]:
    """What every passage of a source can be filtered by, beside its own fields."""
    known: dict[str, FieldValue] = {"kind": metadata.kind, "mode": metadata.mode or "digest"}
    if metadata.origin.startswith("file:"):
        parts = metadata.name.split("/")
        known["path"] = ["/".join(parts[:end]) for end in range(len(parts), 0, -1) if parts[end - 1]]
    return known


class Index:
    """The hot index, or with `cold` the archive's. Any number of processes may share it."""

    def __init__(self, store: Store, library: Library, *, cold: bool) -> None:
        self._store = store
        self._listing = store.sources.listing
        self._library = library
        self._cold = cold
        self._view: View | None = None

    @cached_property
    def segments(self) -> Segments:
        return Segments(self._store.part("index", ARCHIVE if self._cold else ""))

    # Reading

    @contextmanager
    def current(self) -> Iterator[View]:
        """A consistent view of all that is indexed."""
        with self.segments.database.reading():
            view = self._view
            state = self.segments.state()
            if view is None or view.state != state:
                view = View(self.segments, state, self._known_segments())
                self._view = view
            yield view

    def passages(self, ids: Sequence[int]) -> dict[int, Passage]:
        """Units as they are shown, in the order of their ids. One whose source is gone is left out."""
        units = self.segments.units(ids)
        listed = self._listing.at_entries(list({entry for entry, _ in units.values()}))
        units = {number: (entry, unit) for number, (entry, unit) in units.items() if entry in listed}
        # A unit that is its whole source has no text of its own.
        sources = self._library.get([listed[entry][0] for entry, unit in units.values() if not unit.text])
        found = {}
        for number, (entry, unit) in sorted(units.items()):
            handle, metadata = listed[entry]
            if unit.text:
                found[number] = _passage(handle, metadata, unit)
            elif handle in sources:
                whole = _whole(sources[handle])
                filled = replace(unit, text=whole.text, last=whole.last)
                found[number] = _passage(handle, sources[handle].metadata, filled)
        return found

    def is_foreign(self) -> bool:
        """Whether what it holds was made another way, or from another store, and must not be shown."""
        return self._is_foreign(self.segments.state())

    # Writing

    def catch_up(self, *, thorough: bool = False) -> None:
        """Index what is new. `thorough` also rewrites every segment that still holds a removed unit."""
        if not thorough and not self._is_behind(self.segments.state()):
            return
        while self._index_some():
            pass
        while self._merge_some(thorough=thorough):
            pass

    def index_deferred(self, is_wanted: Callable[[Source], bool]) -> None:
        """Index the large captures that are wanted now, or have been added for good since."""
        deferred = self.segments.state().deferred
        if not deferred:
            return
        for entry, (handle, metadata) in self._listing.at_entries(deferred).items():
            source = self._library.get([handle]).get(handle)
            if source is None or not (self._listing.is_kept(metadata.origin) or is_wanted(source)):
                continue
            with self.segments.database.writing():
                state = self.segments.state()
                if entry in state.deferred:  # or another process has just done it
                    state.deferred = list(self._listing.at_entries(state.deferred).keys() - {entry})
                    self._write_units(state, self._units(entry, source))
            while self._merge_some(thorough=False):
                pass

    def purge(self) -> None:
        """Leave no trace of what is no longer listed, its terms included, without indexing anything."""
        self._drop_unlisted()
        while self._merge_some(thorough=True):
            pass

    def reset(self) -> None:
        """Empty it, so that the next catch-up builds it anew."""
        with self.segments.database.writing():
            state = self.segments.state()
            self.segments.clear()
            # The numbers go on, as other processes know segments and vectors by them.
            self.segments.save(IndexState(generation=state.generation, next_unit=state.next_unit))

    def _is_foreign(self, state: IndexState) -> bool:
        if not state.analysis:  # it is empty
            return False
        return state.analysis != ANALYSIS or not self._listing.has_mark(state.mark)

    def _is_behind(self, state: IndexState) -> bool:
        return self._is_foreign(state) or self._listing.changed_since(state.entry, self._cold)

    def _commit(self, state: IndexState) -> None:
        state.analysis = ANALYSIS
        state.mark = self._listing.next_mark(state.mark, self._cold)
        self.segments.save(state)

    def _known_segments(self) -> Sequence[Segment]:
        return self._view.segments if self._view else ()

    def _drop_unlisted(self) -> None:
        with self.segments.database.writing():
            if self.is_foreign():
                self.reset()
            dropped = self._listing.dropped(self._cold)
            removed = self.segments.delete_units(dropped)
            if removed:
                for segment in load_segments(self.segments, self._known_segments()):
                    is_removed = np.isin(segment.head.ids, removed)
                    if is_removed.any():
                        self.segments.set_removals(segment.id, np.flatnonzero(is_removed | ~segment.live))
                self._commit(self.segments.state())
        if dropped:
            self._listing.forget_dropped(dropped)

    def _index_some(self) -> bool:
        """Commit some of the work, if there is any. The write lock lets only one process do it."""
        self._drop_unlisted()
        with self.segments.database.writing():
            state = self.segments.state()
            if self._is_foreign(state):
                return True  # the next round empties it
            if not self._is_behind(state):
                return False
            self._write_units(state, self._next_units(state))
        return True

    def _write_units(self, state: IndexState, units: Iterator[_Pending]) -> None:
        batch: list[_Pending] = []
        size = 0
        for pending in units:
            batch.append(pending)
            size += len(pending.unit.text.encode("utf-8", "replace"))
            if len(batch) == MAX_UNITS or size > _SEGMENT_BYTES:
                self._write_segment(state, batch)
                batch = []
                size = 0
        if batch:
            self._write_segment(state, batch)
        self._commit(state)

    def _next_units(self, state: IndexState) -> Iterator[_Pending]:
        """The units of the next few listed sources. `state.entry` follows along."""
        handles = {}
        total = 0
        for entry, handle, size, is_kept in self._listing.after(state.entry, self._cold, MAX_UNITS):
            state.entry = entry
            if size > LARGE_CAPTURE_BYTES and not is_kept:
                state.deferred.append(entry)
                continue
            handles[entry] = handle
            total += size
            if total > _FETCH_BYTES:
                break
        sources = self._library.get(list(handles.values()), or_skip=True)
        unread = [handle for handle in handles.values() if handle not in sources]
        if unread:
            self._listing.unstamp(unread)  # rows of a database that is away; its next sync brings them in
        for entry, handle in handles.items():
            if handle in sources:
                yield from self._units(entry, sources.pop(handle))

    def _units(self, entry: int, source: Source) -> Iterator[_Pending]:
        metadata = source.metadata
        is_short = len(source.head(LONGEST + 1)) <= LONGEST
        is_plain_text = metadata.origin.startswith("text:") and not metadata.mode
        # A row is one passage however long, as none of its text is stored.
        if metadata.is_row or (is_short and is_plain_text):
            return iter([_Pending(entry, _whole(source), True, metadata)])
        try:
            units = self._library.modes.units(source)
        except Exception as error:  # one source that its mode cannot read must not stop every search
            logging.getLogger("ctxmode").info("%s is indexed as plain text: %r", source.handle, error)
            units = [_whole(source)]
        whole_text = _whole(source).text if is_short else None
        # The source itself is let go here, as it can be large.
        return (
            _Pending(entry, unit, unit.text == whole_text, metadata, is_first=not number)
            for number, unit in enumerate(passages(units))
        )

    def _write_segment(self, state: IndexState, batch: list[_Pending]) -> None:
        units = []
        filters = []
        for pending in batch:
            unit = _as_indexed(pending.unit, pending.metadata)
            units.append(unit)
            marks = marks_of(pending.metadata, pending.unit, is_first=pending.is_first)
            filters.append(marks + _filter_terms(facets(pending.metadata) | (unit.fields or {})))
        postings, lengths = invert(units, lambda name: field_number(state.fields, name), filters)
        ids = np.arange(state.next_unit, state.next_unit + len(batch), dtype=np.int64)
        stored = ((pending.entry, pending.unit, pending.is_whole) for pending in batch)
        self.segments.add_units(state.next_unit, stored)
        state.next_unit += len(batch)
        state.generation += 1
        self.segments.write(state.generation, ids=ids, lengths=lengths, pages=[paginate(postings)])

    def _merge_some(self, *, thorough: bool) -> bool:
        with self.segments.database.writing():
            neighbours = next_merge(load_segments(self.segments, self._known_segments()), thorough=thorough)
            if neighbours:
                state = self.segments.state()
                self.segments.save(state)
                merge(self.segments, neighbours, state.generation)
        return bool(neighbours)


def _whole(source: Source) -> Unit:
    text = source.text.rstrip("\n")
    return Unit(text, 1, text.count("\n") + 1)


def _passage(handle: str, metadata: Metadata, unit: Unit) -> Passage:
    titles = dict.fromkeys(filter(None, (metadata.title, unit.title)))
    fields = metadata.fields | (unit.fields or {})
    return Passage(handle, metadata, " > ".join(titles), unit.text, unit.lines, fields)


def _as_indexed(unit: Unit, metadata: Metadata) -> Unit:
    """A passage is also found by its source's title, name and fields."""
    titles = [metadata.title]
    if unit.title != metadata.title:
        titles.append(unit.title)
    if not metadata.origin.startswith(("text:", "row:")):
        titles.append(metadata.name[-_LONGEST_NAME:])
    return replace(unit, title=" ".join(filter(None, titles)), fields=metadata.fields | (unit.fields or {}))


def _filter_terms(fields: dict[str, FieldValue]) -> list[int]:
    return [filter_term(name, text) for name, value in fields.items() for text in values_of(value)]

"""Keeps the index level with the list of searchable sources. It can always be rebuilt from them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ctxmode.ranking.pages import paginate
from ctxmode.ranking.postings import MAX_UNITS, filter_term, invert, values_of
from ctxmode.ranking.scoring import field_number
from ctxmode.search.merging import merge, next_merge
from ctxmode.search.passages import LONGEST, passages
from ctxmode.search.view import View, load_segments
from ctxmode.sources.library import Library
from ctxmode.sources.modes import Modes
from ctxmode.store.blobs import ARCHIVE
from ctxmode.store.opening import Store
from ctxmode.store.segments import IndexState, Segments
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Metadata, Unit

ANALYSIS = "2"  # an index that was made another way is rebuilt
FACETS = {"kind": ("code", "docs", "outputs", "memory"), "mode": (), "path": ()}
_FETCH_BYTES = 4 << 20
_BATCH_BYTES = 4_500_000


class _Pending(NamedTuple):
    entry: int
    unit: Unit
    is_whole: bool
    metadata: Metadata


def facets(metadata: Metadata) -> dict[str, FieldValue]:
    """What every passage of a source can be filtered by, beside its own fields."""
    known: dict[str, FieldValue] = {"kind": metadata.kind, "mode": metadata.mode or "digest"}
    if metadata.origin.startswith("file:"):
        parts = metadata.name.split("/")
        known["path"] = ["/".join(parts[:end]) for end in range(len(parts), 0, -1) if parts[end - 1]]
    return known


class Passage(NamedTuple):
    handle: str
    metadata: Metadata
    title: str
    text: str
    lines: str
    fields: dict[str, FieldValue]


class Index:
    def __init__(self, store: Store, library: Library, modes: Modes, *, cold: bool) -> None:
        self._store, self._listing = store, store.sources.listing
        self._library, self._modes, self._cold = library, modes, cold
        self._view: View | None = None

    @cached_property
    def segments(self) -> Segments:
        return Segments(self._store.part("index", ARCHIVE if self._cold else ""))

    def passages(self, ids: Sequence[int]) -> dict[int, Passage]:
        """Units as they are shown, in the order of their ids. One whose source is gone is left out."""
        units = self.segments.units(ids)
        listed = self._listing.abouts(list({entry for entry, _ in units.values()}))
        whole = self._library.get(
            [listed[e][0] for e, unit in units.values() if not unit.text and e in listed]
        )
        found = {}
        for number, (entry, unit) in sorted(units.items()):
            if entry in listed and (unit.text or listed[entry][0] in whole):
                handle, metadata = listed[entry]
                if not unit.text:
                    metadata, now = whole[handle].metadata, _whole(whole[handle])
                    unit.text, unit.last = now.text, now.last
                title = " > ".join(dict.fromkeys(filter(None, (metadata.title, unit.title))))
                found[number] = Passage(
                    handle, metadata, title, unit.text, unit.lines, metadata.fields | (unit.fields or {})
                )
        return found

    @contextmanager
    def current(self) -> Iterator[View]:
        """A consistent view of all that is indexed."""
        with self.segments.database.reading():
            view, state = self._view, self.segments.state()
            if view is None or view.state != state:
                view = self._view = View(self.segments, state, view.segments if view else ())
            yield view

    def catch_up(self, *, thorough: bool = False) -> None:
        """Index what is new. `thorough` also rewrites every segment that still holds a removed unit."""
        if not thorough and not self._is_behind(self.segments.state()):
            return
        while self._step():
            pass
        while self._merge_some(thorough):
            pass

    def drop_removed(self) -> None:
        """Delete the passages of what is no longer listed, without indexing anything."""
        if dropped := self._listing.dropped(self._cold):
            with self.segments.database.writing():
                if removed := self.segments.delete_units(dropped):
                    for segment in load_segments(self.segments, self._view.segments if self._view else ()):
                        if (gone := np.isin(segment.head.ids, removed)).any():
                            self.segments.set_removals(segment.id, np.flatnonzero(gone | ~segment.live))
                    self.segments.save(self.segments.state())
            self._listing.forget_dropped(dropped)

    def _is_behind(self, state: IndexState) -> bool:
        return self._listing.changed_since(state.entry if state.analysis == ANALYSIS else 0, self._cold)

    def _step(self) -> bool:
        """Commit some of the work. The write lock makes sure that only one process does it."""
        self.drop_removed()
        with self.segments.database.writing():
            state = self.segments.state()
            if not self._is_behind(state):
                return False
            if state.analysis != ANALYSIS:
                self.segments.clear()
                state = IndexState(ANALYSIS, state.generation, next_unit=state.next_unit)
            batch: list[_Pending] = []
            size = 0
            for pending in self._next_units(state):
                batch.append(pending)
                size += len(pending.unit.text.encode("utf-8", "replace"))
                if len(batch) == MAX_UNITS or size > _BATCH_BYTES:
                    self._write(state, batch)
                    batch, size = [], 0
            self._write(state, batch)
            self.segments.save(state)
        return True

    def _next_units(self, state: IndexState) -> Iterator[_Pending]:
        listed, size = [], 0
        for entry, handle, own_size in self._listing.after(state.entry, self._cold, MAX_UNITS):
            listed.append((entry, handle))
            if (size := size + own_size) > _FETCH_BYTES:
                break
        sources = self._library.get([handle for _, handle in listed], or_skip=True)
        if unread := [handle for _, handle in listed if handle not in sources]:
            self._listing.unstamp(unread)  # rows of a database that is away; its next sync brings them in
        for entry, handle in listed:
            state.entry = entry
            if handle in sources:
                yield from self._units(entry, sources.pop(handle))

    def _units(self, entry: int, source: Source) -> Iterator[_Pending]:
        metadata, is_short = source.metadata, len(source.text) <= LONGEST
        # A row is one passage however long, as none of its text is stored.
        whole = _whole(source) if is_short or metadata.is_row else None
        if whole and (metadata.is_row or (metadata.origin.startswith("text:") and not metadata.mode)):
            return iter([_Pending(entry, whole, True, metadata)])
        try:
            units = self._modes.units(source)
        except Exception as error:  # one source that its mode cannot read must not stop every search
            logging.getLogger("ctxmode").info("%s is indexed as plain text: %r", source.handle, error)
            units = [_whole(source)]
        # The source itself is let go here, as it can be large.
        return (
            _Pending(entry, unit, bool(whole and unit.text == whole.text), metadata)
            for unit in passages(units)
        )

    def _write(self, state: IndexState, batch: list[_Pending]) -> None:
        if not batch:
            return
        units = [_as_indexed(pending.unit, pending.metadata) for pending in batch]
        filters = [
            [
                filter_term(name, one)
                for name, value in (facets(pending.metadata) | (unit.fields or {})).items()
                for one in values_of(value)
            ]
            for unit, pending in zip(units, batch, strict=True)
        ]
        postings, lengths = invert(units, lambda name: field_number(state.fields, name), filters)
        ids = np.arange(state.next_unit, state.next_unit + len(batch), dtype=np.int64)
        self.segments.add_units(state.next_unit, (pending[:3] for pending in batch))
        state.next_unit += len(batch)
        state.generation += 1
        self.segments.write(state.generation, ids, lengths, [paginate(postings)])

    def _merge_some(self, thorough: bool) -> bool:
        with self.segments.database.writing():
            known = self._view.segments if self._view else ()
            if neighbours := next_merge(load_segments(self.segments, known), thorough):
                state = self.segments.state()
                self.segments.save(state)
                merge(self.segments, neighbours, state.generation)
        return bool(neighbours)


def _whole(source: Source) -> Unit:
    text = source.text.rstrip("\n")
    return Unit(text, 1, text.count("\n") + 1)


def _as_indexed(unit: Unit, metadata: Metadata) -> Unit:
    """A passage is also found by its source's title, name and fields."""
    own = "" if unit.title == metadata.title else unit.title
    name = "" if metadata.origin.startswith(("text:", "row:")) else metadata.name[-120:]
    title = " ".join(filter(None, (metadata.title, own, name)))
    return replace(unit, title=title, fields=metadata.fields | (unit.fields or {}))

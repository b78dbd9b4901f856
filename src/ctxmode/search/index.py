"""Keeps the index level with the list of searchable sources. It can always be rebuilt from them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ctxmode.ranking.pages import paginate
from ctxmode.ranking.postings import MAX_UNITS, filter_term, invert, values_of
from ctxmode.ranking.scoring import field_number
from ctxmode.search.merging import merge, next_merge
from ctxmode.search.passages import LONGEST, passages
from ctxmode.search.view import View, load_segments
from ctxmode.store.opening import Store
from ctxmode.store.segments import IndexState, Segments
from ctxmode.text.source import Source
from ctxmode.types import About, FieldValue, Unit

ANALYSIS = "1"  # an index that was made another way is rebuilt
_BATCH_CHARACTERS = 1_500_000
_FETCH_BYTES = 4 << 20


class _Pending(NamedTuple):
    entry: int
    unit: Unit
    is_whole: bool
    about: About


def facets(about: About) -> dict[str, FieldValue]:
    """What every passage of a source can be filtered by, beside its own fields."""
    known: dict[str, FieldValue] = {"kind": about.kind, "mode": about.mode or "digest"}
    if about.origin.startswith("file:"):
        parts = about.name.split("/")
        known["path"] = ["/".join(parts[:end]) for end in range(len(parts), 0, -1) if parts[end - 1]]
    return known


class Index:
    def __init__(self, store: Store, units_of: Callable[[Source], list[Unit]]) -> None:
        self.sources, self.segments = store.sources, Segments(store.parts["index"])
        self._units_of = units_of
        self._view: View | None = None

    @contextmanager
    def current(self) -> Iterator[View]:
        """A consistent view that holds every write finished before now."""
        self.catch_up()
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

    def _is_behind(self, state: IndexState) -> bool:
        return self.sources.changed_since(state.entry if state.analysis == ANALYSIS else 0)

    def _step(self) -> bool:
        """Commit some of the work. The write lock makes sure that only one process does it."""
        with self.segments.database.writing():
            state = self.segments.state()
            if not self._is_behind(state):
                return False
            if state.analysis != ANALYSIS:
                self.segments.clear()
                state = IndexState(ANALYSIS, state.generation, next_unit=state.next_unit)
            dropped = self.sources.dropped()
            self._remove(dropped)
            batch: list[_Pending] = []
            size = 0
            for pending in self._next_units(state):
                batch.append(pending)
                size += len(pending.unit.text)
                if len(batch) == MAX_UNITS or size > _BATCH_CHARACTERS:
                    self._write(state, batch)
                    batch, size = [], 0
            self._write(state, batch)
            self.segments.save(state)
        if dropped:
            self.sources.forget_dropped(dropped)
        return True

    def _next_units(self, state: IndexState) -> Iterator[_Pending]:
        listed, size = [], 0
        for entry, handle, own_size in self.sources.listed_after(state.entry, MAX_UNITS):
            listed.append((entry, handle))
            if (size := size + own_size) > _FETCH_BYTES:
                break
        sources = self.sources.get([handle for _, handle in listed])
        for entry, handle in listed:
            state.entry = entry
            if source := sources.pop(handle, None):
                for unit in self._passages(source):
                    yield _Pending(entry, unit, unit.text == source.text.rstrip("\n"), source.about)

    def _passages(self, source: Source) -> Iterator[Unit]:
        about = source.about
        if about.origin.startswith("text:") and not about.mode and len(source.text) <= LONGEST:
            text = source.text.rstrip("\n")
            return iter([Unit(text, 1, text.count("\n") + 1, title=about.title, fields=about.fields or None)])
        return passages(self._units_of(source))

    def _write(self, state: IndexState, batch: list[_Pending]) -> None:
        if not batch:
            return
        units = [_as_indexed(pending.unit, pending.about) for pending in batch]
        filters = [
            [
                filter_term(name, one)
                for name, value in (facets(pending.about) | (unit.fields or {})).items()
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

    def _remove(self, entries: list[int]) -> None:
        if removed := self.segments.delete_units(entries):
            for segment in load_segments(self.segments):
                if (gone := np.isin(segment.head.ids, removed)).any():
                    self.segments.set_removals(segment.id, np.flatnonzero(gone | ~segment.live))

    def _merge_some(self, thorough: bool) -> bool:
        with self.segments.database.writing():
            known = self._view.segments if self._view else ()
            if neighbours := next_merge(load_segments(self.segments, known), thorough):
                state = self.segments.state()
                self.segments.save(state)
                merge(self.segments, neighbours, state.generation)
        return bool(neighbours)


def _as_indexed(unit: Unit, about: About) -> Unit:
    """A passage is also found by its source's title, name and fields."""
    own = "" if unit.title == about.title else unit.title
    name = "" if about.origin.startswith("text:") else about.name[-120:]
    title = " ".join(filter(None, (about.title, own, name)))
    return replace(unit, title=title, fields=about.fields | (unit.fields or {}))

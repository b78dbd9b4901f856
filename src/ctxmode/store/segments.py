"""The stored index: units, and their postings in segments that never change once written."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ctxmode.errors import Damaged
from ctxmode.store.blobs import compress, decompress
from ctxmode.store.database import Database, first_column, select_in
from ctxmode.types import FieldValue, Unit

_PAGE_BITS = 24
_PLANES = 4  # the bytes of a 32-bit number
_VECTORS_AT_ONCE = 100_000


class DamagedIndex(Damaged):
    """Part of the index cannot be read, so it has to be built again."""


class IndexState(msgspec.Struct):
    """How far an index has come."""

    analysis: str = ""
    """How its terms were made."""
    generation: int = 0
    """Grows with every change; a new segment takes it as its id."""
    entry: int = 0
    """The last entry of the searchable list that it holds."""
    next_unit: int = 0
    fields: list[str] = msgspec.field(default_factory=lambda: ["text"])
    embedder: str = ""
    embedded: int = 0
    """The units before this one have vectors."""
    mark: str = ""
    """What the list gave it at its last change. See `Listing.next_mark`."""
    deferred: list[int] = msgspec.field(default_factory=list)
    """The entries of large captures that it has passed over."""


class Head(NamedTuple):
    """What is read of a segment before any of its pages."""

    ids: NDArray[np.int64]
    lengths: NDArray[np.uint32]
    first_terms: NDArray[np.uint64]
    """The first term of each page."""


class _StoredUnit(NamedTuple):
    text: bytes
    """Compressed, or empty where the unit is its whole source."""
    first: int
    last: int
    column: int
    end_column: int
    title: str
    fields: dict[str, FieldValue] | None


_decode_state = msgspec.msgpack.Decoder(IndexState).decode
_decode_unit = msgspec.msgpack.Decoder(_StoredUnit).decode


def page_id(segment: int, number: int) -> int:
    """A page's id is its segment's, followed by its own number."""
    return segment << _PAGE_BITS | number


class Segments:
    """One index's tables."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def state(self) -> IndexState:
        rows = self.database.execute("SELECT state FROM index_state")
        return _decode_state(rows[0][0]) if rows else IndexState()

    def save(self, state: IndexState) -> None:
        """Store the state as a new generation."""
        state.generation += 1
        sql = "INSERT INTO index_state VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET state = excluded.state"
        self.database.execute(sql, (msgspec.msgpack.encode(state),))

    def clear(self) -> None:
        for table in ("units", "segments", "removals", "pages", "vectors"):
            self.database.execute(f"DELETE FROM {table}")

    # Units

    def add_units(self, first_id: int, units: Iterable[tuple[int, Unit, bool]]) -> None:
        """Store units, each with its entry and whether it is its whole source, which needs no copy."""
        rows = []
        for number, (entry, unit, is_whole) in enumerate(units, first_id):
            text = b"" if is_whole else compress(unit.text.encode("utf-8", "replace"))
            stored = (text, unit.first, unit.last, unit.column, unit.end_column, unit.title, unit.fields)
            rows.append((number, entry, msgspec.msgpack.encode(stored)))
        self.database.execute_many("INSERT INTO units VALUES (?, ?, ?)", rows)

    def units(self, ids: Sequence[int]) -> dict[int, tuple[int, Unit]]:
        """Each unit with its entry. Its text is empty where it is its whole source."""
        sql = "SELECT id, entry, data FROM units WHERE id IN (*)"
        found = {}
        for number, entry, data in select_in(self.database, sql, ids):
            stored = _decode_unit(data)
            text = _decompress(stored.text).decode() if stored.text else ""
            found[number] = (entry, Unit(text, *stored[1:]))
        return found

    def unit_ids_from(self, first: int, limit: int) -> list[int]:
        sql = "SELECT id FROM units WHERE id >= ? ORDER BY id LIMIT ?"
        return first_column(self.database.execute(sql, (first, limit)))

    def delete_units(self, entries: Sequence[int]) -> list[int]:
        """Delete the entries' units and vectors, and return their ids. Their postings stay until a merge."""
        sql = "DELETE FROM units WHERE entry IN (*) RETURNING id"
        ids = first_column(select_in(self.database, sql, entries))
        select_in(self.database, "DELETE FROM vectors WHERE id IN (*)", ids)
        return ids

    # Vectors

    def add_vectors(self, rows: Iterable[tuple[int, bytes]]) -> None:
        self.database.execute_many("INSERT INTO vectors VALUES (?, ?)", rows)

    def vectors_after(self, unit: int) -> list[tuple[int, bytes]]:
        sql = "SELECT id, data FROM vectors WHERE id > ? ORDER BY id LIMIT ?"
        return self.database.execute(sql, (unit, _VECTORS_AT_ONCE))

    def clear_vectors(self) -> None:
        self.database.execute("DELETE FROM vectors")

    # Segments

    def write(
        self,
        segment: int,
        *,
        ids: NDArray[np.int64],
        lengths: NDArray[np.uint32],
        pages: Iterable[Iterable[tuple[int, bytes]]],
    ) -> None:
        """Write a segment. Its pages come a batch at a time, each with its first term."""
        first_terms: list[int] = []
        for batch in pages:
            rows = []
            for term, page in batch:
                rows.append((page_id(segment, len(first_terms)), _pack_page(page)))
                first_terms.append(term)
            self.database.execute_many("INSERT INTO pages VALUES (?, ?)", rows)
        head = msgspec.msgpack.encode([ids.data, lengths.data, np.array(first_terms, "<u8").data])
        self.database.execute("INSERT INTO segments VALUES (?, ?)", (segment, compress(head)))

    def head(self, segment: int) -> Head:
        rows = self.database.execute("SELECT head FROM segments WHERE id = ?", (segment,))
        ids, lengths, first_terms = msgspec.msgpack.decode(_decompress(rows[0][0]))
        return Head(
            ids=np.frombuffer(ids, "<i8"),
            lengths=np.frombuffer(lengths, "<u4"),
            first_terms=np.frombuffer(first_terms, "<u8"),
        )

    def removals(self) -> dict[int, NDArray[np.uint32]]:
        """Every segment, with the places in it of the units that were removed."""
        rows = self.database.execute("SELECT id, units FROM segments LEFT JOIN removals ON segment = id")
        return {segment: np.frombuffer(units or b"", "<u4") for segment, units in rows}

    def set_removals(self, segment: int, places: NDArray[np.intp]) -> None:
        sql = "INSERT INTO removals VALUES (?, ?) ON CONFLICT (segment) DO UPDATE SET units = excluded.units"
        self.database.execute(sql, (segment, places.astype("<u4").tobytes()))

    def pages(self, ids: Sequence[int]) -> dict[int, bytes]:
        rows = select_in(self.database, "SELECT id, data FROM pages WHERE id IN (*)", ids)
        return {number: _unpack_page(data) for number, data in rows}

    def page_run(self, segment: int, start: int, end: int) -> list[bytes]:
        """A segment's pages from number `start`, up to but not including `end`."""
        sql = "SELECT data FROM pages WHERE id >= ? AND id < ? ORDER BY id"
        rows = self.database.execute(sql, (page_id(segment, start), page_id(segment, end)))
        return [_unpack_page(data) for (data,) in rows]

    def delete(self, segment: int) -> None:
        self.database.execute("DELETE FROM segments WHERE id = ?", (segment,))
        self.database.execute("DELETE FROM removals WHERE segment = ?", (segment,))
        bounds = (page_id(segment, 0), page_id(segment + 1, 0))
        self.database.execute("DELETE FROM pages WHERE id >= ? AND id < ?", bounds)


def _pack_page(page: bytes) -> bytes:
    """A page is 32-bit numbers, mostly small. With like bytes side by side, it packs twice as fast."""
    planes = np.ndarray((_PLANES, len(page) // _PLANES), np.uint8, page, order="F")
    return compress(planes.tobytes(), quickly=True)


def _unpack_page(data: bytes) -> bytes:
    planes = np.frombuffer(_decompress(data), np.uint8).reshape(_PLANES, -1)
    page = np.empty((planes.shape[1], _PLANES), np.uint8)
    for number in range(_PLANES):  # faster than transposing
        page[:, number] = planes[number]
    return page.tobytes()


def _decompress(data: bytes) -> bytes:
    try:
        return decompress(data)
    except Damaged:
        raise DamagedIndex("The search index is damaged. The next search builds it again.") from None

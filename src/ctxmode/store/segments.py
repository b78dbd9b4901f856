"""The stored index: units, and their postings in segments that never change once written."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ctxmode.store.compression import compress, decompress
from ctxmode.store.database import Database, select_in
from ctxmode.types import Unit

PAGE_BITS = 24  # a page's id is its segment's, followed by its own number


class IndexState(msgspec.Struct):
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


class Head(NamedTuple):
    ids: NDArray[np.int64]
    lengths: NDArray[np.uint32]
    first_terms: NDArray[np.uint64]
    """The first term of each page."""


_decode_state = msgspec.msgpack.Decoder(IndexState).decode
_decode_unit = msgspec.msgpack.Decoder(
    tuple[bytes, int, int, int, int, str, dict[str, str | list[str]] | None]
).decode


def _pack_page(page: bytes) -> bytes:
    """A page is 32-bit numbers, mostly small. With like bytes side by side, it packs twice as fast."""
    return compress(np.ndarray((4, len(page) // 4), np.uint8, page, order="F").tobytes(), quickly=True)


def _unpack_page(data: bytes) -> bytes:
    planes = np.frombuffer(decompress(data), np.uint8).reshape(4, -1)
    page = np.empty((planes.shape[1], 4), np.uint8)
    page[:, 0], page[:, 1], page[:, 2], page[:, 3] = planes  # faster than transposing
    return page.tobytes()


class Segments:
    def __init__(self, database: Database) -> None:
        self.database = database

    def state(self) -> IndexState:
        rows = self.database.execute("SELECT state FROM index_state")
        return _decode_state(rows[0][0]) if rows else IndexState()

    def save(self, state: IndexState) -> None:
        state.generation += 1
        sql = "INSERT INTO index_state VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET state = excluded.state"
        self.database.execute(sql, (msgspec.msgpack.encode(state),))

    def clear(self) -> None:
        for table in ("units", "segments", "removals", "pages", "vectors"):
            self.database.execute(f"DELETE FROM {table}")

    def add_units(self, first_id: int, units: Iterable[tuple[int, Unit, bool]]) -> None:
        """Store units with their entries. One that is its whole source needs no copy of its text."""
        rows = []
        for number, (entry, unit, is_whole) in enumerate(units, first_id):
            text = b"" if is_whole else compress(unit.text.encode("utf-8", "replace"))
            data = (text, unit.first, unit.last, unit.column, unit.end_column, unit.title, unit.fields)
            rows.append((number, entry, msgspec.msgpack.encode(data)))
        self.database.execute_many("INSERT INTO units VALUES (?, ?, ?)", rows)

    def units(self, ids: Sequence[int]) -> dict[int, tuple[int, Unit]]:
        """Each unit with its entry. Its text is empty where it is its whole source."""
        found = {}
        for number, entry, data in select_in(
            self.database, "SELECT id, entry, data FROM units WHERE id IN (*)", ids
        ):
            text, *rest = _decode_unit(data)
            found[number] = entry, Unit(decompress(text).decode() if text else "", *rest)  # type: ignore[arg-type]
        return found

    def unit_ids_from(self, first: int, limit: int) -> list[int]:
        sql = "SELECT id FROM units WHERE id >= ? ORDER BY id LIMIT ?"
        return [row[0] for row in self.database.execute(sql, (first, limit))]

    def delete_units(self, entries: Sequence[int]) -> list[int]:
        sql = "DELETE FROM units WHERE entry IN (*) RETURNING id"
        ids = [row[0] for row in select_in(self.database, sql, entries)]
        select_in(self.database, "DELETE FROM vectors WHERE id IN (*)", ids)
        return ids

    def add_vectors(self, rows: Iterable[tuple[int, bytes]]) -> None:
        self.database.execute_many("INSERT INTO vectors VALUES (?, ?)", rows)

    def vectors_after(self, unit: int) -> list[tuple[int, bytes]]:
        return self.database.execute(
            "SELECT id, data FROM vectors WHERE id > ? ORDER BY id LIMIT 100000", (unit,)
        )

    def clear_vectors(self) -> None:
        self.database.execute("DELETE FROM vectors")

    def write(
        self,
        segment: int,
        ids: NDArray[np.int64],
        lengths: NDArray[np.uint32],
        pages: Iterable[Iterable[tuple[int, bytes]]],
    ) -> None:
        """Write a segment, whose pages come a batch at a time."""
        first_terms: list[int] = []
        for batch in pages:
            rows = []
            for term, page in batch:
                rows.append((segment << PAGE_BITS | len(first_terms), _pack_page(page)))
                first_terms.append(term)
            self.database.execute_many("INSERT INTO pages VALUES (?, ?)", rows)
        head = msgspec.msgpack.encode([ids.data, lengths.data, np.array(first_terms, "<u8").data])
        self.database.execute("INSERT INTO segments VALUES (?, ?)", (segment, compress(head)))

    def head(self, segment: int) -> Head:
        data = self.database.execute("SELECT head FROM segments WHERE id = ?", (segment,))[0][0]
        ids, lengths, first_terms = msgspec.msgpack.decode(decompress(data))
        return Head(
            np.frombuffer(ids, "<i8"), np.frombuffer(lengths, "<u4"), np.frombuffer(first_terms, "<u8")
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

    def page_run(self, segment: int, low: int, high: int) -> list[bytes]:
        sql = "SELECT data FROM pages WHERE id >= ? AND id < ? ORDER BY id"
        start = segment << PAGE_BITS
        return [_unpack_page(row[0]) for row in self.database.execute(sql, (start + low, start + high))]

    def delete(self, segment: int) -> None:
        self.database.execute("DELETE FROM segments WHERE id = ?", (segment,))
        self.database.execute("DELETE FROM removals WHERE segment = ?", (segment,))
        bounds = (segment << PAGE_BITS, (segment + 1) << PAGE_BITS)
        self.database.execute("DELETE FROM pages WHERE id >= ? AND id < ?", bounds)

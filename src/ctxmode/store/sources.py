"""Sources, stored whole under their handles, from capture until they are deleted or expire."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from ctxmode.store.blobs import ARCHIVE, Blobs, digest_of
from ctxmode.store.database import Database, prefix_end, select_in
from ctxmode.store.listing import Listing, decode_metadata
from ctxmode.text.source import Source
from ctxmode.types import Metadata

_EXPIRED_NOTE_SECONDS = 180 * 86400
# Keys are digests, so a commit rewrites most pages of their indexes, however few rows it has.
_BATCH_BYTES = 24 << 20


class Incoming(NamedTuple):
    """A capture that is ready to be stored."""

    source: Source
    original: bytes
    digest: bytes
    key: str
    """It is searchable under this key, in place of whatever was before; "" for not at all."""
    keep: bool
    stamp: str
    captured: float = 0.0
    """When, if not now."""


class Version(NamedTuple):
    handle: str
    captured: float
    metadata: Metadata


class Sources:
    def __init__(self, database: Database, blobs: Blobs, heavy_modes: Collection[str]) -> None:
        self.database, self.blobs, self.listing = database, blobs, Listing(database)
        self._heavy_modes = heavy_modes

    def put(self, batch: Sequence[Incoming]) -> None:
        """Store a batch durably. No two of it may share a key."""
        contents, rows, now = {}, [], time.time()
        for number, (source, original, digest, _, keep, _, captured) in enumerate(batch):
            metadata = source.metadata
            shown = None if source.content == original else digest_of(source.content)
            shelf = metadata.mode if metadata.mode in self._heavy_modes else ""
            contents.update({digest: (original, shelf), shown or digest: (source.content, shelf)})
            at, packed = captured or now + number * 1e-6, msgspec.msgpack.encode(metadata)
            rows.append(
                (source.handle, metadata.origin, digest, shown, len(original), at, now, int(keep), packed)
            )
        with self.blobs.storing(contents):
            self.database.execute_many(
                """INSERT INTO sources (handle, origin, original, shown, size, captured, touched, keep, about)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (handle) DO UPDATE
                SET captured = excluded.captured, touched = excluded.touched,
                keep = CASE WHEN sources.keep = 1 THEN 1 ELSE excluded.keep END""",
                rows,
            )
            self.listing.put({item.key: (item.source.handle, item.stamp) for item in batch if item.key})

    def put_all(self, prepared: Iterator[Incoming]) -> list[str]:
        """Store any number, in batches of bounded size, and return their handles."""
        handles: list[str] = []
        batch: dict[str, Incoming] = {}
        size = 0
        for incoming in prepared:
            key = incoming.key or incoming.source.handle
            if size > _BATCH_BYTES or key in batch:
                self.put(list(batch.values()))
                batch, size = {}, 0
            batch[key] = incoming
            size += len(incoming.original) + 1000
            handles.append(incoming.source.handle)
        if batch:
            self.put(list(batch.values()))
        return handles

    def has(self, handle: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM sources WHERE handle = ?", (handle,)))

    def size(self, handle: str) -> int:
        """In bytes as captured; 0 if there is no such source."""
        return sum(
            row[0] for row in self.database.execute("SELECT size FROM sources WHERE handle = ?", (handle,))
        )

    def get(self, handles: Sequence[str]) -> dict[str, Source]:
        sql = """SELECT handle, about, digest, data, shelf FROM sources
            JOIN blobs ON digest = coalesce(shown, original) WHERE handle IN (*)"""
        rows = select_in(self.database, sql, handles)
        return {
            h: Source(self.blobs.unpack(*blob), decode_metadata(metadata), h) for h, metadata, *blob in rows
        }

    def original(self, handle: str) -> bytes | None:
        sql = "SELECT digest, data, shelf FROM sources JOIN blobs ON digest = original WHERE handle = ?"
        rows = self.database.execute(sql, (handle,))
        return self.blobs.unpack(*rows[0]) if rows else None

    def everything(self) -> Iterator[Incoming]:
        """Each source as `put` takes it, the searchable ones in their order. Call it inside `reading`."""
        sql = """SELECT handle, original, shown, coalesce(key, ''), keep, coalesce(stamp, ''), captured
            FROM sources LEFT JOIN listed USING (handle) ORDER BY coalesce(entry, 0), id"""
        for handle, digest, shown, key, keep, stamp, captured in self.database.execute(sql):
            source = self.get([handle])[handle]
            original = (self.original(handle) or b"") if shown else source.content
            yield Incoming(source, original, digest, key, bool(keep), stamp, captured)

    def versions(self, origin: str, limit: int = 20) -> list[Version]:
        """What was captured from an origin, newest first."""
        sql = "SELECT handle, captured, about FROM sources WHERE origin = ? ORDER BY captured DESC LIMIT ?"
        return [
            Version(h, at, decode_metadata(metadata))
            for h, at, metadata in self.database.execute(sql, (origin, limit))
        ]

    def latest(self, limit: int) -> list[Version]:
        """The newest of what was captured or added, and is searchable."""
        sql = """SELECT handle, captured, about FROM listed JOIN sources USING (handle)
            ORDER BY entry DESC LIMIT ?"""
        return [
            Version(h, at, decode_metadata(metadata))
            for h, at, metadata in self.database.execute(sql, (limit,))
        ]

    def handles(self, origin: str, *, prefix: bool = False) -> list[str]:
        sql = "SELECT handle FROM sources WHERE origin >= ? AND origin <= ?"
        return [
            row[0] for row in self.database.execute(sql, (origin, prefix_end(origin) if prefix else origin))
        ]

    def delete(self, handles: Sequence[str]) -> int:
        if not handles:
            return 0
        with self.database.writing():
            self.listing.drop(handles)
            sql = "DELETE FROM sources WHERE handle IN (*) RETURNING original, shown"
            rows = select_in(self.database, sql, handles)
            digests = [digest for row in rows for digest in row if digest]
            shelves = self.blobs.release(digests)
        for shelf in shelves:
            self.blobs.sweep(shelf, digests)
        return len(rows)

    def expire(self, max_seconds: float, max_bytes: float) -> int:
        """Delete what is not kept once it is too old, or the oldest of it while there is too much."""
        now = time.time()
        sql = """SELECT handle FROM sources WHERE id IN (SELECT id FROM (
            SELECT id, captured, size, sum(size) OVER (ORDER BY captured DESC) AS total
            FROM sources WHERE keep = 0
        ) AS aged WHERE captured < ? OR (total > ? AND total > size))"""
        if not (
            handles := [row[0] for row in self.database.execute(sql, (now - max_seconds, int(max_bytes)))]
        ):
            return 0
        with self.database.writing():
            # One may have been added for good since we looked.
            sql = "SELECT handle, about FROM sources WHERE handle IN (*) AND keep = 0"
            rows = select_in(self.database, sql, handles)
            self.database.execute_many(
                "INSERT INTO expired VALUES (?, ?, ?) ON CONFLICT (handle) DO UPDATE SET at = excluded.at",
                [(*row, now) for row in rows],
            )
            self.database.execute("DELETE FROM expired WHERE at < ?", (now - _EXPIRED_NOTE_SECONDS,))
            return self.delete([row[0] for row in rows])

    def expired(self, handle: str) -> Metadata | None:
        rows = self.database.execute("SELECT about FROM expired WHERE handle = ?", (handle,))
        return decode_metadata(rows[0][0]) if rows else None

    def touch(self, handles: Sequence[str], slack_seconds: float) -> None:
        """Note that sources were used. Nothing is written for one noted within the slack."""
        now = time.time()
        rows = select_in(self.database, "SELECT handle, touched FROM sources WHERE handle IN (*)", handles)
        if stale := [(now, handle) for handle, touched in rows if touched < now - slack_seconds]:
            self.database.execute_many("UPDATE sources SET touched = ? WHERE handle = ?", stale)

    def archive(self, untouched_seconds: float) -> int:
        """Move what has not been used for so long to the archive, a batch at a time. Returns how many."""
        sql = f"""SELECT id, handle, original, shown, size, about FROM sources
            JOIN blobs ON digest = original LEFT JOIN listed USING (handle)
            WHERE id > ? AND touched < ? AND (shelf != '{ARCHIVE}' OR cold = 0) ORDER BY id LIMIT 1000"""
        before, last, moved = time.time() - untouched_seconds, 0, 0
        while True:
            with self.database.writing():
                batch, size = [], 0
                if not (rows := self.database.execute(sql, (last, before))):
                    return moved
                for row in rows:
                    last, metadata = row[0], decode_metadata(row[5])
                    # Memories must come to mind unasked, and a database's rows are not ours to move.
                    if metadata.kind != "memory" and not metadata.is_row:
                        batch.append(row)
                        if (size := size + row[4]) > _BATCH_BYTES:
                            break
                self.blobs.archive([digest for row in batch for digest in row[2:4] if digest])
                self.listing.make_cold([row[1] for row in batch])
                moved += len(batch)

    def clear(self) -> None:
        with self.database.writing():
            self.delete(self.handles("", prefix=True))
            self.database.execute("DELETE FROM expired")

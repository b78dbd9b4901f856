"""Sources, stored whole under their handles, from capture until they are deleted or expire."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from ctxmode.errors import Damaged, Unavailable, warn
from ctxmode.store.blobs import ARCHIVE, Blob, Blobs, digest_of
from ctxmode.store.database import Database, first_column, prefix_end, select_in
from ctxmode.store.listing import Listed, Listing, decode_metadata
from ctxmode.text.source import Source
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.types import Metadata

_EXPIRED_NOTE_SECONDS = 180 * SECONDS_A_DAY
# Keys are digests, so a commit rewrites most pages of their indexes, however few rows it has.
_BATCH_BYTES = 24 << 20
_ROW_BYTES = 1000  # what a source counts for in a batch, beside its content
_ARCHIVED_AT_ONCE = 1000
_ORDER_SECONDS = 1e-6  # between the sources of one batch, so that their times keep their order
_VERSIONS_LISTED = 20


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
    compressed: bytes = b""
    """The original, if it has been compressed already."""


class Version(NamedTuple):
    """A stored source, without its content."""

    handle: str
    captured: float
    metadata: Metadata


class Sources:
    """The table of sources. Each has its original bytes, and those that are shown where they differ."""

    def __init__(
        self,
        database: Database,
        blobs: Blobs,
        heavy_modes: Collection[str],
        on_delete: Callable[[Sequence[str]], None],
    ) -> None:
        self._on_delete = on_delete  # is given the handles, whatever the reason that they go
        self.database = database
        self.blobs = blobs
        self.listing = Listing(database)
        self._heavy_modes = heavy_modes

    # Storing

    def put(self, batch: Sequence[Incoming]) -> None:
        """Store a batch durably. No two of it may share a key."""
        now = time.time()
        blobs = {}
        rows = []
        listed = {}
        for number, incoming in enumerate(batch):
            source = incoming.source
            metadata = source.metadata
            partition = metadata.mode if metadata.mode in self._heavy_modes else ""
            blobs[incoming.digest] = Blob(incoming.original, partition, incoming.compressed)
            shown_digest = None
            if source.content != incoming.original:
                shown_digest = digest_of(source.content)
                blobs[shown_digest] = Blob(source.content, partition)
            captured = incoming.captured or now + number * _ORDER_SECONDS
            identity = (source.handle, metadata.origin, incoming.digest, shown_digest, len(incoming.original))
            rows.append((*identity, captured, now, int(incoming.keep), msgspec.msgpack.encode(metadata)))
            if incoming.key:
                listed[incoming.key] = Listed(incoming.key, source.handle, incoming.stamp)
        self._discard_damaged(blobs)
        sql = """INSERT INTO sources (handle, origin, original, shown, size, captured, touched, keep, about)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (handle) DO UPDATE
            SET captured = excluded.captured, touched = excluded.touched,
            keep = CASE WHEN sources.keep = 1 THEN 1 ELSE excluded.keep END"""
        with self.blobs.storing(blobs):
            self.database.execute_many(sql, rows)
            self.listing.put(listed)

    def put_all(self, prepared: Iterable[Incoming]) -> list[str]:
        """Store any number, in batches of bounded size, and return their handles."""
        handles: list[str] = []
        batch: dict[str, Incoming] = {}
        size = 0
        for incoming in prepared:
            key = incoming.key or incoming.source.handle
            if size > _BATCH_BYTES or key in batch:
                self.put(list(batch.values()))
                batch = {}
                size = 0
            batch[key] = incoming
            size += len(incoming.original) + _ROW_BYTES
            handles.append(incoming.source.handle)
        if batch:
            self.put(list(batch.values()))
        return handles

    # Reading

    def has(self, handle: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM sources WHERE handle = ?", (handle,)))

    def size(self, handle: str) -> int:
        """In bytes as captured; 0 if there is no such source."""
        rows = self.database.execute("SELECT size FROM sources WHERE handle = ?", (handle,))
        return int(rows[0][0]) if rows else 0

    def get(self, handles: Sequence[str]) -> dict[str, Source]:
        """The sources that exist, as they are shown. One that is damaged is named, and set aside."""
        with suppress(Damaged):
            return self._read(handles)
        found: dict[str, Source] = {}
        for handle in handles:
            try:
                found |= self._read([handle])
            except Damaged:
                warn(str(self.damage_error(handle)))
                self._set_aside(handle, "coalesce(shown, original)")
        return found

    def original(self, handle: str) -> bytes | None:
        """A source's bytes as captured; None if there is no such source."""
        try:
            return self._read_original(handle)
        except Damaged:
            self._set_aside(handle, "original")
            raise self.damage_error(handle) from None

    def everything(self) -> Iterator[Incoming]:
        """Each whole source as `put` takes it, the searchable ones in order. Call it inside `reading`."""
        sql = """SELECT handle, original, shown, coalesce(key, ''), keep, coalesce(stamp, ''), captured
            FROM sources LEFT JOIN listed USING (handle) ORDER BY coalesce(entry, 0), id"""
        for handle, digest, shown_digest, key, keep, stamp, captured in self.database.execute(sql):
            try:
                source = self._read([handle])[handle]
                original = self._read_original(handle) if shown_digest else source.content
            except (Damaged, KeyError):
                warn(str(self.damage_error(handle)))
                continue
            yield Incoming(source, original or b"", digest, key, bool(keep), stamp, captured)

    def versions(self, origin: str, limit: int = _VERSIONS_LISTED) -> list[Version]:
        """What was captured from an origin, newest first."""
        return self._versions("sources WHERE origin = ? ORDER BY captured DESC LIMIT ?", origin, limit)

    def latest(self, limit: int) -> list[Version]:
        """The newest of what was captured or added, and is searchable."""
        return self._versions("listed JOIN sources USING (handle) ORDER BY entry DESC LIMIT ?", limit)

    def handles(self, origin: str, *, prefix: bool = False) -> list[str]:
        """Every version's handle of an origin, or of all that start with it."""
        last = prefix_end(origin) if prefix else origin
        sql = "SELECT handle FROM sources WHERE origin >= ? AND origin <= ?"
        return first_column(self.database.execute(sql, (origin, last)))

    def origins(self, handles: Sequence[str]) -> list[str]:
        """Where these sources came from."""
        sql = "SELECT DISTINCT origin FROM sources WHERE handle IN (*)"
        return first_column(select_in(self.database, sql, handles))

    def _read(self, handles: Sequence[str]) -> dict[str, Source]:
        sql = """SELECT handle, about, digest, data, shelf FROM sources
            JOIN blobs ON digest = coalesce(shown, original) WHERE handle IN (*)"""
        found = {}
        for handle, metadata, *blob in select_in(self.database, sql, handles):
            found[handle] = Source(self.blobs.unpack(*blob), decode_metadata(metadata), handle)
        return found

    def _read_original(self, handle: str) -> bytes | None:
        sql = "SELECT digest, data, shelf FROM sources JOIN blobs ON digest = original WHERE handle = ?"
        rows = self.database.execute(sql, (handle,))
        return self.blobs.unpack(*rows[0]) if rows else None

    def _versions(self, tail: str, *values: object) -> list[Version]:
        rows = self.database.execute(f"SELECT handle, captured, about FROM {tail}", values)
        return [Version(handle, captured, decode_metadata(metadata)) for handle, captured, metadata in rows]

    # Damage

    def damaged(self) -> list[str]:
        """The handles of the sources that were set aside."""
        return first_column(self.database.execute("SELECT DISTINCT handle FROM damaged ORDER BY handle"))

    def damage_error(self, handle: str) -> Damaged:
        """Names a damaged source, and says how to mend it."""
        names = [version.metadata.name for version in self._versions("sources WHERE handle = ?", handle)]
        source = " ".join(filter(None, (handle, *names)))
        return Damaged(
            f"The stored bytes of {source} are damaged, so it is left out. "
            f"Add or capture it again, or run `ctxmode remove {handle}`."
        )

    def _set_aside(self, handle: str, digest_column: str) -> None:
        """Its bytes stay as they are, until it is deleted or stored again."""
        sql = f"""INSERT INTO damaged (handle, digest) SELECT handle, {digest_column} FROM sources
            WHERE handle = ? ON CONFLICT DO NOTHING"""
        with suppress(Unavailable), self.database.writing():  # the store may be read-only here
            self.database.execute(sql, (handle,))
            self.listing.drop([handle])

    def _discard_damaged(self, digests: Collection[bytes]) -> None:
        """Equal bytes are stored once, so damaged ones must go before good ones can take their place."""
        damaged = first_column(self.database.execute("SELECT digest FROM damaged"))
        mended = [digest for digest in damaged if digest in digests]
        if mended:
            with self.database.writing():
                self.blobs.discard(mended)
                select_in(self.database, "DELETE FROM damaged WHERE digest IN (*)", mended)

    # Letting go

    def delete(self, handles: Sequence[str]) -> int:
        """Delete sources, and the bytes that no other uses. Returns how many there were."""
        if not handles:
            return 0
        self._on_delete(handles)
        with self.database.writing():
            self.listing.drop(handles)
            select_in(self.database, "DELETE FROM damaged WHERE handle IN (*)", handles)
            sql = "DELETE FROM sources WHERE handle IN (*) RETURNING original, shown"
            rows = select_in(self.database, sql, handles)
            digests = [digest for row in rows for digest in row if digest]
            partitions = self.blobs.release(digests)
        for partition in partitions:
            self.blobs.sweep(partition, digests)
        return len(rows)

    def expire(self, max_seconds: float, max_bytes: float) -> int:
        """Delete what is not kept once it is too old, or the oldest of it while there is too much."""
        now = time.time()
        sql = """SELECT handle FROM sources WHERE id IN (SELECT id FROM (
            SELECT id, captured, size, sum(size) OVER (ORDER BY captured DESC) AS total
            FROM sources WHERE keep = 0
        ) AS aged WHERE captured < ? OR (total > ? AND total > size))"""
        handles = first_column(self.database.execute(sql, (now - max_seconds, int(max_bytes))))
        if not handles:
            return 0
        with self.database.writing():
            # One may have been added for good since we looked.
            sql = "SELECT handle, about FROM sources WHERE handle IN (*) AND keep = 0"
            rows = select_in(self.database, sql, handles)
            sql = "INSERT INTO expired VALUES (?, ?, ?) ON CONFLICT (handle) DO UPDATE SET at = excluded.at"
            self.database.execute_many(sql, [(handle, metadata, now) for handle, metadata in rows])
            self.database.execute("DELETE FROM expired WHERE at < ?", (now - _EXPIRED_NOTE_SECONDS,))
            return self.delete(first_column(rows))

    def expired(self, handle: str) -> Metadata | None:
        """What is still known of a source that expired."""
        rows = self.database.execute("SELECT about FROM expired WHERE handle = ?", (handle,))
        return decode_metadata(rows[0][0]) if rows else None

    def touch(self, handles: Sequence[str], slack_seconds: float) -> None:
        """Note that sources were used. Nothing is written for one noted within the slack."""
        now = time.time()
        rows = select_in(self.database, "SELECT handle, touched FROM sources WHERE handle IN (*)", handles)
        stale = [(now, handle) for handle, touched in rows if touched < now - slack_seconds]
        if stale:
            self.database.execute_many("UPDATE sources SET touched = ? WHERE handle = ?", stale)

    def archive(self, untouched_seconds: float) -> int:
        """Move what has not been used for so long to the archive, a batch at a time. Returns how many."""
        sql = f"""SELECT id, handle, original, shown, size, about FROM sources
            JOIN blobs ON digest = original LEFT JOIN listed USING (handle)
            WHERE id > ? AND touched < ? AND (shelf != '{ARCHIVE}' OR cold = 0)
            AND handle NOT IN (SELECT handle FROM damaged) ORDER BY id LIMIT {_ARCHIVED_AT_ONCE}"""
        untouched_since = time.time() - untouched_seconds
        last_id = 0
        moved = 0
        while True:
            with self.database.writing():
                rows = self.database.execute(sql, (last_id, untouched_since))
                if not rows:
                    return moved
                handles = []
                digests: list[bytes] = []
                batch_size = 0
                for row_id, handle, original, shown, size, metadata in rows:
                    last_id = row_id
                    if _may_archive(decode_metadata(metadata)):
                        handles.append(handle)
                        digests += filter(None, (original, shown))
                        batch_size += size
                    if batch_size > _BATCH_BYTES:
                        break
                self.blobs.archive(digests)
                self.listing.make_cold(handles)
                moved += len(handles)

    def clear(self) -> None:
        """Delete every source, and the notes of those that expired."""
        with self.database.writing():
            self.delete(self.handles("", prefix=True))
            self.database.execute("DELETE FROM expired")


def _may_archive(metadata: Metadata) -> bool:
    """Memories must come to mind unasked, and a database's rows are not ours to move."""
    return metadata.kind != "memory" and not metadata.is_row

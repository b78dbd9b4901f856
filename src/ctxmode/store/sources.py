"""Sources stored whole, compressed and de-duplicated, and the list of those that are searchable."""

import hashlib
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from ctxmode.store.compression import compress, decompress
from ctxmode.store.database import Database, prefix_end, select_in
from ctxmode.text.source import Source
from ctxmode.types import About

_decode_about = msgspec.msgpack.Decoder(About).decode
_EXPIRED_NOTE_SECONDS = 180 * 86400
_WITH_CONTENT = "JOIN blobs ON digest = coalesce(shown, original)"


class Incoming(NamedTuple):
    """A capture that is ready to be stored."""

    source: Source
    original: bytes
    digest: bytes
    key: str
    """It is searchable under this key, in place of whatever was before; "" for not at all."""
    keep: bool
    stamp: str


class Version(NamedTuple):
    handle: str
    captured: float
    about: About


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


class Sources:
    def __init__(self, database: Database) -> None:
        self.database = database

    def put(self, batch: Sequence[Incoming]) -> None:
        """Store a batch durably. No two of it may share a key."""
        blobs, rows, now = {}, [], time.time()
        for number, (source, original, digest, _, keep, _) in enumerate(batch):
            shown = None if source.content == original else digest_of(source.content)
            blobs.update({digest: original, shown or digest: source.content})
            about = msgspec.msgpack.encode(source.about)
            at = now + number * 1e-6
            rows.append(
                (source.handle, source.about.origin, digest, shown, len(original), at, int(keep), about)
            )
        stored = "SELECT digest FROM blobs WHERE digest IN (*)"
        known = {row[0] for row in select_in(self.database, stored, list(blobs))}
        packed = {digest: compress(content) for digest, content in blobs.items() if digest not in known}
        with self.database.writing():
            # Retention may have taken a blob since we looked.
            lost = known - {row[0] for row in select_in(self.database, stored, list(known))}
            packed |= {digest: compress(blobs[digest]) for digest in lost}
            self.database.execute_many(
                "INSERT INTO blobs (digest, data) VALUES (?, ?) ON CONFLICT DO NOTHING", packed.items()
            )
            self.database.execute_many(
                """INSERT INTO sources (handle, origin, original, shown, size, captured, keep, about)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (handle) DO UPDATE SET captured = excluded.captured,
                keep = CASE WHEN sources.keep = 1 THEN 1 ELSE excluded.keep END""",
                rows,
            )
            self._list({item.key: item for item in batch if item.key})

    def _list(self, items: dict[str, Incoming]) -> None:
        execute = self.database.execute
        before = "SELECT key, handle, keep FROM listed JOIN sources USING (handle) WHERE key IN (*)"
        for key, handle, kept in select_in(self.database, before, list(items)):
            if handle == items[key].source.handle:
                if stamp := items.pop(key).stamp:
                    execute("UPDATE listed SET stamp = ? WHERE key = ?", (stamp, key))
                continue
            # The new version takes over being kept; the old one still opens until retention ends.
            self._unlist([handle])
            execute("UPDATE sources SET keep = 0 WHERE handle = ?", (handle,))
            if kept:
                execute("UPDATE sources SET keep = 1 WHERE handle = ?", (items[key].source.handle,))
        self.database.execute_many(
            "INSERT INTO listed (key, handle, stamp) VALUES (?, ?, ?)",
            [(key, item.source.handle, item.stamp) for key, item in items.items()],
        )

    def _unlist(self, handles: Sequence[str]) -> None:
        entries = select_in(self.database, "DELETE FROM listed WHERE handle IN (*) RETURNING entry", handles)
        self.database.execute_many("INSERT INTO dropped (entry) VALUES (?)", entries)

    def has(self, handle: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM sources WHERE handle = ?", (handle,)))

    def get(self, handles: Sequence[str]) -> dict[str, Source]:
        sql = f"SELECT handle, about, data FROM sources {_WITH_CONTENT} WHERE handle IN (*)"
        rows = select_in(self.database, sql, handles)
        return {
            handle: Source(decompress(data), _decode_about(about), handle) for handle, about, data in rows
        }

    def original(self, handle: str) -> bytes | None:
        sql = "SELECT data FROM sources JOIN blobs ON digest = original WHERE handle = ?"
        rows = self.database.execute(sql, (handle,))
        return decompress(rows[0][0]) if rows else None

    def versions(self, origin: str, limit: int = 20) -> list[Version]:
        """What was captured from an origin, newest first."""
        sql = "SELECT handle, captured, about FROM sources WHERE origin = ? ORDER BY captured DESC LIMIT ?"
        return [
            Version(h, at, _decode_about(about))
            for h, at, about in self.database.execute(sql, (origin, limit))
        ]

    def handles(self, origin: str, *, prefix: bool = False) -> list[str]:
        sql = "SELECT handle FROM sources WHERE origin >= ? AND origin <= ?"
        return [
            row[0] for row in self.database.execute(sql, (origin, prefix_end(origin) if prefix else origin))
        ]

    def kept_stamps(self, prefix: str) -> dict[str, str]:
        """The stamp of each kept source whose key has the prefix."""
        sql = "SELECT key, stamp FROM listed JOIN sources USING (handle) WHERE key >= ? AND key < ? AND keep = 1"
        return dict(self.database.execute(sql, (prefix, prefix_end(prefix))))

    def delete(self, handles: Sequence[str]) -> int:
        with self.database.writing():
            self._unlist(handles)
            rows = select_in(
                self.database, "DELETE FROM sources WHERE handle IN (*) RETURNING original, shown", handles
            )
            select_in(
                self.database,
                """DELETE FROM blobs WHERE digest IN (*) AND NOT EXISTS (SELECT 1 FROM sources WHERE original = digest)
                AND NOT EXISTS (SELECT 1 FROM sources WHERE shown = digest)""",
                [digest for row in rows for digest in row if digest],
            )
        return len(rows)

    def expire(self, max_seconds: float, max_bytes: float) -> int:
        """Delete what is not kept once it is too old, or the oldest of it while there is too much."""
        now = time.time()
        sql = """SELECT handle FROM sources WHERE id IN (SELECT id FROM (
            SELECT id, captured, size, sum(size) OVER (ORDER BY captured DESC) AS total FROM sources WHERE keep = 0
        ) AS aged WHERE captured < ? OR (total > ? AND total > size))"""
        with self.database.writing():
            handles = [row[0] for row in self.database.execute(sql, (now - max_seconds, int(max_bytes)))]
            self.database.execute_many(
                """INSERT INTO expired SELECT handle, about, ? FROM sources WHERE handle = ?
                ON CONFLICT (handle) DO UPDATE SET at = excluded.at""",
                [(now, handle) for handle in handles],
            )
            self.database.execute("DELETE FROM expired WHERE at < ?", (now - _EXPIRED_NOTE_SECONDS,))
            return self.delete(handles)

    def expired(self, handle: str) -> About | None:
        rows = self.database.execute("SELECT about FROM expired WHERE handle = ?", (handle,))
        return _decode_about(rows[0][0]) if rows else None

    def changed_since(self, entry: int) -> bool:
        sql = "SELECT EXISTS (SELECT 1 FROM listed WHERE entry > ?) OR EXISTS (SELECT 1 FROM dropped)"
        return bool(self.database.execute(sql, (entry,))[0][0])

    def listed_after(self, entry: int, limit: int) -> list[tuple[int, str, int]]:
        """The next searchable sources: each one's entry, handle and size."""
        sql = "SELECT entry, handle, size FROM listed JOIN sources USING (handle) WHERE entry > ? ORDER BY entry LIMIT ?"
        return self.database.execute(sql, (entry, limit))

    def abouts(self, entries: Sequence[int]) -> dict[int, tuple[str, About]]:
        sql = "SELECT entry, handle, about FROM listed JOIN sources USING (handle) WHERE entry IN (*)"
        return {
            entry: (h, _decode_about(about)) for entry, h, about in select_in(self.database, sql, entries)
        }

    def dropped(self) -> list[int]:
        return [row[0] for row in self.database.execute("SELECT entry FROM dropped")]

    def forget_dropped(self, entries: Sequence[int]) -> None:
        with self.database.writing():
            select_in(self.database, "DELETE FROM dropped WHERE entry IN (*)", entries)

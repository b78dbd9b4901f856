"""Bytes, compressed and stored once, in place or in a partition: the archive, or a heavy mode's file.

The column `shelf` names a blob's partition, and is empty for one that is in place.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import zstandard

from ctxmode.errors import Damaged, Unavailable
from ctxmode.store.database import Database, first_column, select_in

ARCHIVE = "archive"
_DIGEST_BYTES = 16


class _Codecs(threading.local):
    """Zstandard's contexts may not be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.quick_compressor = zstandard.ZstdCompressor(level=-1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def compress(data: bytes, *, quickly: bool = False) -> bytes:
    compressor = _codecs.quick_compressor if quickly else _codecs.compressor
    return compressor.compress(data)


def decompress(data: bytes) -> bytes:
    try:
        return _codecs.decompressor.decompress(data)
    except (zstandard.ZstdError, MemoryError) as error:  # a damaged header can ask for any size
        raise Damaged(f"Stored data is damaged ({error}).") from None


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


class Blob(NamedTuple):
    """Bytes to store, and the partition that they belong in."""

    content: bytes
    partition: str
    compressed: bytes = b""
    """The content as `compress` gives it, if that has been done already."""


class Blobs:
    """A partition is written before the row that points to it and cleared after, so a crash loses nothing."""

    def __init__(self, database: Database, open_partition: Callable[[str], Database]) -> None:
        self._database = database
        self._open_partition = open_partition

    @contextmanager
    def storing(self, blobs: Mapping[bytes, Blob]) -> Iterator[None]:
        """A transaction that stores blobs by their digests. The slow part is done before it starts."""
        places = self._places(list(blobs))
        packed = {digest: _compressed(blob) for digest, blob in blobs.items() if _is_due(digest, places)}
        self._write_partitions(blobs, packed)
        with self._database.writing():
            # Since we looked, retention may have taken some that were there, or swept a partition.
            doubtful = [digest for digest, blob in blobs.items() if blob.partition or digest not in packed]
            places_now = self._places(doubtful)
            for digest in doubtful:
                if _is_due(digest, places_now) and digest not in packed:
                    packed[digest] = _compressed(blobs[digest])
            self._write_partitions(blobs, packed)
            rows = []
            for digest, data in packed.items():
                partition = blobs[digest].partition
                rows.append((digest, b"" if partition else data, partition))
            sql = """INSERT INTO blobs (digest, data, shelf) VALUES (?, ?, ?)
                ON CONFLICT (digest) DO UPDATE SET data = excluded.data, shelf = excluded.shelf"""
            self._database.execute_many(sql, rows)
            yield
        brought_back = [digest for digest, place in places.items() if place == ARCHIVE]
        if brought_back:
            with suppress(Unavailable):  # while its disk is away, this is left to `gc`
                self.sweep(ARCHIVE, brought_back)

    def discard(self, digests: Sequence[bytes]) -> None:
        """Delete damaged blobs whose true bytes are about to be stored again."""
        sql = "DELETE FROM blobs WHERE digest IN (*) RETURNING shelf"
        with self._database.writing():
            partitions = set(first_column(select_in(self._database, sql, digests)))
            for name in partitions - {""}:
                self.sweep(name, digests)

    def unpack(self, digest: bytes, data: bytes, partition: str) -> bytes:
        """The content of a row of `blobs`."""
        return decompress(self._packed(digest, data, partition))

    def archive(self, digests: Sequence[bytes]) -> None:
        """Move blobs to the archive. Call it inside `writing`."""
        sql = f"SELECT digest, data, shelf FROM blobs WHERE digest IN (*) AND shelf != '{ARCHIVE}'"
        packed = {}
        for digest, data, partition in select_in(self._database, sql, digests):
            packed[digest] = self._packed(digest, data, partition)
        self._write_partition(ARCHIVE, packed)
        sql = f"UPDATE blobs SET data = ?, shelf = '{ARCHIVE}' WHERE digest = ?"
        self._database.execute_many(sql, [(b"", digest) for digest in digests])

    def release(self, digests: Sequence[bytes]) -> set[str]:
        """Delete those that no source uses. Returns the partitions to `sweep` once this is committed."""
        sql = """DELETE FROM blobs WHERE digest IN (*)
            AND NOT EXISTS (SELECT 1 FROM sources WHERE original = digest)
            AND NOT EXISTS (SELECT 1 FROM sources WHERE shown = digest)
            RETURNING shelf"""
        partitions = set(first_column(select_in(self._database, sql, digests))) - {""}
        for name in partitions:
            self._open_partition(name)  # if it is away, the delete fails now, before it seems done
        return partitions

    def sweep(self, name: str, digests: Sequence[bytes] | None = None) -> None:
        """Delete from a partition what no row points to: among these digests, or among all."""
        partition = self._open_partition(name)
        with self._database.writing(), partition.writing():
            if digests is None:
                digests = first_column(partition.execute("SELECT digest FROM blobs"))
            places = self._places(digests)
            unused = {digest for digest in digests if places.get(digest) != name}
            select_in(partition, "DELETE FROM blobs WHERE digest IN (*)", list(unused))

    def _places(self, digests: Sequence[bytes]) -> dict[bytes, str]:
        """The partition of each of these blobs that is stored."""
        sql = "SELECT digest, shelf FROM blobs WHERE digest IN (*)"
        return dict(select_in(self._database, sql, digests))

    def _write_partitions(self, blobs: Mapping[bytes, Blob], packed: Mapping[bytes, bytes]) -> None:
        for name in {blobs[digest].partition for digest in packed} - {""}:
            belonging = {digest: data for digest, data in packed.items() if blobs[digest].partition == name}
            self._write_partition(name, belonging)

    def _write_partition(self, name: str, packed: Mapping[bytes, bytes]) -> None:
        partition = self._open_partition(name)
        sql = "SELECT digest FROM blobs WHERE digest IN (*)"
        there = set(first_column(select_in(partition, sql, list(packed))))
        rows = [(digest, data) for digest, data in packed.items() if digest not in there]
        if rows:
            sql = "INSERT INTO blobs (digest, data) VALUES (?, ?) ON CONFLICT DO NOTHING"
            partition.execute_many(sql, rows)

    def _packed(self, digest: bytes, data: bytes, partition: str) -> bytes:
        if not partition:
            return data
        rows = self._open_partition(partition).execute("SELECT data FROM blobs WHERE digest = ?", (digest,))
        if not rows:
            raise Unavailable(
                f"This source's bytes are not in the {partition} file. "
                "Check its disk, and the [archive] settings."
            )
        return bytes(rows[0][0])


def _compressed(blob: Blob) -> bytes:
    return blob.compressed or compress(blob.content)


def _is_due(digest: bytes, places: Mapping[bytes, str]) -> bool:
    """Whether a blob has to be written: it is new, or it comes back from the archive."""
    return digest not in places or places[digest] == ARCHIVE

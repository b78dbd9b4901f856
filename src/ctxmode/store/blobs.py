"""Bytes, compressed and stored once, in place or on a shelf: the archive, or a heavy mode's file."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from ctxmode.errors import Unavailable
from ctxmode.store.compression import compress, decompress
from ctxmode.store.database import Database, select_in

ARCHIVE = "archive"
_UNUSED = """NOT EXISTS (SELECT 1 FROM sources WHERE original = digest)
    AND NOT EXISTS (SELECT 1 FROM sources WHERE shown = digest)"""


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


class Blobs:
    """A shelf is written before the row that points to it, and cleared after it, so a crash loses nothing."""

    def __init__(self, database: Database, shelf: Callable[[str], Database]) -> None:
        self._database, self._shelf = database, shelf

    @contextmanager
    def storing(self, contents: Mapping[bytes, tuple[bytes, str]]) -> Iterator[None]:
        """A transaction that stores contents, each with its shelf. The slow part is done before it starts."""
        places = self._places(list(contents))
        packed = {d: compress(contents[d][0]) for d in contents if places.get(d, ARCHIVE) == ARCHIVE}
        self._shelve_heavy(contents, packed)
        with self._database.writing():
            # Since we looked, retention may have taken some that were there, or swept a shelf.
            again = [digest for digest, (_, shelf) in contents.items() if shelf or digest not in packed]
            there = self._places(again)
            lost = (digest for digest in again if there.get(digest, ARCHIVE) == ARCHIVE)
            packed |= {digest: packed.get(digest) or compress(contents[digest][0]) for digest in lost}
            self._shelve_heavy(contents, packed)
            self._database.execute_many(
                """INSERT INTO blobs (digest, data, shelf) VALUES (?, ?, ?)
                ON CONFLICT (digest) DO UPDATE SET data = excluded.data, shelf = excluded.shelf""",
                [(d, b"" if contents[d][1] else data, contents[d][1]) for d, data in packed.items()],
            )
            yield
        if brought_back := [digest for digest, place in places.items() if place == ARCHIVE]:
            with suppress(Unavailable):  # while its disk is away, this is left to `gc`
                self.sweep(ARCHIVE, brought_back)

    def _places(self, digests: Sequence[bytes]) -> dict[bytes, str]:
        return dict(select_in(self._database, "SELECT digest, shelf FROM blobs WHERE digest IN (*)", digests))

    def _shelve_heavy(
        self, contents: Mapping[bytes, tuple[bytes, str]], packed: Mapping[bytes, bytes]
    ) -> None:
        for shelf in {contents[digest][1] for digest in packed} - {""}:
            self._shelve(shelf, {d: data for d, data in packed.items() if contents[d][1] == shelf})

    def _shelve(self, name: str, packed: Mapping[bytes, bytes]) -> None:
        shelf = self._shelf(name)
        there = {
            row[0] for row in select_in(shelf, "SELECT digest FROM blobs WHERE digest IN (*)", list(packed))
        }
        if rows := [item for item in packed.items() if item[0] not in there]:
            shelf.execute_many("INSERT INTO blobs (digest, data) VALUES (?, ?) ON CONFLICT DO NOTHING", rows)

    def unpack(self, digest: bytes, data: bytes, shelf: str) -> bytes:
        """The content of a row of `blobs`."""
        return decompress(self._packed(digest, data, shelf))

    def _packed(self, digest: bytes, data: bytes, shelf: str) -> bytes:
        if not shelf:
            return data
        if rows := self._shelf(shelf).execute("SELECT data FROM blobs WHERE digest = ?", (digest,)):
            return bytes(rows[0][0])
        raise Unavailable(
            f"This source's bytes are not in the {shelf} file. Check its disk, and the [archive] settings."
        )

    def archive(self, digests: Sequence[bytes]) -> None:
        """Move blobs to the archive. Call it inside `writing`."""
        sql = f"SELECT digest, data, shelf FROM blobs WHERE digest IN (*) AND shelf != '{ARCHIVE}'"
        self._shelve(ARCHIVE, {row[0]: self._packed(*row) for row in select_in(self._database, sql, digests)})
        sql = f"UPDATE blobs SET data = ?, shelf = '{ARCHIVE}' WHERE digest = ?"
        self._database.execute_many(sql, [(b"", digest) for digest in digests])

    def release(self, digests: Sequence[bytes]) -> set[str]:
        """Delete those that no source uses. Returns the shelves to `sweep` once this is committed."""
        rows = select_in(
            self._database, f"DELETE FROM blobs WHERE digest IN (*) AND {_UNUSED} RETURNING shelf", digests
        )
        shelves = {row[0] for row in rows} - {""}
        for name in shelves:
            self._shelf(name)  # if it is away, the delete fails now, before it seems done
        return shelves

    def sweep(self, name: str, digests: Sequence[bytes] | None = None) -> None:
        """Delete from a shelf what no row points to: among these digests, or among all."""
        shelf = self._shelf(name)
        with self._database.writing(), shelf.writing():
            if digests is None:
                digests = [row[0] for row in shelf.execute("SELECT digest FROM blobs")]
            unused = set(digests) - {d for d, place in self._places(digests).items() if place == name}
            select_in(shelf, "DELETE FROM blobs WHERE digest IN (*)", list(unused))

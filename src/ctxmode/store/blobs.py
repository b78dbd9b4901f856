"""Bytes, compressed and stored once, in place or on a shelf: the archive, or a heavy mode's file."""

import hashlib
from collections.abc import Callable, Mapping, Sequence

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

    def stage(self, contents: Mapping[bytes, tuple[bytes, str]]) -> Callable[[], None]:
        """Do the slow part of storing contents, each with its shelf. Call the result inside `writing`."""
        packed = self._pack(contents, {})

        def finish() -> None:
            # Retention may have taken some since we looked.
            rows = [
                (d, b"" if contents[d][1] else data, contents[d][1])
                for d, data in self._pack(contents, packed).items()
            ]
            self._database.execute_many(
                """INSERT INTO blobs (digest, data, shelf) VALUES (?, ?, ?)
                ON CONFLICT (digest) DO UPDATE SET data = excluded.data, shelf = excluded.shelf""",
                rows,
            )

        return finish

    def _pack(
        self, contents: Mapping[bytes, tuple[bytes, str]], done: Mapping[bytes, bytes]
    ) -> dict[bytes, bytes]:
        sql = f"SELECT digest FROM blobs WHERE digest IN (*) AND shelf != '{ARCHIVE}'"
        known = {row[0] for row in select_in(self._database, sql, list(contents))}
        packed = {
            d: done.get(d) or compress(content) for d, (content, _) in contents.items() if d not in known
        }
        for shelf in {contents[digest][1] for digest in packed} - {""}:
            self._shelve(
                shelf, {digest: data for digest, data in packed.items() if contents[digest][1] == shelf}
            )
        return packed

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
            used = select_in(self._database, "SELECT digest, shelf FROM blobs WHERE digest IN (*)", digests)
            unused = set(digests) - {digest for digest, place in used if place == name}
            select_in(shelf, "DELETE FROM blobs WHERE digest IN (*)", list(unused))

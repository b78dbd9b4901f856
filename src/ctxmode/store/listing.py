"""The list of searchable sources, one version for each key. An index follows it, hot or cold."""

from collections.abc import Sequence

import msgspec

from ctxmode.store.database import Database, prefix_end, select_in
from ctxmode.types import Metadata

decode_metadata = msgspec.msgpack.Decoder(Metadata).decode
_JOINED = "listed JOIN sources USING (handle)"


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, items: dict[str, tuple[str, str]]) -> None:
        """List each key's handle and stamp, in place of what it had. Call it inside `writing`."""
        execute = self._database.execute
        before = f"SELECT key, handle, keep, cold FROM {_JOINED} WHERE key IN (*)"
        for key, old, kept, cold in select_in(self._database, before, list(items)):
            handle, stamp = items[key]
            # A database's row keeps its handle when it changes.
            if old == handle and not cold and not key.startswith("row:"):
                del items[key]
                if stamp:
                    execute("UPDATE listed SET stamp = ? WHERE key = ?", (stamp, key))
                continue
            # The new version takes over being kept; the old one still opens until retention ends.
            self.drop([old])
            if kept:
                execute("UPDATE sources SET keep = 0 WHERE handle = ?", (old,))
                execute("UPDATE sources SET keep = 1 WHERE handle = ?", (handle,))
        self._add([(key, *item) for key, item in items.items()], cold=False)

    def _add(self, rows: Sequence[Sequence[str]], *, cold: bool) -> None:
        self._database.execute_many(
            f"INSERT INTO listed (key, handle, stamp, cold) VALUES (?, ?, ?, {int(cold)})", rows
        )

    def drop(self, handles: Sequence[str]) -> list[Sequence[str]]:
        sql = "DELETE FROM listed WHERE handle IN (*) RETURNING entry, cold, key, handle, stamp"
        rows = sorted(select_in(self._database, sql, handles))
        self._database.execute_many(
            "INSERT INTO dropped (entry, cold) VALUES (?, ?)", [row[:2] for row in rows]
        )
        return [row[2:] for row in rows]

    def make_cold(self, handles: Sequence[str]) -> None:
        self._add(self.drop(handles), cold=True)

    def handle_of(self, key: str, stamp: str | None = None) -> str | None:
        rows = self._database.execute("SELECT handle, stamp FROM listed WHERE key = ?", (key,))
        return str(rows[0][0]) if rows and stamp in (None, rows[0][1]) else None

    def unstamp(self, handles: Sequence[str]) -> None:
        """Make their origins count as changed."""
        self._database.execute_many("UPDATE listed SET stamp = '' WHERE handle = ?", [(h,) for h in handles])

    def has_cold(self) -> bool:
        sql = """SELECT EXISTS (SELECT 1 FROM listed WHERE cold = 1)
            OR EXISTS (SELECT 1 FROM dropped WHERE cold = 1)"""
        return bool(self._database.execute(sql)[0][0])

    def kept_stamps(self, prefix: str) -> dict[str, str]:
        """The stamp of each kept source whose key has the prefix. An archived one counts as changed."""
        sql = f"""SELECT key, CASE WHEN cold = 1 THEN '' ELSE stamp END FROM {_JOINED}
            WHERE key >= ? AND key < ? AND keep = 1"""
        return dict(self._database.execute(sql, (prefix, prefix_end(prefix))))

    def changed_since(self, entry: int, cold: bool) -> bool:
        sql = """SELECT (SELECT max(entry) FROM listed WHERE cold = ?) > ?
            OR EXISTS (SELECT 1 FROM dropped WHERE cold = ?)"""
        return bool(self._database.execute(sql, (int(cold), entry, int(cold)))[0][0])

    def after(self, entry: int, cold: bool, limit: int) -> list[tuple[int, str, int]]:
        """The next searchable sources: each one's entry, handle and size."""
        sql = f"SELECT entry, handle, size FROM {_JOINED} WHERE cold = ? AND entry > ? ORDER BY entry LIMIT ?"
        return self._database.execute(sql, (int(cold), entry, limit))

    def abouts(self, entries: Sequence[int]) -> dict[int, tuple[str, Metadata]]:
        rows = select_in(
            self._database, f"SELECT entry, handle, about FROM {_JOINED} WHERE entry IN (*)", entries
        )
        return {entry: (handle, decode_metadata(metadata)) for entry, handle, metadata in rows}

    def dropped(self, cold: bool) -> list[int]:
        return [
            row[0] for row in self._database.execute("SELECT entry FROM dropped WHERE cold = ?", (int(cold),))
        ]

    def forget_dropped(self, entries: Sequence[int]) -> None:
        with self._database.writing():
            select_in(self._database, "DELETE FROM dropped WHERE entry IN (*)", entries)

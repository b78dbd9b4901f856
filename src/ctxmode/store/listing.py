"""The list of searchable sources, one version for each key. An index follows it, hot or cold."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from ctxmode.store.database import Database, first_column, prefix_end, select_in
from ctxmode.types import Metadata

decode_metadata = msgspec.msgpack.Decoder(Metadata).decode
_JOINED = "listed JOIN sources USING (handle)"
_MARK_BYTES = 8


class Listed(NamedTuple):
    """A searchable source. Its stamp changes whenever its origin does."""

    key: str
    handle: str
    stamp: str


class Listing:
    """Each listed source has an entry, a number that only grows. A dropped one waits for the index."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, items: Mapping[str, Listed]) -> None:
        """List each source in place of what its key had. Call it inside `writing`."""
        execute = self._database.execute
        new = dict(items)
        sql = f"SELECT key, handle, keep, cold FROM {_JOINED} WHERE key IN (*)"
        for key, old_handle, is_kept, is_cold in select_in(self._database, sql, list(items)):
            item = items[key]
            # A database's row keeps its handle when it changes.
            if old_handle == item.handle and not is_cold and not key.startswith("row:"):
                del new[key]
                if item.stamp:
                    execute("UPDATE listed SET stamp = ? WHERE key = ?", (item.stamp, key))
                continue
            # The new version takes over being kept; the old one still opens until retention ends.
            self.drop([old_handle])
            if is_kept:
                execute("UPDATE sources SET keep = 0 WHERE handle = ?", (old_handle,))
                execute("UPDATE sources SET keep = 1 WHERE handle = ?", (item.handle,))
        self._add(list(new.values()), cold=False)

    def drop(self, handles: Sequence[str]) -> list[Listed]:
        """Take sources off the list, and return them in their order. Call it inside `writing`."""
        sql = "DELETE FROM listed WHERE handle IN (*) RETURNING entry, cold, key, handle, stamp"
        rows = sorted(select_in(self._database, sql, handles))
        entries = [(entry, cold) for entry, cold, *_ in rows]
        self._database.execute_many("INSERT INTO dropped (entry, cold) VALUES (?, ?)", entries)
        return [Listed(key, handle, stamp) for _, _, key, handle, stamp in rows]

    def make_cold(self, handles: Sequence[str]) -> None:
        """Move sources to the archive's list."""
        self._add(self.drop(handles), cold=True)

    def handle_of(self, key: str, stamp: str | None = None) -> str | None:
        """What is listed under a key; with `stamp`, only if it has that one."""
        for handle, listed_stamp in self._database.execute(
            "SELECT handle, stamp FROM listed WHERE key = ?", (key,)
        ):
            if stamp in (None, listed_stamp):
                return str(handle)
        return None

    def metadata_of(self, key: str) -> Metadata | None:
        """The metadata of what is listed under a key."""
        rows = self._database.execute(f"SELECT about FROM {_JOINED} WHERE key = ?", (key,))
        return decode_metadata(rows[0][0]) if rows else None

    def is_kept(self, key: str) -> bool:
        """Whether what is listed under a key was added for good."""
        return bool(self._database.execute(f"SELECT 1 FROM {_JOINED} WHERE key = ? AND keep = 1", (key,)))

    def unstamp(self, handles: Sequence[str]) -> None:
        """Make their origins count as changed."""
        rows = [(handle,) for handle in handles]
        self._database.execute_many("UPDATE listed SET stamp = '' WHERE handle = ?", rows)

    def kept_stamps(self, prefix: str) -> dict[str, str]:
        """The stamp of each kept source whose key has the prefix. An archived one counts as changed."""
        sql = f"""SELECT key, CASE WHEN cold = 1 THEN '' ELSE stamp END FROM {_JOINED}
            WHERE key >= ? AND key < ? AND keep = 1"""
        return dict(self._database.execute(sql, (prefix, prefix_end(prefix))))

    def stamps(self) -> dict[str, str]:
        """The stamp of every source, by its key. Several times as quick as `kept_stamps`."""
        return dict(self._database.execute("SELECT key, stamp FROM listed"))

    # What an index asks

    def has_cold(self) -> bool:
        sql = """SELECT EXISTS (SELECT 1 FROM listed WHERE cold = 1)
            OR EXISTS (SELECT 1 FROM dropped WHERE cold = 1)"""
        return bool(self._database.execute(sql)[0][0])

    def changed_since(self, entry: int, cold: bool) -> bool:
        sql = """SELECT (SELECT max(entry) FROM listed WHERE cold = ?) > ?
            OR EXISTS (SELECT 1 FROM dropped WHERE cold = ?)"""
        return bool(self._database.execute(sql, (int(cold), entry, int(cold)))[0][0])

    def last_entry(self) -> int:
        """The newest listed source's entry, or 0."""
        return int(self._database.execute("SELECT coalesce(max(entry), 0) FROM listed")[0][0])

    def after(self, entry: int, cold: bool, limit: int) -> list[tuple[int, str, int, int]]:
        """The next searchable sources: each one's entry, handle and size, and whether it is kept."""
        sql = f"""SELECT entry, handle, size, keep FROM {_JOINED}
            WHERE cold = ? AND entry > ? ORDER BY entry LIMIT ?"""
        return self._database.execute(sql, (int(cold), entry, limit))

    def at_entries(self, entries: Sequence[int]) -> dict[int, tuple[str, Metadata]]:
        """The handle and metadata of each entry that is still listed."""
        sql = f"SELECT entry, handle, about FROM {_JOINED} WHERE entry IN (*)"
        rows = select_in(self._database, sql, entries)
        return {entry: (handle, decode_metadata(metadata)) for entry, handle, metadata in rows}

    def dropped(self, cold: bool) -> list[int]:
        return first_column(self._database.execute("SELECT entry FROM dropped WHERE cold = ?", (int(cold),)))

    def forget_dropped(self, entries: Sequence[int]) -> None:
        with self._database.writing():
            select_in(self._database, "DELETE FROM dropped WHERE entry IN (*)", entries)

    def next_mark(self, mark: str, cold: bool) -> str:
        """A random mark for an index to commit, by which it later knows that it follows this very list.

        An entry means something else in another store, or in an older copy of this one, and neither has the
        mark. The index's present `mark` stays good, in case its commit fails.
        """
        new = os.urandom(_MARK_BYTES).hex()
        with self._database.writing():
            self._database.execute("DELETE FROM index_marks WHERE cold = ? AND mark != ?", (int(cold), mark))
            self._database.execute("INSERT INTO index_marks (mark, cold) VALUES (?, ?)", (new, int(cold)))
        return new

    def has_mark(self, mark: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM index_marks WHERE mark = ?", (mark,)))

    def _add(self, items: Sequence[Listed], *, cold: bool) -> None:
        sql = f"INSERT INTO listed (key, handle, stamp, cold) VALUES (?, ?, ?, {int(cold)})"
        self._database.execute_many(sql, items)

"""Small versioned values by space and key: conversations, envelopes, ledgers, keys."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from ctxmode.store.database import Database, first_column, prefix_end, select_in

NO_LIMIT = 1 << 30
_RESTORED_AT_ONCE = 1000


class Record(NamedTuple):
    """A stored value."""

    key: str
    value: bytes
    version: int
    expires: float | None


class Write(NamedTuple):
    """A value to store."""

    space: str
    key: str
    value: bytes
    expect: int | None = None
    """Write only over this version; 0 means only if absent, and None always."""
    expires: float | None = None
    """Seconds since the epoch. An expired record is absent."""


class Records(Protocol):
    """Keys are text without NUL, ordered by code point. Versions start at 1."""

    def get(self, space: str, key: str) -> Record | None:
        """The record with this key, unless it is absent or expired."""

    def get_many(self, space: str, keys: Sequence[str]) -> list[Record | None]:
        """What `get` gives for each key."""

    def put(self, *writes: Write) -> list[bool]:
        """Commit the writes durably and at once. Each stands or fails alone, by its `expect`."""

    def scan(
        self, space: str, prefix: str = "", *, after: str = "", limit: int = NO_LIMIT, reverse: bool = False
    ) -> list[Record]:
        """The records whose keys have the prefix and sort after `after`, in key order."""

    def delete(self, space: str, key: str, *, prefix: bool = False) -> int:
        """Delete a record, or all whose keys start with `key`. Returns how many."""

    def spaces(self) -> list[str]:
        """The spaces that hold anything, sorted."""

    def restore(self, space: str, records: Iterable[Record]) -> int:
        """Write records from a backup, with their versions. Returns how many."""


_LIVE = "(expires IS NULL OR expires > ?)"
_SELECT = f"SELECT key, value, version, expires FROM records WHERE space = ? AND {_LIVE}"
_REPLACE = """INSERT INTO records (space, key, value, version, expires) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (space, key) DO UPDATE
    SET value = excluded.value, version = excluded.version, expires = excluded.expires"""


class SqlRecords:
    """`Records` in a workspace's own database."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, space: str, key: str) -> Record | None:
        rows = self.database.execute(f"{_SELECT} AND key = ?", (space, time.time(), key))
        return Record(*rows[0]) if rows else None

    def get_many(self, space: str, keys: Sequence[str]) -> list[Record | None]:
        rows = select_in(self.database, f"{_SELECT} AND key IN (*)", keys, (space, time.time()))
        found = {row[0]: Record(*row) for row in rows}
        return [found.get(key) for key in keys]

    def put(self, *writes: Write) -> list[bool]:
        outcomes = []
        rows = []
        with self.database.writing():  # no other writer runs, so the versions hold until the commit
            versions = self._versions(writes)
            for space, key, value, expect, expires in writes:
                version = versions.get((space, key), 0)
                stands = expect in (None, version)
                outcomes.append(stands)
                if stands:
                    versions[space, key] = version + 1
                    rows.append((space, key, value, version + 1, expires))
            self.database.execute_many(_REPLACE, rows)
        return outcomes

    def scan(
        self, space: str, prefix: str = "", *, after: str = "", limit: int = NO_LIMIT, reverse: bool = False
    ) -> list[Record]:
        start = "key > ?" if after and after >= prefix else "key >= ?"
        order = "DESC" if reverse else "ASC"
        sql = f"{_SELECT} AND {start} AND key < ? ORDER BY key {order} LIMIT ?"
        rows = self.database.execute(sql, (space, time.time(), max(prefix, after), prefix_end(prefix), limit))
        return [Record(*row) for row in rows]

    def scan_back(self, space: str, *, before: str = "", limit: int = NO_LIMIT) -> list[Record]:
        """The records whose keys sort before `before`, or else all, the last first."""
        sql = f"{_SELECT} AND key < ? ORDER BY key DESC LIMIT ?"
        rows = self.database.execute(sql, (space, time.time(), before or prefix_end(""), limit))
        return [Record(*row) for row in rows]

    def overwrite(self, *writes: Write) -> None:
        """Store values whose versions are never compared. That is quicker than `put`."""
        rows = [(write.space, write.key, write.value, 1, write.expires) for write in writes]
        self.database.execute_many(_REPLACE, rows)

    def delete(self, space: str, key: str, *, prefix: bool = False) -> int:
        last = prefix_end(key) if prefix else key
        sql = "DELETE FROM records WHERE space = ? AND key >= ? AND key <= ? RETURNING 1"
        with self.database.writing():
            return len(self.database.execute(sql, (space, key, last)))

    def spaces(self) -> list[str]:
        return first_column(self.database.execute("SELECT DISTINCT space FROM records ORDER BY space"))

    def restore(self, space: str, records: Iterable[Record]) -> int:
        rows = ((space, *record) for record in records)
        count = 0
        while batch := list(islice(rows, _RESTORED_AT_ONCE)):
            self.database.execute_many(_REPLACE, batch)
            count += len(batch)
        return count

    def sweep(self) -> None:
        """Delete the records that have expired."""
        with self.database.writing():
            self.database.execute("DELETE FROM records WHERE expires <= ?", (time.time(),))

    def _versions(self, writes: Sequence[Write]) -> dict[tuple[str, str], int]:
        """The present version of each record that the writes name, by its space and key."""
        sql = f"SELECT key, version FROM records WHERE space = ? AND {_LIVE} AND key IN (*)"
        versions = {}
        for space in {write.space for write in writes}:
            keys = [write.key for write in writes if write.space == space]
            for key, version in select_in(self.database, sql, keys, (space, time.time())):
                versions[space, key] = version
        return versions

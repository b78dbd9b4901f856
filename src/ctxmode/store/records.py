"""Small versioned values by space and key: conversations, envelopes, ledgers, keys."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from ctxmode.store.database import Database, prefix_end, select_in


class Record(NamedTuple):
    key: str
    value: bytes
    version: int
    expires: float | None


class Write(NamedTuple):
    space: str
    key: str
    value: bytes
    expect: int | None = None
    """Write only over this version; 0 means only if absent, and None always."""
    expires: float | None = None
    """Seconds since the epoch. An expired record is absent."""


class Records(Protocol):
    """Keys are text without NUL, ordered by code point. Versions start at 1."""

    def get(self, space: str, key: str) -> Record | None: ...

    def get_many(self, space: str, keys: Sequence[str]) -> list[Record | None]: ...

    def put(self, *writes: Write) -> list[bool]:
        """Commit the writes durably and at once. Each stands or fails alone, by its `expect`."""

    def scan(
        self, space: str, prefix: str = "", *, after: str = "", limit: int = 1 << 30, reverse: bool = False
    ) -> list[Record]:
        """The records whose keys have the prefix and sort after `after`, in key order."""

    def delete(self, space: str, key: str, *, prefix: bool = False) -> int: ...

    def spaces(self) -> list[str]: ...

    def restore(self, space: str, records: Iterable[Record]) -> int:
        """Write records from a backup, with their versions. Returns how many."""


_LIVE = "(expires IS NULL OR expires > ?)"
_SELECT = f"SELECT key, value, version, expires FROM records WHERE space = ? AND {_LIVE}"
_REPLACE = """INSERT INTO records (space, key, value, version, expires) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (space, key) DO UPDATE
    SET value = excluded.value, version = excluded.version, expires = excluded.expires"""


class SqlRecords:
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
        sql = f"SELECT space, key, version FROM records WHERE space = ? AND {_LIVE} AND key IN (*)"
        versions: dict[tuple[str, ...], int] = {}
        stood, rows = [], []
        with self.database.writing():  # no other writer runs, so the versions hold until the commit
            for space in {write.space for write in writes}:
                keys = [write.key for write in writes if write.space == space]
                versions |= {
                    row[:2]: row[2] for row in select_in(self.database, sql, keys, (space, time.time()))
                }
            for space, key, value, expect, expires in writes:
                version = versions.get((space, key), 0)
                stood.append(expect in (None, version))
                if stood[-1]:
                    versions[space, key] = version + 1
                    rows.append((space, key, value, version + 1, expires))
            self.database.execute_many(_REPLACE, rows)
        return stood

    def scan(
        self, space: str, prefix: str = "", *, after: str = "", limit: int = 1 << 30, reverse: bool = False
    ) -> list[Record]:
        start = "key > ?" if after and after >= prefix else "key >= ?"
        rows = self.database.execute(
            f"{_SELECT} AND {start} AND key < ? ORDER BY key {'DESC' if reverse else ''} LIMIT ?",
            (space, time.time(), max(prefix, after), prefix_end(prefix), limit),
        )
        return [Record(*row) for row in rows]

    def delete(self, space: str, key: str, *, prefix: bool = False) -> int:
        with self.database.writing():
            sql = "DELETE FROM records WHERE space = ? AND key >= ? AND key <= ? RETURNING 1"
            return len(self.database.execute(sql, (space, key, prefix_end(key) if prefix else key)))

    def spaces(self) -> list[str]:
        return [row[0] for row in self.database.execute("SELECT DISTINCT space FROM records ORDER BY space")]

    def restore(self, space: str, records: Iterable[Record]) -> int:
        waiting, count = iter(records), 0
        while rows := [(space, *record) for record in islice(waiting, 1000)]:
            self.database.execute_many(_REPLACE, rows)
            count += len(rows)
        return count

    def sweep(self) -> None:
        with self.database.writing():
            self.database.execute("DELETE FROM records WHERE expires <= ?", (time.time(),))

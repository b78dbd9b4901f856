"""A workspace on stock PostgreSQL: one schema, and another for each tenant and shelf."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from ctxmode.errors import BadInput, CtxmodeError, MissingExtra, Unavailable
from ctxmode.store.database import Row
from ctxmode.store.pooled import Pooled

try:
    import psycopg
except ImportError:
    raise MissingExtra("A workspace on PostgreSQL", "postgres") from None

from ctxmode.store.postgres.connections import Connection, pool_for

_TABLES = {
    "sources": "blobs, sources, listed, dropped, expired",
    "index": "index_state, units, segments, removals, pages, vectors",
    "records": "records",
    "blobs": "blobs",
}


@lru_cache(maxsize=512)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


def _lock(name: str) -> str:
    return f"SELECT pg_advisory_xact_lock({int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])})"


class PostgresDatabase(Pooled[Connection]):
    failures = (psycopg.Error,)

    def __init__(self, backend: "PostgresBackend", part: str) -> None:
        super().__init__()
        self._backend, self._part = backend, part
        self._pool = pool_for(backend.url)
        self._begin_writing = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_lock(f'{backend.schema} {part}')}"

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.writing() as connection:
            if rows := list(rows):
                connection.cursor().executemany(_numbered(sql), rows)

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def writing(self) -> AbstractContextManager[Connection]:
        return self._transaction(self._begin_writing)

    def reclaim(self) -> None:
        self.execute(f"VACUUM (ANALYZE, SKIP_LOCKED) {_TABLES[self._part]}")

    def close(self) -> None:
        self._pool.close_idle()

    def _start(self, sql: str, values: Sequence[Any] = ()) -> tuple[Connection, list[Row]]:
        while True:
            connection = self._pool.take()
            try:
                self._backend.enter(connection)
                return connection, self._run(connection, sql, values)
            except BaseException:
                # A first statement only reads or begins, so after a restart it can go to a new connection.
                is_stale = connection.broken and connection.is_reused
                self._pool.give_back(connection)
                if not is_stale:
                    raise

    def _run(self, connection: Connection, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        cursor = connection.execute(_numbered(sql), values or None, binary=bool(values))
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def _release(self, connection: Connection) -> None:
        self._pool.give_back(connection)

    def _explain(self, error: Exception) -> CtxmodeError:
        reason = " ".join(str(error).split())
        if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
            return BadInput(f"PostgreSQL cannot hold this name or value: {reason}.")
        return Unavailable(f"PostgreSQL cannot be used now: {reason.rstrip('.')}.")


class PostgresBackend:
    def __init__(
        self, url: str, schema: str = "ctxmode", parent: "PostgresBackend | None" = None, name: str = ""
    ) -> None:
        self.url, self.schema = url, schema
        self._parent, self._name = parent, name
        self._is_migrated = False

    def database(self, part: str) -> PostgresDatabase:
        return PostgresDatabase(self, part)

    def inner(self, group: str, name: str) -> "PostgresBackend":
        # A schema's name is short, so it is a digest, and the table `places` says whose it is.
        whole = f"{self.schema}/{group}/{name}"
        return PostgresBackend(
            self.url, "ctxmode_" + hashlib.sha256(whole.encode()).hexdigest()[:24], self, whole
        )

    def names(self, group: str) -> list[str]:
        prefix = f"{self.schema}/{group}/"
        rows = self.database("records").execute(
            "SELECT name FROM ctxmode.places WHERE starts_with(name, ?)", (prefix,)
        )
        return sorted(row[0].removeprefix(prefix) for row in rows)

    def enter(self, connection: Connection) -> None:
        """Point a connection at this schema, migrating it first if no process has."""
        if self._parent and not self._is_migrated:
            self._parent.enter(connection)
        if connection.schema != self.schema:
            connection.execute(f"SET search_path = {self.schema}")
            connection.schema = self.schema
        if not self._is_migrated:
            self._migrate(connection)
            self._is_migrated = True

    def _migrate(self, connection: Connection) -> None:
        steps = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
        with connection.transaction():
            connection.execute(_lock("ctxmode migrations"))
            if not connection.execute(
                "SELECT 1 FROM pg_namespace WHERE nspname = $1", [self.schema]
            ).fetchone():
                connection.execute(f"CREATE SCHEMA {self.schema}")
            if not connection.execute("SELECT 1 WHERE to_regclass('ctxmode.places') IS NOT NULL").fetchone():
                connection.execute(
                    "CREATE TABLE ctxmode.places (schema text PRIMARY KEY, name text, version integer)"
                )
            row = connection.execute(
                "SELECT version FROM ctxmode.places WHERE schema = $1", [self.schema]
            ).fetchone()
            version = row[0] if row else 0
            if version > len(steps):
                raise Unavailable(
                    f"This database was written by a newer ctxmode (format {version}; this one reads up to "
                    f"{len(steps)}). Upgrade ctxmode; nothing was changed."
                )
            for number, step in enumerate(steps[version:], version + 1):
                connection.execute(step.read_text(encoding="utf-8"))
                connection.execute(
                    "INSERT INTO ctxmode.places VALUES ($1, $2, $3) "
                    "ON CONFLICT (schema) DO UPDATE SET version = $3",
                    [self.schema, self._name, number],
                )

"""A workspace on stock PostgreSQL: one schema, and another for each tenant and partition."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from ctxmode.errors import BadInput, CtxmodeError, MissingExtra, Unavailable
from ctxmode.store.database import Row, too_new
from ctxmode.store.pooled import Pooled

try:
    import psycopg
except ImportError:
    raise MissingExtra("A workspace on PostgreSQL", "postgres") from None

from ctxmode.store.postgres.connections import Connection, pool_for

_TABLES = {
    "sources": "blobs, sources, listed, dropped, expired, index_marks, damaged",
    "index": "index_state, units, segments, removals, pages, vectors",
    "records": "records",
    "blobs": "blobs",
}


_BEGIN_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_NOT_DURABLE = "SET LOCAL synchronous_commit = off; SET LOCAL lock_timeout = '500ms'"
_STATEMENTS_KEPT = 512
_LOCK_BYTES = 7  # of a digest: so many fit a signed 64-bit number
_SCHEMA_DIGITS = 24


@lru_cache(maxsize=_STATEMENTS_KEPT)
def _numbered(sql: str) -> str:
    """A statement with PostgreSQL's own placeholders."""
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


def _lock(name: str) -> str:
    """The statement that takes a named lock until the transaction ends."""
    number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:_LOCK_BYTES])
    return f"SELECT pg_advisory_xact_lock({number})"


class PostgresDatabase(Pooled[Connection]):
    """A `Database` as some tables of a schema. Its writers take turns by a lock."""

    failures = (psycopg.Error,)

    def __init__(self, backend: "PostgresBackend", part: str) -> None:
        super().__init__()
        self._backend = backend
        self._part = part
        self._pool = pool_for(backend.url)
        lock = _lock(f"{backend.schema} {part}")
        self._begin_writing = f"{_BEGIN_WRITING}; {lock}"
        self._begin_quickly = f"{_BEGIN_WRITING}; {_NOT_DURABLE}; {lock}"

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.writing() as connection:
            rows = list(rows)
            if rows:
                connection.cursor().executemany(_numbered(sql), rows)

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def writing(self, *, durable: bool = True) -> AbstractContextManager[Connection]:
        return self._transaction(self._begin_writing if durable else self._begin_quickly)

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
    """One schema. An inner place has its `parent`, and its whole `name` below the workspace."""

    def __init__(
        self, url: str, *, schema: str = "ctxmode", parent: "PostgresBackend | None" = None, name: str = ""
    ) -> None:
        self.url = url
        self.schema = schema
        self._parent = parent
        self._name = name
        self._is_migrated = False

    def database(self, part: str) -> PostgresDatabase:
        return PostgresDatabase(self, part)

    def inner(self, group: str, name: str) -> "PostgresBackend":
        # A schema's name is short, so it is a digest, and the table `places` says whose it is.
        whole = f"{self.schema}/{group}/{name}"
        digest = hashlib.sha256(whole.encode()).hexdigest()[:_SCHEMA_DIGITS]
        return PostgresBackend(self.url, schema=f"ctxmode_{digest}", parent=self, name=whole)

    def names(self, group: str) -> list[str]:
        prefix = f"{self.schema}/{group}/"
        sql = "SELECT name FROM ctxmode.places WHERE starts_with(name, ?)"
        rows = self.database("records").execute(sql, (prefix,))
        return sorted(name.removeprefix(prefix) for (name,) in rows)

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
            version = self._version(connection)
            if version > len(steps):
                raise too_new("This database", version, len(steps))
            sql = """INSERT INTO ctxmode.places VALUES ($1, $2, $3)
                ON CONFLICT (schema) DO UPDATE SET version = $3"""
            for number, step in enumerate(steps[version:], version + 1):
                connection.execute(step.read_text(encoding="utf-8"))
                connection.execute(sql, [self.schema, self._name, number])

    def _version(self, connection: Connection) -> int:
        """This schema's format. It is made if it is missing, and so is the table of places."""

        def first_row(sql: str, *values: str) -> Row | None:
            return connection.execute(sql, values).fetchone()

        # IF NOT EXISTS would need the right to create them, even when they are there.
        if not first_row("SELECT 1 FROM pg_namespace WHERE nspname = $1", self.schema):
            connection.execute(f"CREATE SCHEMA {self.schema}")
        if not first_row("SELECT 1 WHERE to_regclass('ctxmode.places') IS NOT NULL"):
            columns = "schema text PRIMARY KEY, name text, version integer"
            connection.execute(f"CREATE TABLE ctxmode.places ({columns})")
        row = first_row("SELECT version FROM ctxmode.places WHERE schema = $1", self.schema)
        return int(row[0]) if row else 0

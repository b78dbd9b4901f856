"""A part of a workspace as one SQLite file."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import apsw

from ctxmode.errors import Unavailable
from ctxmode.settings.places import make_private_folder
from ctxmode.store.database import Row

_LOG_LIMIT = 16 << 20
_PATIENCE_SECONDS = 600  # another process may be indexing a large folder
_FAILURES = (
    apsw.BusyError,
    apsw.CantOpenError,
    apsw.CorruptError,
    apsw.FullError,
    apsw.IOError,
    apsw.NotADBError,
    apsw.PermissionsError,
    apsw.ReadOnlyError,
    apsw.SQLError,
)


class _Held(threading.local):
    connection: apsw.Connection | None = None


class SqliteDatabase:
    def __init__(self, file: Path, part: str) -> None:
        self.file, self._part = file, part
        self._idle: list[apsw.Connection] = []
        self._held = _Held()
        self._writer = threading.RLock()  # threads queue here, instead of polling the file's lock

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        held = self._held.connection
        connection = held or self._take()
        try:
            return connection.execute(sql, values).fetchall()
        except _FAILURES as error:
            raise self._explain(error) from error
        finally:
            if not held:
                self._idle.append(connection)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.writing() as connection:
            connection.executemany(sql, rows)

    def reading(self) -> AbstractContextManager[apsw.Connection]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self) -> Iterator[apsw.Connection]:
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def reclaim(self) -> None:
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[apsw.Connection]:
        if self._held.connection:
            yield self._held.connection
            return
        connection = self._held.connection = self._take()
        try:
            connection.execute(begin)
            yield connection
            connection.execute("COMMIT")
        except _FAILURES as error:
            raise self._explain(error) from error
        finally:
            self._held.connection = None
            if connection.in_transaction:
                connection.execute("ROLLBACK")
            self._idle.append(connection)

    def _take(self) -> apsw.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            pass
        try:
            return self._connect()
        except (OSError, *_FAILURES) as error:
            raise self._explain(error) from error

    def _connect(self) -> apsw.Connection:
        make_private_folder(str(self.file.parent))
        # Closing any descriptor of a file drops this process's locks on it, so open only a new one.
        if not self.file.exists():
            with self._writer:
                if not self.file.exists():
                    os.close(os.open(self.file, os.O_CREAT | os.O_WRONLY, 0o600))
        connection = apsw.Connection(str(self.file))
        connection.set_busy_timeout(_PATIENCE_SECONDS * 1000)
        # The index can be rebuilt from the sources, so its last commit need not survive a power cut.
        durability = "NORMAL" if self._part == "index" else "FULL"
        connection.execute(
            f"PRAGMA synchronous={durability}; PRAGMA secure_delete=ON; PRAGMA cache_size=-16000;"
            f"PRAGMA journal_size_limit={_LOG_LIMIT}"
        ).fetchall()
        self._migrate(connection)
        return connection

    def _migrate(self, connection: apsw.Connection) -> None:
        steps = sorted((Path(__file__).parent / "migrations" / self._part).glob("*.sql"))
        version = connection.pragma("user_version")
        if version > len(steps):
            raise Unavailable(
                f"{self.file} was written by a newer ctxmode (format {version}; this one reads up to "
                f"{len(steps)}). Upgrade ctxmode; nothing was changed."
            )
        if version == len(steps):
            return
        _start_log(connection)
        connection.execute("BEGIN IMMEDIATE")
        # Another process may have migrated while we waited for the lock.
        for step in steps[connection.pragma("user_version") :]:
            connection.execute(step.read_text(encoding="utf-8"))
        connection.execute(f"PRAGMA user_version={len(steps)}; COMMIT")

    def _explain(self, error: Exception) -> Unavailable:
        if isinstance(error, apsw.CorruptError | apsw.NotADBError | apsw.SQLError):
            mend = "Delete it, and it is rebuilt" if self._part == "index" else "Restore it, or move it away"
            return Unavailable(f"{self.file} is damaged ({error}). {mend}.")
        if isinstance(error, apsw.BusyError):
            return Unavailable(f"Another process has held {self.file} for {_PATIENCE_SECONDS} s. Try again.")
        if isinstance(error, apsw.FullError):
            return Unavailable(f"The disk holding {self.file} is full. Free some space, or run `ctxmode gc`.")
        return Unavailable(
            f"Cannot write {self.file} ({error}). Check its disk and permissions, or set CTXMODE_HOME."
        )


def _start_log(connection: apsw.Connection) -> None:
    """SQLite does not wait for the lock that switching to WAL needs, so racing first starts retry."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            connection.execute(
                "PRAGMA page_size=16384; PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL"
            ).fetchall()
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)

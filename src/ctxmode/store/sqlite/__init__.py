"""A part of a workspace as one SQLite file."""

import os
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from ctxmode.errors import Damaged, Unavailable
from ctxmode.settings.places import make_private_folder, open_private
from ctxmode.store.database import Row, too_new
from ctxmode.store.pooled import Pooled

LOG_LIMIT = 32 << 20
_PATIENCE_SECONDS = 600  # another process may be indexing a large folder
_READERS_MILLISECONDS = 2000
_RETRY_SECONDS = 0.01
_CACHE_KILOBYTES = 8000
_SOURCES_SPILL_PAGES = 3000
_SMALL_PAGE_BYTES = 4096
_LARGE_PAGE_BYTES = 16384
_QUICK_MILLISECONDS = 500
# A connection on which such a transaction fails is closed, so none is lent again with these settings.
_BEGIN_QUICK = f"PRAGMA synchronous=NORMAL; PRAGMA busy_timeout={_QUICK_MILLISECONDS}; BEGIN IMMEDIATE"
_COMMIT_QUICK = f"COMMIT; PRAGMA synchronous=FULL; PRAGMA busy_timeout={_PATIENCE_SECONDS * 1000}"
_creating = threading.Lock()


class SqliteDatabase(Pooled[apsw.Connection]):
    """A `Database` in one file, with a write-ahead log."""

    failures = (
        *(apsw.BusyError, apsw.CantOpenError, apsw.CorruptError, apsw.FullError, apsw.IOError),
        *(apsw.NotADBError, apsw.PermissionsError, apsw.ProtocolError, apsw.ReadOnlyError, apsw.SQLError),
    )

    def __init__(self, file: Path, part: str) -> None:
        super().__init__()
        self.file = file
        self._part = part
        self._idle: list[apsw.Connection] = []
        self._writer = threading.RLock()  # threads queue here, instead of polling the file's lock
        self._log_limit = LOG_LIMIT

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.writing() as connection:
            connection.executemany(sql, rows)

    def reading(self) -> AbstractContextManager[apsw.Connection]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[apsw.Connection]:
        statements = ("BEGIN IMMEDIATE", "COMMIT") if durable else (_BEGIN_QUICK, _COMMIT_QUICK)
        with self._writer:
            try:
                with self._transaction(*statements) as connection:
                    yield connection
            except Unavailable:
                if not durable:
                    self.close()
                raise
            # Readers that always overlap keep SQLite from ever starting its log afresh by itself.
            if self._held.connection is None and self._log_size() > self._log_limit:
                with suppress(Unavailable):  # the write itself is safe
                    self.reclaim()
                self._log_limit = self._log_size() + LOG_LIMIT

    def reclaim(self) -> None:
        """Deleted rows are zeroed and their pages cut off at each commit; only the log still has them."""
        self.execute(
            f"PRAGMA busy_timeout={_READERS_MILLISECONDS}; PRAGMA wal_checkpoint(TRUNCATE);"
            f"PRAGMA busy_timeout={_PATIENCE_SECONDS * 1000};"
        )

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _log_size(self) -> int:
        try:
            return os.stat(f"{self.file}-wal").st_size
        except OSError:
            return 0

    def _start(self, sql: str, values: Sequence[Any] = ()) -> tuple[apsw.Connection, list[Row]]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            return connection, connection.execute(sql, values).fetchall()
        except BaseException:
            connection.close(force=True)
            raise

    def _run(self, connection: apsw.Connection, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        return connection.execute(sql, values).fetchall()

    def _release(self, connection: apsw.Connection) -> None:
        if connection.in_transaction:
            connection.close(force=True)
        else:
            self._idle.append(connection)

    def _connect(self) -> apsw.Connection:
        try:
            make_private_folder(str(self.file.parent))
            # Closing any descriptor of a file drops this process's locks on it, so open only a new one.
            with _creating:
                if not self.file.exists():
                    os.close(open_private(self.file, os.O_CREAT | os.O_WRONLY))
        except OSError as error:
            raise self._explain(error) from error
        if os.access(self.file.parent, os.W_OK) or os.path.exists(f"{self.file}-wal"):
            connection = apsw.Connection(str(self.file))
        else:  # in an agent's sandbox no log can be made, and without one the file holds everything
            flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
            connection = apsw.Connection(f"{self.file.as_uri()}?immutable=1", flags)
        try:
            connection.set_busy_timeout(_PATIENCE_SECONDS * 1000)
            if sys.platform == "win32":
                _poll_for_locks(connection)
            # The index can be rebuilt from the sources, so its last commit need not survive a power cut.
            # On macOS only fullfsync reaches the disk.
            durability = "NORMAL" if self._part == "index" else "FULL; PRAGMA fullfsync=ON"
            # A batch of sources changes the same pages again and again: write each once.
            spill = _SOURCES_SPILL_PAGES if self._part == "sources" else "ON"
            connection.execute(
                f"PRAGMA synchronous={durability}; PRAGMA secure_delete=ON; "
                f"PRAGMA cache_size=-{_CACHE_KILOBYTES};"
                f"PRAGMA journal_size_limit={LOG_LIMIT // 2}; PRAGMA cache_spill={spill}"
            ).fetchall()
            self._migrate(connection)
        except BaseException:
            connection.close(force=True)
            raise
        return connection

    def _migrate(self, connection: apsw.Connection) -> None:
        steps = sorted((Path(__file__).parent / "migrations" / self._part).glob("*.sql"))
        version = connection.pragma("user_version")
        if version > len(steps):
            raise too_new(self.file, version, len(steps))
        if version == len(steps):
            return
        if version and not os.access(self.file.parent, os.W_OK):
            return  # in an agent's sandbox; a migration only adds, so what is there can still be read
        _start_log(connection, _SMALL_PAGE_BYTES if self._part == "records" else _LARGE_PAGE_BYTES)
        connection.execute("BEGIN IMMEDIATE")
        # Another process may have migrated while we waited for the lock.
        for step in steps[connection.pragma("user_version") :]:
            connection.execute(step.read_text(encoding="utf-8"))
        connection.execute(f"PRAGMA user_version={len(steps)}; COMMIT")

    def _explain(self, error: Exception) -> Unavailable:
        if isinstance(error, apsw.CorruptError | apsw.NotADBError | apsw.SQLError):
            mend = "Delete it, and it is rebuilt" if self._part == "index" else "Restore it, or move it away"
            return Damaged(f"{self.file} is damaged ({error}). {mend}.")
        if isinstance(error, apsw.BusyError):
            return Unavailable(f"Another process has held {self.file} for {_PATIENCE_SECONDS} s. Try again.")
        if getattr(error, "extendedresult", 0) in (apsw.SQLITE_FULL, apsw.SQLITE_IOERR_SHMSIZE):
            return Unavailable(f"The disk holding {self.file} is full. Free a little, then run `ctxmode gc`.")
        return Unavailable(
            f"Cannot write {self.file} ({error}). Check its disk and permissions, or set CTXMODE_HOME."
        )


def _poll_for_locks(connection: apsw.Connection) -> None:
    """Wait as SQLite does by default. APSW's build sleeps in LockFileEx, from which Wine never wakes it."""

    def before_statement(*_: object) -> bool:
        connection.setlk_timeout(0, 0)  # each change of the busy timeout undoes this
        return True

    before_statement()
    connection.exec_trace = before_statement


def _start_log(connection: apsw.Connection, page_size: int) -> None:
    """SQLite does not wait for the lock that switching to WAL needs, so racing first starts retry."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            settings = f"PRAGMA page_size={page_size}; PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL"
            connection.execute(settings).fetchall()
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)


class SqliteBackend:
    """A workspace as a folder. A tenant, the archive and a heavy mode each have a folder inside it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().absolute()

    def database(self, part: str) -> SqliteDatabase:
        return SqliteDatabase(self.folder / f"{part}.db", part)

    def inner(self, group: str, name: str) -> "SqliteBackend":
        # Upper case is spelt out, as some file systems do not tell it from lower case.
        spelt = re.sub("[A-Z]", lambda letter: f"+{letter[0].lower()}", name)
        return SqliteBackend(self.folder / group / spelt)

    def names(self, group: str) -> list[str]:
        folders = (self.folder / group).glob("*")
        return sorted(re.sub(r"\+(.)", lambda letter: letter[1].upper(), folder.name) for folder in folders)

"""What the backends share: connections lent to a thread for a statement, or for a transaction."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from ctxmode.errors import BadInput, CtxmodeError
from ctxmode.store.database import Row

C = TypeVar("C")
_LONGEST_QUOTED = 80
_pools: "WeakSet[Pooled[Any]]" = WeakSet()


def _close_idle() -> None:
    """Neither SQLite's locks nor PostgreSQL's sockets may cross a fork, so each side connects anew."""
    for pool in list(_pools):
        pool.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_idle)


class _Held(threading.local):
    """The connection of the transaction that this thread is in, if any."""

    connection: Any = None


class Pooled(ABC, Generic[C]):
    """The base of a `Database`, whose driver's connections are of type C."""

    failures: tuple[type[Exception], ...]
    """The driver's errors that `_explain` puts into words."""

    def __init__(self) -> None:
        self._held = _Held()
        _pools.add(self)

    @abstractmethod
    def close(self) -> None:
        """Close the connections that are not in use. A later statement opens another."""

    @abstractmethod
    def _start(self, sql: str, values: Sequence[Any] = ()) -> tuple[C, list[Row]]:
        """Take a connection and run its first statement. On failure, nothing stays taken."""

    @abstractmethod
    def _run(self, connection: C, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    @abstractmethod
    def _release(self, connection: C) -> None:
        """Take a connection back, ending any transaction that it is in."""

    @abstractmethod
    def _explain(self, error: Exception) -> CtxmodeError: ...

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        try:
            if self._held.connection is not None:
                return self._run(self._held.connection, sql, values)
            connection, rows = self._start(sql, values)
        except self.failures as error:
            raise self._explain(error) from error
        except UnicodeEncodeError as error:
            name = error.object[:_LONGEST_QUOTED]
            raise BadInput(f"{name!r} is not valid Unicode, so it cannot be a name.") from None
        self._release(connection)
        return rows

    @contextmanager
    def _transaction(self, begin: str, commit: str = "COMMIT") -> Iterator[C]:
        if self._held.connection is not None:
            yield self._held.connection
            return
        try:
            connection, _ = self._start(begin)
            self._held.connection = connection
            try:
                yield connection
                self._run(connection, commit)
            finally:
                self._held.connection = None
                self._release(connection)
        except self.failures as error:
            raise self._explain(error) from error

"""A process's connections to one server, shared by all its workspaces and tenants.

The limit is on threads, not connections: a thread that holds one may need a second for another part,
and under a limit on connections every thread could end up waiting for its second.
"""

import threading
from contextlib import suppress
from functools import cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from ctxmode.errors import BadInput, Unavailable

_THREADS = 12
_WAIT_SECONDS = 30
# Every statement goes by key. During a bulk load the statistics lag, and the planner would scan instead.
_LOOK_UPS_ONLY = "".join(
    f"SET {name} = off;"
    for name in ("jit", "enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin")
)
_DEFAULTS = {
    "application_name": "ctxmode",
    "connect_timeout": 5,
    # A server that vanishes without a word is noticed within half a minute.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 25_000,
}


class Connection(psycopg.Connection[tuple[Any, ...]]):
    """A connection that knows which schema it points at."""

    schema = ""
    is_reused = False


class _Taken(threading.local):
    """How many connections this thread holds."""

    count = 0


class Pool:
    """The connections to one URL."""

    def __init__(self, url: str) -> None:
        try:
            self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        except psycopg.ProgrammingError:
            # The driver's message would repeat the password.
            raise BadInput(
                "The PostgreSQL URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/NAME."
            ) from None
        self._idle: list[Connection] = []
        self._turns = threading.Semaphore(_THREADS)
        self._taken = _Taken()

    def take(self) -> Connection:
        if not self._taken.count and not self._turns.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable(f"PostgreSQL had no free connection for {_WAIT_SECONDS} s. Try again.")
        self._taken.count += 1
        with suppress(IndexError):
            return self._idle.pop()
        try:
            connection = Connection.connect(
                autocommit=True, cursor_factory=psycopg.RawCursor, **self._options
            )
            connection.execute(_LOOK_UPS_ONLY)
            return connection
        except BaseException:
            self._leave()
            raise

    def give_back(self, connection: Connection) -> None:
        if connection.info.transaction_status == TransactionStatus.IDLE:
            connection.is_reused = True
            self._idle.append(connection)
        else:
            connection.close()
        self._leave()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _leave(self) -> None:
        self._taken.count -= 1
        if not self._taken.count:
            self._turns.release()


pool_for = cache(Pool)

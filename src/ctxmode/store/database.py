"""All that a backend implements. The logic above it is written once, in portable SQL."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Row = tuple[Any, ...]


class Database(Protocol):
    """One part of a workspace: `sources`, `index` or `records`. Safe across threads and processes.

    Statements use `?` placeholders. One outside `reading` or `writing` is a transaction of its own.
    Failures are raised as `errors.Unavailable`.
    """

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def reading(self) -> AbstractContextManager[object]:
        """This thread's statements see one snapshot. It may be nested, in `writing` too."""

    def writing(self) -> AbstractContextManager[object]:
        """This thread's statements commit together, while no other `writing` runs. It may be nested."""

    def reclaim(self) -> None:
        """Give free space back, and with it every trace of deleted rows."""

    def close(self) -> None: ...


def select_in(database: Database, sql: str, values: Sequence[Any], before: Sequence[Any] = ()) -> list[Row]:
    """Run a statement whose `(*)` stands for the values, a bounded number at a time."""
    rows = []
    for start in range(0, len(values), 1000):
        some = values[start : start + 1000]
        rows += database.execute(sql.replace("(*)", f"({','.join('?' * len(some))})"), [*before, *some])
    return rows


def prefix_end(prefix: str) -> str:
    """A text that sorts after every text with this prefix."""
    return prefix + "\U0010ffff"


class Backend(Protocol):
    """A place for a workspace's parts, with room inside it for other places: its tenants and shelves."""

    def database(self, part: str) -> Database:
        """`sources`, `index`, `records`, or a shelf's `blobs`. It is created and migrated on first use."""

    def inner(self, group: str, name: str) -> "Backend": ...

    def names(self, group: str) -> list[str]:
        """The names of a group's inner places that exist."""

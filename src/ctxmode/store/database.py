"""All that a backend implements. The logic above it is written once, in portable SQL."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ctxmode.errors import Unavailable

Row = tuple[Any, ...]
_VALUES_AT_ONCE = 1000


class Database(Protocol):
    """One part of a workspace: `sources`, `index` or `records`. Safe across threads and processes.

    Statements use `?` placeholders. One outside `reading` or `writing` is a transaction of its own.
    Failures are raised as `errors.Unavailable`.
    """

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        """Run one statement, and return all its rows."""

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run one statement for each row of values, in one transaction."""

    def reading(self) -> AbstractContextManager[object]:
        """This thread's statements see one snapshot. It may be nested, in `writing` too."""

    def writing(self, *, durable: bool = True) -> AbstractContextManager[object]:
        """This thread's statements commit together, while no other `writing` runs. It may be nested.

        One that is not durable waits neither for the disk, nor long for another process's writing.
        Every process sees it at once, but a power cut may undo it.
        """

    def reclaim(self) -> None:
        """Give free space back, and with it every trace of deleted rows."""

    def close(self) -> None:
        """Close the connections that are not in use. A later statement opens another."""


class Backend(Protocol):
    """A place for a workspace's parts, with room inside it for other places: its tenants and partitions."""

    def database(self, part: str) -> Database:
        """`sources`, `index`, `records`, or a partition's `blobs`. It is made and migrated on first use."""

    def inner(self, group: str, name: str) -> "Backend":
        """The place with this name, in a group of places such as `tenants`."""

    def names(self, group: str) -> list[str]:
        """The names of a group's inner places that exist."""


def select_in(database: Database, sql: str, values: Sequence[Any], before: Sequence[Any] = ()) -> list[Row]:
    """Run a statement whose `(*)` stands for `values`. `before` fills the placeholders ahead of it."""
    rows = []
    for start in range(0, len(values), _VALUES_AT_ONCE):
        batch = values[start : start + _VALUES_AT_ONCE]
        placeholders = ",".join("?" * len(batch))
        rows += database.execute(sql.replace("(*)", f"({placeholders})"), [*before, *batch])
    return rows


def first_column(rows: Iterable[Row]) -> list[Any]:
    return [row[0] for row in rows]


def prefix_end(prefix: str) -> str:
    """A text that sorts after every text with this prefix."""
    return prefix + "\U0010ffff"


def too_new(what: object, version: int, latest: int) -> Unavailable:
    """The error for a store whose format this release does not know."""
    return Unavailable(
        f"{what} was written by a newer ctxmode (format {version}; this one reads up to {latest}). "
        "Upgrade ctxmode; nothing was changed."
    )

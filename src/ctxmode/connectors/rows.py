"""Rows of the user's own databases, read when they are needed and never stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from ctxmode.errors import BadInput, CtxmodeError, MissingExtra, Unavailable, warn
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings.files import Section, Settings
from ctxmode.types import Capture, Metadata, as_field

if TYPE_CHECKING:
    from sqlalchemy import Engine

_IDS_AT_ONCE = 500  # Oracle takes at most 1,000


class Table(Section, frozen=True):
    """A [databases.NAME] table."""

    url: str
    query: str
    id: str = "id"
    changed_at: str = "changed_at"
    title: str = ""
    text: tuple[str, ...] = ()
    """The columns to search and show. Left out, it is all that are not named for something else."""
    fields: tuple[str, ...] = ()
    """The columns to filter by."""


def tables(settings: Settings) -> dict[str, Table]:
    return settings.section("databases", dict[str, Table])


def _origin(name: str, row_id: object) -> str:
    """A whole number or bytes are marked, so that the id is compared with its column as what it was."""
    if isinstance(row_id, bytes | memoryview):
        return f"row:{name}:x{row_id.hex()}"
    is_whole = not isinstance(row_id, str) and str(row_id).removeprefix("-").isdigit()
    return f"row:{name}:{'#' if is_whole else '='}{row_id}"


def _marked_id(origin: str) -> tuple[str, str]:
    marked = origin.split(":", 2)[2]
    return marked[0], marked[1:]


def _id_in(origin: str) -> object:
    mark, spelt = _marked_id(origin)
    if mark == "x":
        return bytes.fromhex(spelt)
    return int(spelt) if mark == "#" else spelt


def origins_named(hit_id: str) -> list[str]:
    name, _, row_id = hit_id.partition(":")
    return [f"row:{name}:{mark}{row_id}" for mark in "#=x"]


@cache
def _engine(url: str) -> "Engine":
    import sqlalchemy

    return sqlalchemy.create_engine(url, pool_pre_ping=True)


@contextmanager
def _select(name: str, table: Table, columns: str, ids: Sequence[Any] | None = None) -> Iterator[Any]:
    try:
        import sqlalchemy as sql
    except ImportError:
        raise MissingExtra("Indexing a database", "databases") from None
    # The query is the user's own SQL, in which a colon is not a parameter.
    rows = f"({table.query.strip().rstrip(';').replace(':', chr(92) + ':')}\n) ctxmode_rows"
    statement = sql.text(
        f"SELECT {columns} FROM {rows}" + ("" if ids is None else f" WHERE {table.id} IN :ids")
    )
    if ids is not None:
        # Left without a type, text is read by the database as whatever the column is: a UUID, say.
        statement = statement.bindparams(sql.bindparam("ids", list(ids), sql.types.NULLTYPE, expanding=True))
    try:
        with _engine(table.url).connect() as connection:
            yield connection.execute(statement)
    except ImportError as error:
        raise Unavailable(f"The database {name} needs its driver installed: {error}.") from None
    except sql.exc.SQLAlchemyError as error:
        reason = mask_secrets(" ".join(str(getattr(error, "orig", None) or error).split()))
        raise Unavailable(f"The database {name} cannot be read: {reason[:400]}") from None


def changes(name: str, table: Table) -> dict[str, Any]:
    """When each row last changed, by its origin."""
    with _select(name, table, f"{table.id}, {table.changed_at}") as rows:
        found = {}
        for row_id, changed in rows:
            if row_id is None or (origin := _origin(name, row_id)) in found:
                fault = "a row with no" if row_id is None else f"more than one row with {row_id!r} as its"
                raise BadInput(
                    f"The query of the database {name} has {fault} {table.id}. Give each row its own."
                )
            found[origin] = changed
        return found


def current(settings: Settings, origins: Sequence[str], *, or_skip: bool) -> Iterator[Capture]:
    """Rows of any of the databases. With `or_skip`, one that cannot be read gives none."""
    for name, table in tables(settings).items():
        try:
            yield from read(name, table, [origin for origin in origins if origin.startswith(f"row:{name}:")])
        except CtxmodeError as error:
            if not or_skip:
                raise
            warn(f"{error} Sync it again.")


def read(name: str, table: Table, origins: Sequence[str]) -> Iterator[Capture]:
    """The rows as they are now. One that is gone is left out."""
    for start in range(0, len(origins), _IDS_AT_ONCE):
        ids = [_id_in(origin) for origin in origins[start : start + _IDS_AT_ONCE]]
        with _select(name, table, "*", ids) as rows:
            found = [{key.lower(): value for key, value in row.items()} for row in rows.mappings()]
        yield from (_capture(name, table, row) for row in found)


def _capture(name: str, table: Table, row: dict[str, Any]) -> Capture:
    named = [column.lower() for column in (table.id, table.changed_at, table.title, *table.fields) if column]
    columns = [column.lower() for column in table.text] or [column for column in row if column not in named]
    if missing := [column for column in (*named, *columns) if column not in row]:
        raise BadInput(
            f"The query of the database {name} has no column {missing[0]}. It has: {', '.join(row)}."
        )
    origin = _origin(name, row[table.id.lower()])
    row = {column: value for column, value in row.items() if not isinstance(value, bytes | memoryview | None)}
    text = "\n".join(f"{c}: {row[c]}" if len(columns) > 1 else str(row[c]) for c in columns if c in row)
    fields = {column: as_field(row[column.lower()]) for column in table.fields if column.lower() in row}
    title = str(row.get(table.title.lower(), ""))
    metadata = Metadata(f"{name}:{_marked_id(origin)[1]}", origin, "docs", title, fields)
    return Capture(text.encode("utf-8", "replace"), metadata, keep=True)

"""Rows of the user's own databases, read when they are needed and never stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from ctxmode.errors import BadInput, MissingExtra, Unavailable
from ctxmode.settings.files import Section, Settings
from ctxmode.text.masking import mask_secrets
from ctxmode.types import About, Capture, as_field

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


def origin_of(name: str, row_id: object) -> str:
    """A whole number is marked, so that it is compared with its column as a number again."""
    return f"row:{name}:{'#' if _is_whole(row_id) else '='}{row_id}"


def parse_origin(origin: str) -> tuple[str, str | int]:
    _, name, row_id = origin.split(":", 2)
    return name, int(row_id[1:]) if row_id[0] == "#" else row_id[1:]


def _is_whole(value: object) -> bool:
    return not isinstance(value, str) and str(value).removeprefix("-").isdigit()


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
        return {origin_of(name, row_id): changed for row_id, changed in rows if row_id is not None}


def read(name: str, table: Table, origins: Sequence[str]) -> Iterator[Capture]:
    """The rows as they are now. One that is gone is left out."""
    for start in range(0, len(origins), _IDS_AT_ONCE):
        ids = [parse_origin(origin)[1] for origin in origins[start : start + _IDS_AT_ONCE]]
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
    row_id = row[table.id.lower()]
    row = {column: value for column, value in row.items() if not isinstance(value, bytes | None)}
    text = "\n".join(f"{c}: {row[c]}" if len(columns) > 1 else str(row[c]) for c in columns if c in row)
    fields = {column: as_field(row[column.lower()]) for column in table.fields if column.lower() in row}
    about = About(
        f"{name}:{row_id}", origin_of(name, row_id), "docs", str(row.get(table.title.lower(), "")), fields
    )
    return Capture(text.encode("utf-8", "replace"), about, keep=True)

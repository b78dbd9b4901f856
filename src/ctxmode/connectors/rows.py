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
_LONGEST_REASON = 400
# An origin marks the type of its id, so that the id is compared with its column as what it was.
_BYTES_MARK = "x"
_NUMBER_MARK = "#"
_TEXT_MARK = "="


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
    if isinstance(row_id, bytes | memoryview):
        return f"row:{name}:{_BYTES_MARK}{row_id.hex()}"
    is_whole_number = not isinstance(row_id, str) and str(row_id).removeprefix("-").isdigit()
    mark = _NUMBER_MARK if is_whole_number else _TEXT_MARK
    return f"row:{name}:{mark}{row_id}"


def _mark_and_id(origin: str) -> tuple[str, str]:
    _, _, marked = origin.split(":", 2)
    return marked[0], marked[1:]


def _typed_id(origin: str) -> object:
    mark, row_id = _mark_and_id(origin)
    if mark == _BYTES_MARK:
        return bytes.fromhex(row_id)
    return int(row_id) if mark == _NUMBER_MARK else row_id


def origins_named(hit_id: str) -> list[str]:
    """The origins that a hit's id, `DATABASE:ID`, may stand for."""
    name, _, row_id = hit_id.partition(":")
    return [f"row:{name}:{mark}{row_id}" for mark in (_NUMBER_MARK, _TEXT_MARK, _BYTES_MARK)]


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
    query = table.query.strip().rstrip(";").replace(":", "\\:")
    select = f"SELECT {columns} FROM ({query}\n) ctxmode_rows"
    if ids is None:
        statement = sql.text(select)
    else:
        statement = sql.text(f"{select} WHERE {table.id} IN :ids")
        # Left without a type, text is read by the database as whatever the column is: a UUID, say.
        statement = statement.bindparams(sql.bindparam("ids", list(ids), sql.types.NULLTYPE, expanding=True))
    try:
        with _engine(table.url).connect() as connection:
            yield connection.execute(statement)
    except ImportError as error:
        raise Unavailable(f"The database {name} needs its driver installed: {error}.") from None
    except sql.exc.SQLAlchemyError as error:
        drivers_error = getattr(error, "orig", None) or error
        reason = mask_secrets(" ".join(str(drivers_error).split()))
        raise Unavailable(f"The database {name} cannot be read: {reason[:_LONGEST_REASON]}") from None


def changes(name: str, table: Table) -> dict[str, Any]:
    """When each row last changed, by its origin."""
    with _select(name, table, f"{table.id}, {table.changed_at}") as rows:
        found = {}
        for row_id, changed in rows:
            if row_id is None:
                raise _bad_ids(name, f"a row with no {table.id}")
            origin = _origin(name, row_id)
            if origin in found:
                raise _bad_ids(name, f"more than one row with {row_id!r} as its {table.id}")
            found[origin] = changed
        return found


def _bad_ids(name: str, fault: str) -> BadInput:
    return BadInput(f"The query of the database {name} has {fault}. Give each row its own.")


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
        ids = [_typed_id(origin) for origin in origins[start : start + _IDS_AT_ONCE]]
        with _select(name, table, "*", ids) as rows:
            found = [{key.lower(): value for key, value in row.items()} for row in rows.mappings()]
        yield from (_capture(name, table, row) for row in found)


def _capture(name: str, table: Table, row: dict[str, Any]) -> Capture:
    named = [column.lower() for column in (table.id, table.changed_at, table.title, *table.fields) if column]
    columns = [column.lower() for column in table.text] or [column for column in row if column not in named]
    for column in (*named, *columns):
        if column not in row:
            raise BadInput(
                f"The query of the database {name} has no column {column}. It has: {', '.join(row)}."
            )
    origin = _origin(name, row[table.id.lower()])
    _, row_id = _mark_and_id(origin)
    row = {column: value for column, value in row.items() if not isinstance(value, bytes | memoryview | None)}
    if len(columns) == 1:
        text = str(row.get(columns[0], ""))
    else:
        text = "\n".join(f"{column}: {row[column]}" for column in columns if column in row)
    metadata = Metadata(
        name=f"{name}:{row_id}",
        origin=origin,
        kind="docs",
        title=str(row.get(table.title.lower(), "")),
        fields={column: as_field(row[column.lower()]) for column in table.fields if column.lower() in row},
    )
    return Capture(text.encode("utf-8", "replace"), metadata, keep=True)

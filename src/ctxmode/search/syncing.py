"""Keeps the index level with the user's own databases. Of each row, only its id and a stamp are stored.

A row's stamp is its table's settings, when it last changed, and its content, the first and last as digests.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from ctxmode.connectors import rows
from ctxmode.errors import NotFound
from ctxmode.search.adding import Added
from ctxmode.settings.files import Settings
from ctxmode.settings.places import checked_name
from ctxmode.sources.library import Library
from ctxmode.store.blobs import digest_of
from ctxmode.store.sources import Incoming, Sources
from ctxmode.types import Capture, Metadata

_SETTINGS_DIGEST_BYTES = 4
_CONTENT_DIGEST_BYTES = 8


def sync(names: Sequence[str], *, settings: Settings, library: Library, sources: Sources) -> Added:
    """Sync the named databases, or all of them."""
    tables = rows.tables(settings)
    report = Added()
    for name in names or tables:
        if name not in tables:
            raise NotFound(f"No database named {name}. Describe it under [databases.{name}] in the settings.")
        done = _sync(checked_name(name, "database"), tables[name], library=library, sources=sources)
        report.added += done.added
        report.unchanged += done.unchanged
        report.removed += done.removed
    return report


def _sync(name: str, table: rows.Table, *, library: Library, sources: Sources) -> Added:
    # Comparing every id also finds deletions, and transactions that committed late with an early time.
    times = rows.changes(name, table)
    stamps = sources.listing.kept_stamps(f"row:{name}:")
    settings_digest = _digest(replace(table, url=""), _SETTINGS_DIGEST_BYTES)
    stamp_starts = {origin: f"{settings_digest} {changed}" for origin, changed in times.items()}
    same_time = {origin for origin, stamp in stamps.items() if _start(stamp) == stamp_starts.get(origin)}

    def changed() -> Iterator[Incoming]:
        for row in rows.read(name, table, _doubtful(times, same_time)):
            origin = row.metadata.origin
            stamp = f"{stamp_starts.get(origin)} {_digest(row, _CONTENT_DIGEST_BYTES)}"
            if stamp != stamps.get(origin):
                stub = Metadata(name=row.metadata.name, origin=origin, kind="docs")
                yield library.prepare(Capture(b"", stub, keep=True, stamp=stamp))

    stored = len(sources.put_all(changed()))
    gone = stamps.keys() - times.keys()
    sources.delete([handle for origin in gone for handle in sources.handles(origin)])
    return Added(added=stored, unchanged=len(times) - stored, removed=len(gone))


def _doubtful(times: Mapping[str, Any], same_time: set[str]) -> list[str]:
    """The rows to read. One can change again within a tick of its clock, so the last tick seen counts too."""
    seen = [times[origin] for origin in same_time if times[origin] is not None]
    # MySQL's zero dates come as text among the times.
    last_tick = max(seen, key=lambda changed: (not isinstance(changed, str), changed), default=None)
    return [
        origin for origin, changed in times.items() if origin not in same_time or changed in (None, last_tick)
    ]


def _start(stamp: str) -> str:
    return stamp.rpartition(" ")[0]


def _digest(value: object, size: int) -> str:
    return digest_of(msgspec.msgpack.encode(value))[:size].hex()

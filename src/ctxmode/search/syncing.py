"""Keeps the index level with the user's own databases. Of each row, only its id and a stamp are stored."""

from collections.abc import Iterator

import msgspec

from ctxmode.connectors import rows
from ctxmode.errors import NotFound
from ctxmode.search.adding import Added
from ctxmode.settings.files import Settings
from ctxmode.settings.places import checked_name
from ctxmode.sources.library import Library
from ctxmode.store.blobs import digest_of
from ctxmode.store.sources import Incoming, Sources
from ctxmode.types import Capture, Metadata


def sync(names: tuple[str, ...], settings: Settings, library: Library, sources: Sources) -> Added:
    tables, report = rows.tables(settings), Added()
    for name in names or tables:
        if name not in tables:
            raise NotFound(f"No database named {name}. Describe it under [databases.{name}] in the settings.")
        _sync(checked_name(name, "database"), tables[name], library, sources, report)
    return report


def _sync(name: str, table: rows.Table, library: Library, sources: Sources, report: Added) -> None:
    # Comparing every id also finds deletions, and transactions that committed late with an early time.
    now = rows.changes(name, table)
    stamps = sources.listing.kept_stamps(f"row:{name}:")
    shape = digest_of(msgspec.msgpack.encode(msgspec.structs.replace(table, url="")))[:4].hex()
    when = {origin: f"{shape} {changed}" for origin, changed in now.items()}
    before = {origin: stamp.rpartition(" ")[0] for origin, stamp in stamps.items()}
    # A row can change again within one tick of its clock, so those of the last tick seen are read again.
    seen = (changed for o, changed in now.items() if changed is not None and before.get(o) == when[o])
    # MySQL's zero dates come as text among the times.
    last_tick = max(seen, key=lambda changed: (not isinstance(changed, str), changed), default=None)
    doubtful = [o for o, changed in now.items() if before.get(o) != when[o] or changed in (None, last_tick)]

    def changed() -> Iterator[Incoming]:
        for row in rows.read(name, table, doubtful):
            origin = row.metadata.origin
            stamp = f"{when.get(origin)} {digest_of(msgspec.msgpack.encode(row))[:8].hex()}"
            if stamp != stamps.get(origin):
                yield library.prepare(
                    Capture(b"", Metadata(row.metadata.name, origin, "docs"), keep=True, stamp=stamp)
                )

    stored = len(sources.put_all(changed()))
    gone = stamps.keys() - now.keys()
    sources.delete([handle for origin in gone for handle in sources.handles(origin)])
    report.added += stored
    report.unchanged += len(now) - stored
    report.removed += len(gone)

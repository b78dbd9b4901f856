"""The log of slices that went out. Each entry is linked to what it quotes, and is deleted with that."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence

from ctxmode.store.database import first_column, select_in
from ctxmode.store.records import Record, SqlRecords, Write

ENTRIES = "sent"
LINKS = "sent-links"
_READ_AT_ONCE = 200
_ID_RANDOM_BYTES = 3


def new_id() -> str:
    """An entry's id. Ids sort by time, as the inbox's names do."""
    return f"{time.time_ns():020}-{os.urandom(_ID_RANDOM_BYTES).hex()}"


class SentLog:
    """Entries by id, and for each a link from every handle or origin that it quotes."""

    def __init__(self, records: SqlRecords) -> None:
        self._records = records

    def add(self, entry_id: str, value: bytes, *, links: Iterable[str], expires: float) -> None:
        """Store an entry. Other processes see it at once, but a power cut may lose it."""
        writes = [Write(LINKS, f"{link}\n{entry_id}", b"", expires=expires) for link in links]
        with self._records.database.writing(durable=False):
            self._records.overwrite(Write(ENTRIES, entry_id, value, expires=expires), *writes)
            if os.urandom(1)[0] == 0:  # by chance, since most processes write only one
                self._records.sweep()

    def get(self, entry_id: str) -> Record | None:
        return self._records.get(ENTRIES, entry_id)

    def newest_first(self, before: str = "") -> Iterator[Record]:
        while batch := self._records.scan_back(ENTRIES, before=before, limit=_READ_AT_ONCE):
            yield from batch
            before = batch[-1].key

    def forget(self, links: Sequence[str]) -> None:
        """Delete the entries that quote any of these handles or origins."""
        database = self._records.database
        find = "SELECT key FROM records WHERE space = ? AND key > ? AND key < ?"
        delete = "DELETE FROM records WHERE space = ? AND key IN (*)"
        keys = []
        with database.reading():
            for link in links:
                keys += first_column(database.execute(find, (LINKS, f"{link}\n", f"{link}\v")))
        if keys:
            with database.writing():
                select_in(database, delete, [key.rpartition("\n")[2] for key in keys], [ENTRIES])
                select_in(database, delete, keys, [LINKS])

"""The records beside an envelope: earlier pages of its history, and the trace that outlives it.

A trace mirrors the history page for page, without the values. It is a record of its own, so that the store
itself drops the values on time.
"""

import secrets
from collections.abc import Iterator

from ctxmode.envelopes.changes import History
from ctxmode.envelopes.signing import KeyRing
from ctxmode.envelopes.stored import StoredEnvelope, Trace
from ctxmode.store.records import Record, Records, Write

_PAGE_SPACE = "envelope-history"
_TRACE_SPACE = "envelope-traces"
_TRACE_SUFFIX = "#trace"  # a seal covers the key, so a trace cannot pass for what it mirrors
_PAGE_BYTES = 4096  # more than this moves to a record of its own, which reads never touch
_KEPT_BYTES = 2 << 20
_LEASE_MS = 600_000  # how long pages outlive their envelope, so that few writes renew them
_PAGE_KEY_BYTES = 8


class Histories:
    """One tenant's earlier pages and traces. A trace lasts `trace_seconds` longer than its envelope."""

    def __init__(self, records: Records, ring: KeyRing, *, trace_seconds: float) -> None:
        self._records = records
        self._ring = ring
        self._trace_seconds = trace_seconds
        self.keeps_traces = trace_seconds > 0

    def pages(self, latest: History, *, of_trace: bool = False) -> Iterator[History]:
        """Newest first, as far back as is kept."""
        yield latest
        for _, page in self._earlier_pages(latest, of_trace=of_trace):
            yield page

    def page_writes(self, stored: StoredEnvelope) -> list[Write]:
        """Keep earlier pages for as long as the envelope now lives, and move a full page out of it."""
        history = stored.history
        writes = []
        if history.earlier_until < stored.expires_at:
            history.earlier_until = stored.expires_at + _LEASE_MS
            until = history.earlier_until / 1000
            for record, page in self._earlier_pages(history):
                if (record.expires or 0) < until:  # another branch may need it longer
                    writes += self._keep_page(record.key, page, until=until, expect=record.version)
        if sum(map(len, history.changes)) >= _PAGE_BYTES:
            # Its key is new each time, so a writer that loses the swap spoils nothing.
            key = f"{stored.id}/{secrets.token_hex(_PAGE_KEY_BYTES)}"
            writes += self._keep_page(key, history, until=history.earlier_until / 1000, expect=None)
            stored.history = History(earlier=key, earlier_until=history.earlier_until)
        return writes

    def trace_write(self, stored: StoredEnvelope, *, expect: int) -> Write:
        key = stored.id + _TRACE_SUFFIX
        trace = Trace(stored.creator, stored.history.without_values())
        expires = stored.expires_at / 1000 + self._trace_seconds
        return Write(_TRACE_SPACE, key, self._ring.seal(key, trace), expect=expect, expires=expires)

    def trace_version(self, id: str) -> int:
        record = self._records.get(_TRACE_SPACE, id + _TRACE_SUFFIX)
        return record.version if record else 0

    def trace(self, id: str) -> Trace | None:
        record = self._records.get(_TRACE_SPACE, id + _TRACE_SUFFIX)
        return self._ring.unseal(record, Trace) if record else None

    def delete(self, id: str, latest: History) -> None:
        """Delete an envelope's trace, and the pages that it did not inherit."""
        own_pages = f"{id}/"
        if latest.earlier.startswith(own_pages):  # on Redis, deleting by prefix walks every key
            self._records.delete(_PAGE_SPACE, own_pages, prefix=True)
            self._records.delete(_TRACE_SPACE, own_pages, prefix=True)
        self._records.delete(_TRACE_SPACE, id + _TRACE_SUFFIX)

    def _keep_page(self, key: str, page: History, *, until: float, expect: int | None) -> list[Write]:
        writes = [Write(_PAGE_SPACE, key, self._ring.seal(key, page), expect=expect, expires=until)]
        if self.keeps_traces:
            trace_key = key + _TRACE_SUFFIX
            sealed = self._ring.seal(trace_key, page.without_values())
            writes.append(Write(_TRACE_SPACE, trace_key, sealed, expires=until + self._trace_seconds))
        return writes

    def _earlier_pages(self, page: History, *, of_trace: bool = False) -> Iterator[tuple[Record, History]]:
        size = 0
        while page.earlier and size < _KEPT_BYTES:
            if of_trace:
                record = self._records.get(_TRACE_SPACE, page.earlier + _TRACE_SUFFIX)
            else:
                record = self._records.get(_PAGE_SPACE, page.earlier)
            if record is None:
                return
            page = self._ring.unseal(record, History)
            size += len(record.value)
            yield record, page

"""One tenant's envelopes. Each is one record, and a change is that record's compare-and-set."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ctxmode.envelopes.changes import Change, unpack_change
from ctxmode.envelopes.edits import Edit, abandon, add_child, create_envelope, write_entity
from ctxmode.envelopes.history import Histories
from ctxmode.envelopes.signing import KeyRing, now_ms, verify
from ctxmode.envelopes.stored import StoredEnvelope, Trace
from ctxmode.envelopes.types import DEFAULT_TRACE_DAYS, ID, EntityWrite, Envelope, NewEnvelope, Writer
from ctxmode.errors import Conflict, CtxmodeError, Denied, NotFound
from ctxmode.store.records import Record, Write

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

_SPACE = "envelopes"
_DAY_SECONDS = 86_400

Result = bytes | CtxmodeError
"""An envelope as served, or why it is not."""


class Envelopes:
    """A tenant's envelopes. Methods that return bytes return an envelope as served: signed JSON."""

    def __init__(
        self, workspace: "Workspace", tenant: str = "", *, trace_days: float = DEFAULT_TRACE_DAYS
    ) -> None:
        self.tenant = tenant
        self.ring = KeyRing(workspace.store)
        self._records = workspace.store.envelopes
        self.histories = Histories(self._records, self.ring, trace_seconds=trace_days * _DAY_SECONDS)

    def create(self, new: NewEnvelope, writer: Writer) -> bytes:
        parent = None if new.parent_id is None else self.load(new.parent_id)
        edit = create_envelope(new, writer, parent)
        served = _single(self.commit([edit]))
        if parent:
            self.commit([add_child(parent.id, edit.id)])
        return served

    def read(self, id: str, types: list[str] | None = None) -> bytes:
        return _single(self.read_many([(id, types)]))

    def read_many(self, reads: Sequence[tuple[str, list[str] | None]]) -> list[Result]:
        """Many reads, each an id and the types wanted, in one round trip."""
        records = self._fetch([id for id, _ in reads])
        key = self.ring.current()[0]
        now = now_ms()
        results: list[Result] = []
        for id, types in reads:
            try:
                stored = self._open(id, records.get(id))
                results.append(stored.signed_json(self.tenant, key, now, types))
            except CtxmodeError as error:
                results.append(error)
        return results

    def write(self, id: str, type: str, write: EntityWrite, writer: Writer) -> bytes:
        return _single(self.commit([write_entity(id, type, write, writer)]))

    def roll_back(self, id: str) -> bytes:
        """Abandon this branch, and return its nearest ancestor that is alive and not abandoned."""
        ancestors = self.load_many(self.load(id).ancestors)
        good = [ancestor for ancestor in ancestors if not ancestor.abandoned]
        if not good:
            raise Conflict(f"{id} has no good ancestor to go back to. Create a new context.")
        _single(self.commit([abandon(id)]))
        return self.read(good[0].id)

    def delete(self, id: str, writer: Writer) -> None:
        """Delete an envelope with its history and trace, or the trace alone once it has expired."""
        remains = self.load_or_trace(id)
        if not writer.is_owner and remains.creator not in ("", writer.service):
            raise Denied(f"Only {remains.creator}, which created {id}, or the owner token may delete it.")
        self._records.delete(_SPACE, id)  # first, so that no later write leaves a new trace
        self.histories.delete(id, remains.history)

    def verify(self, served: dict[str, Any]) -> Envelope:
        return verify(served, {key.id: key.secret for key in self.ring.fetch()})

    def load(self, id: str) -> StoredEnvelope:
        return self._open(id, self._fetch([id]).get(id))

    def load_or_trace(self, id: str) -> StoredEnvelope | Trace:
        """The envelope while it lives, and then its trace."""
        try:
            return self.load(id)
        except NotFound:
            trace = self.histories.trace(id) if ID.fullmatch(id) else None
            if trace is None:
                raise
            return trace

    def load_many(self, ids: Sequence[str]) -> list[StoredEnvelope]:
        """Those that are alive."""
        records = self._fetch(ids).values()
        return [self.ring.unseal(record, StoredEnvelope) for record in records if record]

    def living(self, limit: int) -> list[StoredEnvelope]:
        records = self._records.scan(_SPACE, limit=limit)
        return [self.ring.unseal(record, StoredEnvelope) for record in records]

    def ids_starting(self, start: str, *, limit: int) -> list[str]:
        """Of living envelopes."""
        return [record.key for record in self._records.scan(_SPACE, start, limit=limit)]

    def changes(self, stored: StoredEnvelope) -> Iterator[Change]:
        """Newest first, as far back as is kept."""
        for page in self.histories.pages(stored.history):
            yield from map(unpack_change, reversed(page.changes))

    def commit(self, edits: Sequence[Edit]) -> list[Result]:
        """Make the edits in order, with one durable write for them all. Each stands or fails alone."""
        results: dict[int, Result] = {}
        pending: dict[str, dict[int, Edit]] = {}
        for number, edit in enumerate(edits):
            pending.setdefault(edit.id, {})[number] = edit
        new_ids = {edit.id for edit in edits if edit.is_new}

        while pending:
            records = self._fetch([id for id in pending if id not in new_ids])
            changed = []
            for id, numbered_edits in pending.items():
                stored = self._apply(numbered_edits, records.get(id), results)
                if stored:
                    changed.append(stored)
            # Where another process wrote first, that envelope's edits are made again.
            pending = {id: pending[id] for id in self._swap(changed, records)}
        return [results[number] for number in range(len(edits))]

    def _apply(
        self, edits: dict[int, Edit], record: Record | None, results: dict[int, Result]
    ) -> StoredEnvelope | None:
        """Make one envelope's edits in memory, and note each result. Returns the envelope if it changed."""
        key = self.ring.current()[0]
        now = now_ms()
        stored = None
        is_changed = False
        for number, edit in edits.items():
            try:
                if edit.is_new:
                    stored = StoredEnvelope(edit.id, ttl_ms=0, expires_at=0)
                elif stored is None:
                    stored = self._open(edit.id, record)
                is_resent = edit.is_resent and edit.is_resent(stored, self.changes(stored))
                if not is_resent:
                    edit.change(stored, now)
                    is_changed = True
                results[number] = stored.signed_json(self.tenant, key, now)
            except CtxmodeError as error:
                results[number] = error
        return stored if is_changed else None

    def _swap(self, changed: list[StoredEnvelope], records: dict[str, Record | None]) -> list[str]:
        """Write each envelope over the record that was read. Returns the ids of those that lost a race."""
        if not changed:
            return []
        pages = []
        swaps = []
        traces = []
        for stored in changed:
            record = records.get(stored.id)
            version = record.version if record else 0
            pages += self.histories.page_writes(stored)
            sealed = self.ring.seal(stored.id, stored)
            swaps.append(Write(_SPACE, stored.id, sealed, expect=version, expires=stored.expires_at / 1000))
            if self.histories.keeps_traces:
                # Written together, the two have the same version, and so win or lose together.
                traces.append(self.histories.trace_write(stored, expect=version))

        outcomes = self._records.put(*pages, *swaps, *traces)[len(pages) :]
        swaps_won = outcomes[: len(swaps)]
        traces_won = outcomes[len(swaps) :]
        for stored, swap_won, trace_won in zip(changed, swaps_won, traces_won, strict=False):
            record = records.get(stored.id)
            if swap_won and not trace_won:
                self._mend_trace(stored)
            elif trace_won and not swap_won and record:
                self._mend_trace(self.ring.unseal(record, StoredEnvelope))
        return [stored.id for stored, won in zip(changed, swaps_won, strict=True) if not won]

    def _mend_trace(self, last_known: StoredEnvelope) -> None:
        """Bring a trace level with its envelope. They part in a race on Redis, or if it began without one."""
        while True:
            version = self.histories.trace_version(last_known.id)
            living = self.load_many([last_known.id])
            if not living and not version:  # it was deleted meanwhile
                return
            stored = living[0] if living else last_known
            if self._records.put(self.histories.trace_write(stored, expect=version))[0]:
                return

    def _fetch(self, ids: Sequence[str]) -> dict[str, Record | None]:
        valid_ids = [id for id in dict.fromkeys(ids) if ID.fullmatch(id)]
        if not valid_ids:
            return {}
        return dict(zip(valid_ids, self._records.get_many(_SPACE, valid_ids), strict=True))

    def _open(self, id: str, record: Record | None) -> StoredEnvelope:
        if record is not None:
            stored = self.ring.unseal(record, StoredEnvelope)
            if stored.expires_at > now_ms():
                return stored
        raise NotFound(f"No context {id[:40]!r} for this tenant; it may have expired. Create a new one.")


def _single(results: list[Result]) -> bytes:
    (result,) = results
    if isinstance(result, CtxmodeError):
        raise result
    return result

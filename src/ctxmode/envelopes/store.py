"""One tenant's envelopes. Each is one record, and a change is that record's compare-and-set."""

import hmac
import secrets
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec

from ctxmode.envelopes.edits import Edit, abandoning, adopting, creating, writing
from ctxmode.envelopes.signing import KeyRing, mac, now_ms, verify
from ctxmode.envelopes.stored import Change, History, Stored
from ctxmode.envelopes.types import ID, EntityWrite, Envelope, Forged, NewEnvelope, Writer
from ctxmode.errors import Conflict, CtxmodeError, NotFound
from ctxmode.store.records import Record, Write

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

_SPACE, _HISTORY_SPACE = "envelopes", "envelope-history"
_HISTORY_BYTES = 4096  # more than this moves to a record of its own, which reads never touch
_HISTORY_KEPT = 2 << 20  # bytes
_HISTORY_LEASE_MS = 600_000  # how long those records outlive their envelope, so that few writes renew them
_SEAL = 32  # bytes
_decode_stored = msgspec.msgpack.Decoder(Stored).decode
_decode_history = msgspec.msgpack.Decoder(History).decode
_decode_change = msgspec.msgpack.Decoder(Change).decode


class Envelopes:
    """Methods that return bytes return an envelope as served: signed JSON."""

    def __init__(self, workspace: "Workspace", tenant: str = "") -> None:
        self._records, self.tenant = workspace.store.envelopes, tenant
        self.ring = KeyRing(workspace.store)

    def create(self, new: NewEnvelope, writer: Writer) -> bytes:
        parent = None if new.parent_id is None else self.load(new.parent_id)
        edit = creating(new, writer, parent)
        served = _only(self.commit([edit]))
        if parent:
            self.commit([adopting(parent.id, edit.id)])
        return served

    def read(self, id: str, types: list[str] | None = None) -> bytes:
        return _only(self.read_many([(id, types)]))

    def read_many(self, wanted: Sequence[tuple[str, list[str] | None]]) -> list[bytes | CtxmodeError]:
        """Many reads in one round trip."""
        records, key, now = self._fetch([id for id, _ in wanted]), self.ring.current()[0], now_ms()
        results: list[bytes | CtxmodeError] = []
        for id, types in wanted:
            try:
                results.append(self._opened(id, records.get(id)).served(self.tenant, key, now, types))
            except CtxmodeError as error:
                results.append(error)
        return results

    def write(self, id: str, type: str, write: EntityWrite, writer: Writer) -> bytes:
        return _only(self.commit([writing(id, type, write, writer)]))

    def roll_back(self, id: str) -> bytes:
        """Abandon this branch, and return its nearest ancestor that is alive and not abandoned."""
        good = next((one for one in self.load_many(self.load(id).ancestors) if not one.abandoned), None)
        if good is None:
            raise Conflict(f"{id} has no good ancestor to go back to. Create a new context.")
        _only(self.commit([abandoning(id)]))
        return self.read(good.id)

    def verify(self, served: dict[str, Any]) -> Envelope:
        return verify(served, {key.id: key.secret for key in self.ring.fetch()})

    def load(self, id: str) -> Stored:
        return self._opened(id, self._fetch([id]).get(id))

    def load_many(self, ids: Sequence[str]) -> list[Stored]:
        """Those that are alive."""
        return [_decode_stored(self._unsealed(record)) for record in self._fetch(ids).values() if record]

    def changes(self, stored: Stored) -> Iterator[Change]:
        """Newest first, as far back as is kept."""
        for history in chain([stored.history], (history for _, history in self._earlier(stored))):
            yield from map(_decode_change, reversed(history.changes))

    def commit(self, edits: Sequence[Edit]) -> list[bytes | CtxmodeError]:
        """Make the edits in order, with one durable write for them all. Each stands or fails alone."""
        results: dict[int, bytes | CtxmodeError] = {}
        waiting: dict[str, dict[int, Edit]] = {}
        for number, edit in enumerate(edits):
            waiting.setdefault(edit.id, {})[number] = edit
        new = {edit.id for edit in edits if edit.is_new}
        while waiting:
            records = self._fetch([id for id in waiting if id not in new])
            key, now = self.ring.current()[0], now_ms()
            histories: list[Write] = []
            swaps: list[Write] = []
            for id, own in waiting.items():
                record, is_changed = records.get(id), False
                stored = Stored(id, 0, 0) if id in new else None
                for number, edit in own.items():
                    try:
                        stored = stored or self._opened(id, record)
                        if not (edit.is_resent and edit.is_resent(stored, self.changes(stored))):
                            edit.change(stored, now)
                            is_changed = True
                        results[number] = stored.served(self.tenant, key, now)
                    except CtxmodeError as error:
                        results[number] = error
                if stored and is_changed:
                    histories += self._history_writes(stored)
                    version, expires = record.version if record else 0, stored.expires_at / 1000
                    swaps.append(Write(_SPACE, id, self._sealed(id, stored), version, expires))
            stood = self._records.put(*histories, *swaps)[len(histories) :] if swaps else []
            # Where another process wrote first, that envelope's edits are made again.
            waiting = {swap.key: waiting[swap.key] for swap, won in zip(swaps, stood, strict=True) if not won}
        return [results[number] for number in range(len(edits))]

    def _history_writes(self, stored: Stored) -> list[Write]:
        """Keep the earlier history for as long as the envelope now lives, and move a long one out of it."""
        history, writes = stored.history, []
        if history.earlier_until < stored.expires_at:
            history.earlier_until = stored.expires_at + _HISTORY_LEASE_MS
            writes = [
                Write(_HISTORY_SPACE, record.key, record.value, record.version, history.earlier_until / 1000)
                for record, _ in self._earlier(stored)
                if (record.expires or 0) < history.earlier_until / 1000  # another branch may need it longer
            ]
        if sum(map(len, history.changes)) >= _HISTORY_BYTES:
            # Its key is new each time, so a writer that loses the swap spoils nothing.
            key, until = f"{stored.id}/{secrets.token_hex(8)}", history.earlier_until
            writes.append(Write(_HISTORY_SPACE, key, self._sealed(key, history), None, until / 1000))
            stored.history = History([], key, until)
        return writes

    def _earlier(self, stored: Stored) -> Iterator[tuple[Record, History]]:
        history, size = stored.history, 0
        while size < _HISTORY_KEPT and history.earlier:
            if not (record := self._records.get(_HISTORY_SPACE, history.earlier)):
                return
            history, size = _decode_history(self._unsealed(record)), size + len(record.value)
            yield record, history

    def _fetch(self, ids: Sequence[str]) -> dict[str, Record | None]:
        valid = [id for id in dict.fromkeys(ids) if ID.fullmatch(id)]
        return dict(zip(valid, self._records.get_many(_SPACE, valid), strict=True)) if valid else {}

    def _opened(self, id: str, record: Record | None) -> Stored:
        if record is None or (stored := _decode_stored(self._unsealed(record))).expires_at <= now_ms():
            raise NotFound(f"No context {id[:40]!r} for this tenant; it may have expired. Create a new one.")
        return stored

    def _sealed(self, key: str, value: Stored | History) -> bytes:
        packed = msgspec.msgpack.encode(value)
        return self._seal(key, packed) + packed

    def _unsealed(self, record: Record) -> bytes:
        packed = record.value[_SEAL:]
        if not hmac.compare_digest(record.value[:_SEAL], self._seal(record.key, packed)):
            raise Forged(f"The context {record.key[:36]} was altered in the store, so it is refused.")
        return packed

    def _seal(self, key: str, packed: bytes) -> bytes:
        return mac(self.ring.seal(), key.encode() + packed)


def _only(results: list[bytes | CtxmodeError]) -> bytes:
    if isinstance(results[0], CtxmodeError):
        raise results[0]
    return results[0]

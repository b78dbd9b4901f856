"""The changes that can be made to an envelope, as values, so that many can share one commit."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import msgspec

from ctxmode.envelopes.changes import Change
from ctxmode.envelopes.stored import StoredEnvelope
from ctxmode.envelopes.types import DEFAULT_TTL_MS, EntityWrite, NewEnvelope, Writer
from ctxmode.errors import BadInput

_MAX_ANCESTORS = 32
_MAX_CHILDREN = 256
_RESENT_WITHIN_CHANGES = 1000
_ID_BYTES = 16
_STAMP_BYTES = 12


class Edit(NamedTuple):
    """A change to the envelope `id`, not yet made."""

    id: str
    change: Callable[[StoredEnvelope, int], None]
    """Given the envelope and the time. It is run again if another process writes first."""
    is_new: bool = False
    is_resent: Callable[[StoredEnvelope, Iterator[Change]], bool] | None = None
    """Whether it was made before, given the envelope and its changes, newest first."""


def create_envelope(new: NewEnvelope, writer: Writer, parent: StoredEnvelope | None = None) -> Edit:
    entities = _entities_by_type(new)

    def create(stored: StoredEnvelope, now: int) -> None:
        stored.creator = writer.service
        stored.ttl_ms = new.ttl_ms or (parent.ttl_ms if parent else DEFAULT_TTL_MS)
        if parent:
            stored.entities = parent.entities
            stored.retired = parent.retired
            stored.history = msgspec.structs.replace(parent.history, changes=list(parent.history.changes))
            stored.ancestors = [parent.id, *parent.ancestors][:_MAX_ANCESTORS]
        expiries = [entity.expires_at for entity in stored.live(now).values()]
        stored.expires_at = max(expiries, default=now + stored.ttl_ms)
        for type, entity in entities.items():
            stored.write(type, entity, writer, now, any_version=True)

    return Edit("mcx-" + secrets.token_hex(_ID_BYTES), create, is_new=True)


def _entities_by_type(new: NewEnvelope) -> Mapping[str, EntityWrite]:
    if isinstance(new.entities, dict):
        return new.entities
    listed = new.entities or []
    by_type = {entity.type: entity for entity in listed}
    if len(by_type) < len(listed):
        raise BadInput("Two entities have the same `type`. An envelope holds one of each.")
    return by_type


def write_entity(id: str, type: str, write: EntityWrite, writer: Writer, idempotency_key: str = "") -> Edit:
    stamp = b""
    if idempotency_key:
        request = msgspec.json.encode((idempotency_key, writer.service, id, write))
        stamp = hashlib.blake2s(request, digest_size=_STAMP_BYTES).digest()
    read_version = write.version or 0

    def apply(stored: StoredEnvelope, now: int) -> None:
        stored.write(type, write, writer, now, stamp=stamp)

    def is_resent(stored: StoredEnvelope, changes: Iterator[Change]) -> bool:
        if stored.last_version(type) <= read_version:
            return False
        for change in islice(changes, _RESENT_WITHIN_CHANGES):
            if change.type != type:
                continue
            if change.stamp == stamp:
                return True
            if change.version <= read_version + 1:  # had it been made, it would be this version
                return False
        return False

    return Edit(id, apply, is_resent=is_resent if stamp else None)


def add_child(id: str, child_id: str) -> Edit:
    def add(stored: StoredEnvelope, _now: int) -> None:
        stored.children = [*stored.children, child_id][-_MAX_CHILDREN:]

    return Edit(id, add)


def abandon(id: str) -> Edit:
    def mark(stored: StoredEnvelope, _now: int) -> None:
        stored.abandoned = True

    return Edit(id, mark)

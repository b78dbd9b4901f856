"""The changes that can be made to an envelope, as values, so that many can share one commit."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from ctxmode.envelopes.stored import Change, Stored
from ctxmode.envelopes.types import DEFAULT_TTL_MS, EntityWrite, NewEnvelope, Writer
from ctxmode.errors import BadInput

_ANCESTORS, _CHILDREN = 32, 256  # how many of each an envelope lists
_RESENT_WITHIN = 1000  # changes


class Edit(NamedTuple):
    id: str
    change: Callable[[Stored, int], None]
    """Given the envelope and the time. It is run again if another process writes first."""
    is_new: bool = False
    is_resent: Callable[[Stored, Iterator[Change]], bool] | None = None
    """Whether it was made before, given the envelope and its changes, newest first."""


def creating(new: NewEnvelope, writer: Writer, parent: Stored | None = None) -> Edit:
    given = new.entities or []
    entities = given if isinstance(given, dict) else {entity.type: entity for entity in given}
    if len(entities) < len(given):
        raise BadInput("Two entities have the same `type`. An envelope holds one of each.")

    def start(stored: Stored, now: int) -> None:
        stored.ttl_ms = new.ttl_ms or (parent.ttl_ms if parent else DEFAULT_TTL_MS)
        if parent:
            stored.entities, stored.retired = parent.entities, parent.retired
            stored.history = msgspec.structs.replace(parent.history, changes=list(parent.history.changes))
            stored.ancestors = [parent.id, *parent.ancestors][:_ANCESTORS]
        ends = [held.expires_at for held in stored.live(now).values()]
        stored.expires_at = max(ends, default=now + stored.ttl_ms)
        for type, entity in entities.items():
            stored.write(type, entity, writer, now, any_version=True)

    return Edit("mcx-" + secrets.token_hex(16), start, is_new=True)


def writing(id: str, type: str, write: EntityWrite, writer: Writer, idempotency_key: str = "") -> Edit:
    if not idempotency_key:
        return Edit(id, lambda stored, now: stored.write(type, write, writer, now))
    whole = msgspec.json.encode((idempotency_key, writer.service, id, write))
    stamp, read = hashlib.blake2s(whole, digest_size=12).digest(), write.version or 0

    def is_resent(stored: Stored, changes: Iterator[Change]) -> bool:
        if stored.last_version(type) <= read:
            return False
        for change in islice(changes, _RESENT_WITHIN):
            # If it was made, it made the version after the one that it read.
            if change.type == type and (change.stamp == stamp or change.version <= read + 1):
                return change.stamp == stamp
        return False

    return Edit(id, lambda stored, now: stored.write(type, write, writer, now, stamp=stamp), False, is_resent)


def adopting(id: str, child: str) -> Edit:
    def adopt(stored: Stored, _: int) -> None:
        stored.children = [*stored.children, child][-_CHILDREN:]

    return Edit(id, adopt)


def abandoning(id: str) -> Edit:
    def abandon(stored: Stored, _: int) -> None:
        stored.abandoned = True

    return Edit(id, abandon)

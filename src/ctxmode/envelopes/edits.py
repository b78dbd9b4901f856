"""The changes that can be made to an envelope, as values, so that many can share one commit."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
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
    is_among: Callable[[Iterator[Change]], bool] = lambda _: False
    """Whether it is one of these changes, newest first, and so has only been sent again."""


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
    stamp = b""
    if idempotency_key:
        whole = msgspec.json.encode((idempotency_key, writer.service, id, write))
        stamp = hashlib.blake2s(whole, digest_size=12).digest()

    def is_among(changes: Iterator[Change]) -> bool:
        own = (change for change in islice(changes, _RESENT_WITHIN if stamp else 0) if change.type == type)
        since = takewhile(lambda change: change.version > (write.version or 0), own)
        return any(change.stamp == stamp for change in since)

    return Edit(id, lambda stored, now: stored.write(type, write, writer, now, stamp=stamp), False, is_among)


def adopting(id: str, child: str) -> Edit:
    def adopt(stored: Stored, _: int) -> None:
        stored.children = [*stored.children, child][-_CHILDREN:]

    return Edit(id, adopt)


def abandoning(id: str) -> Edit:
    def abandon(stored: Stored, _: int) -> None:
        stored.abandoned = True

    return Edit(id, abandon)

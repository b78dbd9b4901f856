"""An envelope as it is stored, and the rules for changing it. Fields are only ever added."""

import msgspec
from msgspec import Struct

from ctxmode.envelopes.canonical import canonical
from ctxmode.envelopes.changes import Change, History, differences, field_name, format_time, pack_change
from ctxmode.envelopes.signing import Key, sign
from ctxmode.envelopes.types import MAX_BYTES, MAX_ENTITIES, Entity, EntityWrite, Stale, Writer
from ctxmode.errors import BadInput, Denied, TooLarge

_MAX_FIELDS_NAMED = 20
_encode = msgspec.json.Encoder(order="sorted").encode
_decode_entity = msgspec.json.Decoder(Entity).decode


class StoredEntity(Struct, gc=False):
    """An entity in canonical JSON, so that serving it takes no parsing."""

    json: bytes
    expires_at: int
    version: int
    first_version: int
    """The versions before it belong to an entity of this type that expired."""


class Trace(Struct):
    """What outlives an envelope: its history without the values."""

    creator: str
    history: History


class StoredEnvelope(Struct):
    """An envelope's entities, its latest changes and its place among its branches."""

    id: str
    ttl_ms: int
    expires_at: int
    entities: dict[str, StoredEntity] = {}
    retired: dict[str, int] = {}
    """The last version of each expired entity. A version is never used twice, or a stale write could pass."""
    history: History = msgspec.field(default_factory=History)
    ancestors: list[str] = []
    """Nearest first."""
    children: list[str] = []
    abandoned: bool = False
    creator: str = ""
    """The service that made it, where that was recorded."""

    @property
    def parent_id(self) -> str | None:
        return self.ancestors[0] if self.ancestors else None

    def live(self, now: int) -> dict[str, StoredEntity]:
        return {type: entity for type, entity in self.entities.items() if entity.expires_at > now}

    def last_version(self, type: str) -> int:
        """Also of an entity that has expired."""
        if type in self.entities:
            return self.entities[type].version
        return self.retired.get(type, 0)

    def signed_json(self, tenant: str, key: Key, now: int, types: list[str] | None = None) -> bytes:
        """The envelope as served. Its names are in canonical order, but for the signature, which is last."""
        entities = [
            entity.json
            for type, entity in self.entities.items()
            if entity.expires_at > now and (types is None or type in types)
        ]
        other_fields = {
            "expires_at": self.expires_at,
            "id": self.id,
            "key_id": key.id,
            "parent_id": self.parent_id,
            "tenant": tenant,
            "ttl_ms": self.ttl_ms,
            "types": types,
        }
        unsigned = b'{"entities":[%b],%b' % (b",".join(entities), _encode(other_fields).removeprefix(b"{"))
        signature = sign(key.secret, unsigned).encode()
        return b'%b,"signature":"%b"}' % (unsigned.removesuffix(b"}"), signature)

    def write(
        self,
        type: str,
        write: EntityWrite,
        writer: Writer,
        now: int,
        *,
        any_version: bool = False,
        stamp: bytes = b"",
    ) -> None:
        """Set an entity, or raise and leave everything as it was."""
        if write.type not in (None, type):
            raise BadInput(f"The entity is written as {type}, but its `type` says {write.type}.")
        entities = self.live(now)
        previous = entities.get(type)
        current = _decode_entity(previous.json) if previous else None
        _check_rights(type, current, write, writer)

        data = canonical(write.data)
        changed = differences(current.data if current else {}, msgspec.json.decode(data))
        read_version = write.version or 0
        current_version = current.version if current else 0
        if read_version != current_version and not any_version:
            fields = [field_name(type, path) for path, _ in changed]
            raise _stale_error(type, current, read_version, fields)

        source = write.source or writer.service
        ttl_ms = write.ttl_ms or (current.ttl_ms if current else None)
        was_shared = current is not None and current.shared
        entity = Entity(
            type=type,
            data=msgspec.Raw(data),
            source=source,
            timestamp=now,
            version=self.last_version(type) + 1,
            ttl_ms=ttl_ms,
            expires_at=now + (ttl_ms or self.ttl_ms),
            owner=current.owner if current else source,
            shared=was_shared if write.shared is None else write.shared,
        )
        entities[type] = StoredEntity(
            json=_encode(entity),
            expires_at=entity.expires_at,
            version=entity.version,
            first_version=previous.first_version if previous else entity.version,
        )
        _check_size(entities)

        self._replace_entities(entities)
        change = Change(
            context_id=self.id,
            type=type,
            version=entity.version,
            source=source,
            timestamp=now,
            fields=changed,
            stamp=stamp,
            is_first=previous is None,
        )
        self.history.changes.append(pack_change(change))

    def _replace_entities(self, entities: dict[str, StoredEntity]) -> None:
        versions = self.retired | {type: entity.version for type, entity in self.entities.items()}
        retired = [(type, version) for type, version in versions.items() if type not in entities]
        self.retired = dict(retired[-MAX_ENTITIES:])
        self.entities = entities
        self.expires_at = max(entity.expires_at for entity in entities.values())


def _check_rights(type: str, current: Entity | None, write: EntityWrite, writer: Writer) -> None:
    if writer.is_owner:
        return
    if write.source not in (None, writer.service):
        raise Denied(f"This caller is {writer.service}, and only the owner token may state another `source`.")
    if current is None or current.owner == writer.service:
        return
    if not current.shared:
        raise Denied(f"{type} belongs to {current.owner}, which has not declared it `shared`.")
    if write.shared is False or write.ttl_ms not in (None, current.ttl_ms):
        raise Denied(f"Only {current.owner} may change `shared` or `ttl_ms` of {type}.")


def _check_size(entities: dict[str, StoredEntity]) -> None:
    size = sum(len(entity.json) for entity in entities.values())
    if len(entities) > MAX_ENTITIES or size > MAX_BYTES:
        raise TooLarge(
            f"An envelope holds up to {MAX_ENTITIES} entities and {MAX_BYTES // 1024} KB. "
            "Store large content as a source, and put its handle here."
        )


def _stale_error(type: str, current: Entity | None, version: int, fields: list[str]) -> Stale:
    if current is None:
        return Stale(
            f"There is no {type} at version {version}; it may have expired. Write version 0 to create it."
        )
    named = ", ".join(fields[:_MAX_FIELDS_NAMED]) or "none"
    message = (
        f"{current.source} wrote version {current.version} of {type} at {format_time(current.timestamp)}, "
        f"and this write is over version {version}. Fields that differ: {named}. "
        "Read it again, and write over the new version."
    )
    return Stale(message, current, fields)

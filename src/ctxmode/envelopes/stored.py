"""An envelope as it is stored, and the rules for changing it. Fields are only ever added."""

import msgspec
from msgspec import Struct

from ctxmode.envelopes.canonical import canonical
from ctxmode.envelopes.fields import Path, differences, field_name, moment
from ctxmode.envelopes.signing import Key, sign
from ctxmode.envelopes.types import MAX_BYTES, MAX_ENTITIES, Entity, EntityWrite, Stale, Writer
from ctxmode.errors import BadInput, Denied, TooLarge

_encode = msgspec.json.Encoder(order="sorted").encode
_decode_entity = msgspec.json.Decoder(Entity).decode


class Held(Struct, gc=False):
    """An entity in canonical JSON, so that serving it takes no parsing."""

    json: bytes
    expires_at: int
    version: int
    first_version: int
    """The versions before it belong to an entity of this type that expired."""


class Change(Struct, gc=False, omit_defaults=True):
    context_id: str
    type: str
    version: int
    source: str
    timestamp: int
    fields: list[tuple[Path, bytes | None]]
    stamp: bytes = b""
    """A digest of the write and its Idempotency-Key, if it had one."""


class History(Struct):
    changes: list[bytes] = []
    """Each a Change, oldest first. They stay packed until blame reads them."""
    earlier: str = ""
    """The key of the History before these."""
    earlier_until: int = 0
    """Until when all the earlier ones are kept."""


class Stored(Struct):
    id: str
    ttl_ms: int
    expires_at: int
    entities: dict[str, Held] = {}
    retired: dict[str, int] = {}
    """The last version of each expired entity. A version is never used twice, or a stale write could pass."""
    history: History = msgspec.field(default_factory=History)
    ancestors: list[str] = []
    """Nearest first."""
    children: list[str] = []
    abandoned: bool = False

    def live(self, now: int) -> dict[str, Held]:
        return {type: held for type, held in self.entities.items() if held.expires_at > now}

    def last_version(self, type: str) -> int:
        """Also of an entity that has expired."""
        return self.entities[type].version if type in self.entities else self.retired.get(type, 0)

    def served(self, tenant: str, key: Key, now: int, types: list[str] | None = None) -> bytes:
        """Signed JSON. Its names are in canonical order, but for the signature, which comes last."""
        entities = b",".join(
            [
                held.json
                for type, held in self.entities.items()
                if held.expires_at > now and (types is None or type in types)
            ]
        )
        rest = {
            "expires_at": self.expires_at,
            "id": self.id,
            "key_id": key.id,
            "parent_id": self.ancestors[0] if self.ancestors else None,
            "tenant": tenant,
            "ttl_ms": self.ttl_ms,
            "types": types,
        }
        unsigned = b'{"entities":[%b],%b' % (entities, _encode(rest)[1:])
        return b'%b,"signature":"%b"}' % (unsigned[:-1], sign(key.secret, unsigned).encode())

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
        held = entities.get(type)
        current = _decode_entity(held.json) if held else None
        _check_rights(type, current, write, writer)
        data = canonical(write.data)
        changed = differences(current.data if current else {}, msgspec.json.decode(data))
        read = write.version or 0
        if not any_version and read != (current.version if current else 0):
            raise _stale(type, current, read, [field_name(type, path) for path, _ in changed])

        version = self.last_version(type) + 1
        retired = self.retired | {
            name: old.version for name, old in self.entities.items() if name not in entities
        }
        retired.pop(type, None)
        source = write.source or writer.service
        ttl_ms = write.ttl_ms or (current.ttl_ms if current else None)
        expires_at = now + (ttl_ms or self.ttl_ms)
        shared = bool(current and current.shared) if write.shared is None else write.shared
        owner = current.owner if current else source
        entity = Entity(type, msgspec.Raw(data), source, now, version, ttl_ms, expires_at, owner, shared)
        entities[type] = Held(_encode(entity), expires_at, version, held.first_version if held else version)
        if len(entities) > MAX_ENTITIES or sum(len(one.json) for one in entities.values()) > MAX_BYTES:
            raise TooLarge(
                f"An envelope holds up to {MAX_ENTITIES} entities and {MAX_BYTES >> 10} KB. "
                "Store large content as a source, and put its handle here."
            )

        self.entities, self.retired = entities, dict(list(retired.items())[-MAX_ENTITIES:])
        self.expires_at = max(one.expires_at for one in entities.values())
        self.history.changes.append(
            msgspec.msgpack.encode(Change(self.id, type, version, source, now, changed, stamp))
        )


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


def _stale(type: str, current: Entity | None, version: int, fields: list[str]) -> Stale:
    if current is None:
        return Stale(
            f"There is no {type} at version {version}; it may have expired. Write version 0 to create it."
        )
    return Stale(
        f"{current.source} wrote version {current.version} of {type} at {moment(current.timestamp)}, and "
        f"this write is over version {version}. Fields that differ: {', '.join(fields[:20]) or 'none'}. "
        "Read it again, and write over the new version.",
        current,
        fields,
    )

"""An envelope as it is served, and what a writer sends."""

import re
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, field, json

from ctxmode.errors import Conflict, CtxmodeError

DEFAULT_TTL_MS = 300_000
MAX_TTL_MS = 30 * 86_400_000
DEFAULT_TRACE_DAYS = 7
MAX_ENTITIES = 256
MAX_BYTES = 256 << 10
ID = re.compile(r"mcx-[0-9a-f]{32}")
OWNER = "owner"
FRESH_SECONDS = 0.5
"""How long a process trusts what it read of keys and tokens."""
_LENGTH_STEP_CHARS = 500  # entities whose lengths differ by less keep their order

Ttl = Annotated[int, Meta(ge=1, le=MAX_TTL_MS)]
Types = Annotated[list[str], Meta(max_length=MAX_ENTITIES)]
# No control characters or separators of a URL. Nor U+FFFD: it stands for bytes of a URL that are not UTF-8,
# so two names with it could become one.
_NAME_CHARACTER = r"[^\x00-\x1f\x7f/,\ufffd]"
_END = r"(?!\n)$"  # `$` alone allows a last line break
Name = Annotated[str, Meta(min_length=1, max_length=128, pattern=f"^{_NAME_CHARACTER}+{_END}")]


class Entity(Struct):
    """One piece of a context. Times are milliseconds since the epoch, set by the server."""

    type: str
    data: Any
    source: str
    timestamp: int
    version: int
    ttl_ms: int | None
    expires_at: int
    owner: str
    shared: bool


class Envelope(Struct):
    """A signed context. `types` is null unless only some types were asked for."""

    id: str
    parent_id: str | None
    tenant: str
    entities: list[Entity]
    types: list[str] | None
    ttl_ms: int
    expires_at: int
    key_id: str
    signature: str

    def get(self, type: str) -> Entity | None:
        """The entity of that type, or None if the envelope has none."""
        return next((entity for entity in self.entities if entity.type == type), None)

    def as_text(self) -> str:
        """The entities, a paragraph each, as the data layer of a conversation."""
        parts = (f"{entity.type}: {json.encode(entity.data).decode()}" for entity in self.entities)
        # A budget keeps what comes first, so long entities go last and cannot crowd out the short ones.
        return "\n\n".join(sorted(parts, key=lambda part: len(part) // _LENGTH_STEP_CHARS))


class EntityWrite(Struct, forbid_unknown_fields=True, kw_only=True):
    """`version` is the one that the writer read, or 0 for a new entity.

    An entity can be sent back as it was read: `timestamp`, `expires_at` and `owner` are ignored.
    """

    data: Any
    version: Annotated[int, Meta(ge=0, le=2**53)] | None = 0
    source: Name | None = None
    ttl_ms: Ttl | None = None
    shared: bool | None = None
    type: Name | None = None
    timestamp: Any = None
    expires_at: Any = None
    owner: Any = None


class NewEntity(EntityWrite, kw_only=True):
    """An entity of a new envelope. Its `version` is ignored."""

    type: Name = field()


class NewEnvelope(Struct, forbid_unknown_fields=True):
    """`entities` is a list, or an object by type. With `parent_id`, it starts from that envelope as it is."""

    entities: list[NewEntity] | dict[Name, EntityWrite] | None = None
    parent_id: str | None = None
    ttl_ms: Ttl | None = None


class Writer(NamedTuple):
    """Who writes. The owner may write any entity, and in any service's name."""

    service: str = OWNER
    is_owner: bool = True


class Forged(CtxmodeError):
    """An envelope is not what the service signed."""


class Stale(Conflict):
    """A write over a version that is no longer the current one."""

    def __init__(self, message: str, current: Entity | None = None, fields: list[str] | None = None) -> None:
        super().__init__(message)
        self.current = current
        """The write that won: its `source`, `timestamp` and `version`."""
        self.fields = fields or []
        """Where the refused data differs from it."""

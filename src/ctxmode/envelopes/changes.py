"""What a write changed, field by field. Objects are entered, and anything else is one value."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

Path = tuple[str, ...]
FieldChange = tuple[Path, bytes | None]
"""A field, and its new value as JSON. That is None if it was removed, and empty in a trace."""

_MAX_PATH_CHARS = 200  # an object below that counts as one value, so that names cannot multiply
_encode = msgspec.json.Encoder().encode


class Change(Struct, gc=False, omit_defaults=True):
    """One write of one entity, as it is stored."""

    context_id: str
    type: str
    version: int
    source: str
    timestamp: int
    fields: list[FieldChange]
    stamp: bytes = b""
    """A digest of the write and its Idempotency-Key, if it had one."""
    is_first: bool = False
    """Whether it created the entity, and so overwrote nothing."""


pack_change = msgspec.msgpack.Encoder().encode
unpack_change = msgspec.msgpack.Decoder(Change).decode


class History(Struct):
    """One page of an envelope's changes. Each page names the one before it."""

    changes: list[bytes] = []
    """Each a Change, oldest first. They stay packed until blame reads them."""
    earlier: str = ""
    """The key of the page before this one."""
    earlier_until: int = 0
    """Until when all the earlier pages are kept."""

    def without_values(self) -> "History":
        """The same writers, field names and times."""
        changes = []
        for packed in self.changes:
            change = unpack_change(packed)
            change.fields = [(path, None if value is None else b"") for path, value in change.fields]
            change.stamp = b""
            changes.append(pack_change(change))
        return History(changes, earlier=self.earlier, earlier_until=self.earlier_until)


def differences(before: Any, after: Any) -> list[FieldChange]:
    """The fields that differ between two versions of an entity's data."""
    old = _fields_of(before)
    new = _fields_of(after)
    changed: list[FieldChange] = [(path, value) for path, value in new.items() if old.get(path) != value]
    removed: list[FieldChange] = [(path, None) for path in old if path not in new]
    return changed + removed


def _fields_of(data: Any) -> dict[Path, bytes]:
    """Each field's value as JSON, in which `1` and `true` differ as they do not in Python."""
    fields: dict[Path, bytes] = {}

    def visit(path: Path, path_chars: int, value: Any) -> None:
        is_empty_field = bool(path) and not value
        if type(value) is not dict or is_empty_field or path_chars >= _MAX_PATH_CHARS:
            fields[path] = _encode(value)
            return
        for key, inner in value.items():
            visit((*path, key), path_chars + len(key), inner)

    visit((), 0, data)
    return fields


def field_name(type: str, path: Path) -> str:
    """Data that is not an object has one field, named as its entity is."""
    return ".".join(path) if path else type


def format_time(timestamp_ms: int) -> str:
    moment = datetime.fromtimestamp(timestamp_ms / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

"""An entity's data as fields: objects are entered, and anything else is one value."""

from datetime import UTC, datetime
from typing import Any

import msgspec

Path = tuple[str, ...]
_LONGEST_PATH = 200  # characters; an object below it counts as one value, so that names cannot multiply
_encode = msgspec.json.Encoder().encode


def fields_of(data: Any) -> dict[Path, bytes]:
    """Each field's value as JSON, in which `1` and `true` differ as they do not in Python."""
    found: dict[Path, bytes] = {}

    def enter(path: Path, length: int, value: Any) -> None:
        if type(value) is dict and (value or not path) and length < _LONGEST_PATH:
            for key, inner in value.items():
                enter((*path, key), length + len(key), inner)
        else:
            found[path] = _encode(value)

    enter((), 0, data)
    return found


def differences(before: Any, after: Any) -> list[tuple[Path, bytes | None]]:
    """The fields that differ, each with its new value, or None where it is gone."""
    old, new = fields_of(before), fields_of(after)
    changed: list[tuple[Path, bytes | None]] = [
        (path, one) for path, one in new.items() if old.get(path) != one
    ]
    return changed + [(path, None) for path in old if path not in new]


def field_name(type: str, path: Path) -> str:
    """Data that is not an object has one field, named as its entity is."""
    return ".".join(path) if path else type


def moment(timestamp: int) -> str:
    return datetime.fromtimestamp(timestamp / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"

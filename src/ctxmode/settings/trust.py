"""A cloned repository's settings only tune results, until the user approves that exact content."""

import hashlib
import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ctxmode.settings import places

_HARMLESS = (
    "budget",
    "modes.*.k1",
    "modes.*.b",
    "modes.*.field_weights.*",
    "search.k1",
    "search.b",
    "search.field_weights.*",
    "search.threshold",
)


def harmless_part(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            if (inner := harmless_part(value, f"{prefix}{key}.")) or not value:
                kept[key] = inner
        elif isinstance(value, int | float) and any(fnmatchcase(prefix + key, p) for p in _HARMLESS):
            kept[key] = value
    return kept


def _approval(file: Path, content: bytes) -> Path:
    digest = hashlib.sha256(os.fsencode(file) + b"\0" + content).hexdigest()
    return Path(places.settings_folder(), "approved", digest)


def is_approved(file: Path, content: bytes) -> bool:
    return _approval(file, content).exists()


def approve(file: Path, content: bytes) -> None:
    mark = _approval(file, content)
    places.make_private_folder(str(mark.parent))
    mark.write_bytes(os.fsencode(file))

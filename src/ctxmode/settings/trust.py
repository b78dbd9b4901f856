"""A cloned repository's settings only tune and restrict, until the user approves that exact content."""

import hashlib
import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ctxmode.settings import places

_TUNING = (
    "budget",
    "modes.*.k1",
    "modes.*.b",
    "modes.*.field_weights.*",
    "search.k1",
    "search.b",
    "search.field_weights.*",
    "search.threshold",
)
_RESTRICTING = ("access.deny", "masking.fields", "servers.*.deny")


def only_restricts(name: str, value: object) -> bool:
    """Such a list adds to those of earlier files, so that no file lifts another's rule."""
    return isinstance(value, list) and any(fnmatchcase(name, pattern) for pattern in _RESTRICTING)


def harmless_part(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """An empty table is not harmless: [figma] alone grants a live system."""
    kept: dict[str, Any] = {}
    for key, value in values.items():
        name = prefix + key
        if isinstance(value, dict):
            if inner := harmless_part(value, f"{name}."):
                kept[key] = inner
        elif _only_tunes(name, value) or (prefix == "access." and only_restricts(name, value)):
            kept[key] = value
    return kept


def _only_tunes(name: str, value: object) -> bool:
    return isinstance(value, int | float) and any(fnmatchcase(name, pattern) for pattern in _TUNING)


def _approval(file: Path, content: bytes) -> Path:
    digest = hashlib.sha256(os.fsencode(file) + b"\0" + content).hexdigest()
    return Path(places.settings_folder(), "approved", digest)


def is_approved(file: Path, content: bytes) -> bool:
    return _approval(file, content).exists()


def approve(file: Path, content: bytes) -> None:
    mark = _approval(file, content)
    places.make_private_folder(str(mark.parent))
    mark.write_bytes(os.fsencode(file))

"""The values in a host's settings file, which is TOML, or JSON with comments."""

import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from ctxmode.agents.install import jsonc
from ctxmode.errors import BadInput
from ctxmode.text.decoding import decode

BYTE_ORDER_MARK = "\ufeff"
_CACHED_FILES = 32  # the MCP server reads the rules anew for each call


def parse_settings(file: Path, text: str) -> dict[str, Any]:
    """The values in a file's text.

    Raises:
        BadInput: It is not valid, or does not hold a table.
    """
    loads = tomllib.loads if file.suffix == ".toml" else jsonc.loads
    try:
        values = loads(text.removeprefix(BYTE_ORDER_MARK))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} cannot be read ({error}). Mend it, and try again.") from None
    if not isinstance(values, dict):
        raise BadInput(f"{file} does not hold an object of settings. Mend it, and try again.")
    return values


def read_settings(file: Path) -> dict[str, Any]:
    """A file's values. One that is missing or broken has none, as for its host."""
    try:
        return _parse_bytes(file, file.read_bytes())
    except (OSError, BadInput):
        return {}


def table_at(values: object, path: str) -> dict[str, Any]:
    """The table at a dotted path. It is empty where the settings hold anything else."""
    value = value_at(values, path.split("."))
    return value if isinstance(value, dict) else {}


def list_at(values: object, path: str) -> list[Any]:
    """The list at a dotted path. It is empty where the settings hold anything else."""
    value = value_at(values, path.split("."))
    return value if isinstance(value, list) else []


def value_at(value: object, keys: Iterable[str]) -> object:
    """The value under these keys, or None."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


@lru_cache(_CACHED_FILES)
def _parse_bytes(file: Path, content: bytes) -> dict[str, Any]:
    text, _ = decode(content)
    return parse_settings(file, text)

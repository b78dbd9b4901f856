"""JSON, YAML and design files as values."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from ctxmode.errors import BadInput, Unreadable
from ctxmode.readers.signs import extension
from ctxmode.text.source import Source

NOT_DATA: Any = object()


def value_of(source: Source) -> Any:
    """The parsed document, or NOT_DATA. A file whose name promises JSON or YAML must be that."""
    kind, name = extension(source), source.name or source.handle
    try:
        if source.is_binary:
            return NOT_DATA
        if kind in ("yaml", "yml"):
            from ctxmode.readers.yaml import parse_yaml

            return parse_yaml(source, merge=True).root.value
        if kind == "json" or source.content[:200].lstrip()[:1] in (b"{", b"["):
            return _json(source.content)
    except BadInput:
        raise
    except ValueError as error:
        if kind == "json":
            raise Unreadable(f"{name} is not valid JSON: {error}.") from None
    return NOT_DATA


def _json(content: bytes) -> Any:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(content)
    return json.loads(content)  # slower, but it takes NaN and half a surrogate pair, and says where it stops

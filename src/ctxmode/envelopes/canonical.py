"""Canonical JSON (RFC 8785): the one spelling of a value that every language signs."""

from typing import Any

import msgspec

from ctxmode.errors import BadInput, MissingExtra, TooLarge

try:
    import rfc8785
except ImportError:
    raise MissingExtra("Using envelopes", "server") from None

MAX_DEPTH = 32
MAX_ENVELOPE_DEPTH = MAX_DEPTH + 3
"""Data lies in an entity, in a list, in the envelope."""
_MAX_EXACT_INTEGER = 2**53
_encode = msgspec.json.Encoder().encode


def canonical(value: object, depth: int = MAX_DEPTH) -> bytes:
    """msgspec already spells strings as the RFC does, many times faster than `rfc8785`."""
    try:
        return _encode(_ordered(value, depth))
    except UnicodeEncodeError:
        raise BadInput("The data holds half a surrogate pair, which is not text.") from None


def _ordered(value: Any, depth: int) -> object:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int) and abs(value) < _MAX_EXACT_INTEGER:
        return value
    if isinstance(value, int | float):
        return msgspec.Raw(_number(value))
    if depth == 0:
        raise TooLarge(f"The data is nested more than {MAX_DEPTH} deep. Flatten it.")
    if isinstance(value, list | tuple):
        return [_ordered(item, depth - 1) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _ordered(value[key], depth - 1) for key in _sorted_keys(value)}
    raise BadInput(f"The data holds a {type(value).__name__} that JSON cannot spell.")


def _sorted_keys(mapping: dict[str, Any]) -> list[str]:
    """The RFC orders names by their UTF-16 code units, which for ASCII is Python's own order."""
    if "".join(mapping).isascii():
        return sorted(mapping)
    return sorted(mapping, key=lambda key: key.encode("utf-16-be"))


def _number(value: float) -> bytes:
    try:
        spelt = rfc8785.dumps(float(value))
    except (OverflowError, rfc8785.CanonicalizationError):
        raise BadInput("The data holds a number that is infinite or not a number.") from None
    if isinstance(value, int) and spelt != b"%d" % value:
        raise BadInput(f"{value} is beyond 2^53, where JSON numbers lose digits. Send it as a string.")
    return spelt

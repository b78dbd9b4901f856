"""Values on their way between Python and a script."""

import json
import re
from collections.abc import Iterable, Iterator, MappingView
from typing import Any, cast

import msgspec

from ctxmode.codemode.worker import JSON, STRING
from ctxmode.errors import BadInput

# JSON.stringify escapes a surrogate only when it is alone. An escaped backslash is matched to be skipped.
_LONE_SURROGATE = re.compile(rb"(?P<backslash>\\\\)|\\ud[89a-f]\w\w")
_CONVERSIONS = ("model_dump", "tolist", "__fspath__")  # of pydantic's models, NumPy's arrays, and paths


def from_script(payload: bytes) -> Any:
    """Decode a script's JSON. Its strings can hold half a surrogate pair, and UTF-8 cannot."""
    if b"\\ud" in payload:
        payload = _LONE_SURROGATE.sub(lambda found: found["backslash"] or rb"\ufffd", payload)
    return msgspec.json.decode(payload)


def for_script(value: object) -> tuple[bytes, bytes]:
    """The kind of frame that carries a value, and its payload."""
    try:
        if isinstance(value, str):
            return STRING, value.encode()
        return JSON, _ENCODER.encode(value)
    except UnicodeEncodeError:  # half a surrogate pair, which `json` escapes
        plain = msgspec.to_builtins(value, enc_hook=_to_plain)
        return JSON, json.dumps(plain, allow_nan=False).encode()


def _to_plain(value: object) -> object:
    for method in _CONVERSIONS:
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Iterator | MappingView | range):
        return list(cast(Iterable[object], value))
    raise BadInput(f"It returned a {type(value).__name__}, which has no JSON form.")


_ENCODER = msgspec.json.Encoder(enc_hook=_to_plain)

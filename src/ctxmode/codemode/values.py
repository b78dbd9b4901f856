"""Values on their way between Python and a script."""

import json
import re
from collections.abc import Iterable, Iterator, MappingView
from typing import Any, cast

import msgspec

from ctxmode.codemode.worker import JSON, STRING
from ctxmode.errors import BadInput

_LONE_SURROGATE = re.compile(rb"(\\\\)|\\ud[89a-f]\w\w")


def from_script(payload: bytes) -> Any:
    """JavaScript's strings can hold half a surrogate pair, and UTF-8 cannot."""
    if b"\\ud" in payload:
        payload = _LONE_SURROGATE.sub(lambda found: found[1] or rb"\ufffd", payload)
    return msgspec.json.decode(payload)


def for_script(value: object) -> tuple[bytes, bytes]:
    """The kind of frame that carries a value, and its payload."""
    try:
        return (STRING, value.encode()) if isinstance(value, str) else (JSON, _encode(value))
    except UnicodeEncodeError:
        return JSON, json.dumps(msgspec.to_builtins(value, enc_hook=_plain), allow_nan=False).encode()


def _plain(value: object) -> object:
    for name in ("model_dump", "tolist", "__fspath__"):
        if convert := getattr(value, name, None):
            return convert()
    if isinstance(value, Iterator | MappingView | range):
        return list(cast(Iterable[object], value))
    raise BadInput(f"It returned a {type(value).__name__}, which has no JSON form.")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode

"""Reads a request's body as leniently as a provider does."""

import json
import zlib
from typing import Any

import msgspec
import zstandard

from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.decoding import decode, valid

MAX_BODY = 64 << 20


def decompressed(body: bytes, encoding: str) -> bytes:
    try:
        if encoding in ("gzip", "x-gzip", "deflate"):
            body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_BODY + 1)
        elif encoding == "zstd":
            reader = zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)
            body = reader.read(MAX_BODY + 1)
        elif encoding not in ("", "identity"):
            raise BadInput(f"a body in {encoding!r:.40} cannot be read. Send it plain, or as gzip or zstd.")
    except (zlib.error, zstandard.ZstdError) as error:
        raise BadInput(f"the body is not valid {encoding} ({error}).") from None
    if len(body) > MAX_BODY:
        raise TooLarge(f"a request's limit is {MAX_BODY >> 20} MB, once decompressed.")
    return body


def parsed(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        pass
    try:
        # Providers take more than strict JSON: a byte order mark, another encoding, NaN, half an emoji.
        return json.loads(valid(json.dumps(json.loads(decode(body)[0], strict=False), ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None

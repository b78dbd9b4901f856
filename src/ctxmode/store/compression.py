"""Zstandard, with a context for each thread."""

import threading

import zstandard

from ctxmode.errors import Unavailable


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
        self.compress_quickly = zstandard.ZstdCompressor(level=-1, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_contexts = _Contexts()


def compress(data: bytes, *, quickly: bool = False) -> bytes:
    return _contexts.compress_quickly(data) if quickly else _contexts.compress(data)


def decompress(data: bytes) -> bytes:
    try:
        return _contexts.decompress(data)
    except zstandard.ZstdError as error:
        raise Unavailable(f"Stored data is damaged ({error}). Restore the workspace from a backup.") from None

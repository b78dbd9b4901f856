"""Estimates what an image costs, from the size in its header."""

import struct
from base64 import b64decode
from math import ceil

MOST_TOKENS = 1600
_HEADER = 1 << 17  # characters of base64


def image_tokens(url: str) -> int:
    """The dearest of the providers' rules: by tiles of 512 pixels, or by area."""
    try:
        width, height = _size(b64decode(url[:_HEADER].partition(";base64,")[2][: _HEADER - 256]))
    except (struct.error, ValueError):
        return MOST_TOKENS
    tiles = ceil(width / 512) * ceil(height / 512)
    return min(max(85 + 170 * tiles, width * height // 400), MOST_TOKENS) if tiles else MOST_TOKENS


def _size(data: bytes) -> tuple[int, ...]:
    if data.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"GIF8"):
        return struct.unpack_from("<HH", data, 6)
    at = 2
    while data.startswith(b"\xff\xd8"):
        marker, length = struct.unpack_from(">HH", data, at)
        if marker in (0xFFC0, 0xFFC1, 0xFFC2):
            return struct.unpack_from(">HH", data, at + 5)[::-1]
        at += 2 + length
    return 0, 0

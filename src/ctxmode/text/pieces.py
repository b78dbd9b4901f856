"""A large text in pieces of whole lines, so that no copy of it is held whole but the one that is wanted."""

import io
from collections.abc import Iterable, Iterator

LONGEST_CHARACTER = 4
"""Bytes, in UTF-8."""

_PIECE_SIZE = 1 << 18  # bytes: the few copies that are made of one stay in the processor's cache
_LONGEST_WHOLE_LINE = 1 << 22
_KEPT_BLOCK = 1 << 23
_BREAKS = (b", ", b",", b" ")
_BREAK_REACH = 200  # bytes
_CONTINUATION_BYTES = range(0x80, 0xC0)


def pieces_of(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each piece, after its offset. Only a line of several megabytes is cut."""
    start = 0
    while start < len(content):
        end = piece_end(content, start + _PIECE_SIZE)
        yield start, content[start:end]
        start = end


def expect_many_pieces() -> None:
    """Have glibc reuse the memory of each piece's copies, where it would ask the system for new pages.

    It keeps freed blocks up to the size of the largest that it has seen freed. This one is never touched.
    """
    bytes(_KEPT_BLOCK)


def texts_of(content: bytes) -> Iterator[str]:
    """Each piece of UTF-8, decoded."""
    for _, piece in pieces_of(content):
        yield piece.decode("utf-8", "replace")


def head_of(content: bytes, length: int) -> str:
    """The first characters of a text in UTF-8."""
    return content[: length * LONGEST_CHARACTER].decode("utf-8", "replace")[:length]


def piece_end(content: bytes, offset: int) -> int:
    """The end of the line at an offset, or a break near the offset if that end is far away."""
    limit = offset + _LONGEST_WHOLE_LINE
    line_end = content.find(b"\n", offset, limit) + 1
    if line_end:
        return line_end
    return len(content) if len(content) <= limit else break_near(content, offset)


def break_near(content: bytes, offset: int) -> int:
    """Where to cut a line of UTF-8, at an offset or a little before: between words, or else characters."""
    for mark in _BREAKS:
        position = content.rfind(mark, max(offset - _BREAK_REACH, 0), offset)
        if position >= 0:
            return position + len(mark)
    earliest = max(offset - LONGEST_CHARACTER + 1, 0)
    while offset > earliest and content[offset] in _CONTINUATION_BYTES:
        offset -= 1
    return offset


def joined(pieces: Iterable[bytes | memoryview]) -> bytes:
    """As `b"".join`, which would hold all the pieces beside their sum."""
    whole = io.BytesIO()
    whole.writelines(pieces)
    return whole.getvalue()

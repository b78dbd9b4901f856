"""A large text in pieces of whole lines, so that a changed copy of it is never held whole."""

from collections.abc import Iterator

_PIECE_SIZE = 1 << 20


def pieces_of(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each piece, after its offset."""
    start = 0
    while start < len(content):
        end = content.find(b"\n", start + _PIECE_SIZE) + 1 or len(content)
        yield start, content[start:end]
        start = end


def lowered_pieces(content: bytes) -> Iterator[str]:
    """Each piece of UTF-8, as text in lower case."""
    for _, piece in pieces_of(content):
        yield piece.decode("utf-8", "replace").lower()

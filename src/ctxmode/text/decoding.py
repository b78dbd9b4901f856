"""Bytes to text, and text to what a terminal would have shown."""

import codecs
import io
import re
from collections.abc import Iterator

from ctxmode.errors import BadInput
from ctxmode.text.pieces import joined, pieces_of

BINARY = "binary"
"""The encoding of what is not text."""

_READ_AT_ONCE = 1 << 18  # characters
_MARKS_BY_CODEC = {
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
}
# Every hook imports this module and few need a pattern, so `re` compiles them on first use.
_NUL_BLOCK = b"\0\0\0\0\0\0\0\0+"
_LONE_RETURN = rb"\r(?!\n)"
_ESCAPE = rb"""(?x) \x1b (?:
      \[ [0-?]* [ -/]* [@-~]             # colour, or a move of the cursor
    | \] [^\x07\x1b\n]* (?:\x07|\x1b\\)  # a window's title, or a link
    | [()] [0-9A-B]                      # a character set
    | [=>78cM]
)"""


def decode(content: bytes, encoding: str = "") -> tuple[str, str]:
    """As `to_utf8`, but the text is a string."""
    utf8, encoding = to_utf8(content, encoding)
    return utf8.decode(), encoding


def to_utf8(content: bytes, encoding: str = "") -> tuple[bytes, str]:
    """Turn bytes into text in UTF-8. A byte that the encoding cannot read becomes U+FFFD.

    Args:
        content: A file's or a command's bytes.
        encoding: A codec's name, such as `gbk`. Without one, it is detected.

    Returns:
        The text and its encoding, which is "" for UTF-8, and `binary` with no text for what is not text.

    Raises:
        BadInput: There is no such encoding.
    """
    if not encoding and b"\0" not in content and is_utf8(content):
        return content.removeprefix(codecs.BOM_UTF8), ""

    from ctxmode.text.encodings import UTF8, as_utf8, detect, is_mixed

    codec = encoding or detect(content)
    if codec is None or codec == BINARY:
        return b"", BINARY
    pieces = _recoded(content, codec)
    if not encoding and is_mixed(content, codec):
        pieces = (as_utf8(piece, codec) for _, piece in pieces_of(content.removeprefix(codecs.BOM_UTF8)))
    try:
        utf8 = joined(pieces)
    except (LookupError, ValueError):
        raise BadInput(f"{encoding!r} is not a text encoding. Name one such as utf-8, gbk or big5.") from None
    if utf8 == content:
        utf8 = content  # equal bytes are not held twice
    return utf8, "" if codec == UTF8 else codec


def is_utf8(content: bytes) -> bool:
    try:
        for _, piece in pieces_of(content):
            piece.decode()
    except UnicodeDecodeError:
        return False
    return True


def _recoded(content: bytes, codec: str) -> Iterator[bytes]:
    name = codecs.lookup(codec).name
    if name in _MARKS_BY_CODEC and not content.startswith(_MARKS_BY_CODEC[name]):
        name += "-le"  # as `bytes.decode` assumes, where a stream would refuse
    stream = io.TextIOWrapper(io.BytesIO(content), name, "replace", newline="")
    yield stream.read(1).removeprefix("\ufeff").encode("utf-8", "replace")
    while text := stream.read(_READ_AT_ONCE):
        yield text.encode("utf-8", "replace")


def valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which nothing can count, store or print."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def visible(text: str, kind: str = "outputs") -> str:
    """As `visible_utf8`, for a string."""
    return visible_utf8(text.encode("utf-8", "surrogatepass"), kind).decode("utf-8", "surrogatepass")


def visible_utf8(content: bytes, kind: str = "outputs") -> bytes:
    """Drop colour codes, blocks of NULs and overwritten progress. Lines keep their numbers.

    Any other carriage return inside a line is shown as `␍`, with the text on both sides of it.
    """
    if b"\0" in content:
        content = re.sub(_NUL_BLOCK, b"", content)
    pieces = (piece.replace(b"\r\n", b"\n") for _, piece in pieces_of(content))
    if _ends_lines_with_returns(content, kind):
        return joined(_without_escapes(piece).replace(b"\r", b"\n") for piece in pieces)
    return joined(map(_as_last_shown, pieces))


def is_shown_as_it_is(content: bytes) -> bool:
    """Whether `visible_utf8` would at most turn its CRLFs into LFs."""
    return not (b"\0" in content or b"\x1b" in content or _has_lone_return(content))


def has_overwritten_text(output: bytes) -> bool:
    """Whether `visible_utf8` drops text of a command's output that a carriage return wrote over."""
    if not _has_lone_return(output) or _ends_lines_with_returns(output, "outputs"):
        return False

    from ctxmode.text.progress import KEPT_RETURN

    def length(shown: bytes) -> int:
        return len(shown.replace(KEPT_RETURN, b"").translate(None, b"\r\n"))

    pieces = (piece.replace(b"\r\n", b"\n") for _, piece in pieces_of(output))
    return any(length(_as_last_shown(piece)) < length(_without_escapes(piece)) for piece in pieces)


def _has_lone_return(content: bytes) -> bool:
    return b"\r" in content and re.search(_LONE_RETURN, content) is not None


def _ends_lines_with_returns(content: bytes, kind: str) -> bool:
    """Some spreadsheets still end their lines with a carriage return alone."""
    if content.find(b"\n", 0, -1) < 0:
        return True
    if kind == "outputs":
        return False
    surplus = content.count(b"\r") - content.count(b"\n")
    return surplus > 0 and surplus > content.count(b"\r\n")


def _as_last_shown(piece: bytes) -> bytes:
    if b"\r" not in piece:
        return _without_escapes(piece)

    from ctxmode.text import progress

    return progress.drop(_without_escapes(progress.mark_erasures(piece)))


def _without_escapes(piece: bytes) -> bytes:
    return re.sub(_ESCAPE, b"", piece) if b"\x1b" in piece else piece

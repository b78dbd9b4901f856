"""Bytes to text, and text to what a terminal would have shown."""

import re

from ctxmode.errors import BadInput

BINARY = "binary"
"""The encoding of what is not text."""

_BYTE_ORDER_MARK = "\ufeff"
# Every hook imports this module and few need a pattern, so `re` compiles them on first use.
_NUL_BLOCK = "\0\0\0\0\0\0\0\0+"
_ESCAPE = r"""(?x) \x1b (?:
      \[ [0-?]* [ -/]* [@-~]             # colour, or a move of the cursor
    | \] [^\x07\x1b\n]* (?:\x07|\x1b\\)  # a window's title, or a link
    | [()] [0-9A-B]                      # a character set
    | [=>78cM]
)"""


def decode(content: bytes, encoding: str = "") -> tuple[str, str]:
    """Turn bytes into text. A byte that the encoding cannot read becomes U+FFFD.

    Args:
        content: A file's or a command's bytes.
        encoding: A codec's name, such as `gbk`. Without one, it is detected.

    Returns:
        The text and its encoding, which is "" for UTF-8, and `binary` with no text for what is not text.

    Raises:
        BadInput: There is no such encoding.
    """
    if not encoding and b"\0" not in content:
        try:
            return content.decode().removeprefix(_BYTE_ORDER_MARK), ""
        except UnicodeDecodeError:
            pass

    from ctxmode.text.encodings import UTF8, detect

    codec = encoding or detect(content)
    if codec is None or codec == BINARY:
        return "", BINARY
    try:
        text = content.decode(codec, "replace")
    except (LookupError, ValueError):
        raise BadInput(f"{encoding!r} is not a text encoding. Name one such as utf-8, gbk or big5.") from None
    return text.removeprefix(_BYTE_ORDER_MARK), "" if codec == UTF8 else codec


def valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which nothing can count, store or print."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def visible(text: str, kind: str = "outputs") -> str:
    """Drop colour codes, blocks of NULs and overwritten progress. Lines keep their numbers.

    Any other carriage return inside a line is shown as `␍`, with the text on both sides of it.
    """
    if "\0" in text:
        text = re.sub(_NUL_BLOCK, "", text)
    if "\r" not in text:
        return _without_escapes(text)
    text = text.replace("\r\n", "\n")
    # Some spreadsheets still end their lines with a carriage return alone.
    is_one_line = text.find("\n", 0, -1) < 0
    if is_one_line or (kind != "outputs" and text.count("\r") > text.count("\n")):
        return _without_escapes(text).replace("\r", "\n")
    if "\r" not in text:
        return _without_escapes(text)

    from ctxmode.text import progress

    return progress.drop(_without_escapes(progress.mark_erasures(text)))


def _without_escapes(text: str) -> str:
    return re.sub(_ESCAPE, "", text) if "\x1b" in text else text

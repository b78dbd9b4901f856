"""Bytes to text, and text to what a terminal would have shown."""

import re

from ctxmode.errors import BadInput

BINARY = "binary"
"""The encoding of what is not text."""

_UTF8 = "utf-8"
_BYTE_ORDER_MARK = "\ufeff"
_STRAY = "\ufffd"
_CANDIDATES = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5hkscs", "cp932", "euc_jp", "cp949", "koi8-r", "iso8859-2", "cp850", "cp866", "cp874"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
)
# The detector takes these parts of a log for binary, or lets them drown the bytes that tell.
# Each is a whole number of UTF-16 characters.
_LOG_NOISE = re.compile(
    rb"""
      \x1b\[  # the start of a colour code
    | \0{8} (?:\0{4})*+  # the hole that rotating a log leaves
    | (?<![\x01-\x7f]) ([\x01-\x7f]{64}) (?:[\x01-\x7f]{4})+ (?=[\x01-\x7f]{16})  # the middle of long ASCII
    """,
    re.VERBOSE,
)
_UNPRINTABLE = re.compile("[\0-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_MOST_UNPRINTABLE = 0.15  # of a text's characters
_SAMPLE = 200_000  # characters
_MOST_NULS = 0.05  # UTF-16 has more
_SOUND_FOR_EACH_STRAY = 2  # characters outside ASCII; in GBK, fewer than that are sound UTF-8 by chance

_NUL_BLOCK = re.compile("\0\0\0\0\0\0\0\0+")
_ESCAPE = re.compile(
    r"""\x1b (?:
        \[ [0-?]* [ -/]* [@-~]               # colour, or a move of the cursor
      | \] [^\x07\x1b\n]* (?:\x07|\x1b\\)    # a window's title, or a link
      | [()] [0-9A-B]                        # a character set
      | [=>78cM]
    )""",
    re.VERBOSE,
)
_ERASE_LINE = re.compile(r"\r\x1b\[[02]?K|\x1b\[2K\r")
_PROGRESS = re.compile(
    r"""
      \d\ ?%                                      # 45%
    | (?<![\d/]) \d+ \ ? (?:/|of) \ ? \d+ (?![\d/])  # 3/20, but no date
    | B/s | \bETA\b | \d:\d\d:\d\d\ +\d+[kMG]?$     # a transfer
    | [#=━█]{3} | [⠁-⣿] | (?:^|\ )[-\\|/]\ *$       # a bar or a spinner
    """,
    re.VERBOSE,
)
_FIELDS = re.compile(r'["\t]|\w[;|]\w|[^\W\d],\S|\S,[^\W\d]|,\S*,')
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_KEPT_RETURN = "␍"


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
    if not encoding and content.isascii() and b"\0" not in content:
        return content.decode(), ""
    encoding = encoding or _detect(content)
    if encoding == BINARY:
        return "", BINARY
    try:
        text = content.decode(encoding, "replace")
    except (LookupError, ValueError):
        raise BadInput(f"{encoding!r} is not a text encoding. Name one such as utf-8, gbk or big5.") from None
    return text.removeprefix(_BYTE_ORDER_MARK), "" if encoding == _UTF8 else encoding


def _detect(content: bytes) -> str:
    """chardet decides, except that it knows no damaged UTF-8, which is what real logs are."""
    text = _without_nul_blocks(content.decode(_UTF8, "replace"))
    strays = text.count(_STRAY) - content.count(_STRAY.encode()) if _STRAY in text else 0
    sound = len(text) - len(text.encode("ascii", "ignore")) - strays if strays else 0
    is_narrow = text.count("\0") <= _MOST_NULS * len(text)
    if text and is_narrow and sound >= _SOUND_FOR_EACH_STRAY * strays - 1:
        return _UTF8

    import chardet

    guess = chardet.detect(_LOG_NOISE.sub(rb"\1", content), compat_names=False, include_encodings=_CANDIDATES)
    if guess["encoding"] and text:
        return guess["encoding"]
    sample = text[:_SAMPLE]
    is_printable = len(_UNPRINTABLE.findall(sample)) < _MOST_UNPRINTABLE * len(sample)
    return _UTF8 if is_printable else BINARY


def valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which nothing can count, store or print."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def visible(text: str, kind: str = "outputs") -> str:
    """Drop colour codes, blocks of NULs and overwritten progress. Lines keep their numbers.

    Any other carriage return inside a line is shown as `␍`, with the text on both sides of it.
    """
    text = _without_nul_blocks(text)
    if "\r" not in text:
        return _without_escapes(text)
    text = text.replace("\r\n", "\n")
    # Some spreadsheets still end their lines with a carriage return alone.
    is_one_line = text.find("\n", 0, -1) < 0
    if is_one_line or (kind != "outputs" and text.count("\r") > text.count("\n")):
        return _without_escapes(text).replace("\r", "\n")
    if "\r" in text:
        text = "\n".join([_without_progress(line) if "\r" in line else line for line in text.split("\n")])
    return _without_escapes(text)


def _without_nul_blocks(text: str) -> str:
    return _NUL_BLOCK.sub("", text) if "\0" in text else text


def _without_escapes(text: str) -> str:
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def _without_progress(line: str) -> str:
    """Progress is what the program erased, or a meter that it drew again with the same words."""
    written = [_without_escapes(part) for part in _ERASE_LINE.split(line)]
    unerased = next((part for part in reversed(written) if part.strip()), "")
    parts = [part for part in unerased.split("\r") if part.strip()]
    if len(parts) <= 1:
        return "".join(parts)
    words = [_NOT_LETTERS.sub("", part) for part in parts]
    kept = []
    for index, part in enumerate(parts[:-1]):
        is_redrawn = words[index] == words[index + 1] or (index > 0 and words[index] == words[index - 1])
        if not is_redrawn or not _PROGRESS.search(part) or _FIELDS.search(part):
            kept.append(part)
    return _KEPT_RETURN.join([*kept, parts[-1]])

"""Finds the encoding of bytes that are not plain UTF-8.

chardet decides. What stands around it covers three things that none of its options do: UTF-8 with stray
bytes, logs with control codes, and GBK that is repetitive or has a character cut in half. Nor
does it read a mix of the two, in which a garbled label would leave its password unmasked.
"""

import re
from itertools import islice

UTF8 = "utf-8"
_GBK = "gb18030"
_CANDIDATES = (
    *(UTF8, "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(_GBK, "big5hkscs", "cp932", "euc_jp", "cp949", "koi8-r", "iso8859-2", "cp850", "cp866", "cp874"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
)
_LEAST_CONFIDENCE = 0.15
_SAMPLE = 200_000  # bytes or characters
_BLOCK = 1 << 18  # bytes
_MOST_BLOCKS = 16

_MISTAKEN_FOR_UTF16 = (b"MDMP", b"PK\x03\x04")  # a minidump and a zip
_HEADER = 1024  # bytes that hold a format's signature
_UNKNOWN_FORMAT = "application/octet-stream"
_UNPRINTABLE = re.compile("[\0-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_MOST_UNPRINTABLE = 0.15  # of a text's characters
_MOST_NULS = 0.05  # UTF-16 has more

# What is taken out is a whole number of UTF-16 or UTF-32 characters.
_NUL_BLOCK = re.compile(rb"\0\0\0\0\0\0\0\0(?>(?:\0{4})*)")
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])([\x01-\x7f]{64})(?:[\x01-\x7f]{4})+(?=[\x01-\x7f]{16})")
_TERMINAL_CODES_TO_SPACES = bytes.maketrans(b"\a\b\x1b", b"   ")

_STRAY = "\ufffd"
_SOUND_FOR_EACH_STRAY = 2  # in GBK, fewer characters than that are sound UTF-8 by chance
_CHINESE_IN_UTF8 = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){2}")
_GBK_CHARACTER = re.compile(
    rb"""
      ([\xa1-\xd7][\xa1-\xfe])  # punctuation, or one of the 3,755 everyday characters
    | [\x80-\xff].?
    """,
    re.VERBOSE | re.DOTALL,
)
_LEAST_EVERYDAY = 0.7  # of the characters outside ASCII


def detect(content: bytes) -> str | None:
    """The name of the codec, or None for what is not text."""
    content = _telling_part(content)
    has_nuls = b"\0" in content
    if content.startswith(_MISTAKEN_FOR_UTF16) or (has_nuls and _has_binary_signature(content)):
        return None
    if has_nuls:
        content = _NUL_BLOCK.sub(b"", content)  # the hole that rotating a log leaves
    text = content.decode(UTF8, "replace")
    is_narrow = text.count("\0") <= _MOST_NULS * len(text)
    if is_narrow and _is_mostly_utf8(content, text):
        return None if has_nuls and not _is_printable(text) else UTF8

    import chardet

    # Long stretches of ASCII would drown the bytes that tell, and colour codes pass for binary.
    sample = _LONG_ASCII.sub(rb"\1", content).translate(_TERMINAL_CODES_TO_SPACES)
    guess = chardet.detect(sample, compat_names=False, include_encodings=_CANDIDATES)
    is_sure = guess["encoding"] and guess["confidence"] >= _LEAST_CONFIDENCE
    if not is_sure and is_narrow and _is_mostly_gbk(sample):
        return _GBK
    if guess["encoding"]:
        return guess["encoding"]
    return UTF8 if _is_printable(text) else None


def is_mixed(content: bytes, codec: str) -> bool:
    """Whether `as_utf8` should read it: a log that two programs write can have lines in UTF-8 and in GBK."""
    return codec == UTF8 or (codec == _GBK and _CHINESE_IN_UTF8.search(content) is not None)


def as_utf8(piece: bytes, codec: str) -> bytes:
    """Whole lines that are mostly in this codec, and each in UTF-8 or GBK."""
    if codec == UTF8 and _STRAY not in piece.decode(UTF8, "replace"):
        return piece
    lines = piece.splitlines(keepends=True)
    return "".join(line.decode(_codec_of(line, codec), "replace") for line in lines).encode()


def _codec_of(line: bytes, usual: str) -> str:
    text = line.decode(UTF8, "replace")
    if usual == _GBK:
        return UTF8 if _STRAY not in text and _CHINESE_IN_UTF8.search(line) else _GBK
    is_gbk = _STRAY in text and not _CHINESE_IN_UTF8.search(line) and _is_mostly_gbk(line)
    return _GBK if is_gbk else UTF8


def _telling_part(content: bytes) -> bytes:
    """Of a large text, the start and the first blocks that are not plain ASCII."""
    if len(content) <= _MOST_BLOCKS * _BLOCK:
        return content
    blocks = (content[start : start + _BLOCK] for start in range(_BLOCK, len(content), _BLOCK))
    telling = (block for block in blocks if not block.isascii() or _has_spread_nuls(block))
    return b"".join([content[:_BLOCK], *islice(telling, _MOST_BLOCKS)])


def _has_spread_nuls(block: bytes) -> bool:
    return b"\0" in _NUL_BLOCK.sub(b"", block)


def _has_binary_signature(content: bytes) -> bool:
    """A tar or a database may hold nothing but text between its NULs."""
    import chardet

    guess = chardet.detect(content[:_HEADER], include_encodings=[UTF8], no_match_encoding=None)
    return not guess["encoding"] and guess["mime_type"] not in (None, _UNKNOWN_FORMAT)


def _is_printable(text: str) -> bool:
    sample = text[:_SAMPLE]
    return len(_UNPRINTABLE.findall(sample)) < _MOST_UNPRINTABLE * len(sample)


def _is_mostly_utf8(content: bytes, text: str) -> bool:
    if _STRAY not in text:
        return True
    strays = text.count(_STRAY) - content.count(_STRAY.encode())
    sound = (len(text.encode()) - len(text)) / 2 - strays  # in characters of three bytes
    if sound >= _SOUND_FOR_EACH_STRAY * strays - 1:
        return True
    return sound >= strays and not _is_mostly_gbk(content)


def _is_mostly_gbk(content: bytes) -> bool:
    characters = _GBK_CHARACTER.findall(content, 0, _SAMPLE)
    everyday = sum(map(bool, characters))
    return everyday > _LEAST_EVERYDAY * len(characters)

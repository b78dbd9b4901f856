"""Bytes to text, and text to what a terminal would have shown."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78cM])")
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])([\x01-\x7f]{100})[\x01-\x7f]+([\x01-\x7f]{100})")
_COMMON_GBK = re.compile(rb"(?:[\x01-\x7f]++|[\xa1-\xf7][\xa1-\xfe])++")
_LINE_END = re.compile(r"\r(?<!\r\r)\r*\n")
_SURE = 0.3


def decode(content: bytes) -> tuple[str, str]:
    """Return the text and its encoding, which is "" for UTF-8 and `binary` for what is not text."""
    if content.startswith((b"MDMP", b"PK\x03\x04")):  # so full of zeros that they can pass for UTF-16
        return "", "binary"
    text = content.decode("utf-8-sig", "replace")
    if _is_mostly_utf8(text, len(content)):
        return text, ""
    import chardet

    # Long stretches of ASCII tell nothing, and would drown the bytes that do.
    sample = content if b"\0" in content else _LONG_ASCII.sub(rb"\1 \2", content)
    guess = chardet.detect(sample, prefer_superset=True)
    # A few Chinese words among ASCII are too few for statistics, but hardly anything else has their shape.
    is_gbk = guess["confidence"] < _SURE and _COMMON_GBK.fullmatch(sample)
    if not (encoding := "gb18030" if is_gbk else guess["encoding"]):
        return "", "binary"
    return content.decode(encoding, "replace").removeprefix("\ufeff"), encoding


def _is_mostly_utf8(text: str, size: int) -> bool:
    """Real output has stray bytes, and a detector would garble all of it for their sake."""
    if "\0" in text and text.count("\0") * 20 > size:
        return False
    damaged = text.count("\ufffd")
    return not damaged or len(text) - len(text.encode("ascii", "ignore")) >= 3 * damaged


def valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which nothing can count, store or print."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def visible(text: str, kind: str = "outputs") -> str:
    """Drop colour codes and overwritten progress bars. Lines keep their numbers."""
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    if "\r" not in text:
        return text
    text = text.replace("\r\n", "\n")
    # Some spreadsheets still end their lines with a carriage return alone.
    if text.find("\n", 0, -1) < 0 or (kind != "outputs" and text.count("\r") > text.count("\n")):
        return text.replace("\r", "\n")
    *overwritten, last = _LINE_END.sub("\n", text.rstrip("\r")).split("\r") if "\r" in text else [text]
    return "".join([*(part[: part.rfind("\n") + 1] for part in overwritten), last])

"""Bytes to text, and text to what a terminal would have shown."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78cM])")
_LINE_END = re.compile(r"\r(?<!\r\r)\r*\n")
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])([\x01-\x7f]{100})[\x01-\x7f]+([\x01-\x7f]{100})")
_SURE = 0.15
_ENCODINGS = (
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, *range(1250, 1258))),
    *("utf-8", "gb18030", "big5hkscs", "euc_jp", "koi8-r", "iso8859-2"),
)


def decode(content: bytes) -> tuple[str, str]:
    """Return the text and its encoding, which is "" for UTF-8 and `binary` for what is not text."""
    if content.startswith((b"MDMP", b"PK\x03\x04")):  # so full of zeros that they can pass for UTF-16
        return "", "binary"
    text = content.decode("utf-8", "replace").removeprefix("\ufeff")
    if _is_mostly_utf8(content, text):
        return text, ""
    import chardet

    # Long stretches of ASCII would drown the bytes that tell, and colour codes pass for binary.
    sample = content if b"\0" in content else _LONG_ASCII.sub(rb"\1 \2", content).translate(None, b"\a\b\x1b")
    guess = chardet.detect(sample, compat_names=False, include_encodings=_ENCODINGS)
    # The detector is lost with only a few Chinese words, or with one character cut in half.
    is_gbk = guess["confidence"] < _SURE and _is_mostly_gbk(sample)
    if encoding := "gb18030" if is_gbk else guess["encoding"]:
        return content.decode(encoding, "replace").removeprefix("\ufeff"), encoding
    return "", "binary"


def _is_mostly_gbk(content: bytes) -> bool:
    """Whether most of what is not ASCII has the shape of everyday Chinese characters and punctuation."""
    pairs = re.findall(rb"(?s)([\xa1-\xd7][\xa1-\xfe])|[\x80-\xff].?", content[:100_000])
    return b"\0" not in content and sum(map(bool, pairs)) > 0.7 * len(pairs)


def _is_mostly_utf8(content: bytes, text: str) -> bool:
    """Real output has stray bytes, and the detector would garble all of it for their sake."""
    if "\0" in text and text.count("\0") * 20 > len(content):
        return False
    strays = text.count("\ufffd") - content.count("\ufffd".encode()) if "\ufffd" in text else 0
    if not strays:
        return True
    sound = (len(text.encode()) - len(text)) / 2 - strays  # in characters of three bytes
    # A few bytes of GBK are sound UTF-8 by chance.
    return sound >= 2 * strays - 1 or (sound >= strays and not _is_mostly_gbk(content))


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

"""Bytes to text, and text to what a terminal would have shown."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78cM])")
_NON_ASCII = re.compile(rb"[\x80-\xff\0]")
_SAMPLE = 100_000


def decode(content: bytes) -> tuple[str, str]:
    """Return the text and its encoding, which is "" for UTF-8 and `binary` for what is not text."""
    if content.startswith((b"MDMP", b"PK\x03\x04")):  # so full of zeros that they can pass for UTF-16
        return "", "binary"
    text = content.decode("utf-8-sig", "replace")
    if _is_mostly_utf8(text, len(content)):
        return text, ""
    import chardet

    # A log can be plain ASCII for megabytes before its first telling byte.
    telling = _NON_ASCII.search(content)
    start = max(0, telling.start() - 200) & ~3 if telling else 0
    encoding = chardet.detect(content[start : start + _SAMPLE], prefer_superset=True)["encoding"]
    return (
        (content.decode(encoding, "replace").removeprefix("\ufeff"), encoding) if encoding else ("", "binary")
    )


def _is_mostly_utf8(text: str, size: int) -> bool:
    """Real output has stray bytes, and a detector would garble all of it for their sake."""
    if "\0" in text and text.count("\0") * 20 > size:
        return False
    damaged = text.count("\ufffd")
    return not damaged or len(text) - len(text.encode("ascii", "ignore")) >= 3 * damaged


def visible(text: str) -> str:
    """Drop colour codes and overwritten progress bars. Lines keep their numbers."""
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    if "\r" not in text:
        return text
    text = text.replace("\r\n", "\n")
    if "\n" not in text:
        return text.replace("\r", "\n")
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))

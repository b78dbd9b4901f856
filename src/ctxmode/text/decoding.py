"""Bytes to text, and text to what a terminal would have shown."""

import codecs
import re
from contextlib import suppress

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78cM])")
_LINE_END = re.compile(r"\r(?<!\r\r)\r*\n")
_NOT_TEXT = rb"[\0-\x06\x0e-\x19]|\A(?:\xff\xfe|\xfe\xff)"
_DECLARED = rb"""(?i)(?:<meta[^<>]*charset|<\?xml[^<>]*encoding|\A(?:.*\n)?#.*coding)[:=] *["']?([\w-]+)"""
_ASCII_RUN = rb"(?<![\0-\x7f])([\0-\x7f]{8})[\0-\x7f]+([\0-\x7f]{8})"
_EAST_ASIAN = ("gb18030", "big5hkscs", "cp932", "euc_jp", "cp949")
_USUAL = (*_EAST_ASIAN, "cp850", "cp866", "cp874", "koi8-r", *(f"cp{page}" for page in range(1250, 1257)))
_DECLARABLE = ("gb", "big5", "shift_jis", "euc", "cp125", "cp8", "cp9", "koi8", "iso8859")
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_CONTROLS = bytes([*range(9), *range(14, 32)])
_SAMPLE = 200_000  # bytes


def decode(content: bytes, declared: str = "") -> tuple[str, str]:
    """Return the text and its encoding, which is "" for UTF-8 and `binary` for what is not text.

    `declared` is what a server said. No detector alone will do: each garbles a whole output for the sake of
    one stray byte or one line in another encoding.
    """
    if content.startswith((b"MDMP", b"PK\x03\x04")):  # so full of zeros that they can pass for UTF-16
        return "", "binary"
    text = content.decode("utf-8-sig", "replace")
    has_zeros = "\0" in text and text.count("\0") * 20 > len(content)
    if not has_zeros and "\ufffd" not in text:
        return text, ""
    if has_zeros or (re.search(_NOT_TEXT, content[:_SAMPLE]) and not _is_mostly_utf8(text)):
        import chardet

        encoding = chardet.detect(content, compat_names=False)["encoding"]
        if not encoding:
            return "", "binary"
        if encoding.startswith(("utf-16", "utf-32")):
            return content.decode(encoding, "replace").removeprefix("\ufeff"), encoding
    lines, raw = text.split("\n"), content.removeprefix(codecs.BOM_UTF8).split(b"\n")
    damaged = (at for at, line in enumerate(lines) if "\ufffd" in line and line.encode() != raw[at])
    foreign = [at for at in damaged if not _is_mostly_utf8(lines[at])]
    if not (sample := b"\n".join(raw[at] for at in foreign)):
        return text, ""
    encoding = _named(declared, content) or _guessed(sample)
    # A short line in another encoding can be valid UTF-8 by chance, but hardly with Chinese words in it.
    whole = (line for line in lines if not line.isascii() and "\ufffd" not in line)
    if not _is_mostly_utf8(text) and sum(max(line) >= "\u3000" for line in whole) * 100 < len(foreign):
        return content.decode(encoding, "replace"), encoding
    for at in foreign:
        if len(raw[at]) - len(raw[at].decode("ascii", "ignore")) > 1:  # one byte alone is a stray
            lines[at] = raw[at].decode(encoding, "replace")
    return "\n".join(lines), ""


def _is_mostly_utf8(text: str) -> bool:
    return len(text) - len(text.encode("ascii", "ignore")) >= 3 * text.count("\ufffd")


def _named(declared: str, content: bytes) -> str:
    """The codec that is declared, as browsers widen it. UTF-8 and Latin-1 are often only a default."""
    found = re.search(_DECLARED, content[:2000])
    for label in (declared, found[1].decode() if found else ""):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label).name
            if name.startswith(_DECLARABLE) and name != "iso8859-1":
                return _SUPERSETS.get(name, name)
    return ""


def _guessed(sample: bytes) -> str:
    import chardet

    # Long stretches of ASCII would drown the bytes that tell, and colour codes would pass for binary.
    sample = re.sub(_ASCII_RUN, rb"\1 \2", sample[: 10 * _SAMPLE].translate(None, _CONTROLS))
    guess = chardet.detect(sample, compat_names=False, include_encodings=_USUAL)
    encoding = guess["encoding"] or "cp1252"
    if guess["confidence"] >= 0.5 or encoding in _EAST_ASIAN:
        return encoding
    # One bad byte rules GBK out for the detector, but little else is mostly its common characters.
    common = re.findall(rb"([\xa1\xa3\xb0-\xd7][\xa1-\xfe])|[\x81-\xfe][@-\xfe]?", sample)
    if common.count(b"") < 0.3 * len(common):
        return "gb18030"
    return encoding if len(common) > 2 else "cp1252"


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

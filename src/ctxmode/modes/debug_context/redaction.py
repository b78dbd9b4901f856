"""A program's memory holds its environment, and neither hex nor a dump is masked as text is."""

import re

from ctxmode.masking.secrets import MASK, mask_secrets
from ctxmode.modes.debug_context.detection import is_minidump
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.text.source import Source

_ASCII_STRING = re.compile(rb"[ -~\r\n]{12,}")
_UTF16_STRING = re.compile(rb"(?:[ -~\r\n]\0){12,}")
# The atomic groups keep the matcher from holding a position for each byte of a large region.
_HEX_BYTES = rb"(?>(?>(?:[0-9a-fA-F]{2} ?){1,999})+)"
_REGION = re.compile(rb'"hex"\s*:\s*"(%b)"' % _HEX_BYTES)
_QUOTED_HEX = re.compile(rb'(?<=")[0-9a-fA-F ]{32,}+(?=")')
_BETWEEN_REGIONS = b"\0\0\0"  # ends a string in either encoding


def without_secrets(source: Source, settings: Settings) -> bytes:
    """A snapshot or a minidump with stars for the credentials in its memory."""
    if not settings.section("masking", MaskingSettings).secrets:
        return source.content
    if is_minidump(source):
        return _starred(source.content)
    regions = {digits: bytes.fromhex(digits.decode()) for digits in set(_REGION.findall(source.content))}
    memory = _BETWEEN_REGIONS.join(regions.values())
    if _starred(memory) == memory:
        return source.content
    starred = {digits: _starred(data).hex().encode() for digits, data in regions.items()}
    return _QUOTED_HEX.sub(lambda match: starred.get(match[0], match[0]), source.content)


def _starred(data: bytes) -> bytes:
    """The same length, so that every address stays right. Windows keeps its environment in UTF-16."""
    data = _star_strings(data, _ASCII_STRING, "ascii")
    return _star_strings(data, _UTF16_STRING, "utf-16-le")


def _star_strings(data: bytes, pattern: re.Pattern[bytes], codec: str) -> bytes:
    strings = {run: run.decode(codec) for run in pattern.findall(data)}
    joined = "\0".join(strings.values())
    if mask_secrets(joined) == joined:
        return data
    starred = {run: _starred_text(text).encode(codec) for run, text in strings.items()}
    return pattern.sub(lambda match: starred[match[0]], data)


def _starred_text(text: str) -> str:
    masked = mask_secrets(text)
    if masked == text:
        return text
    before_secret = masked[: masked.index(MASK)]
    return before_secret.ljust(len(text), "*")

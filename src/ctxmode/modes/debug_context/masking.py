"""A program's memory holds its environment, and neither hex nor a dump is masked as text is."""

import re

from ctxmode.masking.secrets import MASK, mask_secrets
from ctxmode.modes.debug_context import is_minidump
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.text.source import Source

_STRINGS = ((re.compile(rb"[ -~\r\n]{12,}"), "ascii"), (re.compile(rb"(?:[ -~\r\n]\0){12,}"), "utf-16-le"))


def without_secrets(source: Source, settings: Settings) -> bytes:
    if not settings.section("masking", MaskingSettings).secrets:
        return source.content
    if is_minidump(source):
        return _starred(source.content)
    regions = set(re.findall(rb'"hex"\s*:\s*"((?>(?>(?:[0-9a-fA-F]{2} ?){1,999})+))"', source.content))
    held = {digits: bytes.fromhex(digits.decode()) for digits in regions}
    if _starred(everything := b"\0\0\0".join(held.values())) == everything:
        return source.content
    starred = {digits: _starred(data).hex().encode() for digits, data in held.items()}
    return re.sub(
        rb'(?<=")[0-9a-fA-F ]{32,}+(?=")', lambda found: starred.get(found[0], found[0]), source.content
    )


def _starred(data: bytes) -> bytes:
    """The same length, so that every address stays right. Windows keeps its environment in UTF-16."""
    for pattern, codec in _STRINGS:
        runs = {run: run.decode(codec) for run in pattern.findall(data)}
        if mask_secrets(everything := "\0".join(runs.values())) != everything:
            starred = {run: _starred_text(text).encode(codec) for run, text in runs.items()}
            data = pattern.sub(lambda found: starred[found[0]], data)  # noqa: B023
    return data


def _starred_text(text: str) -> str:
    masked = mask_secrets(text)
    return text if masked == text else masked[: masked.index(MASK)].ljust(len(text), "*")

"""Turns a capture into what models may see of it: decoded, masked, and claimed by a mode."""

import gzip
import hashlib
import io
import re
import zlib
from base64 import b32encode

import msgspec
from msgspec.structs import replace

from ctxmode.connectors.context import MAX_SOURCE_BYTES, check_size
from ctxmode.modes.registry import Registry
from ctxmode.readers.documents import extract
from ctxmode.settings.files import Section, Settings
from ctxmode.store.blobs import digest_of
from ctxmode.store.opening import Store
from ctxmode.store.sources import Incoming
from ctxmode.text.decoding import decode, visible
from ctxmode.text.masking import mask_secrets
from ctxmode.text.source import Source
from ctxmode.types import About, Capture

HANDLE = re.compile(r"ctx:[a-z2-7]{11}")
_RULES = 2  # of decoding and masking: under new ones, capturing the same bytes again makes a new source


class MaskingSettings(Section, frozen=True):
    secrets: bool = True
    fields: tuple[str, ...] = ()
    """Names of fields that a mode which masks personal data hides as well."""


class Intake:
    def __init__(self, settings: Settings, store: Store, modes: Registry) -> None:
        self._settings, self._store, self._modes = settings, store, modes
        self._masking = settings.section("masking", MaskingSettings)

    def identify(self, capture: Capture) -> tuple[str, bytes]:
        """A capture's handle and digest. The same bytes from the same origin get the same handle."""
        check_size(len(capture.content), capture.about.name)
        digest = digest_of(capture.content)
        identity = msgspec.msgpack.encode((digest, capture.about, self._masking, _RULES))
        return "ctx:" + b32encode(hashlib.sha256(identity).digest()[:7])[:11].decode().lower(), digest

    def prepare(self, capture: Capture, handle: str, digest: bytes, known: Source | None = None) -> Incoming:
        source = known or self.shown(capture, handle)
        about = source.about
        # Every run of a command stays searchable; of anything else, the latest version.
        key = handle if not about.origin or about.origin.startswith("run:") else about.origin
        searchable = capture.searchable and not (source.is_binary and not about.mode)
        return Incoming(
            source, capture.content, digest, key if searchable else "", capture.keep, capture.stamp
        )

    def shown(self, capture: Capture, handle: str = "") -> Source:
        unpacked = _unpacked(capture)
        text, encoding = extract(unpacked) or decode(unpacked)
        about = replace(capture.about, encoding=encoding)
        plain = visible(text, about.kind)
        if self._masking.secrets:
            (text, plain), about = _masked(text, plain), _masked_about(about)
        content = unpacked if encoding == "binary" else text.encode("utf-8", "replace")
        content = unpacked if content == unpacked else content  # not held twice
        source = Source(content, about, handle)
        source.text = plain
        if mode := self._modes.recognising(source):
            source.about = replace(about, mode=mode.name)
        for mask in [mode.mask] if mode else [each.mask_excerpt for each in self._modes]:
            if (masked := mask(source, self._settings, self._store)) != source.content:
                source = Source(masked, source.about, handle)
        return source


def _unpacked(capture: Capture) -> bytes:
    if not capture.content.startswith(b"\x1f\x8b\x08"):
        return capture.content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(capture.content)).read(MAX_SOURCE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        return capture.content
    check_size(len(content), f"{capture.about.name}, unpacked,")
    return content


def _masked(text: str, plain: str) -> tuple[str, str]:
    """The text and its visible form, both masked. Colour codes can stand inside a secret."""
    hidden = mask_secrets(plain)
    if text is plain:
        return hidden, hidden
    if len(text) - len(plain) == text.count("\r\n"):
        return (text if hidden == plain else mask_secrets(text)), hidden
    return (text if hidden == plain and mask_secrets(text) == text else hidden), hidden


def _masked_about(about: About) -> About:
    fields = {
        name: mask_secrets(value) if isinstance(value, str) else [mask_secrets(one) for one in value]
        for name, value in about.fields.items()
    }
    name = about.name if about.origin.startswith(("text:", "file:")) else mask_secrets(about.name)
    return replace(about, name=name, title=about.title and mask_secrets(about.title), fields=fields)

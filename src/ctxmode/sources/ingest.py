"""Turns a capture into what models may see of it: decoded, masked, and claimed by a mode."""

import hashlib
import io
import zlib

import msgspec
from msgspec.structs import replace

from ctxmode.connectors.context import MAX_SOURCE_BYTES, check_size
from ctxmode.masking.secrets import mask_secrets, mask_secrets_in_utf8
from ctxmode.readers.documents import extract
from ctxmode.settings.files import Section, Settings
from ctxmode.sources.modes import Modes
from ctxmode.store.blobs import digest_of
from ctxmode.store.opening import Store
from ctxmode.store.sources import Incoming
from ctxmode.text.decoding import BINARY, to_utf8
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import READING_RULES, Capture, FieldValue, Metadata

_HANDLE_LETTERS = 11
_HANDLE_TOKENS = 8  # the commonest count
_BYTES_TO_LETTERS = b"abcdefghijklmnopqrstuvwxyz234567" * 8
HANDLE = lazy_regex(rf"ctx:[a-z2-7]{{{_HANDLE_LETTERS}}}")
_GZIP_MAGIC = b"\x1f\x8b\x08"


class MaskingSettings(Section, frozen=True):
    """The [masking] table."""

    secrets: bool = True
    fields: tuple[str, ...] = ()
    """Names of fields that a mode which masks personal data hides as well."""


class Ingest:
    """Prepares captures for one workspace's store."""

    def __init__(self, settings: Settings, store: Store, modes: Modes) -> None:
        self._settings = settings
        self._store = store
        self._modes = modes
        self._masking = settings.section("masking", MaskingSettings)

    def identify(self, capture: Capture) -> tuple[str, bytes]:
        """A capture's handle and digest. The same bytes from the same origin get the same handle."""
        check_size(len(capture.content), capture.metadata.name)
        digest = digest_of(capture.content)
        identity = msgspec.msgpack.encode((digest, capture.metadata, self._masking, READING_RULES))
        return _handle_for(identity), digest

    def prepare(self, capture: Capture, handle: str, digest: bytes, known: Source | None = None) -> Incoming:
        """A capture as the store takes it. `known` is the source already stored under this handle."""
        source = known or self.shown(capture, handle)
        has_units = not source.is_binary or bool(source.metadata.mode)
        return Incoming(
            source=source,
            original=capture.content,
            digest=digest,
            key=_search_key(source) if capture.searchable and has_units else "",
            keep=capture.keep,
            stamp=capture.stamp,
        )

    def shown(self, capture: Capture, handle: str = "") -> Source:
        """What anyone but the owner may see of a capture."""
        content, encoding = _readable(capture)
        source = Source(content, replace(capture.metadata, encoding=encoding), handle)
        if self._masking.secrets and not source.metadata.is_unmasked:
            source = _masked(source)
        return self._modes.claim(source, self._settings, self._store)


def _handle_for(identity: bytes) -> str:
    """Every handle costs the same tokens, so that its letters never decide what else fits in a slice."""
    while True:
        identity = hashlib.sha256(identity).digest()
        letters = identity[:_HANDLE_LETTERS].translate(_BYTES_TO_LETTERS)
        handle = f"ctx:{letters.decode()}"
        if count_tokens(handle) == _HANDLE_TOKENS:
            return handle


def _search_key(source: Source) -> str:
    """Search holds the latest source with each key: every run of a command, and one version of the rest."""
    origin = source.metadata.origin
    if not origin or origin.startswith("run:"):
        return source.handle
    return origin


def _unpacked(capture: Capture) -> bytes:
    if not capture.content.startswith(_GZIP_MAGIC):
        return capture.content
    import gzip

    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(capture.content)).read(MAX_SOURCE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        return capture.content
    check_size(len(content), f"{capture.metadata.name}, unpacked,")
    return content


def _readable(capture: Capture) -> tuple[bytes, str]:
    """Its text in UTF-8, or else its bytes; and the encoding or format that it came in."""
    unpacked = _unpacked(capture)
    document = extract(unpacked)
    if document:
        text, encoding = document
        content = text.encode("utf-8", "replace")
    else:
        content, encoding = to_utf8(unpacked, capture.metadata.given_encoding)
    return unpacked if encoding == BINARY else content, encoding


def _masked(source: Source) -> Source:
    metadata = _masked_metadata(source.metadata)
    content = source.content if source.is_binary else _masked_content(source)
    if content != source.content:
        return Source(content, metadata, source.handle)
    source.metadata = metadata
    return source


def _masked_content(source: Source) -> bytes:
    masked = mask_secrets_in_utf8(source.buffer)
    if source.buffer is source.content:
        return masked
    # Colour codes can stand inside a secret, so with one in either form, only the visible form is safe.
    has_secret = masked != source.buffer or mask_secrets_in_utf8(source.content) != source.content
    return masked if has_secret else source.content


def _masked_metadata(metadata: Metadata) -> Metadata:
    name = metadata.name
    if not metadata.origin.startswith(("text:", "file:")):  # these names are what callers ask by
        name = mask_secrets(name)
    title = metadata.title and mask_secrets(metadata.title)
    fields = {key: _masked_field(value) for key, value in metadata.fields.items()}
    return replace(metadata, name=name, title=title, fields=fields)


def _masked_field(value: FieldValue) -> FieldValue:
    if isinstance(value, str):
        return mask_secrets(value)
    return [mask_secrets(one) for one in value]

"""Turns a capture into what models may see of it: decoded, masked, and claimed by a mode."""

import gzip
import hashlib
import io
import zlib
from base64 import b32encode

import msgspec
from msgspec.structs import replace

from ctxmode.connectors.context import MAX_SOURCE_BYTES, check_size
from ctxmode.masking.secrets import mask_secrets
from ctxmode.readers.documents import extract
from ctxmode.settings.files import Section, Settings
from ctxmode.sources.modes import Modes
from ctxmode.store.blobs import digest_of
from ctxmode.store.opening import Store
from ctxmode.store.sources import Incoming
from ctxmode.text.decoding import BINARY, decode, visible
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import READING_RULES, Capture, FieldValue, Metadata

_HANDLE_LETTERS = 11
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
        letters = b32encode(hashlib.sha256(identity).digest()).decode().lower()
        return f"ctx:{letters[:_HANDLE_LETTERS]}", digest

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
        unpacked = _unpacked(capture)
        text, encoding = extract(unpacked) or decode(unpacked, capture.metadata.given_encoding)
        metadata = replace(capture.metadata, encoding=encoding)
        content = unpacked if encoding == BINARY else _encoded(text, unpacked)
        plain = visible(text, metadata.kind)
        if self._masking.secrets and not metadata.is_unmasked:
            masked, plain = _masked(text, plain)
            if masked != text:
                content = _encoded(masked, unpacked)
            metadata = _masked_metadata(metadata)
        source = Source(content, metadata, handle)
        source.text = plain
        return self._modes.claim(source, self._settings, self._store)


def _search_key(source: Source) -> str:
    """Search holds the latest source with each key: every run of a command, and one version of the rest."""
    origin = source.metadata.origin
    if not origin or origin.startswith("run:"):
        return source.handle
    return origin


def _unpacked(capture: Capture) -> bytes:
    if not capture.content.startswith(_GZIP_MAGIC):
        return capture.content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(capture.content)).read(MAX_SOURCE_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        return capture.content
    check_size(len(content), f"{capture.metadata.name}, unpacked,")
    return content


def _encoded(text: str, original: bytes) -> bytes:
    content = text.encode("utf-8", "replace")
    return original if content == original else content  # equal bytes are not held twice


def _masked(text: str, plain: str) -> tuple[str, str]:
    """The text and its visible form, both masked."""
    masked_plain = mask_secrets(plain)
    if text is plain:
        return masked_plain, masked_plain
    has_secret = masked_plain != plain
    differs_in_line_ends_only = len(text) - len(plain) == text.count("\r\n")
    if differs_in_line_ends_only:
        return (mask_secrets(text) if has_secret else text), masked_plain
    # Colour codes can stand inside a secret, so with one in either form, only the visible form is safe.
    if has_secret or mask_secrets(text) != text:
        return masked_plain, masked_plain
    return text, masked_plain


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

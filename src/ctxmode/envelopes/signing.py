"""HMAC-SHA256 over an envelope as served, and the keys that take turns to sign."""

import hmac
import secrets
import time
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from ctxmode.envelopes.canonical import MAX_ENVELOPE_DEPTH, canonical
from ctxmode.envelopes.types import FRESH_SECONDS, MAX_TTL_MS, Envelope, Forged
from ctxmode.errors import BadInput, Expired
from ctxmode.store.records import Record, Write

if TYPE_CHECKING:
    from ctxmode.store.opening import Store

T = TypeVar("T")
_ROTATION_MS = 30 * 86_400_000
_KEYS_RECORD = ("keys", "envelope-signing")
_KEY_ID_BYTES = 4
_SECRET_BYTES = 32
_SEAL_BYTES = 32


class Key(msgspec.Struct):
    """`secret` is hexadecimal; the HMAC key is its bytes."""

    id: str
    secret: str
    created: int


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def sign(secret: str, message: bytes) -> str:
    return _mac(bytes.fromhex(secret), message).hex()


def _mac(key: bytes, message: bytes) -> bytes:
    keyed = _keyed(key).copy()
    keyed.update(message)
    return keyed.digest()


@lru_cache(maxsize=1024)
def _keyed(key: bytes) -> hmac.HMAC:
    """Setting a key up takes OpenSSL longer than signing an envelope does."""
    return hmac.new(key, digestmod="sha256")


@cache
def _decoder(schema: type) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(schema)


def verify(served: Mapping[str, Any], keys: Mapping[str, str], now: int | None = None) -> Envelope:
    """Check an envelope's signature and expiry. Entities that have expired since are left out.

    Args:
        served: The envelope's JSON, parsed.
        keys: The hexadecimal secrets, by key id.
        now: The time in milliseconds since the epoch, if not the present.

    Raises:
        Forged: It was altered, or signed with another key.
        Expired: Its last entity has expired.
    """
    if not _is_signed(served, keys):
        raise Forged("The envelope was altered, or was not signed with one of this tenant's keys.")
    envelope = msgspec.convert(served, Envelope, strict=False)
    now = now or now_ms()
    if envelope.expires_at <= now:
        raise Expired(f"The context {envelope.id} has expired. Create a new one.")
    envelope.entities = [entity for entity in envelope.entities if entity.expires_at > now]
    return envelope


def _is_signed(served: Mapping[str, Any], keys: Mapping[str, str]) -> bool:
    secret = keys.get(str(served.get("key_id")))
    signature = str(served.get("signature"))
    if not secret or not signature.isascii():
        return False
    unsigned = {name: value for name, value in served.items() if name != "signature"}
    try:
        expected = sign(secret, canonical(unsigned, MAX_ENVELOPE_DEPTH))
    except BadInput:
        return False
    return hmac.compare_digest(expected, signature)


class KeyRing:
    """One tenant's keys. The newest signs; an older one verifies while anything that it signed can live.

    Services hold those keys, to verify. So what is stored is sealed with another, which is never served.
    """

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._records = store.records
        self._keys: list[Key] = []
        self._seal_key = b""
        self._stale_at = 0.0

    def current(self) -> list[Key]:
        """Newest first."""
        now = time.monotonic()
        if now >= self._stale_at:
            self._keys = self.fetch()
            self._seal_key = self._store.key("envelope-seal")
            self._stale_at = now + FRESH_SECONDS
        return self._keys

    def fetch(self) -> list[Key]:
        """As they are in the store, where another process may have just added one."""
        keys, version = self._read()
        while not keys or keys[0].created + _ROTATION_MS < now_ms():
            self._add_key(keys, version)
            keys, version = self._read()
        return keys

    def rotate(self, *, revoke: bool = False) -> list[Key]:
        """Sign with a new key from now on. `revoke` also stops the older ones from verifying."""
        while True:
            keys, version = self._read()
            if self._add_key([] if revoke else keys, version):
                self._stale_at = 0.0
                return self.current()

    def seal(self, record_key: str, value: msgspec.Struct) -> bytes:
        """Pack a value for the record with that key."""
        packed = msgspec.msgpack.encode(value)
        return self._seal_of(record_key, packed) + packed

    def unseal(self, record: Record, schema: type[T]) -> T:
        """Unpack a record, unless it was altered or moved."""
        seal = record.value[:_SEAL_BYTES]
        packed = record.value[_SEAL_BYTES:]
        if not hmac.compare_digest(seal, self._seal_of(record.key, packed)):
            raise Forged(f"The context {record.key[:36]} was altered in the store, so it is refused.")
        value: T = _decoder(schema).decode(packed)  # type: ignore[arg-type]
        return value

    def _seal_of(self, record_key: str, packed: bytes) -> bytes:
        self.current()
        return _mac(self._seal_key, record_key.encode() + packed)

    def _read(self) -> tuple[list[Key], int]:
        record = self._records.get(*_KEYS_RECORD)
        if record is None:
            return [], 0
        return msgspec.msgpack.decode(record.value, type=list[Key]), record.version

    def _add_key(self, older: list[Key], version: int) -> bool:
        now = now_ms()
        newest = Key(
            id=secrets.token_hex(_KEY_ID_BYTES), secret=secrets.token_hex(_SECRET_BYTES), created=now
        )
        kept = [newest]
        for successor, key in pairwise([newest, *older]):
            if successor.created + MAX_TTL_MS > now:
                kept.append(key)
        return self._records.put(Write(*_KEYS_RECORD, msgspec.msgpack.encode(kept), expect=version))[0]

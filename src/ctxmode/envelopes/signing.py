"""HMAC-SHA256 over an envelope as served, and the keys that take turns to sign."""

import hmac
import secrets
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec

from ctxmode.envelopes.canonical import MAX_DEPTH, canonical
from ctxmode.envelopes.types import FRESH_SECONDS, MAX_TTL_MS, Envelope, Forged
from ctxmode.errors import BadInput, Expired
from ctxmode.store.records import Write

if TYPE_CHECKING:
    from ctxmode.store.opening import Store

_TURN_MS = 30 * 86_400_000
_PLACE = ("keys", "envelope-signing")


class Key(msgspec.Struct):
    """`secret` is hexadecimal; the HMAC key is its bytes."""

    id: str
    secret: str
    created: int


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def sign(secret: str, message: bytes) -> str:
    return mac(bytes.fromhex(secret), message).hex()


def mac(key: bytes, message: bytes) -> bytes:
    keyed = _keyed(key).copy()
    keyed.update(message)
    return keyed.digest()


@lru_cache(maxsize=1024)
def _keyed(key: bytes) -> hmac.HMAC:
    """Setting a key up takes OpenSSL longer than signing an envelope does."""
    return hmac.new(key, digestmod="sha256")


def verify(served: Mapping[str, Any], keys: Mapping[str, str], now: int | None = None) -> Envelope:
    """Check an envelope against the secrets by key id. Entities that have expired since are left out."""
    unsigned = {name: value for name, value in served.items() if name != "signature"}
    secret = keys.get(str(served.get("key_id")))
    try:
        expected = secret and sign(secret, canonical(unsigned, MAX_DEPTH + 3))
    except BadInput:
        expected = None
    given = str(served.get("signature"))
    if not (expected and given.isascii() and hmac.compare_digest(expected, given)):
        raise Forged("The envelope was altered, or was not signed with one of this tenant's keys.")
    envelope, now = msgspec.convert(served, Envelope, strict=False), now or now_ms()
    if envelope.expires_at <= now:
        raise Expired(f"The context {envelope.id} has expired. Create a new one.")
    envelope.entities = [entity for entity in envelope.entities if entity.expires_at > now]
    return envelope


class KeyRing:
    """One tenant's keys. The newest signs; an older one verifies while anything that it signed can live."""

    def __init__(self, store: "Store") -> None:
        self._store, self._records = store, store.records
        self._keys: list[Key] = []
        self._seal, self._stale_at = b"", 0.0

    def current(self) -> list[Key]:
        """Newest first."""
        if (now := time.monotonic()) >= self._stale_at:
            self._keys, self._seal = self.fetch(), self._store.key("envelope-seal")
            self._stale_at = now + FRESH_SECONDS
        return self._keys

    def seal(self) -> bytes:
        """Services hold the signing keys, to verify. This key never leaves the store."""
        self.current()
        return self._seal

    def fetch(self) -> list[Key]:
        """As they are in the store, where another process may have just added one."""
        keys, version = self._read()
        while not keys or keys[0].created + _TURN_MS < now_ms():
            self._add(keys, version)
            keys, version = self._read()
        return keys

    def rotate(self, *, revoke: bool = False) -> list[Key]:
        """Sign with a new key from now on. `revoke` also stops the older ones from verifying."""
        while True:
            keys, version = self._read()
            if self._add([] if revoke else keys, version):
                self._stale_at = 0.0
                return self.current()

    def _read(self) -> tuple[list[Key], int]:
        record = self._records.get(*_PLACE)
        return (msgspec.msgpack.decode(record.value, type=list[Key]), record.version) if record else ([], 0)

    def _add(self, keys: list[Key], version: int) -> bool:
        keys = [Key(secrets.token_hex(4), secrets.token_hex(32), now_ms()), *keys]
        needed = [
            key
            for key, successor in zip(keys[1:], keys, strict=False)
            if successor.created + MAX_TTL_MS > now_ms()
        ]
        return self._records.put(Write(*_PLACE, msgspec.msgpack.encode([keys[0], *needed]), version))[0]

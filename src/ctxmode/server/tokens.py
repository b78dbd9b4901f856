"""The service's own tokens. The store holds only their digests."""

import hashlib
import hmac
import os
import re
import secrets
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ctxmode.envelopes.types import OWNER
from ctxmode.errors import BadInput, NotFound
from ctxmode.settings import places
from ctxmode.settings.places import checked_name
from ctxmode.store.records import Records, Write
from ctxmode.workspace import Workspace

_SPACE = "tokens"
_TOKEN = re.compile(rf"ctxm_([0-9a-f]{{12}}|{OWNER})_[0-9a-f]{{64}}")


class Token(msgspec.Struct):
    id: str
    tenant: str
    service: str
    scopes: list[str]
    created: float
    expires: float | None
    digest: bytes


class Tokens:
    def __init__(self, records: Records) -> None:
        self._records = records

    def create(self, service: str, tenant: str, scopes: Iterable[str], days: float | None = None) -> str:
        if checked_name(service, "service") == OWNER:
            raise BadInput(f"No service can be named {OWNER}: that is the owner token's name.")
        if days is not None and not 0 < days < 36_500:
            raise BadInput(f"A token lasts more than 0 days and less than 100 years, not {days:g} days.")
        expires = days and time.time() + days * 86400
        tenant = tenant and checked_name(tenant, "tenant")
        return self._store(
            Token(secrets.token_hex(6), tenant, service, sorted({*scopes}), time.time(), expires, b"")
        )

    def create_owner(self, *, replace: bool) -> str:
        """The new owner token, or "" if there is one and it is not to be replaced."""
        return self._store(Token(OWNER, "", OWNER, [], time.time(), None, b""), None if replace else 0)

    def find(self, secret: str) -> Token | None:
        if (match := _TOKEN.fullmatch(secret)) and (record := self._records.get(_SPACE, match[1])):
            token = msgspec.msgpack.decode(record.value, type=Token)
            if hmac.compare_digest(token.digest, digest_of(secret)):
                return token
        return None

    def select(self, tenant: str | None = None, service: str | None = None) -> list[Token]:
        tokens = (msgspec.msgpack.decode(record.value, type=Token) for record in self._records.scan(_SPACE))
        chosen = [one for one in tokens if tenant in (None, one.tenant) and service in (None, one.service)]
        return sorted(chosen, key=lambda token: token.created)

    def revoke(self, id: str) -> None:
        """`id` can also be the whole token."""
        id = match[1] if (match := _TOKEN.fullmatch(id)) else id
        if not self._records.delete(_SPACE, id):
            raise NotFound(f"No token with the id {id[:20]}. `ctxmode token list` shows the ids.")

    def _store(self, token: Token, expect: int | None = 0) -> str:
        secret = f"ctxm_{token.id}_{secrets.token_hex(32)}"
        token.digest = digest_of(secret)
        write = Write(_SPACE, token.id, msgspec.msgpack.encode(token), expect, token.expires)
        return secret if self._records.put(write)[0] else ""


def is_a_services(secret: str) -> bool:
    return bool((match := _TOKEN.fullmatch(secret)) and match[1] != OWNER)


def digest_of(secret: str) -> bytes:
    return hashlib.sha256(secret.encode("utf-8", "replace")).digest()


def save_owner_token(root: Workspace, token: str) -> Path:
    """To a file that only the user can read: standard output often ends up in a log."""
    folder = root.store.folder or Path(places.workspace_folder(str(root.settings.project)))
    places.make_private_folder(str(folder))
    with open(os.open(folder / "owner-token", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(token + "\n")
    return folder / "owner-token"

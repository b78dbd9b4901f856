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
_ID_BYTES = 6
_SECRET_BYTES = 32
_TOKEN = re.compile(rf"ctxm_(?P<id>[0-9a-f]{{12}}|{OWNER})_[0-9a-f]{{64}}")
_MAX_DAYS = 36_500
_DAY_SECONDS = 86_400
_ONLY_THE_USER = 0o600


class Token(msgspec.Struct):
    """What is known of a token. `digest` is that of its secret, and times are in seconds."""

    id: str
    tenant: str
    service: str
    scopes: list[str]
    created: float
    expires: float | None
    digest: bytes


class Tokens:
    """Creates, finds and revokes the tokens of all tenants."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def create(self, service: str, tenant: str, scopes: Iterable[str], days: float | None = None) -> str:
        if checked_name(service, "service") == OWNER:
            raise BadInput(f"No service can be named {OWNER}: that is the owner token's name.")
        if days is not None and not 0 < days < _MAX_DAYS:
            raise BadInput(f"A token lasts more than 0 days and less than 100 years, not {days:g} days.")
        now = time.time()
        token = Token(
            id=secrets.token_hex(_ID_BYTES),
            tenant=checked_name(tenant, "tenant") if tenant else "",
            service=service,
            scopes=sorted(set(scopes)),
            created=now,
            expires=now + days * _DAY_SECONDS if days else None,
            digest=b"",
        )
        return self._store(token, replace=False)

    def create_owner(self, *, replace: bool) -> str:
        """The new owner token, or "" if there is one and it is not to be replaced."""
        return self._store(owner_record(), replace=replace)

    def find(self, secret: str) -> Token | None:
        id = _id_of(secret)
        record = self._records.get(_SPACE, id) if id else None
        if record is None:
            return None
        token = msgspec.msgpack.decode(record.value, type=Token)
        return token if hmac.compare_digest(token.digest, digest_of(secret)) else None

    def select(self, tenant: str | None = None, service: str | None = None) -> list[Token]:
        """Oldest first. None stands for any tenant or service."""
        selected = []
        for record in self._records.scan(_SPACE):
            token = msgspec.msgpack.decode(record.value, type=Token)
            if tenant in (None, token.tenant) and service in (None, token.service):
                selected.append(token)
        return sorted(selected, key=lambda token: token.created)

    def revoke(self, id: str) -> None:
        """`id` can also be the whole token."""
        id = _id_of(id) or id
        if not self._records.delete(_SPACE, id):
            raise NotFound(f"No token with the id {id[:20]}. `ctxmode token list` shows the ids.")

    def _store(self, token: Token, *, replace: bool) -> str:
        secret = f"ctxm_{token.id}_{secrets.token_hex(_SECRET_BYTES)}"
        token.digest = digest_of(secret)
        packed = msgspec.msgpack.encode(token)
        write = Write(_SPACE, token.id, packed, expect=None if replace else 0, expires=token.expires)
        (is_stored,) = self._records.put(write)
        return secret if is_stored else ""


def owner_record() -> Token:
    return Token(id=OWNER, tenant="", service=OWNER, scopes=[], created=time.time(), expires=None, digest=b"")


def is_service_token(secret: str) -> bool:
    return _id_of(secret) not in (None, OWNER)


def _id_of(secret: str) -> str | None:
    match = _TOKEN.fullmatch(secret)
    return match["id"] if match else None


def digest_of(secret: str) -> bytes:
    return hashlib.sha256(secret.encode("utf-8", "replace")).digest()


def save_owner_token(root: Workspace, token: str) -> Path:
    """To a file that only the user can read: standard output often ends up in a log."""
    folder = root.store.folder or Path(places.workspace_folder(str(root.settings.project)))
    places.make_private_folder(str(folder))
    path = folder / "owner-token"
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, _ONLY_THE_USER)
    with open(descriptor, "w") as file:
        file.write(token + "\n")
    return path

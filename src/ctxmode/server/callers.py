"""Who is calling, what they may do, and how often."""

import asyncio
import hmac
import os
import time
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from ctxmode.connectors.access import Access
from ctxmode.envelopes.types import FRESH_SECONDS, OWNER, Writer
from ctxmode.errors import Denied
from ctxmode.server.batching import QUICK_THREADS
from ctxmode.server.problems import LacksScope, TooMany, Unauthenticated
from ctxmode.server.settings import ServiceSettings
from ctxmode.server.tenants import Tenant, Tenants
from ctxmode.server.tokens import Token, Tokens, digest_of
from ctxmode.workspace import Workspace

_REMEMBERED = 10_000


class Allowance:
    """Entered for each request: a bucket that holds one second's requests, and a count of those under way."""

    def __init__(self, rate: float, concurrent: int) -> None:
        self._rate, self._concurrent = rate, concurrent
        self._left = self._full = max(rate, 1)
        self._at, self._busy = time.monotonic(), 0

    def __enter__(self) -> None:
        now = time.monotonic()
        self._left, self._at = min(self._full, self._left + (now - self._at) * self._rate), now
        if self._left < 1:
            raise TooMany(f"The limit is {self._rate:g} requests a second for each caller. Slow down.")
        if self._busy >= self._concurrent:
            raise TooMany(f"The limit is {self._concurrent} requests at once for each caller. Slow down.")
        self._left -= 1
        self._busy += 1

    def __exit__(self, *_: object) -> None:
        self._busy -= 1


@dataclass(frozen=True, slots=True)
class Caller:
    tenant: Tenant
    writer: Writer
    scopes: frozenset[str]
    access: Access
    allowance: Allowance

    def require(self, scope: str) -> None:
        if scope == OWNER and not self.writer.is_owner:
            raise Denied("Only the owner token may do this.")
        if scope != OWNER and scope not in self.scopes:
            raise LacksScope(scope)

    def workspace(self, recall: str = "") -> Workspace:
        return self.tenant.workspace.acting_for(self.access, recall)


class Callers:
    def __init__(self, root: Workspace, settings: ServiceSettings, tenants: Tenants) -> None:
        self._settings, self._tenants = settings, tenants
        self._tokens = Tokens(root.store.records)
        self._issuer = None
        if settings.oauth:
            from ctxmode.server.oauth import Issuer

            self._issuer = Issuer(settings.oauth)
        access, folder = Access.for_model(root.settings), root.store.folder
        # The store holds every tenant's data, and it can be inside the project.
        self._widest = access.without(folder) if folder else access
        self.owner_token = os.environ.get("CTXMODE_TOKEN", "").strip()
        self._known: dict[tuple[str, str], tuple[float, asyncio.Future[Caller]]] = {}
        self._allowances: dict[tuple[str, str], Allowance] = {}

    async def identify(self, authorization: str, tenant: str = "") -> Caller:
        """The store is asked again every FRESH_SECONDS, once for all the requests that are waiting."""
        key, now = (authorization, tenant), time.monotonic()
        known = self._known.get(key)
        if known is None or known[0] < now:
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            # An issuer that is slow to give its keys must not hold up the threads that envelopes use.
            threads = None if self._issuer and authorization.count(".") == 2 else QUICK_THREADS
            future = asyncio.get_running_loop().run_in_executor(threads, self._look_up, *key)
            known = self._known[key] = (now + FRESH_SECONDS, future)
        if known[1].done() and not known[1].exception():
            return known[1].result()
        try:
            return await asyncio.shield(known[1])
        except Exception:
            self._known.pop(key, None)
            raise

    def _look_up(self, authorization: str, tenant: str) -> Caller:
        scheme, _, secret = authorization.strip().partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise Unauthenticated("Send a token as `Authorization: Bearer TOKEN`.")
        token = self._token(secret)
        is_owner = token.id == OWNER
        if not is_owner and tenant not in ("", token.tenant):
            raise Denied("Only the owner token may act in another tenant.")
        scopes = {"read", "write", "metrics", *self._settings.owner_scopes} if is_owner else token.scopes
        if len(self._allowances) > _REMEMBERED:
            self._allowances.clear()
        allowance = Allowance(self._settings.requests_per_second, self._settings.max_concurrent)
        return Caller(
            self._tenants.get(tenant or token.tenant),
            Writer(token.service, is_owner),
            frozenset(scopes),
            self._access(scopes),
            self._allowances.setdefault((token.tenant, token.service), allowance),
        )

    def _access(self, scopes: Collection[str]) -> Access:
        access = self._widest if "files" in scopes else Access(deny=self._widest.deny)
        return replace(access, live="live" in scopes)

    def _token(self, secret: str) -> Token:
        if self.owner_token and hmac.compare_digest(digest_of(secret), digest_of(self.owner_token)):
            return Token(OWNER, "", OWNER, [], 0, None, b"")
        if (token := self._tokens.find(secret)) and not (token.id == OWNER and self.owner_token):
            return token
        if self._issuer and secret.count(".") == 2:
            return self._issuer.find(secret)
        raise Unauthenticated("The token is unknown, expired or revoked. `ctxmode token create` makes one.")

"""Who is calling, what they may do, and how often."""

import asyncio
import hmac
import os
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass

from cachetools import LRUCache
from msgspec.structs import replace

from ctxmode.connectors.access import Access
from ctxmode.envelopes.types import FRESH_SECONDS, OWNER, Writer
from ctxmode.errors import Denied
from ctxmode.server.auth.tokens import Token, Tokens, digest_of, owner_record
from ctxmode.server.batching import QUICK_THREADS
from ctxmode.server.problems import LacksScope, TooMany, Unauthenticated
from ctxmode.server.settings import ServiceSettings
from ctxmode.server.tenants import Tenant, Tenants
from ctxmode.workspace import Workspace

_MAX_REMEMBERED = 10_000
_OWNER_SCOPES = ("read", "write", "metrics")


class Allowance:
    """Entered for each request: a bucket that holds one second's requests, and a count of those under way."""

    def __init__(self, rate: float, concurrent: int) -> None:
        self._rate = rate
        self._max_concurrent = concurrent
        self._capacity = max(rate, 1)
        self._available = self._capacity
        self._refilled_at = time.monotonic()
        self._under_way = 0

    def __enter__(self) -> None:
        now = time.monotonic()
        earned = (now - self._refilled_at) * self._rate
        self._available = min(self._capacity, self._available + earned)
        self._refilled_at = now
        if self._available < 1:
            raise TooMany(f"The limit is {self._rate:g} requests a second for each caller. Slow down.")
        if self._under_way >= self._max_concurrent:
            raise TooMany(f"The limit is {self._max_concurrent} requests at once for each caller. Slow down.")
        self._available -= 1
        self._under_way += 1

    def __exit__(self, *_: object) -> None:
        self._under_way -= 1


@dataclass(frozen=True, slots=True)
class Caller:
    """The holder of a valid token, in the tenant that it acts in."""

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
        return self.tenant.workspace.acting_for(self.access, recall, "service")


@dataclass(frozen=True, slots=True)
class _Lookup:
    """The answer for one token, which may still be on its way."""

    caller: asyncio.Future[Caller]
    stale_at: float


class Callers:
    """Turns an Authorization header into a caller."""

    def __init__(self, root: Workspace, settings: ServiceSettings, tenants: Tenants) -> None:
        self._settings = settings
        self._tenants = tenants
        self._tokens = Tokens(root.store.records)
        self._issuer = None
        if settings.oauth:
            from ctxmode.server.auth.oauth import Issuer

            self._issuer = Issuer(settings.oauth)
        access = Access.for_model(root.settings)
        folder = root.store.folder
        # The store holds every tenant's data, and it can be inside the project.
        self._widest_access = access.without(folder) if folder else access
        self.owner_token = os.environ.get("CTXMODE_TOKEN", "").strip()
        self._lookups: LRUCache[tuple[str, str], _Lookup] = LRUCache(_MAX_REMEMBERED)
        self._allowances: LRUCache[tuple[str, str], Allowance] = LRUCache(_MAX_REMEMBERED)
        self._allowances_lock = threading.Lock()

    async def identify(self, authorization: str, tenant: str = "") -> Caller:
        """The store is asked again every FRESH_SECONDS, once for all the requests that are waiting."""
        key = (authorization, tenant)
        lookup = self._lookups.get(key)
        if lookup is None or lookup.stale_at < time.monotonic():
            lookup = self._start_lookup(authorization, tenant)
            self._lookups[key] = lookup
        if lookup.caller.done() and not lookup.caller.exception():
            return lookup.caller.result()
        try:
            return await asyncio.shield(lookup.caller)
        except Exception:
            self._lookups.pop(key, None)
            raise

    def _start_lookup(self, authorization: str, tenant: str) -> _Lookup:
        stale_at = time.monotonic() + FRESH_SECONDS
        # An issuer that is slow to give its keys must not hold up the threads that envelopes use.
        threads = None if self._issuer and _is_jwt(authorization) else QUICK_THREADS
        caller = asyncio.get_running_loop().run_in_executor(threads, self._look_up, authorization, tenant)
        return _Lookup(caller, stale_at)

    def _look_up(self, authorization: str, tenant: str) -> Caller:
        token = self._find_token(_bearer_secret(authorization))
        is_owner = token.id == OWNER
        if not is_owner and tenant not in ("", token.tenant):
            raise Denied("Only the owner token may act in another tenant.")
        scopes = [*_OWNER_SCOPES, *self._settings.owner_scopes] if is_owner else token.scopes
        return Caller(
            tenant=self._tenants.get(tenant or token.tenant),
            writer=Writer(token.service, is_owner),
            scopes=frozenset(scopes),
            access=self._access(scopes),
            allowance=self._allowance(token),
        )

    def _allowance(self, token: Token) -> Allowance:
        """All of a service's tokens share one."""
        unused = Allowance(self._settings.requests_per_second, self._settings.max_concurrent)
        with self._allowances_lock:
            return self._allowances.setdefault((token.tenant, token.service), unused)

    def _access(self, scopes: Collection[str]) -> Access:
        access = self._widest_access if "files" in scopes else Access(deny=self._widest_access.deny)
        return replace(access, live="live" in scopes)

    def _find_token(self, secret: str) -> Token:
        if self.owner_token and hmac.compare_digest(digest_of(secret), digest_of(self.owner_token)):
            return owner_record()
        token = self._tokens.find(secret)
        # CTXMODE_TOKEN takes the place of a stored owner token.
        if token and not (token.id == OWNER and self.owner_token):
            return token
        if self._issuer and _is_jwt(secret):
            return self._issuer.find(secret)
        raise Unauthenticated("The token is unknown, expired or revoked. `ctxmode token create` makes one.")


def _bearer_secret(authorization: str) -> str:
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise Unauthenticated("Send a token as `Authorization: Bearer TOKEN`.")
    return secret.strip()


def _is_jwt(text: str) -> bool:
    """A JWT is three parts with dots between them."""
    return text.count(".") == 2

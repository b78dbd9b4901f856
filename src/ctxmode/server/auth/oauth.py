"""JWT access tokens from an OAuth2 issuer."""

import math
import threading
import time
from typing import Any

import httpx2
import jwt

from ctxmode.envelopes.types import OWNER
from ctxmode.errors import BadInput, Unavailable, warn
from ctxmode.server.auth.tokens import Token
from ctxmode.server.problems import Unauthenticated
from ctxmode.server.settings import OAuthSettings
from ctxmode.settings.places import checked_name

# Only algorithms with a public key: with HMAC, whoever can verify a token can make one.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_SKEW_SECONDS = 60  # how far the issuer's clock may be ahead
_TIMEOUT_SECONDS = 5
_REFRESH_SECONDS = 300
_PAUSE_SECONDS = 1  # between fetches for a key that is not known
_OUTAGE_SECONDS = 86_400  # how long known keys work while the issuer is down
_SERVICE_CLAIMS = ["client_id", "azp", "sub"]
_MAX_SERVICE_CHARS = 128


class Issuer:
    """Checks an access token, and reads its service, tenant and scopes from its claims."""

    def __init__(self, settings: OAuthSettings) -> None:
        self._settings = settings
        self._keys = _Keys(settings)

    def find(self, secret: str) -> Token:
        settings = self._settings
        try:
            key_id = jwt.get_unverified_header(secret).get("kid")
            claims = jwt.decode(
                secret,
                key=self._keys.get(key_id),
                algorithms=_ALGORITHMS,
                options={"require": ["exp", "iss", "aud"], "verify_iat": False},
                audience=settings.audience,
                issuer=settings.issuer,
                leeway=_SKEW_SECONDS,
            )
            expires = float(claims["exp"])
            if expires <= time.time():  # the leeway is only for `nbf`
                raise BadInput("It has expired")
            return Token(
                id="",
                tenant=self._tenant(claims),
                service=self._service(claims),
                scopes=self._scopes(claims),
                created=0,
                expires=expires,
                digest=b"",
            )
        except (jwt.PyJWTError, BadInput, TypeError) as error:
            raise Unauthenticated(f"The token is refused: {str(error)[:200].rstrip('.')}.") from None

    def _service(self, claims: dict[str, Any]) -> str:
        settings = self._settings
        names = [settings.service_claim] if settings.service_claim else _SERVICE_CLAIMS
        service = next((claims[name] for name in names if claims.get(name)), settings.default_service)
        if isinstance(service, str) and _is_service_name(service):
            return service
        raise BadInput(
            f"It names no usable service in {' or '.join(names)}. Set `service_claim` or "
            "`default_service` under [service.oauth]."
        )

    def _tenant(self, claims: dict[str, Any]) -> str:
        tenant = claims.get(self._settings.tenant_claim)
        if tenant is not None:
            return checked_name(str(tenant), "tenant")
        if self._settings.default_tenant is not None:
            return self._settings.default_tenant
        raise BadInput(
            f"It has no `{self._settings.tenant_claim}` claim. Set `tenant_claim` or `default_tenant` "
            "under [service.oauth]."
        )

    def _scopes(self, claims: dict[str, Any]) -> list[str]:
        # Microsoft Entra puts what it grants to a service, as against a user, in `roles`.
        granted = claims.get("scope") or claims.get("scp") or claims.get("roles")
        prefix = self._settings.scope_prefix
        if not isinstance(granted, list):
            granted = str(granted or "").split()
        words = map(str, granted)
        return [word.removeprefix(prefix) for word in words if word.startswith(prefix)]


class _Keys:
    """Not PyJWKClient, which forgets the keys five minutes into an outage, and needs a `kid`."""

    def __init__(self, settings: OAuthSettings) -> None:
        self._settings = settings
        self._fetching = threading.Lock()
        self._keys: list[jwt.PyJWK] = []
        self._tried_at = -math.inf
        self._fetched_at = -math.inf

    def get(self, id: str | None) -> Any:
        """An unknown id may be a new key, and waits for the issuer. A known one never queues."""
        is_known = self._known(id) is not None
        interval = _REFRESH_SECONDS if is_known else _PAUSE_SECONDS
        if self._fetching.acquire(blocking=not is_known):
            try:
                if time.monotonic() - self._tried_at >= interval:
                    self._refresh()
            finally:
                self._fetching.release()
        key = self._known(id)
        if key:
            return key.key
        if self._fetched_at < self._tried_at:
            raise Unavailable(
                f"Cannot fetch the keys of {self._settings.issuer}, so the token cannot be checked."
            )
        raise BadInput("Its key is not one of the issuer's")

    def _known(self, id: str | None) -> jwt.PyJWK | None:
        if time.monotonic() - self._fetched_at >= _OUTAGE_SECONDS:
            return None
        return next((key for key in self._keys if id in (None, key.key_id)), None)

    def _refresh(self) -> None:
        discovery = f"{self._settings.issuer.rstrip('/')}/.well-known/openid-configuration"
        try:
            url = self._settings.jwks_url or _fetch(discovery)["jwks_uri"]
            found = jwt.PyJWKSet(_fetch(url)["keys"]).keys
        except jwt.PyJWKSetError:  # an answer, and no outage: every key is withdrawn
            found = []
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
            self._tried_at = time.monotonic()
            return warn(f"Cannot fetch the keys of {self._settings.issuer}: {error!r:.200}")
        self._keys = [key for key in found if key.public_key_use in (None, "sig")]
        self._tried_at = time.monotonic()
        self._fetched_at = self._tried_at


def _is_service_name(name: str) -> bool:
    return name != OWNER and len(name) <= _MAX_SERVICE_CHARS and name.isprintable()


def _fetch(url: str) -> Any:
    return httpx2.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()

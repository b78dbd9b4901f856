"""JWT access tokens from an OAuth2 issuer."""

import math
import threading
import time
from typing import Any

import httpx2
import jwt

from ctxmode.envelopes.types import OWNER
from ctxmode.errors import BadInput, Unavailable, warn
from ctxmode.server.problems import Unauthenticated
from ctxmode.server.settings import OAuthSettings
from ctxmode.server.tokens import Token
from ctxmode.settings.places import checked_name

# Only algorithms with a public key: with HMAC, whoever can verify a token can make one.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_SKEW_SECONDS = 60  # how far the issuer's clock may be ahead
_TIMEOUT_SECONDS = 5
_REFRESH_SECONDS, _PAUSE_SECONDS, _OUTAGE_SECONDS = 300, 1, 86_400


class Issuer:
    def __init__(self, settings: OAuthSettings) -> None:
        self._settings, self._keys = settings, _Keys(settings)

    def find(self, secret: str) -> Token:
        settings = self._settings
        try:
            claims = jwt.decode(
                secret,
                self._keys.get(jwt.get_unverified_header(secret).get("kid")),
                _ALGORITHMS,
                options={"require": ["exp", "iss", "aud"], "verify_iat": False},
                audience=settings.audience,
                issuer=settings.issuer,
                leeway=_SKEW_SECONDS,
            )
            if (expires := float(claims["exp"])) <= time.time():  # the leeway is only for `nbf`
                raise BadInput("It has expired")
            return Token(
                "", self._tenant(claims), self._service(claims), self._scopes(claims), 0, expires, b""
            )
        except (jwt.PyJWTError, BadInput, TypeError) as error:
            raise Unauthenticated(f"The token is refused: {str(error)[:200].rstrip('.')}.") from None

    def _service(self, claims: dict[str, Any]) -> str:
        settings = self._settings
        names = [settings.service_claim] if settings.service_claim else ["client_id", "azp", "sub"]
        service = next((claims[name] for name in names if claims.get(name)), settings.default_service)
        if isinstance(service, str) and service != OWNER and len(service) <= 128 and service.isprintable():
            return service
        raise BadInput(
            f"It names no usable service in {' or '.join(names)}. Set `service_claim` or "
            "`default_service` under [service.oauth]."
        )

    def _tenant(self, claims: dict[str, Any]) -> str:
        if (tenant := claims.get(self._settings.tenant_claim)) is not None:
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
        words = map(str, granted) if isinstance(granted, list) else str(granted or "").split()
        return [word.removeprefix(prefix) for word in words if word.startswith(prefix)]


class _Keys:
    """Not PyJWKClient, which forgets the keys five minutes into an outage, and needs a `kid`."""

    def __init__(self, settings: OAuthSettings) -> None:
        self._settings, self._asking = settings, threading.Lock()
        self._keys: list[jwt.PyJWK] = []
        self._asked_at = self._answered_at = -math.inf

    def get(self, id: str | None) -> Any:
        """An unknown id may be a new key, and waits for the issuer. A known one never queues."""
        is_known = self._known(id) is not None
        if self._asking.acquire(blocking=not is_known):
            try:
                if time.monotonic() - self._asked_at >= (_REFRESH_SECONDS if is_known else _PAUSE_SECONDS):
                    self._ask()
            finally:
                self._asking.release()
        if key := self._known(id):
            return key.key
        if self._answered_at < self._asked_at:
            raise Unavailable(
                f"Cannot fetch the keys of {self._settings.issuer}, so the token cannot be checked."
            )
        raise BadInput("Its key is not one of the issuer's")

    def _known(self, id: str | None) -> jwt.PyJWK | None:
        keys = self._keys if time.monotonic() - self._answered_at < _OUTAGE_SECONDS else []
        return next((key for key in keys if id in (None, key.key_id)), None)

    def _ask(self) -> None:
        discovery = f"{self._settings.issuer.rstrip('/')}/.well-known/openid-configuration"
        try:
            url = self._settings.jwks_url or _fetch(discovery)["jwks_uri"]
            found = jwt.PyJWKSet(_fetch(url)["keys"]).keys
        except jwt.PyJWKSetError:  # an answer, and no outage: every key is withdrawn
            found = []
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
            self._asked_at = time.monotonic()
            return warn(f"Cannot fetch the keys of {self._settings.issuer}: {error!r:.200}")
        self._keys = [key for key in found if key.public_key_use in (None, "sig")]
        self._answered_at = self._asked_at = time.monotonic()


def _fetch(url: str) -> Any:
    return httpx2.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()

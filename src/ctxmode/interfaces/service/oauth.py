"""JWT access tokens from an OAuth2 issuer."""

import time
from functools import cached_property
from json import JSONDecodeError

import httpx2
import jwt

from ctxmode.envelopes.types import OWNER
from ctxmode.errors import BadInput, Unavailable
from ctxmode.interfaces.service.problems import Unauthenticated
from ctxmode.interfaces.service.settings import OAuthSettings
from ctxmode.interfaces.service.tokens import Token
from ctxmode.settings.places import checked_name

# Only algorithms with a public key: with HMAC, whoever can verify a token can make one.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_TIMEOUT_SECONDS = 5


class Issuer:
    def __init__(self, settings: OAuthSettings) -> None:
        self._settings = settings

    def find(self, secret: str) -> Token:
        settings = self._settings
        try:
            jwt.get_unverified_header(secret)  # what is no JWT at all never reaches the issuer
            claims = jwt.decode(
                secret,
                self._keys.get_signing_key_from_jwt(secret).key,
                _ALGORITHMS,
                # `iat` is only informative, and the issuer's clock may be ahead.
                options={"require": ["exp", "iss", "aud"], "verify_iat": False},
                audience=settings.audience,
                issuer=settings.issuer,
            )
        except (jwt.PyJWKClientConnectionError, JSONDecodeError):
            raise self._unreachable() from None
        except (jwt.PyJWTError, TypeError) as error:
            raise Unauthenticated(f"The token is refused: {str(error)[:200]}.") from None

        names = [settings.service_claim] if settings.service_claim else ["client_id", "azp", "sub"]
        service = next((claims[name] for name in names if claims.get(name)), settings.default_service)
        if (
            not isinstance(service, str)
            or service == OWNER
            or len(service) > 128
            or not service.isprintable()
        ):
            raise Unauthenticated(
                f"The token names no usable service in {' or '.join(names)}. Set `service_claim` or "
                "`default_service` under [service.oauth]."
            )
        tenant = claims.get(settings.tenant_claim)
        try:
            tenant = settings.default_tenant if tenant is None else checked_name(str(tenant), "tenant")
        except BadInput as error:
            raise Unauthenticated(f"The token is refused: {error}") from None
        if tenant is None:
            raise Unauthenticated(
                f"The token has no `{settings.tenant_claim}` claim. Set `tenant_claim` or `default_tenant` "
                "under [service.oauth]."
            )
        granted = claims.get("scope") or claims.get("scp")
        words = [str(word) for word in granted] if isinstance(granted, list) else str(granted or "").split()
        scopes = [
            word.removeprefix(settings.scope_prefix)
            for word in words
            if word.startswith(settings.scope_prefix)
        ]
        return Token("", tenant, service, scopes, time.time(), float(claims["exp"]), b"")

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        url = self._settings.jwks_url
        if not url:
            discovery = f"{self._settings.issuer.rstrip('/')}/.well-known/openid-configuration"
            try:
                url = httpx2.get(discovery, timeout=_TIMEOUT_SECONDS).raise_for_status().json()["jwks_uri"]
            except (httpx2.HTTPError, ValueError, LookupError):
                raise self._unreachable() from None
        return jwt.PyJWKClient(url, timeout=_TIMEOUT_SECONDS)

    def _unreachable(self) -> Unavailable:
        return Unavailable(
            f"Cannot fetch the keys of {self._settings.issuer}, so the token cannot be checked."
        )

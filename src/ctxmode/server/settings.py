"""The [service] table."""

from typing import Annotated, Literal

from msgspec import Meta

from ctxmode.envelopes.types import DEFAULT_TRACE_DAYS
from ctxmode.settings.files import Section

Scope = Literal["read", "write", "metrics", "files", "live", "scripts"]
MAX_PORT = 65535
Port = Annotated[int, Meta(ge=0, le=MAX_PORT)]
Positive = Annotated[float, Meta(gt=0)]


class OAuthSettings(Section, frozen=True):
    """The [service.oauth] table: whose access tokens are accepted, and how their claims are read."""

    issuer: str
    audience: str
    jwks_url: str = ""
    """Left out, it is read from the issuer's OpenID configuration."""
    scope_prefix: str = "ctxmode:"
    service_claim: str = ""
    """Left out, the first there is of `client_id`, `azp` and `sub`."""
    default_service: str | None = None
    """Who a token without that claim is. Left out, such a token is refused."""
    tenant_claim: str = "tenant"
    default_tenant: str | None = None
    """Where a token without that claim belongs. Left out, such a token is refused."""


class ServiceSettings(Section, frozen=True):
    """Where the service listens, whom it answers, and its limits."""

    host: str = "127.0.0.1"
    port: Port = 7420
    grpc_port: Port | None = None
    modes: tuple[str, ...] | None = None
    """The modes on offer. Left out, all."""
    hosts: tuple[str, ...] = ()
    """Names that a request's Host may have, beside `localhost` and IP addresses."""
    origins: tuple[str, ...] = ()
    """Other sites whose pages may call the service."""
    owner_scopes: tuple[Scope, ...] = ()
    """What the owner token has beside `read`, `write` and `metrics`."""
    oauth: OAuthSettings | None = None
    max_body_mb: Positive = 4
    max_upload_mb: Annotated[float, Meta(gt=0, le=256)] = 128
    requests_per_second: Positive = 50_000
    max_concurrent: Annotated[int, Meta(ge=1)] = 256
    """How many requests one caller may have under way."""
    trace_days: Annotated[float, Meta(ge=0, le=3650)] = DEFAULT_TRACE_DAYS
    """How long blame still answers, without values, once an envelope has expired. 0 keeps nothing."""
    access_log: bool = False
    """Log every request, and not only those that fail."""

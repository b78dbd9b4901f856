"""What every HTTP request passes: Host, Origin, token and rate going in; errors and metrics coming out."""

import ipaddress
import time
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache

from starlette.datastructures import URL
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctxmode.errors import Denied
from ctxmode.server.core import Service
from ctxmode.server.operations.operation import Call
from ctxmode.server.problems import LacksScope, Misdirected, Problem, Unauthenticated, problem_of
from ctxmode.server.rest.replies import refuse, reply

OAUTH_METADATA = "/.well-known/oauth-protected-resource"
COOKIE = "ctxmode_token"
_MODES = b"x-mcp-context-mode"
_NO_STORE = (b"cache-control", b"no-store")


def call_of(scope: Scope) -> Call:
    """The service and the caller, for anything mounted behind the gate."""
    call: Call = scope["ctxmode.call"]
    return call


class Gate:
    """Only the `public` paths need no token, and only under `pages` can it come in a cookie."""

    def __init__(
        self, app: ASGIApp, service: Service, public: Collection[str], pages: Collection[str]
    ) -> None:
        self._app, self._service, self._public = app, service, frozenset(public)
        self._pages = tuple(f"{path}/" for path in pages)
        self._check_site = lru_cache(256)(self._check_site_now)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        service, headers, started = self._service, dict(scope["headers"]), time.perf_counter()
        status, caller = 0, None

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), _NO_STORE]
            await send(message)

        scope["app"] = self  # with this, Starlette raises its 404 and 405 instead of sending plain text
        if headers.get(b"x-forwarded-proto", b"").startswith(b"https"):
            scope["scheme"] = "https"
        try:
            # A browser always sends Host, but a load balancer's health check may not.
            self._check_site(headers.get(b"host", b"localhost"), headers.get(b"origin"))
            if scope["path"] in self._public:
                await self._app(scope, receive, sending)
            else:
                caller = await service.callers.identify(
                    _text(headers, b"authorization") or self._from_cookie(scope, headers),
                    _text(headers, b"x-ctxmode-tenant"),
                )
                modes = _all_modes(scope) if _MODES in headers else ""
                context_id, key = _text(headers, b"x-mcp-context-id"), _text(headers, b"idempotency-key")
                scope["ctxmode.call"] = Call(service, caller, modes, context_id, key, {})
                with caller.allowance:
                    await self._app(scope, receive, sending)
        except Exception as error:
            if status:
                problem_of(error)  # too late to tell the caller, but a crash is logged
            else:
                await self._refuse(scope, sending, headers, error)
        operation = scope.get("ctxmode.operation", "other")
        service.monitor.record("http", operation, status, time.perf_counter() - started, caller)

    def _page_of(self, scope: Scope) -> str | None:
        return next((page for page in self._pages if f"{scope['path']}/".startswith(page)), None)

    def _from_cookie(self, scope: Scope, headers: dict[bytes, bytes]) -> str:
        cookies = cookie_parser(_text(headers, b"cookie")) if self._page_of(scope) else {}
        return f"Bearer {cookies[COOKIE]}" if COOKIE in cookies else ""

    async def _refuse(self, scope: Scope, send: Send, headers: dict[bytes, bytes], error: Exception) -> None:
        if isinstance(error, HTTPException):
            code = "method_not_allowed" if error.status_code == 405 else "not_found"
            problem = Problem(error.status_code, code, f"{error.detail}. /openapi.json lists what there is.")
            return await refuse(send, problem, error.headers or {})
        problem, page = problem_of(error), self._page_of(scope)
        if page and problem.status == 401 and b"text/html" in headers.get(b"accept", b""):
            return await reply(send, 303, None, {"location": f"{page}login"})
        await refuse(send, problem, self._challenge(scope, error, b"authorization" in headers))

    def _check_site_now(self, host_header: bytes, origin_header: bytes | None) -> None:
        """Another site can point a name of its own here, but not an IP address or `localhost`."""
        settings, host = self._service.settings, host_header.decode("latin-1").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not any(
            fnmatchcase(name, allowed.lower()) for allowed in ("localhost", settings.host, *settings.hosts)
        ):
            try:
                ipaddress.ip_address(name)
            except ValueError:
                raise Misdirected(
                    f"{name[:100]!r} is not a name of this service. Add it to `hosts` under [service]."
                ) from None
        origin = None if origin_header is None else origin_header.decode("latin-1").lower()
        if origin not in (None, f"http://{host}", f"https://{host}", *settings.origins):
            raise Denied(
                f"Pages from {origin!r:.100} may not call this service. Add it to `origins` under [service]."
            )

    def _challenge(self, scope: Scope, error: Exception, has_token: bool) -> dict[str, str]:
        """As RFC 6750 and RFC 9728 spell it, so that an OAuth client knows which token to get, and where."""
        oauth = self._service.settings.oauth
        if not oauth or not isinstance(error, Unauthenticated | LacksScope):
            return {}
        path = OAUTH_METADATA + ("/mcp" if scope["path"] == "/mcp" else "")
        challenge = f'Bearer resource_metadata="{URL(scope=scope).replace(path=path, query="")}"'
        if isinstance(error, LacksScope):
            challenge += f', error="insufficient_scope", scope="{oauth.scope_prefix}{error.scope}"'
        elif has_token:
            challenge += ', error="invalid_token"'
        return {"www-authenticate": challenge}


def _text(headers: dict[bytes, bytes], name: bytes) -> str:
    return headers.get(name, b"").decode("latin-1")


def _all_modes(scope: Scope) -> str:
    """The header can come more than once."""
    return b",".join(value for name, value in scope["headers"] if name == _MODES).decode("latin-1")

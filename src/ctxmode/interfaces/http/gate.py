"""What every HTTP request passes: Host, Origin, token and rate going in; errors and metrics coming out."""

import ipaddress
import time
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache

from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctxmode.errors import Denied
from ctxmode.interfaces.http.replies import refuse, reply
from ctxmode.interfaces.service.callers import Caller
from ctxmode.interfaces.service.core import Service
from ctxmode.interfaces.service.operations.operation import Call
from ctxmode.interfaces.service.problems import Misdirected, problem_of

OAUTH_METADATA = "/.well-known/oauth-protected-resource"
COOKIE = "ctxmode_token"
_NO_STORE = (b"cache-control", b"no-store")


def call_of(scope: Scope) -> Call:
    """The service and the caller, for anything mounted behind the gate."""
    call: Call = scope["ctxmode.call"]
    return call


def base_url(scope: Scope) -> str:
    headers = dict(scope["headers"])
    scheme = "https" if headers.get(b"x-forwarded-proto") == b"https" else "http"
    return f"{scheme}://{headers.get(b'host', b'').decode('latin-1')}"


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

        try:
            # A browser always sends Host, but a load balancer's health check may not.
            self._check_site(headers.get(b"host", b"localhost"), headers.get(b"origin"))
            if scope["path"] in self._public:
                await self._app(scope, receive, sending)
            else:
                caller = await self._identify(scope["path"], headers)
                modes = b""
                if b"x-mcp-context-mode" in headers:
                    modes = b",".join(
                        value for name, value in scope["headers"] if name == b"x-mcp-context-mode"
                    )
                context_id = headers.get(b"x-mcp-context-id", b"").decode("latin-1")
                scope["ctxmode.call"] = Call(service, caller, modes.decode("latin-1"), context_id, {})
                with caller.allowance:
                    await self._app(scope, receive, sending)
        except Exception as error:
            problem = problem_of(error)
            page = next((page for page in self._pages if f"{scope['path']}/".startswith(page)), None)
            if page and problem.status == 401 and b"text/html" in headers.get(b"accept", b""):
                await reply(sending, 303, None, {"location": f"{page}login"})
            elif not status:
                await refuse(sending, problem, self._challenge(scope, problem.status))
        operation = scope.get("ctxmode.operation", "other")
        service.monitor.record("http", operation, status, time.perf_counter() - started, caller)

    async def _identify(self, path: str, headers: dict[bytes, bytes]) -> Caller:
        authorization = headers.get(b"authorization", b"").decode("latin-1")
        if not authorization and f"{path}/".startswith(self._pages):
            authorization = "Bearer " + cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(
                COOKIE, ""
            )
        return await self._service.callers.identify(
            authorization, headers.get(b"x-ctxmode-tenant", b"").decode("latin-1")
        )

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

    def _challenge(self, scope: Scope, status: int) -> str:
        has_issuer = status == 401 and self._service.settings.oauth
        return f'Bearer resource_metadata="{base_url(scope)}{OAUTH_METADATA}"' if has_issuer else "Bearer"

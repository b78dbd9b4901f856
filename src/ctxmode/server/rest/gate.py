"""What every HTTP request passes: Host, Origin, token and rate going in; errors and metrics coming out."""

import time
from collections.abc import Collection
from functools import lru_cache
from http import HTTPStatus

from starlette.datastructures import URL
from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctxmode.connectors.inbound import SiteCheck
from ctxmode.server.auth.callers import Caller
from ctxmode.server.operations.operation import Call
from ctxmode.server.problems import LacksScope, Problem, Unauthenticated, problem_of
from ctxmode.server.rest.replies import refuse, reply
from ctxmode.server.service import Service

OAUTH_METADATA = "/.well-known/oauth-protected-resource"
COOKIE = "ctxmode_token"
_MODES_HEADER = b"x-mcp-context-mode"
_REMEMBERED_SITES = 256
_NO_STORE = (b"cache-control", b"no-store")


def call_of(scope: Scope) -> Call:
    """The service and the caller, for anything mounted behind the gate."""
    call: Call = scope["ctxmode.call"]
    return call


class Gate:
    """Only the `public` paths need no token, and only under `pages` can it come in a cookie."""

    def __init__(
        self, app: ASGIApp, service: Service, *, public: Collection[str], pages: Collection[str]
    ) -> None:
        self._app = app
        self._service = service
        self._public = frozenset(public)
        self._pages = [f"{path}/" for path in pages]
        settings = service.settings
        site = SiteCheck(
            hosts=[settings.host, *settings.hosts],
            origins=settings.origins,
            host_advice="Add it to `hosts` under [service].",
            origin_advice="Add it to `origins` under [service].",
        )
        self._check_site = lru_cache(_REMEMBERED_SITES)(site.check)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        headers = dict(scope["headers"])
        status = 0
        caller = None

        async def send_uncached(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), _NO_STORE]
            await send(message)

        scope["app"] = self  # with this, Starlette raises its 404 and 405 instead of sending plain text
        if headers.get(b"x-forwarded-proto", b"").startswith(b"https"):
            scope["scheme"] = "https"
        try:
            self._check_site(_optional_text(headers, b"host"), _optional_text(headers, b"origin"))
            if scope["path"] in self._public:
                await self._app(scope, receive, send_uncached)
            else:
                authorization = _text(headers, b"authorization") or self._from_cookie(scope, headers)
                caller = await self._service.callers.identify(
                    authorization, _text(headers, b"x-ctxmode-tenant")
                )
                scope["ctxmode.call"] = self._call(scope, headers, caller)
                with caller.allowance:
                    await self._app(scope, receive, send_uncached)
        except Exception as error:
            if status:
                problem_of(error)  # too late to tell the caller, but a crash is logged
            else:
                await self._refuse(scope, send_uncached, headers, error)
        operation = scope.get("ctxmode.operation", "other")
        self._service.monitor.record("http", operation, status, time.perf_counter() - started, caller)

    def _call(self, scope: Scope, headers: dict[bytes, bytes], caller: Caller) -> Call:
        return Call(
            service=self._service,
            caller=caller,
            modes=_all_modes(scope) if _MODES_HEADER in headers else "",
            context_id=_text(headers, b"x-mcp-context-id"),
            idempotency_key=_text(headers, b"idempotency-key"),
        )

    def _page_of(self, scope: Scope) -> str | None:
        path = f"{scope['path']}/"
        return next((page for page in self._pages if path.startswith(page)), None)

    def _from_cookie(self, scope: Scope, headers: dict[bytes, bytes]) -> str:
        if not self._page_of(scope):
            return ""
        cookies = cookie_parser(_text(headers, b"cookie"))
        return f"Bearer {cookies[COOKIE]}" if COOKIE in cookies else ""

    async def _refuse(self, scope: Scope, send: Send, headers: dict[bytes, bytes], error: Exception) -> None:
        if isinstance(error, HTTPException):
            code = "method_not_allowed" if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED else "not_found"
            problem = Problem(error.status_code, code, f"{error.detail}. /openapi.json lists what there is.")
            return await refuse(send, problem, error.headers or {})
        page = self._page_of(scope)
        is_browser = b"text/html" in headers.get(b"accept", b"")
        if page and is_browser and isinstance(error, Unauthenticated):
            return await reply(send, HTTPStatus.SEE_OTHER.value, None, {"location": f"{page}login"})
        challenge = self._challenge(scope, error, has_token=b"authorization" in headers)
        await refuse(send, problem_of(error), challenge)

    def _challenge(self, scope: Scope, error: Exception, *, has_token: bool) -> dict[str, str]:
        """As RFC 6750 and RFC 9728 spell it, so that an OAuth client knows which token to get, and where."""
        oauth = self._service.settings.oauth
        if not oauth or not isinstance(error, Unauthenticated | LacksScope):
            return {}
        path = f"{OAUTH_METADATA}/mcp" if scope["path"] == "/mcp" else OAUTH_METADATA
        metadata_url = URL(scope=scope).replace(path=path, query="")
        challenge = f'Bearer resource_metadata="{metadata_url}"'
        if isinstance(error, LacksScope):
            challenge += f', error="insufficient_scope", scope="{oauth.scope_prefix}{error.scope}"'
        elif has_token:
            challenge += ', error="invalid_token"'
        return {"www-authenticate": challenge}


def _text(headers: dict[bytes, bytes], name: bytes) -> str:
    return headers.get(name, b"").decode("latin-1")


def _optional_text(headers: dict[bytes, bytes], name: bytes) -> str | None:
    return headers[name].decode("latin-1") if name in headers else None


def _all_modes(scope: Scope) -> str:
    """The header can come more than once."""
    return b",".join(value for name, value in scope["headers"] if name == _MODES_HEADER).decode("latin-1")

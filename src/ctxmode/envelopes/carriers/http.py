"""Over HTTP, in the header X-MCP-Context-ID."""

from collections.abc import Collection, Sequence
from typing import Any

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxmode.envelopes.carriers import current_id, is_listed, using
from ctxmode.envelopes.client import Client
from ctxmode.envelopes.types import ID, Envelope, Forged
from ctxmode.errors import CtxmodeError, NotFound

HEADER = "X-MCP-Context-ID"
_DEFAULT_PORTS = {"http": 80, "https": 443}


class ContextMiddleware:
    """Loads and verifies the request's context, and makes it `current()`. A bad one gets 403.

    Args:
        app: The ASGI application to wrap.
        client: The client that loads the envelope.
        required: Whether a request without a context is refused too.
        types: Load only the entities of these types.
    """

    def __init__(
        self, app: ASGIApp, client: Client, *, required: bool = False, types: Sequence[str] = ()
    ) -> None:
        self._app = app
        self._client = client
        self._required = required
        self._types = types

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        try:
            envelope = await self._load(Headers(scope=scope).get(HEADER, ""))
        except CtxmodeError as error:
            return await _refusal(error)(scope, receive, send)
        with using(envelope):
            await self._app(scope, receive, send)

    async def _load(self, id: str) -> Envelope | None:
        if ID.fullmatch(id):
            return await to_thread.run_sync(self._client.get, id, self._types)
        if id or self._required:
            raise NotFound(f"Send a context's id in {HEADER}.")
        return None


def _refusal(error: CtxmodeError) -> JSONResponse:
    headers = {"Cache-Control": "no-store"}
    if isinstance(error, NotFound | Forged):
        return JSONResponse({"error": "bad_context", "message": str(error)}, 403, headers)
    return JSONResponse(
        {"error": "unavailable", "message": "The context cannot be loaded now."}, 503, headers
    )


class _Done:
    """An async client awaits what its hook returns, and a plain one ignores it."""

    def __await__(self) -> Any:
        return iter(())


def httpx_hooks(hosts: Collection[str]) -> dict[str, list[Any]]:
    """`event_hooks` for a client of httpx or httpx2, plain or async.

    Args:
        hosts: The hosts that may be sent the id, such as `*.svc.cluster.local` or `127.0.0.1:8001`.
    """

    def carry(request: Any) -> _Done:
        url = request.url
        id = current_id()
        if not is_listed(url.host, url.port or _DEFAULT_PORTS.get(url.scheme), hosts):
            request.headers.pop(HEADER, None)  # a redirect copies the headers of the request before it
        elif id:
            request.headers.setdefault(HEADER, id)
        return _Done()

    return {"request": [carry]}

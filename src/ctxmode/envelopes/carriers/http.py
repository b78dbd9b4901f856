"""Over HTTP, in the header X-MCP-Context-ID."""

from collections.abc import Collection, Sequence
from typing import Any

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxmode.envelopes.carriers import current_id, is_listed, using
from ctxmode.envelopes.client import Client
from ctxmode.envelopes.types import ID, Forged
from ctxmode.errors import CtxmodeError, NotFound

HEADER = "X-MCP-Context-ID"


class ContextMiddleware:
    """Loads and verifies the request's context, and makes it `current()`. A bad one gets 403."""

    def __init__(
        self, app: ASGIApp, client: Client, *, required: bool = False, types: Sequence[str] = ()
    ) -> None:
        self._app, self._client, self._required, self._types = app, client, required, types

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        id, envelope = Headers(scope=scope).get(HEADER, ""), None
        try:
            if ID.fullmatch(id):
                envelope = await to_thread.run_sync(self._client.get, id, self._types)
            elif id or self._required:
                raise NotFound(f"Send a context's id in {HEADER}.")
        except CtxmodeError as error:
            if isinstance(error, NotFound | Forged):
                refusal = JSONResponse({"error": "bad_context", "message": str(error)}, 403)
            else:
                refusal = JSONResponse(
                    {"error": "unavailable", "message": "The context cannot be loaded now."}, 503
                )
            refusal.headers["Cache-Control"] = "no-store"
            return await refusal(scope, receive, send)
        with using(envelope):
            await self._app(scope, receive, send)


class _Done:
    """An async client awaits what its hook returns, and a plain one ignores it."""

    def __await__(self) -> Any:
        return iter(())


def httpx_hooks(hosts: Collection[str]) -> dict[str, list[Any]]:
    """`event_hooks` for a client of httpx or httpx2, plain or async."""

    def carry(request: Any) -> _Done:
        url = request.url
        if not is_listed(url.host, url.port or {"http": 80, "https": 443}.get(url.scheme), hosts):
            request.headers.pop(HEADER, None)  # a redirect copies the headers of the request before it
        elif id := current_id():
            request.headers.setdefault(HEADER, id)
        return _Done()

    return {"request": [carry]}

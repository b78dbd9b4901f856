"""The proxy, as an ASGI app."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from anyio.to_thread import run_sync
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ctxmode.chat.follower import Follower
from ctxmode.chat.proxy.apis import error_reply, format_at
from ctxmode.chat.proxy.bodies import MAX_BODY
from ctxmode.chat.proxy.fitting import Fitter
from ctxmode.chat.proxy.replies import ReplyReader
from ctxmode.chat.proxy.upstream import Headers, Upstream, passed
from ctxmode.errors import BadInput, CtxmodeError, TooLarge

_OVERFLOW_STATUSES = (400, 413, 422, 500)
_SWEEP_SECONDS = 600


class Proxy:
    def __init__(self, upstream: str, follower: Follower, *, is_local: bool = True) -> None:
        self._upstream, self._follower, self._is_local = Upstream(upstream), follower, is_local
        self._fitter = Fitter(follower)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        request, format = Request(scope, receive), format_at(scope["path"])
        try:
            own = await self._serve(request, format, send)
        except CtxmodeError as error:
            code = "context_length_exceeded" if isinstance(error, TooLarge) else "ctxmode_error"
            own = error_reply(format, 400 if isinstance(error, BadInput) else 503, str(error), code)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            problem = f"no reply from {self._upstream.name} ({type(error).__name__}). Check --upstream."
            own = error_reply(format, 502, problem, "upstream_unreachable")
        except ClientDisconnect:
            return
        if own:
            await own(scope, receive, send)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        while True:
            if workspace := self._follower.workspace:
                with suppress(CtxmodeError):
                    await run_sync(workspace.store.records.sweep)
                    await run_sync(workspace.store.part("records").reclaim)
            with anyio.move_on_after(_SWEEP_SECONDS):
                await receive()
                break
        await self._upstream.client.aclose()
        await send({"type": "lifespan.shutdown.complete"})

    async def _serve(self, request: Request, format: str | None, send: Send) -> Response | None:
        """Relay the provider's reply, or return one of our own."""
        if self._is_local and not _is_local(request.url.hostname or ""):
            # A web page can point its own name at this machine.
            return error_reply(format, 403, "call it as localhost or by its address.", "forbidden_host")
        if request.scope["path"].removeprefix("/v1") == "/ctxmode/usage":
            return Response(await run_sync(self._fitter.usage, request), media_type="application/json")
        if not (format and request.method == "POST"):
            has_body = "content-length" in request.headers or "transfer-encoding" in request.headers
            reply = await self._upstream.send(request, request.stream() if has_body else b"")
            await _while_connected(request, _relay(reply, send))
            return None
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                return error_reply(
                    format, 413, f"a request's limit is {MAX_BODY >> 20} MB.", "request_too_large"
                )
        await _while_connected(request, self._converse(request, format, bytes(body), send))
        return None

    async def _converse(self, request: Request, format: str, body: bytes, send: Send) -> None:
        fitted = await run_sync(self._fitter.fit, request, format, body)
        if not fitted:
            return await _relay(await self._upstream.send(request, body), send)
        reply = await self._upstream.send(request, body, fitted.body)
        if reply.status_code in _OVERFLOW_STATUSES:
            error = (await reply.aread()).decode("utf-8", "replace")
            if smaller := await run_sync(self._fitter.refit, request, fitted, error):
                fitted, reply = smaller, await self._upstream.send(request, body, smaller.body)
        # This reply is read on its way, and so decoded should it be compressed.
        reader = ReplyReader(is_stream="event-stream" in reply.headers.get("content-type", ""))
        stale = (b"content-encoding", b"content-length") if "content-encoding" in reply.headers else ()
        headers = passed(reply.headers.raw, *stale) + fitted.headers()
        try:
            await _relay(reply, send, headers, reader.reading(reply.aiter_bytes()))
        finally:
            with anyio.CancelScope(shield=True):  # clients hang up as soon as they have read the last event
                await run_sync(fitted.record, reader)


async def _relay(
    reply: httpx2.Response,
    send: Send,
    headers: Headers | None = None,
    body: AsyncIterator[bytes] | None = None,
) -> None:
    headers = headers or passed(reply.headers.raw)
    try:
        await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
        async for chunk in body or reply.aiter_raw():
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
    except httpx2.HTTPError:
        pass  # left unfinished, so that the app sees the break as it would have without us
    finally:
        with anyio.CancelScope(shield=True):
            await reply.aclose()


async def _while_connected(request: Request, work: Coroutine[Any, Any, None]) -> None:
    """When the app hangs up, so do we, and the provider stops generating."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with anyio.CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            await work
        finally:
            watcher.cancel()


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return host == "localhost" or host.endswith((".localhost", ".internal"))

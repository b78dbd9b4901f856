"""The proxy, as an ASGI app."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from anyio.to_thread import run_sync
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from ctxmode.chat.builder.knowledge import Knowledge
from ctxmode.chat.follower import Follower
from ctxmode.chat.log.journal import reclaim
from ctxmode.chat.proxy.agents import NO_BUDGET
from ctxmode.chat.proxy.calls import MAX_BODY, MAX_BODY_MB, format_at
from ctxmode.chat.proxy.replies import ReplyReader
from ctxmode.chat.proxy.upstream import Headers, Upstream, forwarded
from ctxmode.chat.proxy.windows import Fitter
from ctxmode.connectors.inbound import SiteCheck, UnknownHost
from ctxmode.errors import BadInput, CtxmodeError, TooLarge

_REFUSAL_STATUSES = (400, 413, 422, 500)  # with which providers refuse a request that another window may mend
_SWEEP_SECONDS = 600
_LOCAL_SITE = SiteCheck(hosts=["*.localhost", "*.internal"])


class Proxy:
    """Passes requests to a provider, with each chat history replaced by its window.

    Args:
        upstream: The provider's URL, with or without /v1.
        follower: Holds the conversations and their options.
        is_local: Whether it listens on loopback, where it answers only to local names.
        agent_budget: The budget of requests in the `agent` mode. By default they have none.
        pins: Facts to put in every window.
        fitter: Makes the windows. By default, one for the options above.
        advice: What a client is told to do when the provider does not answer.

    Raises:
        BadInput: `upstream` is not an HTTP URL.
    """

    def __init__(
        self,
        upstream: str,
        follower: Follower,
        *,
        is_local: bool = True,
        agent_budget: int | None = None,
        knowledge: Knowledge = None,
        pins: Sequence[str] = (),
        fitter: Fitter | None = None,
        advice: str = "Check --upstream.",
    ) -> None:
        self._upstream = Upstream(upstream)
        self._follower = follower
        self._is_local = is_local
        self._advice = advice
        self._fitter = fitter or Fitter(
            follower,
            is_local=is_local,
            agent_budget=agent_budget or NO_BUDGET,
            knowledge=knowledge,
            pins=pins,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        format = format_at(scope["path"])
        try:
            response = await self._serve(Request(scope, receive), format, send)
        except UnknownHost as error:
            response = _error_reply(format, 403, str(error), code="forbidden_host")
        except TooLarge as error:
            response = _error_reply(format, 400, str(error), code="context_length_exceeded")
        except CtxmodeError as error:
            status = 400 if isinstance(error, BadInput) else 503
            response = _error_reply(format, status, str(error), code="ctxmode_error")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            problem = f"no reply from {self._upstream.name} ({type(error).__name__}). {self._advice}"
            response = _error_reply(format, 502, problem, code="upstream_unreachable")
        except ClientDisconnect:
            return
        if response:
            await response(scope, receive, send)

    async def _live(self, receive: Receive, send: Send) -> None:
        """From start-up to shutdown, erase expired conversations now and then."""
        await receive()
        await send({"type": "lifespan.startup.complete"})
        workspace = self._follower.workspace
        while True:
            if workspace:
                with suppress(CtxmodeError):
                    await run_sync(workspace.store.records.sweep)
                    await run_sync(reclaim, workspace)
            with anyio.move_on_after(_SWEEP_SECONDS):
                await receive()
                break
        await self._upstream.client.aclose()
        await send({"type": "lifespan.shutdown.complete"})

    async def _serve(self, request: Request, format: str | None, send: Send) -> Response | None:
        """Relay the provider's reply, or return one of our own."""
        if self._is_local:
            _LOCAL_SITE.check(request.headers.get("host"))
        path = request.scope["path"].removeprefix("/v1")
        if path == "/ctxmode/user" and request.method == "DELETE":
            return Response(await run_sync(self._fitter.delete_user, request), media_type="application/json")
        if path == "/ctxmode/usage":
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
                problem = f"a request's limit is {MAX_BODY_MB} MB."
                return _error_reply(format, 413, problem, code="request_too_large")
        await _while_connected(request, self._converse(request, format, bytes(body), send))
        return None

    async def _converse(self, request: Request, format: str, body: bytes, send: Send) -> None:
        fitted = await run_sync(self._fitter.fit, request, format, body)
        if not fitted:
            reply = await self._upstream.send(request, body)
            await _relay(reply, send)
            return
        reply = await self._upstream.send(request, body, fitted.body)
        if reply.status_code in _REFUSAL_STATUSES:
            error = (await reply.aread()).decode("utf-8", "replace")
            smaller = await run_sync(self._fitter.refit, request, fitted, error)
            if smaller:
                fitted = smaller
                reply = await self._upstream.send(request, body, fitted.body)
        # This reply is read on its way, and so decoded should it be compressed.
        reader = ReplyReader(is_stream="event-stream" in reply.headers.get("content-type", ""))
        stale = (b"content-encoding", b"content-length") if "content-encoding" in reply.headers else ()
        headers = forwarded(reply.headers.raw, *stale) + fitted.headers()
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
    headers = headers or forwarded(reply.headers.raw)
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


def _error_reply(format: str | None, status: int, message: str, *, code: str) -> JSONResponse:
    """An error of our own, in the shape of the API that was called."""
    kind = "invalid_request_error" if status < 500 else "api_error"
    error = {"type": kind, "message": f"ctxmode proxy: {message}"}
    if format == "anthropic":
        return JSONResponse({"type": "error", "error": error}, status)
    return JSONResponse({"error": error | {"param": None, "code": code}}, status)

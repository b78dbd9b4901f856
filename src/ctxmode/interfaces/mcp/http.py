"""MCP over streamable HTTP, behind the service's gate. It keeps no sessions, so any process can answer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from anyio import to_thread
from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from ctxmode.interfaces.http.gate import call_of
from ctxmode.interfaces.mcp.server import build_server
from ctxmode.interfaces.mcp.tools import RECALL, Offered, SearchArguments, search_tool, slice_tool
from ctxmode.interfaces.service.core import Service
from ctxmode.interfaces.service.negotiation import SliceRequest
from ctxmode.interfaces.service.operations import sources
from ctxmode.interfaces.service.operations.operation import Call
from ctxmode.types import Slice


class McpEndpoint:
    def __init__(self, service: Service) -> None:
        self._reading = [slice_tool(_cut), search_tool(_find)]
        self._manager = StreamableHTTPSessionManager(
            build_server(self._tools),
            json_response=True,
            stateless=True,
            max_request_body_size=service.max_body,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["ctxmode.operation"] = "mcp"
        call_of(scope).caller.require("read")
        await self._manager.handle_request(scope, receive, send)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._manager.run():
            yield

    def _tools(self, context: ServerRequestContext[Any]) -> list[Offered]:
        return self._reading


def _call(context: ServerRequestContext[Any]) -> Call:
    assert context.request is not None
    return call_of(context.request.scope)


async def _cut(context: ServerRequestContext[Any], asked: SliceRequest, wishes: str) -> Slice:
    call = _call(context)
    call.modes = wishes or call.modes
    return await sources.cut(call, asked, RECALL)


async def _find(context: ServerRequestContext[Any], asked: SearchArguments) -> Slice:
    call = _call(context)
    await call.service.workers.catch_up(call.caller.tenant)
    return await to_thread.run_sync(asked.run, call.caller.workspace(RECALL))

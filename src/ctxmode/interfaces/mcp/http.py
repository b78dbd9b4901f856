"""MCP over streamable HTTP, behind the service's gate. It keeps no sessions, so any process can answer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import to_thread
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from ctxmode.codemode import Codemode
from ctxmode.connectors.access import Access
from ctxmode.interfaces.mcp.codemode import codemode_tool
from ctxmode.interfaces.mcp.server import build_server
from ctxmode.interfaces.mcp.tools import RECALL, Context, Offered, SearchArguments, search_tool, slice_tool
from ctxmode.server.callers import Caller
from ctxmode.server.core import Service
from ctxmode.server.negotiation import SliceRequest
from ctxmode.server.operations import sources
from ctxmode.server.rest.gate import call_of
from ctxmode.types import Slice

_SCRIPTING_CALLERS = 32  # each has a worker process


class McpEndpoint:
    def __init__(self, service: Service) -> None:
        self._reading = [slice_tool(_cut), search_tool(_find)]
        self._scripting: dict[tuple[str, str, Access], tuple[Codemode, Offered]] = {}
        self._scripting_lock = asyncio.Lock()
        self._manager = StreamableHTTPSessionManager(
            build_server(self._tools),
            json_response=True,
            json_cancel_on_disconnect=True,
            stateless=True,
            max_request_body_size=service.max_body,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["ctxmode.operation"] = "mcp"
        call = call_of(scope)
        caller = call.caller
        caller.require("read")
        if "scripts" in caller.scopes:
            scope["ctxmode.tools"] = [await self._script_tool(caller)]

        async def naming_the_mode(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(call.reply_headers)
            await send(message)

        await self._manager.handle_request(scope, receive, naming_the_mode)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._manager.run():
            yield
        for codemode, _ in self._scripting.values():
            await to_thread.run_sync(codemode.close)

    async def _script_tool(self, caller: Caller) -> Offered:
        key = (caller.tenant.name, caller.writer.service, caller.access)
        async with self._scripting_lock:
            known = self._scripting.pop(key, None) or await to_thread.run_sync(_scripting_for, caller)
            self._scripting[key] = known
            if len(self._scripting) > _SCRIPTING_CALLERS:
                longest_unused, _ = self._scripting.pop(next(iter(self._scripting)))
                await to_thread.run_sync(longest_unused.close)
        return known[1]

    def _tools(self, context: Context) -> list[Offered]:
        return [*self._reading, *_scope(context).get("ctxmode.tools", ())]


def _scripting_for(caller: Caller) -> tuple[Codemode, Offered]:
    codemode, service = Codemode(workspace=caller.workspace(RECALL)), caller.writer.service
    tool = codemode_tool(lambda: codemode, session_prefix=f"{service}/")
    return codemode, tool


def _scope(context: Context) -> Scope:
    assert isinstance(context.request, Request)
    return context.request.scope


async def _cut(context: Context, asked: SliceRequest, wishes: str) -> Slice:
    call = call_of(_scope(context))
    call.modes = wishes or call.modes
    return await sources.cut(call, asked, RECALL)


async def _find(context: Context, asked: SearchArguments) -> Slice:
    call = call_of(_scope(context))
    return await call.service.workers.search(call.caller.tenant, call.caller.workspace(RECALL), asked.run)

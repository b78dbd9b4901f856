"""MCP over streamable HTTP, behind the service's gate. It keeps no sessions, so any process can answer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple, Self

from anyio import to_thread
from cachetools import LRUCache
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from ctxmode.codemode import Codemode
from ctxmode.connectors.access import Access
from ctxmode.interfaces.mcp.codemode import codemode_tool
from ctxmode.interfaces.mcp.server import build_server
from ctxmode.interfaces.mcp.tools import RECALL, Context, Offered, SearchArguments, search_tool, slice_tool
from ctxmode.server.auth.callers import Caller
from ctxmode.server.negotiation import SliceRequest
from ctxmode.server.operations import sources
from ctxmode.server.rest.gate import call_of
from ctxmode.server.service import Service
from ctxmode.types import Slice

_SCRIPTING_CALLERS = 32  # each has a worker process


class _Scripting(NamedTuple):
    """One caller's script runner, and the tool that calls it."""

    codemode: Codemode
    tool: Offered


class McpEndpoint:
    """Offers `slice` and `search`, and `codemode` to a caller with the `scripts` scope."""

    def __init__(self, service: Service) -> None:
        self._reading_tools = [slice_tool(_cut), search_tool(_find)]
        self._scripting: LRUCache[tuple[str, str, Access], _Scripting] = LRUCache(_SCRIPTING_CALLERS)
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

        async def send_with_mode(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(call.reply_headers)
            await send(message)

        await self._manager.handle_request(scope, receive, send_with_mode)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with self._manager.run():
            yield self
        for scripting in list(self._scripting.values()):
            await to_thread.run_sync(scripting.codemode.close)

    async def _script_tool(self, caller: Caller) -> Offered:
        key = (caller.tenant.name, caller.writer.service, caller.access)
        async with self._scripting_lock:
            if key not in self._scripting:
                if len(self._scripting) == _SCRIPTING_CALLERS:
                    _, longest_unused = self._scripting.popitem()
                    await to_thread.run_sync(longest_unused.codemode.close)
                self._scripting[key] = await to_thread.run_sync(_scripting_for, caller)
            return self._scripting[key].tool

    def _tools(self, context: Context) -> list[Offered]:
        return [*self._reading_tools, *_scope(context).get("ctxmode.tools", ())]


def _scripting_for(caller: Caller) -> _Scripting:
    codemode = Codemode(workspace=caller.workspace(RECALL))
    tool = codemode_tool(lambda: codemode, session_prefix=f"{caller.writer.service}/")
    return _Scripting(codemode, tool)


def _scope(context: Context) -> Scope:
    assert isinstance(context.request, Request)
    return context.request.scope


async def _cut(context: Context, request: SliceRequest, modes: str) -> Slice:
    call = call_of(_scope(context))
    call.modes = modes or call.modes
    return await sources.cut(call, request, RECALL)


async def _find(context: Context, request: SearchArguments) -> Slice:
    call = call_of(_scope(context))
    return await call.service.workers.search(call.caller.tenant, call.caller.workspace(RECALL), request.run)

"""The server that a coding agent starts."""

import json
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import anyio
from anyio import to_thread
from mcp.server import ServerRequestContext
from mcp.server.stdio import stdio_server

from ctxmode.codemode import Codemode
from ctxmode.connectors.access import Access
from ctxmode.interfaces import hosts
from ctxmode.interfaces.mcp.codemode import codemode_tool
from ctxmode.interfaces.mcp.server import build_server
from ctxmode.interfaces.mcp.tools import RECALL, Offered, SearchArguments, search_tool, slice_tool
from ctxmode.interfaces.service.negotiation import SliceRequest, negotiated_slice
from ctxmode.modes.intake import HANDLE
from ctxmode.sessions import ledger
from ctxmode.types import Slice
from ctxmode.workspace import Workspace


class _Model:
    """What the host's model may use. The host's own read rules can change between two calls."""

    def __init__(self, owned: Workspace, modes: str) -> None:
        self._owned, self._granted, self._modes = owned, Access.for_model(owned.settings), modes
        self._codemode = Codemode(workspace=self.workspace())

    def workspace(self) -> Workspace:
        return self._owned.acting_for(hosts.restricted(self._granted, self._owned.settings.project), RECALL)

    async def cut(self, _: object, asked: SliceRequest, wishes: str) -> Slice:
        return await to_thread.run_sync(negotiated_slice, self.workspace(), asked, wishes or self._modes)

    async def find(self, _: object, asked: SearchArguments) -> Slice:
        return await to_thread.run_sync(asked.run, self.workspace())

    def codemode(self, _: object = None) -> Codemode:
        if (workspace := self.workspace()).access != self._codemode.workspace.access:
            threading.Thread(target=self._codemode.close).start()
            self._codemode = Codemode(workspace=workspace)
        return self._codemode

    def close(self) -> None:
        self._codemode.close()


def serve(modes: str = "") -> None:
    """`modes` are the ones to prefer, for a host that cannot name them in a call's `_meta`."""
    with Workspace() as owned, closing(_Model(owned, modes)) as model, ThreadPoolExecutor(1) as bookkeeper:

        def charge(entry: Callable[..., object], *details: Any) -> None:
            bookkeeper.submit(entry, owned, *details)  # no answer waits for the ledger, or fails with it

        def counted(offered: Offered) -> Offered:
            async def call(context: ServerRequestContext[Any], arguments: dict[str, Any]) -> Any:
                if definition := unsent.pop(offered.tool.name, ""):
                    charge(ledger.standing, "tool definitions", definition, host)
                result = await offered.call(context, arguments)
                text = "".join(getattr(part, "text", "") for part in getattr(result, "content", ()))
                asked = json.dumps(arguments, ensure_ascii=False)
                if HANDLE.search(asked) or HANDLE.search(text):
                    charge(ledger.read_back, asked, text)
                return result

            return Offered(offered.tool, call)

        scripts = codemode_tool(model.codemode().description, model.codemode)
        tools = [slice_tool(model.cut), search_tool(model.find), scripts]
        server = build_server(lambda _: map(counted, tools))
        host = hosts.running()
        unsent = {one.tool.name: one.tool.model_dump_json(by_alias=True, exclude_none=True) for one in tools}
        if host and hosts.load(host).defers_tools:  # it sends a definition only once the model asks for it
            charge(ledger.standing, "tool names", "\n".join(f"mcp__ctxmode__{name}" for name in unsent), host)
        else:
            charge(ledger.standing, "tool definitions", "".join(unsent.values()), host)
            unsent.clear()

        async def run() -> None:
            async with stdio_server() as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

        def stop(number: int, _: object) -> None:
            """An exception would not do: the thread that reads stdin cannot be cancelled."""
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            model.close()
            os._exit(128 + number)

        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)
        anyio.run(run)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a host's impatience must not cut the closing short

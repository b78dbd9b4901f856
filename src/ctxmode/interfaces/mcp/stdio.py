"""The server that a coding agent starts."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache

import anyio
from anyio import to_thread
from mcp.server.stdio import stdio_server

from ctxmode.agents import hosts
from ctxmode.codemode import Codemode
from ctxmode.connectors.access import Access
from ctxmode.interfaces.mcp.charging import charged
from ctxmode.interfaces.mcp.codemode import codemode_tool
from ctxmode.interfaces.mcp.server import build_server
from ctxmode.interfaces.mcp.tools import RECALL, SearchArguments, search_tool, slice_tool
from ctxmode.server.negotiation import SliceRequest, negotiated_slice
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

    def codemode(self) -> Codemode:
        if (workspace := self.workspace()).access != self._codemode.workspace.access:
            threading.Thread(target=self._codemode.close).start()
            self._codemode = Codemode(workspace=workspace)
        return self._codemode

    def close(self) -> None:
        self._codemode.close()


def serve(modes: str = "") -> None:
    """`modes` are the ones to prefer, for a host that cannot name them in a call's `_meta`."""
    with Workspace() as owned, closing(_Model(owned, modes)) as model, ThreadPoolExecutor(1) as bookkeeper:
        offered = [slice_tool(model.cut), search_tool(model.find), codemode_tool(model.codemode)]
        tools = cache(lambda: charged(offered, owned, bookkeeper))  # once a client asks for them
        server = build_server(lambda _: tools())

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

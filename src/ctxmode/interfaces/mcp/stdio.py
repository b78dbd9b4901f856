"""The server that a coding agent starts."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from typing import Any

import anyio
from anyio import to_thread
from mcp.server import Server
from mcp.server.stdio import stdio_server

from ctxmode.agents import hosts
from ctxmode.codemode import Codemode
from ctxmode.connectors.access import Access
from ctxmode.interfaces.mcp.codemode import codemode_tool
from ctxmode.interfaces.mcp.metering import Meter
from ctxmode.interfaces.mcp.server import build_server
from ctxmode.interfaces.mcp.tools import RECALL, Context, Offered, SearchArguments, search_tool, slice_tool
from ctxmode.server.negotiation import SliceRequest, negotiated_slice
from ctxmode.types import Slice
from ctxmode.workspace import Workspace

_SIGNAL_EXIT_BASE = 128


def serve(modes: str = "") -> None:
    """Answer on standard input and output until they close.

    Args:
        modes: The modes to prefer, comma-separated, for a host that cannot name them in a call's `_meta`.
    """
    with (
        Workspace() as workspace,
        closing(_LocalTools(workspace, modes)) as local,
        ThreadPoolExecutor(1) as ledger_writer,
    ):
        tools = local.offered()

        @cache
        def metered_tools() -> list[Offered]:
            """They cost nothing until a client asks for them."""
            return Meter(workspace, ledger_writer).wrap(tools)

        def stop(number: int, _: object) -> None:
            """An exception would not do: the thread that reads stdin cannot be cancelled."""
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            local.close()
            os._exit(_SIGNAL_EXIT_BASE + number)

        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)
        anyio.run(_run, build_server(lambda _: metered_tools()))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a host's impatience must not cut the closing short


async def _run(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


class _LocalTools:
    """The tools, with a model's access. The host's own read rules can change between two calls."""

    def __init__(self, workspace: Workspace, modes: str) -> None:
        self._owners_workspace = workspace.with_project()
        self._granted = Access.for_model(workspace.settings)
        self._modes = modes
        self._codemode = Codemode(workspace=self._workspace())

    def offered(self) -> list[Offered]:
        return [slice_tool(self._slice), search_tool(self._search), codemode_tool(self._current_codemode)]

    def close(self) -> None:
        self._codemode.close()

    def _workspace(self) -> Workspace:
        access = hosts.restricted(self._granted, self._owners_workspace.settings.project)
        return self._owners_workspace.acting_for(access, RECALL, "mcp")

    async def _slice(self, _: Context, request: SliceRequest, modes: str) -> Slice:
        return await to_thread.run_sync(negotiated_slice, self._workspace(), request, modes or self._modes)

    async def _search(self, _: Context, arguments: SearchArguments) -> Slice:
        return await to_thread.run_sync(arguments.run, self._workspace())

    def _current_codemode(self) -> Codemode:
        workspace = self._workspace()
        if workspace.access != self._codemode.workspace.access:
            threading.Thread(target=self._codemode.close).start()
            self._codemode = Codemode(workspace=workspace)
        return self._codemode

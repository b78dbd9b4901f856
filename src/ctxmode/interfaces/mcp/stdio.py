"""The server that a coding agent starts."""

import anyio
from mcp.server.stdio import stdio_server

from ctxmode.codemode import Codemode
from ctxmode.connectors.access import Access
from ctxmode.interfaces.mcp.codemode import codemode_tool
from ctxmode.interfaces.mcp.server import build_server
from ctxmode.interfaces.mcp.tools import RECALL, reading_tools
from ctxmode.workspace import Workspace


def serve() -> None:
    with Workspace() as owned:
        workspace = owned.acting_for(Access.for_model(owned.settings), RECALL)
        with Codemode(workspace=workspace) as codemode:
            scripts = codemode_tool(codemode.description, lambda _: codemode)
            server = build_server([*reading_tools(lambda _: workspace), scripts])

            async def run() -> None:
                async with stdio_server() as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())

            anyio.run(run)

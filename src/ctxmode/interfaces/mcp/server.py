"""Offers tools over MCP. An expected error reaches the model; a crash is logged and masked."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from mcp import types
from mcp.server import Server

from ctxmode import __version__
from ctxmode.errors import NotFound
from ctxmode.interfaces.mcp.tools import MODE_KEY, Context, Offered, ToolResult, text_result
from ctxmode.server.problems import problem_of

ERROR_KEY = "dev.ctxmode/error"


def build_server(tools_for: Callable[[Context], Iterable[Offered]]) -> Server[Any]:
    """An MCP server for any transport. Its tools can depend on who is asking."""

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[offered.tool for offered in tools_for(context)])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> ToolResult:
        by_name = {offered.tool.name: offered for offered in tools_for(context)}
        try:
            if params.name not in by_name:
                raise NotFound(f"No tool named {params.name}. The tools are: {', '.join(by_name)}.")
            return await by_name[params.name].call(context, params.arguments or {})
        except Exception as error:
            problem = problem_of(error)
            result = text_result(problem.message, is_error=True)
            result.meta = {ERROR_KEY: msgspec.to_builtins(problem)}
            return result

    server: Server[Any] = Server(
        "ctxmode", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
    )
    server.extensions[MODE_KEY] = {}
    return server

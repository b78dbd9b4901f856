"""Offers tools over MCP. An expected error reaches the model; a crash is logged and masked."""

import logging
from collections.abc import Sequence
from typing import Any

from mcp.server import Server, ServerRequestContext
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, PaginatedRequestParams

from ctxmode import __version__
from ctxmode.errors import CtxmodeError
from ctxmode.interfaces.mcp.tools import Offered, text_result


def build_server(tools: Sequence[Offered]) -> Server[Any]:
    by_name = {offered.tool.name: offered for offered in tools}

    async def list_tools(
        context: ServerRequestContext[Any], _: PaginatedRequestParams | None
    ) -> ListToolsResult:
        return ListToolsResult(tools=[offered.tool for offered in tools])

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        if params.name not in by_name:
            return text_result(
                f"No tool named {params.name}. The tools are: {', '.join(by_name)}.", is_error=True
            )
        try:
            return await by_name[params.name].call(context, params.arguments or {})
        except CtxmodeError as error:
            return text_result(str(error), is_error=True)
        except Exception:
            logging.getLogger("ctxmode").exception("The %s tool crashed", params.name)
            return text_result(
                f"The {params.name} tool failed; the server's log has the cause.", is_error=True
            )

    return Server("ctxmode", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)

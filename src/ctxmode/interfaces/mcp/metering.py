"""Enters in the ledger what the tools cost the model: their definitions, and what it reads back."""

import json
from concurrent.futures import Executor
from functools import partial
from typing import Any

from ctxmode.agents import hosts, ledger
from ctxmode.interfaces.mcp.tools import Context, Offered, ToolResult
from ctxmode.sources.ingest import HANDLE
from ctxmode.workspace import Workspace


class Meter:
    """Meters one server process. `writer` makes the entries, so that no answer waits for the ledger."""

    def __init__(self, workspace: Workspace, writer: Executor) -> None:
        self._workspace = workspace
        self._writer = writer
        self._host = hosts.running()
        self._deferred_definitions: dict[str, str] = {}

    def wrap(self, tools: list[Offered]) -> list[Offered]:
        """Enter the cost of listing the tools, and return them with each call metered."""
        definitions = {
            offered.tool.name: offered.tool.model_dump_json(by_alias=True, exclude_none=True)
            for offered in tools
        }
        if self._host and hosts.load(self._host).defers_tools:
            # It sends a definition only once the model asks for it.
            self._deferred_definitions = definitions
            self._enter_standing("tool names", "\n".join(f"mcp__ctxmode__{name}" for name in definitions))
        else:
            self._enter_standing("tool definitions", "".join(definitions.values()))
        return [Offered(offered.tool, partial(self._call, offered)) for offered in tools]

    async def _call(self, offered: Offered, context: Context, arguments: dict[str, Any]) -> ToolResult:
        definition = self._deferred_definitions.pop(offered.tool.name, "")
        if definition:
            self._enter_standing("tool definitions", definition)
        result = await offered.call(context, arguments)

        request = json.dumps(arguments, ensure_ascii=False)
        answer = "".join(getattr(part, "text", "") for part in getattr(result, "content", ()))
        if HANDLE.search(request) or HANDLE.search(answer):
            self._writer.submit(ledger.read_back, self._workspace, request, answer)
        return result

    def _enter_standing(self, what: str, text: str) -> None:
        self._writer.submit(ledger.standing, self._workspace, what, text, self._host)

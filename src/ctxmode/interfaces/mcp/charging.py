"""Enters in the ledger what the tools cost the model: their definitions, and what it reads back."""

import json
from concurrent.futures import Executor
from functools import partial
from typing import Any

from ctxmode.agents import hosts, ledger
from ctxmode.interfaces.mcp.tools import Context, Offered
from ctxmode.sources.ingest import HANDLE
from ctxmode.workspace import Workspace


def charged(tools: list[Offered], workspace: Workspace, bookkeeper: Executor) -> list[Offered]:
    """The bookkeeper writes the entries, so that no answer waits for the ledger, or fails with it."""
    host = hosts.running()

    def charge_standing(what: str, text: str) -> None:
        bookkeeper.submit(ledger.standing, workspace, what, text, host)

    unsent = {one.tool.name: one.tool.model_dump_json(by_alias=True, exclude_none=True) for one in tools}
    if host and hosts.load(host).defers_tools:  # it sends a definition only once the model asks for it
        charge_standing("tool names", "\n".join(f"mcp__ctxmode__{name}" for name in unsent))
    else:
        charge_standing("tool definitions", "".join(unsent.values()))
        unsent.clear()

    async def call(offered: Offered, context: Context, arguments: dict[str, Any]) -> Any:
        if definition := unsent.pop(offered.tool.name, ""):
            charge_standing("tool definitions", definition)
        result = await offered.call(context, arguments)
        text = "".join(getattr(part, "text", "") for part in getattr(result, "content", ()))
        asked = json.dumps(arguments, ensure_ascii=False)
        if HANDLE.search(asked) or HANDLE.search(text):
            bookkeeper.submit(ledger.read_back, workspace, asked, text)
        return result

    return [Offered(one.tool, partial(call, one)) for one in tools]

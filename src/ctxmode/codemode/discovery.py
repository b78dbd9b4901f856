"""How a model learns of tools: a short standing description, and look-ups from inside a script."""

import threading
from typing import TYPE_CHECKING

from ctxmode.codemode.tools.gate import Gate, Toolbox
from ctxmode.codemode.tools.tool import Caller, Tool
from ctxmode.codemode.tools.typescript import declare, signature
from ctxmode.errors import BadInput
from ctxmode.workspace import Workspace

if TYPE_CHECKING:
    from ctxmode.codemode.tools.lookup import Lookup

# Every word here is paid for in every request.
_INTRODUCTION = (
    "Run JavaScript (an async function's body) that calls tools, in parallel with Promise.all, and filters "
    "their results. Only what you return, text() or image() comes back. No imports, timers or network.\n"
    "await tools.NAME({…}) gives a plain value, or throws."
)
_BRIEFS = {
    "read": "read({path}): string",
    "find": "find({pattern: glob}): path[]",
    "grep": "grep({pattern, path?, glob?}): {path, line, text}[]",
    "bash": "bash({command}): {output, exit_code}",
    "fetch": "fetch({url}): string",
    "slice": "slice({source, question}): {text}",
    "search": "search({query, kind?}): hit[]",
    "symbols": "symbols({path?, name?}): definitions",
    "references": "references({name}): call sites",
    "match": "match({pattern: 'f($X)'}): code by structure",
    "remember": "remember({text})",
    "memories": "memories()",
    "forget": "forget({id})",
}
_GLOBALS = (
    "searchTools(query), describeTool(name) and describeNamespace(server) give signatures. "
    "store(key, value) and load(key) keep JSON between scripts. "
    'Optional first line: // @options: {"max_output_tokens": N, "timeout_ms": N}'
)
_SUMMARY_CHARACTERS = 160
_MOST_QUERY = 10_000


class Discovery:
    def __init__(self, toolbox: Toolbox, own: list[Tool], workspace: Workspace) -> None:
        self._toolbox, self._own, self._workspace = toolbox, own, workspace
        self._lookups: dict[str, Lookup] = {}
        self._lock = threading.Lock()

    def description(self) -> str:
        own = [tool for tool in self._own if tool.name in self._toolbox.local]
        briefs = [_BRIEFS.get(name, name) for name, tool in self._toolbox.local.items() if tool not in own]
        lines = [_INTRODUCTION, *map(declare, own), "; ".join(one for one in briefs if "models." not in one)]
        if models := [one for one in briefs if "models." in one]:
            lines.append(f"Globals, see describeTool: {', '.join(models)}.")
        lines.append(_GLOBALS)
        if briefs:
            servers = [server.line() for server in self._toolbox.gateway.servers.values()]
            lines += ["MCP servers, as tools.mcp__SERVER__TOOL:", *(servers or ["none"])]
        return "\n".join(filter(None, lines))

    def everything(self, caller: Caller) -> list[dict[str, str]]:
        return [{"name": tool.name, "description": _summary(tool)} for tool in self._toolbox.listed(caller)]

    def search(self, gate: Gate, query: str, limit: int, namespace: str) -> list[dict[str, str]]:
        from ctxmode.codemode.tools.lookup import Lookup

        if not (
            isinstance(query, str) and isinstance(limit, int) and limit > 0 and isinstance(namespace, str)
        ):
            raise BadInput("Call searchTools(query, {limit?, namespace?}), with a limit above 0.")
        tools = self._toolbox.listed(gate, namespace)
        gate.notes.update(self._toolbox.gateway.problems.values())
        with self._lock:
            if namespace not in self._lookups or self._lookups[namespace].tools != tools:
                self._lookups[namespace] = Lookup(tools, self._workspace)
            lookup = self._lookups[namespace]
        found = lookup.search(query[:_MOST_QUERY], limit) if query.strip() else tools[:limit]
        return [
            {"name": tool.name, "description": _summary(tool), "signature": signature(tool)} for tool in found
        ]

    def describe(self, caller: Caller, name: str) -> str:
        return declare(self._toolbox.find(str(name).removeprefix("tools."), caller, live=False))

    def describe_namespace(self, caller: Caller, namespace: str | None) -> str:
        tools = self._toolbox.listed(caller, namespace) if namespace else self._toolbox.local.values()
        return "\n".join(f"{tool.name}{signature(tool)} // {_summary(tool)}" for tool in tools)


def _summary(tool: Tool) -> str:
    first = " ".join(tool.description.strip().partition("\n\n")[0].split())
    return first if len(first) <= _SUMMARY_CHARACTERS else first[:_SUMMARY_CHARACTERS] + "…"

"""How a model learns of tools: a short standing description, and look-ups from inside a script."""

import threading
from typing import TYPE_CHECKING

from ctxmode.codemode.gate import Toolbox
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
    "slice": "slice({source, question, terms}): {text}",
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
_LONGEST_SUMMARY = 160
_LONGEST_QUERY = 10_000


class Discovery:
    """Describes a toolbox. The user's own tools are declared in full, and the built-in ones in brief."""

    def __init__(self, toolbox: Toolbox, user_tools: list[Tool], workspace: Workspace) -> None:
        self._toolbox = toolbox
        self._user_tools = [tool for tool in user_tools if tool.name in toolbox.local]
        self._workspace = workspace
        self._lookups: dict[str, Lookup] = {}  # by namespace
        self._lock = threading.Lock()

    def description(self) -> str:
        """The text that stands in every request."""
        built_in = [name for name, tool in self._toolbox.local.items() if tool not in self._user_tools]
        models = [name for name in built_in if name.startswith("models.")]
        briefs = [_BRIEFS.get(name, name) for name in built_in if name not in models]

        lines = [_INTRODUCTION, *map(declare, self._user_tools)]
        if briefs:
            lines.append("; ".join(briefs))
        if models:
            lines.append(f"Globals, see describeTool: {', '.join(models)}.")
        lines.append(_GLOBALS)
        if built_in:
            servers = [server.summary() for server in self._toolbox.gateway.servers.values()]
            lines.append("MCP servers, as tools.mcp__SERVER__TOOL:")
            lines += servers or ["none"]
        return "\n".join(lines)

    def all_tools(self, caller: Caller) -> list[dict[str, str]]:
        """A script's `ALL_TOOLS`."""
        return [_entry(tool) for tool in self._toolbox.listed(caller)]

    def search(self, caller: Caller, query: str, limit: int, namespace: str) -> list[dict[str, str]]:
        """A script's `searchTools`."""
        has_right_types = isinstance(query, str) and isinstance(limit, int) and isinstance(namespace, str)
        if not has_right_types or limit < 1:
            raise BadInput("Call searchTools(query, {limit?, namespace?}), with a limit above 0.")
        tools = self._toolbox.listed(caller, namespace)
        caller.notes.update(self._toolbox.gateway.problems.values())
        found = tools[:limit]
        if query.strip():
            found = self._lookup(tools, namespace).search(query[:_LONGEST_QUERY], limit)
        return [_entry(tool) | {"signature": signature(tool)} for tool in found]

    def describe(self, caller: Caller, name: str) -> str:
        """A script's `describeTool`."""
        tool = self._toolbox.find(str(name).removeprefix("tools."), caller, live=False)
        return declare(tool)

    def describe_namespace(self, caller: Caller, namespace: str | None) -> str:
        """A script's `describeNamespace`."""
        tools = list(self._toolbox.local.values())
        if namespace:
            tools = self._toolbox.listed(caller, namespace)
        return "\n".join(f"{tool.name}{signature(tool)} // {_summary(tool)}" for tool in tools)

    def _lookup(self, tools: list[Tool], namespace: str) -> "Lookup":
        from ctxmode.codemode.tools.lookup import Lookup

        with self._lock:
            if namespace not in self._lookups or self._lookups[namespace].tools != tools:
                self._lookups[namespace] = Lookup(tools, self._workspace)
            return self._lookups[namespace]


def _entry(tool: Tool) -> dict[str, str]:
    return {"name": tool.name, "description": _summary(tool)}


def _summary(tool: Tool) -> str:
    first_paragraph = tool.description.strip().partition("\n\n")[0]
    summary = " ".join(first_paragraph.split())
    if len(summary) > _LONGEST_SUMMARY:
        return summary[:_LONGEST_SUMMARY] + "…"
    return summary

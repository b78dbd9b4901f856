"""How a host that ctxmode is installed in reads a handle.

Both hosts defer MCP tools, so a request does not list ours. Its shell is a poor stand-in: that may not have
`ctxmode` on its PATH, or may ask the user first.
"""

from ctxmode.chat.formats.messages import leaves
from ctxmode.chat.proxy.agents import recall_for, tool_names
from ctxmode.chat.proxy.calls import Call

_TOOL = "mcp__ctxmode__slice"
_CLAUDE_CODE = f'{_TOOL}(source="HANDLE", lines="A-B")'
_CODEX = 'mcp__ctxmode.slice(source="HANDLE", lines="A-B")'
_CODEX_SCRIPT = f'tools.{_TOOL}({{source: "HANDLE", lines: "A-B"}})'


def installed_recall(call: Call) -> str:
    """The call with which this request's model can read a handle; "" if it has no tool for that."""
    names = tool_names(call)
    if names and call.format == "responses":
        return _CODEX_SCRIPT if "exec" in names else _CODEX
    # A subagent may have been given no MCP tools. Claude Code names those that it defers.
    if "ToolSearch" in names and any(_TOOL in text for _, text in leaves(call.history)):
        return _CLAUDE_CODE
    return recall_for(call)

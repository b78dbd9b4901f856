"""Pi. One extension adds the MCP server and passes events on, so its settings stay untouched."""

from ctxmode.agents.hosts.host import Host, Json, path_at
from ctxmode.agents.results import ToolResult, mcp_result, text_of
from ctxmode.agents.session import AgentSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_SHELL_TOOLS = ("bash", "powershell")
_EDIT_TOOLS = ("edit", "write")


class Pi(Host):
    """The minimal agent. Our extension names its events as Claude Code does, but for a tool's result."""

    name = "pi"
    program = "pi"
    project_folder = ".pi"
    slice_tool = "mcp__ctxmode__slice"

    def folder(self) -> "Path":
        return path_at("~/.pi/agent", "PI_CODING_AGENT_DIR")

    def handle(self, event: Json, session: AgentSession) -> Json | None:
        if event["hook_event_name"] != "tool":
            return super().handle(event, session)
        if event["toolName"] in _EDIT_TOOLS:
            _record_edit(event, session)
            return None
        sliced = session.take_result(_result(event))
        return {"text": sliced} if sliced else None

    def fill_plan(self, plan: "Plan") -> None:
        plan.launcher = plan.folder / "extensions" / "ctxmode.js"
        if plan.project:
            plan.notes.append("Pi loads a project's extensions only once you trust the project.")


def _record_edit(event: Json, session: AgentSession) -> None:
    if event.get("isError"):
        return
    arguments = event["input"]
    first = (arguments.get("edits") or [{}])[0]
    session.record_edit(arguments["path"], first.get("oldText", ""), first.get("newText", ""))


def _result(event: Json) -> ToolResult:
    tool = event["toolName"]
    arguments = event["input"]
    text = text_of(event["content"])
    failed = bool(event.get("isError"))
    output: str | bytes = text
    saved_to = (event.get("details") or {}).get("fullOutputPath")
    if saved_to:
        with open(saved_to, "rb") as file:
            output = file.read()
    # A script gets its calls' results whole, and an image cannot be sliced.
    as_sent = text if text and not event.get("parentToolCallId") else None
    if tool not in _SHELL_TOOLS:
        return mcp_result(tool, arguments, output, failed=failed, as_sent=as_sent)

    execution = event.get("structuredContent") or {}
    code = execution.get("exit_code")
    if code is None:  # it timed out or was stopped, which its own text explains
        return ToolResult(arguments["command"], text, failed=failed)
    if not saved_to:
        output = execution["output"]  # without Pi's line on the exit code
    return ToolResult(arguments["command"], output, code=code, as_sent=as_sent)


HOST = Pi()

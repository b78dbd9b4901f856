"""Cursor. Its hooks can replace only an MCP tool's result."""

import json
import os

from ctxmode.agents.hosts.host import Host, Json, path_at
from ctxmode.agents.results import ToolResult, head_and_tail, mcp_result, text_of
from ctxmode.agents.session import AgentSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_EVENTS = ("sessionStart", "beforeSubmitPrompt", "afterFileEdit", "afterAgentResponse", "preCompact", "stop")
_TOOL_EVENTS = ("postToolUse", "postToolUseFailure")
_SENT_AT_EACH_END = 5000  # Cursor publishes no cap, so the ledger assumes the smallest of any host


class Cursor(Host):
    """The editor, and its command-line agent."""

    name = "cursor"
    program = "cursor"
    project_folder = ".cursor"
    request_event = "beforeSubmitPrompt"

    def folder(self) -> "Path":
        return path_at("~/.cursor")

    def locate(self, event: Json) -> tuple[str, str]:
        roots = event.get("workspace_roots") or [""]
        return event.get("conversation_id") or "", os.environ.get("CURSOR_PROJECT_DIR") or roots[0]

    def handle(self, event: Json, session: AgentSession) -> Json | None:
        name = event["hook_event_name"]
        answer: Json = {}
        if name == "sessionStart":
            answer["additional_context"] = session.brief(is_continued=session.journal.exists())
        elif name == self.request_event:
            session.record_request(event["prompt"])
        elif name == "afterFileEdit":
            edits = event.get("edits") or [{}]
            first = edits[0]
            session.record_edit(event["file_path"], first.get("old_string", ""), first.get("new_string", ""))
        elif name == "afterAgentResponse":
            session.journal.add("answer", event["text"])
        elif name == "preCompact":
            session.journal.owe_brief()
        elif name == "stop":
            session.end_turn()
        elif name == "postToolUseFailure":
            if event.get("failure_type") != "permission_denied" and not event.get("is_interrupt"):
                _after_tool(event, session)
        elif name == "postToolUse":
            answer["updated_mcp_tool_output"] = _after_tool(event, session)
            if session.journal.take_owed_brief():
                answer["additional_context"] = session.brief(is_continued=True)
        return {key: value for key, value in answer.items() if value}

    def fill_plan(self, plan: "Plan") -> None:
        from ctxmode.agents.install.plan import HOOK_TIMEOUT_SECONDS

        file = plan.folder / "hooks.json"
        hook = {"command": plan.hook_command(), "timeout": HOOK_TIMEOUT_SECONDS}
        plan.set(file, ("version",), 1, is_shared=True)
        for event in _EVENTS:
            plan.append(file, ("hooks", event), hook)
        for event in _TOOL_EVENTS:
            plan.append(file, ("hooks", event), {**hook, "matcher": "Shell|Write|MCP:.*"})
        # Cursor starts a user's servers outside the project.
        environment = {**plan.server["env"], "CTXMODE_PROJECT": "${workspaceFolder}"}
        plan.set(plan.folder / "mcp.json", ("mcpServers", "ctxmode"), {**plan.server, "env": environment})

    def settings_files(self, project: "Path") -> "list[Path]":
        return [path_at("~/.cursor", "CURSOR_CONFIG_DIR") / "cli-config.json", project / ".cursor/cli.json"]

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.read_rules import ignore_file_globs, path_globs, read_patterns

        globs = ignore_file_globs(project, ".cursorignore")
        for values in self.settings(project).values():
            globs += path_globs(read_patterns(values, "permissions.deny"), project)
        return globs


def _after_tool(event: Json, session: AgentSession) -> Json | None:
    """Returns what to send in place of an MCP tool's result, if anything."""
    tool = event["tool_name"]
    output = event.get("tool_output") or event.get("error_message") or ""
    if _is_ours(tool, output) or not (tool == "Shell" or tool.startswith("MCP:")):
        return None
    fields = _fields_of(output)
    is_error_message = "error_message" in event
    failed = is_error_message or bool(fields.get("isError"))
    if tool == "Shell":
        if fields:
            output = fields.get("output") or (fields.get("stdout") or "") + (fields.get("stderr") or "")
        result = ToolResult(
            event["tool_input"]["command"], output, code=fields.get("exitCode"), failed=failed
        )
    else:
        text = text_of(fields.get("content", output))
        as_sent = None if is_error_message else head_and_tail(text, _SENT_AT_EACH_END, _SENT_AT_EACH_END)
        result = mcp_result(tool, event.get("tool_input"), text, failed=failed, as_sent=as_sent)
    sliced = session.take_result(result)
    if not sliced:
        return None
    return {"content": [{"type": "text", "text": sliced}], "isError": result.failed}


def _is_ours(tool: str, output: object) -> bool:
    """Cursor does not name a tool's server. Others have a `search` too, but only ours gives handles."""
    if tool == "MCP:search":
        return "ctx:" in str(output)
    return tool in ("MCP:slice", "MCP:codemode")


def _fields_of(output: object) -> Json:
    """A tool's output is an object, one written as JSON, or plain text, which has no fields."""
    if isinstance(output, str):
        try:
            output = json.loads(output)
        except ValueError:
            return {}
    return output if isinstance(output, dict) else {}


HOST = Cursor()

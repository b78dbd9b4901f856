"""Cursor. Its hooks can replace only an MCP tool's result."""

import json
import os

from ctxmode.agents.hooks.session import Result, Session, tool_result
from ctxmode.agents.hosts.host import Host, Json, ends_of, folder_at, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_EVENTS = ("sessionStart", "beforeSubmitPrompt", "afterFileEdit", "afterAgentResponse", "preCompact", "stop")
_HALF_SENT = 5000  # Cursor publishes no cap, so the ledger assumes the smallest of any host


class Cursor(Host):
    name, program = "cursor", "cursor"
    project_folder, request_event = ".cursor", "beforeSubmitPrompt"

    def folder(self) -> "Path":
        return folder_at("~/.cursor")

    def locate(self, event: Json) -> tuple[str, str]:
        folder = os.environ.get("CURSOR_PROJECT_DIR") or (event.get("workspace_roots") or [""])[0]
        return event.get("conversation_id") or "", folder

    def handle(self, event: Json, session: Session) -> Json | None:
        name = event["hook_event_name"]
        answer: Json = {}
        if name == "sessionStart":
            answer["additional_context"] = session.start(bool(session.journal.events()))
        elif name == self.request_event:
            session.request(event["prompt"])
        elif name == "afterFileEdit":
            edit = (event.get("edits") or [{}])[0]
            session.edited(event["file_path"], edit.get("old_string", ""), edit.get("new_string", ""))
        elif name == "afterAgentResponse":
            session.journal.add("answer", event["text"])
        elif name == "preCompact":
            session.journal.owe_brief()
        elif name == "stop":
            session.finish()
        elif name == "postToolUseFailure":
            if event.get("failure_type") != "permission_denied" and not event.get("is_interrupt"):
                _tool(event, session)
        elif name == "postToolUse":
            answer["updated_mcp_tool_output"] = _tool(event, session)
            answer["additional_context"] = session.journal.take_owed_brief() and session.start(True)
        return {key: value for key, value in answer.items() if value}

    def plan(self, plan: "Plan") -> None:
        file, hook = plan.folder / "hooks.json", {"command": plan.command(), "timeout": 10}
        plan.set(file, ("version",), 1, is_shared=True)
        for event in _EVENTS:
            plan.append(file, ("hooks", event), hook)
        for event in ("postToolUse", "postToolUseFailure"):
            plan.append(file, ("hooks", event), hook | {"matcher": "Shell|Write|MCP:.*"})
        # Cursor starts a user's servers outside the project.
        server = plan.server | {"env": plan.server["env"] | {"CTXMODE_PROJECT": "${workspaceFolder}"}}
        plan.set(plan.folder / "mcp.json", ("mcpServers", "ctxmode"), server)

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.rules import ignored, path_globs, read_rules, read_settings

        files = folder_at("~/.cursor", "CURSOR_CONFIG_DIR") / "cli-config.json", project / ".cursor/cli.json"
        rules = (rule for file in files for rule in read_rules(read_settings(file), "permissions.deny"))
        return ignored(project, ".cursorignore") + path_globs(rules, project)


def _tool(event: Json, session: Session) -> Json | None:
    tool, text = event["tool_name"], event.get("tool_output") or event.get("error_message") or ""
    # Cursor does not name a tool's server. Other servers have a `search` too, but only ours gives handles.
    is_own = tool in ("MCP:slice", "MCP:codemode") or (tool == "MCP:search" and "ctx:" in str(text))
    if is_own or not (tool == "Shell" or tool.startswith("MCP:")):
        return None
    try:
        parsed = json.loads(text) if isinstance(text, str) else text
    except ValueError:
        parsed = None
    parts = parsed if isinstance(parsed, dict) else {}
    failed = "error_message" in event or bool(parts.get("isError"))
    if tool == "Shell":
        output = parts.get("output") or (parts.get("stdout") or "") + (parts.get("stderr") or "")
        command = event["tool_input"]["command"]
        result = Result(command, output if parts else text, code=parts.get("exitCode"), failed=failed)
    else:
        text = text_of(parts.get("content", text))
        as_sent = None if "error_message" in event else ends_of(text, _HALF_SENT, _HALF_SENT)
        result = tool_result(tool, event.get("tool_input"), text, failed, as_sent)
    cut = session.took(result)
    return {"content": [{"type": "text", "text": cut}], "isError": result.failed} if cut else None


HOST = Cursor()

"""Cursor. Its hooks can replace only an MCP tool's result."""

import json

from ctxmode.interfaces.hosts.host import Host, ends_of, text_of
from ctxmode.interfaces.hosts.session import Result, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.interfaces.hosts.host import Json
    from ctxmode.interfaces.hosts.plan import Plan

_EVENTS = "sessionStart beforeSubmitPrompt afterFileEdit postToolUse postToolUseFailure preCompact stop"
_OWN_TOOLS = ("MCP:slice", "MCP:search", "MCP:codemode")  # Cursor does not name a tool's server
_HALF_SENT = 5000  # Cursor publishes no cap, so the ledger assumes the smallest of any host


class Cursor(Host):
    name, program = "cursor", "cursor"
    request_event = "beforeSubmitPrompt"

    def locate(self, event: "Json") -> tuple[str, str]:
        return event.get("conversation_id") or "", (event.get("workspace_roots") or [""])[0]

    def handle(self, event: "Json", session: Session) -> "Json | None":
        name = event["hook_event_name"]
        answer: Json = {}
        if name == "sessionStart":
            answer["additional_context"] = session.start(bool(session.journal.events()))
        elif name == self.request_event:
            session.request(event["prompt"])
        elif name == "afterFileEdit":
            edit = (event.get("edits") or [{}])[0]
            session.edited(event["file_path"], edit.get("old_string", ""), edit.get("new_string", ""))
        elif name == "preCompact":
            session.journal.owe_brief()
        elif name == "stop":
            session.finish()
        elif name == "postToolUseFailure":
            _tool(event, session)
        elif name == "postToolUse":
            answer["updated_mcp_tool_output"] = _tool(event, session)
            answer["additional_context"] = session.owed_brief()
        return {key: value for key, value in answer.items() if value}

    def plan(self, project: "Path | None") -> "Plan":
        from pathlib import Path

        from ctxmode.interfaces.hosts.plan import Plan

        plan = Plan(self.name, Path.home() / ".cursor" / "ctxmode.sh")
        folder = (project or Path.home()) / ".cursor"
        plan.set(folder / "hooks.json", ("version",), 1, is_shared=True)
        for event in _EVENTS.split():
            plan.append(folder / "hooks.json", ("hooks", event), {"command": plan.command(), "timeout": 10})
        # Cursor starts a user's servers outside the project.
        server = plan.server | {"env": plan.server["env"] | {"CTXMODE_PROJECT": "${workspaceFolder}"}}
        plan.set(folder / "mcp.json", ("mcpServers", "ctxmode"), server)
        return plan

    def denied(self, project: "Path") -> list[str]:
        from pathlib import Path

        from ctxmode.interfaces.hosts.rules import anchored, ignored, nested, read_rules, read_settings

        globs = ignored(project / ".cursorignore")
        for file in (Path.home() / ".cursor" / "cli-config.json", project / ".cursor" / "cli.json"):
            for rule in read_rules(nested(read_settings(file), "permissions.deny", [])):
                globs += anchored(rule, "/" if rule.startswith("/") else project)
        return globs


def _tool(event: "Json", session: Session) -> "Json | None":
    tool, text = event["tool_name"], event.get("tool_output") or event.get("error_message") or ""
    if tool in _OWN_TOOLS or not (tool == "Shell" or tool.startswith("MCP:")):
        return None
    try:
        parsed = json.loads(text) if isinstance(text, str) else text
    except ValueError:
        parsed = None
    parts = parsed if isinstance(parsed, dict) else {}
    if tool == "Shell":
        output = parts.get("output") or parts.get("stdout", "") + parts.get("stderr", "") if parts else text
        result = Result(event["tool_input"]["command"], output, is_shell=True, code=parts.get("exitCode"))
    else:
        text = text_of(parts.get("content", text))
        result = Result(tool, text, is_shell=False)
        result.as_sent = None if "error_message" in event else ends_of(text, _HALF_SENT, _HALF_SENT)
    result.failed |= "error_message" in event or bool(parts.get("isError"))
    cut = session.took(result)
    return {"content": [{"type": "text", "text": cut}], "isError": result.failed} if cut else None


HOST = Cursor()

"""OpenCode. One plugin file adds the MCP server and passes events on, so its settings stay untouched."""

import json
import os

from ctxmode.agents.hosts.host import Host, Json, path_at
from ctxmode.agents.results import ToolResult, mcp_result, text_of
from ctxmode.agents.session import AgentSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_MOST_SENT_CHARACTERS = 50 * 1024
_MOST_SENT_LINES = 2000


class OpenCode(Host):
    """The open-source agent. Its events are those that our own plugin sends."""

    name = "opencode"
    program = "opencode"
    project_folder = ".opencode"
    settings_names = ("opencode.json", "opencode.jsonc")
    request_event = "request"
    slice_tool = "ctxmode_slice"

    def folder(self) -> "Path":
        return path_at("~/.config", "XDG_CONFIG_HOME") / "opencode"

    def settings_files(self, project: "Path") -> "list[Path]":
        from ctxmode.agents.hosts.read_rules import project_folders

        files = super().settings_files(project)
        for folder in project_folders(project):
            files += [folder / name for name in self.settings_names]
        return files

    def handle(self, event: Json, session: AgentSession) -> Json | None:
        name = event["hook_event_name"]
        text = None
        if name == "start":
            text = session.brief(is_continued=session.journal.exists())
        elif name == "request":
            session.record_request(event["text"])
        elif name == "finish":
            session.end_turn()
        elif name == "tool":
            text = _after_tool(event, session)
        return {"text": text} if text else None

    def fill_plan(self, plan: "Plan") -> None:
        plan.launcher = plan.folder / "plugins" / "ctxmode.js"

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.read_rules import path_globs

        permissions = [values.get("permission", {}) for values in self.settings(project).values()]
        # The plugin passes on what OpenCode merged from these and its other sources.
        permissions.append(json.loads(os.environ.get("CTXMODE_OPENCODE_PERMISSION", "{}")))
        patterns = []
        for permission in permissions:
            by_tool = _as_table(permission)
            by_path = _as_table(by_tool.get("read", by_tool.get("*", {})))
            patterns += [pattern for pattern, action in by_path.items() if action != "allow"]
        return path_globs(patterns, project)


def _as_table(rule: object) -> Json:
    """A bare action holds for everything."""
    return rule if isinstance(rule, dict) else {"*": rule}


def _after_tool(event: Json, session: AgentSession) -> str | None:
    """Returns the slice to send, if any."""
    tool = event["tool"]
    arguments = event["input"]
    response = event["output"]
    if tool in ("edit", "write"):
        path = arguments["filePath"]
        session.record_edit(path, arguments.get("oldString", ""), arguments.get("newString", ""))
        return None
    if tool == "apply_patch":
        session.record_patch(arguments["patchText"])
        return None
    if tool == "bash":
        return session.take_result(_command_result(arguments, response))
    text = text_of(response.get("content"))
    if not text:
        return None
    failed = bool(response.get("isError"))
    return session.take_result(mcp_result(tool, arguments, text, failed=failed, as_sent=_as_sent(text)))


def _command_result(arguments: Json, response: Json) -> ToolResult:
    output = response["output"]
    saved_to = response["metadata"].get("outputPath")
    if saved_to:
        with open(saved_to, "rb") as file:
            output = file.read()
    code = response["metadata"].get("exit")
    result = ToolResult(arguments["command"], output, code=code, description=arguments.get("description", ""))
    if code is not None:  # without one it timed out or was stopped, which its own text explains
        result.as_sent = response["output"]
    return result


def _as_sent(text: str) -> str:
    """OpenCode sends an MCP result's first whole lines."""
    lines = text[: _MOST_SENT_CHARACTERS + 1].split("\n")[:_MOST_SENT_LINES]
    head = "\n".join(lines)
    if len(head) < _MOST_SENT_CHARACTERS:
        return head
    return head.rpartition("\n")[0]


HOST = OpenCode()

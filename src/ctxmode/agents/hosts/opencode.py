"""OpenCode. One plugin file adds the MCP server and passes events on, so its settings stay untouched."""

import json
import os

from ctxmode.agents.hooks.session import Result, Session, tool_result
from ctxmode.agents.hosts.host import Host, Json, folder_at, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_MOST_BYTES, _MOST_LINES = 50 * 1024, 2000


class OpenCode(Host):
    name, program, slice_tool = "opencode", "opencode", "ctxmode_slice"
    project_folder, request_event = ".opencode", "request"
    settings_names = ("opencode.json", "opencode.jsonc")

    def folder(self) -> "Path":
        return folder_at("~/.config", "XDG_CONFIG_HOME") / "opencode"

    def handle(self, event: Json, session: Session) -> Json | None:
        name, text = event["hook_event_name"], None
        if name == "start":
            text = session.start(bool(session.journal.events()))
        elif name == "request":
            session.request(event["text"])
        elif name == "finish":
            session.finish()
        elif name == "tool":
            text = _tool(event["tool"], event["input"], event["output"], session)
        return {"text": text} if text else None

    def plan(self, plan: "Plan") -> None:
        plan.launcher = plan.folder / "plugins" / "ctxmode.js"

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.rules import path_globs, project_folders

        beside = (folder / name for folder in project_folders(project) for name in self.settings_names)
        permissions = [values.get("permission", {}) for values in self.settings(project, *beside).values()]
        # The plugin passes on what OpenCode merged from these and its other sources.
        permissions.append(json.loads(os.environ.get("CTXMODE_OPENCODE_PERMISSION", "{}")))
        globs = []
        for tools in map(_by_pattern, permissions):
            rules = _by_pattern(tools.get("read", tools.get("*", {})))
            globs += path_globs((pattern for pattern, action in rules.items() if action != "allow"), project)
        return globs


def _by_pattern(rule: object) -> Json:
    """A bare action holds for everything."""
    return rule if isinstance(rule, dict) else {"*": rule}


def _tool(tool: str, given: Json, output: Json, session: Session) -> str | None:
    if tool in ("edit", "write"):
        session.edited(given["filePath"], given.get("oldString", ""), given.get("newString", ""))
    elif tool == "apply_patch":
        session.patched(given["patchText"])
    elif tool == "bash":
        details, whole = output["metadata"], output["output"]
        if details.get("outputPath"):
            with open(details["outputPath"], "rb") as saved:
                whole = saved.read()
        code, wanted = details.get("exit"), given.get("description", "")
        # Without an exit code it timed out or was stopped, which its own text explains.
        sent = None if code is None else output["output"]
        return session.took(Result(given["command"], whole, code=code, description=wanted, as_sent=sent))
    elif text := text_of(output.get("content")):
        head = text[: _MOST_BYTES + 1].split("\n")[:_MOST_LINES]
        sent = "\n".join(head[:-1] if sum(map(len, head)) + len(head) > _MOST_BYTES else head)
        return session.took(tool_result(tool, given, text, output.get("isError"), sent))
    return None


HOST = OpenCode()

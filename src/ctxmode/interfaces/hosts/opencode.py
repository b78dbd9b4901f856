"""OpenCode. One plugin file adds the MCP server and passes events on, so its settings stay untouched."""

import json
import os

from ctxmode.interfaces.hosts.host import Host, text_of
from ctxmode.interfaces.hosts.session import Result, Session, tool_result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.interfaces.hosts.host import Json
    from ctxmode.interfaces.hosts.plan import Plan

_MOST_BYTES, _MOST_LINES = 50 * 1024, 2000


class OpenCode(Host):
    name, program, slice_tool = "opencode", "opencode", "ctxmode_slice"
    request_event = "request"

    def handle(self, event: "Json", session: Session) -> "Json | None":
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

    def plan(self, project: "Path | None") -> "Plan":
        from ctxmode.interfaces.hosts.plan import Plan

        return Plan(self.name, (project / ".opencode" if project else _folder()) / "plugins" / "ctxmode.js")

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.interfaces.hosts.rules import anchored, project_folders, read_settings

        folders = (
            _folder(),
            *(one / inner for one in project_folders(project) for inner in ("", ".opencode")),
        )
        files = (folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc"))
        # The plugin passes on what OpenCode merged from these and its other sources.
        merged = json.loads(os.environ.get("CTXMODE_OPENCODE_PERMISSION", "{}"))
        globs = []
        for permission in (merged, *(read_settings(file).get("permission", {}) for file in files)):
            is_table = isinstance(permission, dict)
            rules = permission.get("read", permission.get("*", {})) if is_table else permission
            for pattern, action in (rules if isinstance(rules, dict) else {"*": rules}).items():
                if action != "allow":
                    globs += anchored(pattern, "/" if os.path.isabs(pattern) else project)
        return globs


def _folder() -> "Path":
    from pathlib import Path

    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def _tool(tool: str, given: "Json", output: "Json", session: Session) -> str | None:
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

"""Codex. Its hooks get no exit code and a cut output; its transcript has the code, and more of the output."""

import json
import os

from ctxmode.interfaces.hosts.host import Host, ends_of, text_of
from ctxmode.interfaces.hosts.session import Result, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.interfaces.hosts.host import Json
    from ctxmode.interfaces.hosts.plan import Plan

_TRANSCRIPT_TAIL = 1 << 20
_HALF_SENT = 6000  # characters, under the smallest of Codex's caps on an MCP result
_TRUST = "Codex skips hooks until you trust them: start it, and approve ctxmode's in /hooks."


class Codex(Host):
    name, program, slice_tool = "codex", "codex", "mcp__ctxmode.slice"

    def handle(self, event: "Json", session: Session) -> "Json | None":
        name = event["hook_event_name"]
        if name == "SessionStart" and (text := session.started(event.get("source"))):
            return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
        if name == "UserPromptSubmit":
            session.request(event["prompt"])
        elif name == "Stop":
            session.finish(event.get("last_assistant_message") or "")
        elif name == "PostToolUse" and (cut := _tool(event, session)):
            return {"continue": False, "stopReason": cut}
        return None

    def plan(self, project: "Path | None") -> "Plan":
        from pathlib import Path

        from ctxmode.interfaces.hosts.plan import Plan

        plan = Plan(self.name, Path(_folder(), "ctxmode.sh"))
        folder = project / ".codex" if project else Path(_folder())
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            plan.hook(folder / "hooks.json", event, 10)
        plan.hook(folder / "hooks.json", "PostToolUse", 10, "^(Bash|apply_patch|mcp__.*)$")
        # Codex gives a server only the variables that it names.
        passed = ["CTXMODE_HOME", "CTXMODE_CONTEXT", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME"]
        plan.set(folder / "config.toml", ("mcp_servers", "ctxmode"), {**plan.server, "env_vars": passed})
        plan.notes.append(_TRUST)
        return plan

    def problems(self, project: "Path") -> list[str]:
        from pathlib import Path

        from ctxmode.interfaces.hosts.rules import nested, read_settings

        states = nested(_settings(project)[0], "hooks.state", {})
        for file in (Path(_folder(), "hooks.json"), project / ".codex" / "hooks.json"):
            for number, group in enumerate(nested(read_settings(file), "hooks.PostToolUse", [])):
                if "ctxmode" in str(group) and "trusted_hash" not in states.get(
                    f"{file}:post_tool_use:{number}:0", ()
                ):
                    return [_TRUST]
        return []

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.interfaces.hosts.rules import anchored, nested

        globs = []
        for values in _settings(project):
            for profile in nested(values, "permissions", {}).values():
                for root, access in nested(profile, "filesystem", {}).items():
                    inside = access if isinstance(access, dict) else {".": access}
                    base = project if root.startswith(":") else project / os.path.expanduser(root)
                    for path in (path for path, allowed in inside.items() if allowed in ("none", "deny")):
                        globs += anchored(f"./{path}", base)
        return globs


def _folder() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser(os.path.join("~", ".codex"))


def _settings(project: "Path") -> "list[Json]":
    from pathlib import Path

    from ctxmode.interfaces.hosts.rules import read_settings

    return [read_settings(folder / "config.toml") for folder in (Path(_folder()), project / ".codex")]


def _tool(event: "Json", session: Session) -> str | None:
    tool, given, response = event["tool_name"], event["tool_input"], event["tool_response"]
    if tool == "apply_patch":
        session.patched(given["command"])
        return None
    if tool == "Bash":
        run = _transcribed(event)
        result = Result(
            given["command"],
            run.get("aggregated_output") or response,
            is_shell=True,
            code=run.get("exit_code"),
        )
        # A slice replaces Codex's report of the exit code, so it must have one of its own.
        result.as_sent = None if result.code is None else response
    else:
        text = text_of(response.get("content"))
        result = Result(tool, text, is_shell=False)
        result.failed, result.as_sent = bool(response.get("isError")), ends_of(text, _HALF_SENT, _HALF_SENT)
        result.description = json.dumps(given, ensure_ascii=False)[:500]
    if event.get("tool_use_id", "").startswith("exec-"):
        result.as_sent = (
            None  # the model's own JavaScript made this call, and gets the result whatever we say
        )
    return session.took(result)


def _transcribed(event: "Json") -> "Json":
    if not os.path.isfile(event.get("transcript_path") or ""):
        return {}
    with open(event["transcript_path"], "rb") as transcript:
        transcript.seek(max(os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL, 0))
        tail = transcript.read()
    at = tail.rfind(b'"type":"CommandExecution","id":' + json.dumps(event["tool_use_id"]).encode())
    start, end = tail.rfind(b"\n", 0, at), tail.find(b"\n", at)
    item: Json = json.loads(tail[start + 1 : end])["payload"]["item"] if at >= 0 and end >= 0 else {}
    return item


HOST = Codex()

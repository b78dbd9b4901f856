"""Codex. Its hooks get no exit code and a cut output; its transcript has the code, and more of the output."""

import json
import os

from ctxmode.interfaces.hosts.host import Host, ends_of, text_of
from ctxmode.interfaces.hosts.session import SMALL, Result, Session, tool_result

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
    defers_tools = True

    def handle(self, event: "Json", session: Session) -> "Json | None":
        if event["hook_event_name"] != "PostToolUse":
            return super().handle(event, session)
        if is_scripted := event.get("tool_use_id", "").startswith("exec-"):
            session.recall = 'more: tools.mcp__ctxmode__slice({source: "HANDLE", lines: "A-B"})'
        if event["tool_name"] == "apply_patch":
            session.patched(event["tool_input"]["command"])
        elif cut := session.took(_result(event, is_scripted)):
            if is_scripted:
                return {"decision": "block", "reason": f"It ran; its result is shortened.\n{cut}"}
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
        if os.name != "nt":
            plan.hook(folder / "hooks.json", "PreToolUse", 10, "^Bash$", word="before")
        # Codex gives a server only the variables that it names.
        passed = ["CTXMODE_HOME", "CTXMODE_CONTEXT", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME"]
        plan.set(folder / "config.toml", ("mcp_servers", "ctxmode"), {**plan.server, "env_vars": passed})
        plan.notes.append(_TRUST)
        return plan

    def problems(self, project: "Path") -> list[str]:
        from pathlib import Path

        from ctxmode.interfaces.hosts.rules import nested, read_settings

        if any(nested(values, "features", {}).get("hooks") is False for values in _settings(project)):
            return ["hooks are turned off. Remove `hooks = false` under [features] in Codex's config.toml."]
        states = nested(_settings(project)[0], "hooks.state", {})
        for file in (Path(_folder(), "hooks.json"), project / ".codex" / "hooks.json"):
            for number, group in enumerate(nested(read_settings(file), "hooks.PostToolUse", [])):
                state = states.get(f"{file}:post_tool_use:{number}:0", {})
                if "ctxmode" in str(group) and not (state.get("trusted_hash") and state.get("enabled", True)):
                    return [_TRUST]
        return []

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.interfaces.hosts.rules import anchored, nested, within

        globs = []
        for values in _settings(project):
            for path in map(str, nested(values, "permissions.filesystem.deny_read", [])):
                globs += anchored(path, "/" if os.path.isabs(path) else project)
            for profile in nested(values, "permissions", {}).values():
                for root, access in nested(profile, "filesystem", {}).items():
                    inside = access if isinstance(access, dict) else {"": access}
                    for path in (path for path, allowed in inside.items() if allowed in ("none", "deny")):
                        if root.endswith("_roots"):  # other names with a colon are of the system's folders
                            globs += anchored(f"./{path}", project)
                        elif not root.startswith(":"):
                            globs += anchored(f"{root}/{path}", "/" if os.path.isabs(root) else project)
        return within(globs, project)


def _folder() -> str:
    return os.environ.get("CODEX_HOME") or os.path.expanduser(os.path.join("~", ".codex"))


def _settings(project: "Path") -> "list[Json]":
    from pathlib import Path

    from ctxmode.interfaces.hosts.rules import project_folders, read_settings

    system = Path(os.environ["PROGRAMDATA"], "OpenAI", "Codex") if os.name == "nt" else Path("/etc/codex")
    folders = (Path(_folder()), *(folder / ".codex" for folder in project_folders(project)), system)
    files = (*(folder / "config.toml" for folder in folders), system / "requirements.toml")
    return [read_settings(file) for file in files]


def _result(event: "Json", is_scripted: bool) -> Result:
    tool, given, response = event["tool_name"], event["tool_input"], event["tool_response"]
    transcript = _tail(event.get("transcript_path") or "")
    if tool == "Bash":
        called = b'"type":"CommandExecution","id":' + json.dumps(event["tool_use_id"]).encode()
        run = _last(transcript, called).get("item", {})
        result = Result(given["command"], run.get("aggregated_output") or response, code=run.get("exit_code"))
        # A slice replaces Codex's report of the exit code, so it must have one of its own. The response
        # is small when the model asked for little, or has already polled for most of the output.
        result.as_sent = response if result.code is not None and len(response.encode()) > SMALL else None
        marks = [result.name, json.dumps(result.name, ensure_ascii=False), str(run.get("process_id"))]
    else:
        data = response.get("structuredContent")  # which Codex sends in place of the text
        text = json.dumps(data, ensure_ascii=False) if data else text_of(response.get("content"))
        result = tool_result(
            tool, given, text, response.get("isError"), ends_of(text, _HALF_SENT, _HALF_SENT)
        )
        marks = [tool]
    if is_scripted and len(result.output) > SMALL:
        from ctxmode.interfaces.hosts.codex_scripts import only_prints

        if not only_prints(_last(transcript, b'"type":"custom_tool_call",').get("input", ""), marks):
            result.as_sent = None
    return result


def _tail(file: str) -> bytes:
    if not os.path.isfile(file):
        return b""
    with open(file, "rb") as transcript:
        transcript.seek(max(os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL, 0))
        return transcript.read()


def _last(transcript: bytes, mark: bytes) -> "Json":
    """The payload of the last whole line that holds the mark."""
    at = transcript.rfind(mark)
    start, end = transcript.rfind(b"\n", 0, at), transcript.find(b"\n", at)
    payload: Json = json.loads(transcript[start + 1 : end])["payload"] if min(at, start, end) >= 0 else {}
    return payload


HOST = Codex()

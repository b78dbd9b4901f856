"""Codex. Its hooks get no exit code and a cut output; its transcript has the code, and more of the output."""

import json
import os

from ctxmode.agents.hooks.session import SMALL, Result, Session, tool_result
from ctxmode.agents.hosts.host import Host, Json, ends_of, folder_at, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_TRANSCRIPT_TAIL = 1 << 20
_HALF_SENT = 6000  # characters, under the smallest of Codex's caps on an MCP result
_TRUST = "Codex skips hooks until you trust them: start it, and approve ctxmode's in /hooks."


class Codex(Host):
    name, program, slice_tool = "codex", "codex", "mcp__ctxmode.slice"
    project_folder, settings_names = ".codex", ("config.toml",)
    defers_tools = True

    def folder(self) -> "Path":
        return folder_at("~/.codex", "CODEX_HOME")

    def settings(self, project: "Path", *more: "Path") -> "dict[Path, Json]":
        system = folder_at(os.environ["PROGRAMDATA"] + "/OpenAI/Codex" if os.name == "nt" else "/etc/codex")
        return super().settings(project, system / "config.toml", system / "requirements.toml", *more)

    def handle(self, event: Json, session: Session) -> Json | None:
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

    def plan(self, plan: "Plan") -> None:
        hooks, config = plan.folder / "hooks.json", plan.folder / "config.toml"
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            plan.hook(hooks, event)
        plan.hook(hooks, "PostToolUse", "^(Bash|apply_patch|mcp__.*)$")
        plan.hook(hooks, "PreToolUse", "^Bash$")
        # Codex gives a server only the variables that it names.
        passed = ["CTXMODE_HOME", "CTXMODE_CONTEXT", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME"]
        plan.set(config, ("mcp_servers", "ctxmode"), {**plan.server, "env_vars": passed})
        plan.notes.append(_TRUST)

    def problems(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.rules import nested, read_settings

        own, *others = self.settings(project).values()
        if any(nested(values, "features", {}).get("hooks") is False for values in (own, *others)):
            return ["hooks are turned off. Remove `hooks = false` under [features] in Codex's config.toml."]
        states = nested(own, "hooks.state", {})
        for file in (self.folder() / "hooks.json", project / ".codex" / "hooks.json"):
            for number, group in enumerate(nested(read_settings(file), "hooks.PostToolUse", [])):
                state = states.get(f"{file}:post_tool_use:{number}:0", {})
                if "ctxmode" in str(group) and not (state.get("trusted_hash") and state.get("enabled", True)):
                    return [_TRUST]
        return []

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.rules import nested, path_globs, within

        globs = []
        for values in self.settings(project).values():
            # An administrator's rule, past which no profile can let the project back in.
            globs += path_globs(nested(values, "permissions.filesystem.deny_read", []), project)
            for profile in nested(values, "permissions", {}).values():
                globs += within(path_globs(_hidden(nested(profile, "filesystem", {})), project), project)
        return globs


def _hidden(filesystem: Json) -> list[str]:
    """The paths that a permission profile hides. Names with a colon are the project's or the system's."""
    return [
        f"{'.' if root.startswith(':') else root}/{path}"
        for root, inside in filesystem.items()
        if root.endswith("_roots") or not root.startswith(":")
        for path, access in (inside if isinstance(inside, dict) else {"": inside}).items()
        if access in ("none", "deny")
    ]


def _result(event: Json, is_scripted: bool) -> Result:
    tool, given, response = event["tool_name"], event["tool_input"], event["tool_response"]
    transcript = _tail(event.get("transcript_path") or "")
    if tool == "Bash":
        called = b'"type":"CommandExecution","id":' + json.dumps(event["tool_use_id"]).encode()
        run = _last(transcript, called).get("item", {})
        result = Result(given["command"], run.get("aggregated_output") or response, code=run.get("exit_code"))
        # A slice replaces Codex's report of the exit code, so it must have one of its own. The response
        # is small when the model asked for little, or has already polled for most of the output.
        result.as_sent = response if result.code is not None and len(response.encode()) > SMALL else None
        spellings = (json.dumps(result.name, ensure_ascii=False), f"'{result.name}'", f"`{result.name}`")
        marks = [*spellings, str(run.get("process_id"))]
    else:
        data = response.get("structuredContent")  # which Codex sends in place of the text
        text = json.dumps(data, ensure_ascii=False) if data else text_of(response.get("content"))
        sent = ends_of(text, _HALF_SENT, _HALF_SENT)
        result, marks = tool_result(tool, given, text, response.get("isError"), sent), [f"{tool}("]
    if is_scripted and len(result.output) > SMALL:
        from ctxmode.agents.hosts.codex_scripts import only_prints

        if not only_prints(_last(transcript, b'"type":"custom_tool_call",').get("input", ""), marks):
            result.as_sent = None
    return result


def _tail(file: str) -> bytes:
    if not os.path.isfile(file):
        return b""
    with open(file, "rb") as transcript:
        transcript.seek(max(os.fstat(transcript.fileno()).st_size - _TRANSCRIPT_TAIL, 0))
        return transcript.read()


def _last(transcript: bytes, mark: bytes) -> Json:
    """The payload of the last whole line that holds the mark."""
    at = transcript.rfind(mark)
    start, end = transcript.rfind(b"\n", 0, at), transcript.find(b"\n", at)
    payload: Json = json.loads(transcript[start + 1 : end])["payload"] if min(at, start, end) >= 0 else {}
    return payload


HOST = Codex()

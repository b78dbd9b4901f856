"""Codex. Its hooks get no exit code and a cut output; its transcript has the code, and more of the output."""

import json
import os

from ctxmode.agents.hosts.host import SHORTENED_NOTICE, Host, Json, path_at
from ctxmode.agents.results import SMALL_BYTES, ToolResult, head_and_tail, mcp_result, text_of
from ctxmode.agents.session import AgentSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan
    from ctxmode.agents.proxying.routes import BaseUrl, Route

_TRANSCRIPT_TAIL_BYTES = 1 << 20
_SENT_AT_EACH_END = 6000  # characters, under the smallest of Codex's caps on an MCP result
_SCRIPT_RECALL = 'more: tools.mcp__ctxmode__slice({source: "HANDLE", lines: "A-B"})'
_TRUST_ADVICE = "Codex skips hooks until you trust them: start it, and approve ctxmode's in /hooks."
# Those that slice, and that enrol a session with the proxy: the event, its key, and a word of the command.
_NEEDED_HOOKS = (
    ("PostToolUse", "post_tool_use", " hook"),
    ("UserPromptSubmit", "user_prompt_submit", " history "),
)
_SERVER_KEYS = ("mcp_servers", "ctxmode")
# Codex gives a server only the variables that it names.
_SERVER_VARIABLES = ["CTXMODE_HOME", "CTXMODE_CONTEXT", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME"]


class Codex(Host):
    """OpenAI's agent."""

    name = "codex"
    program = "codex"
    project_folder = ".codex"
    settings_names = ("config.toml",)
    slice_tool = "mcp__ctxmode.slice"
    defers_tools = True

    def folder(self) -> "Path":
        return path_at("~/.codex", "CODEX_HOME")

    def system_folder(self) -> "Path":
        """Where an administrator's settings are."""
        if os.name == "nt":
            return path_at(os.environ["PROGRAMDATA"]) / "OpenAI" / "Codex"
        return path_at("/etc/codex")

    def settings_files(self, project: "Path") -> "list[Path]":
        system = self.system_folder()
        return [*super().settings_files(project), system / "config.toml", system / "requirements.toml"]

    def handle(self, event: Json, session: AgentSession) -> Json | None:
        if event["hook_event_name"] != "PostToolUse":
            return super().handle(event, session)
        if event["tool_name"] == "apply_patch":
            session.record_patch(event["tool_input"]["command"])
            return None
        is_from_script = event.get("tool_use_id", "").startswith("exec-")
        if is_from_script:
            session.recall = _SCRIPT_RECALL
        sliced = session.take_result(_result(event, is_from_script))
        if not sliced:
            return None
        if is_from_script:
            return {"decision": "block", "reason": f"{SHORTENED_NOTICE}\n{sliced}"}
        return {"continue": False, "stopReason": sliced}

    def fill_plan(self, plan: "Plan") -> None:
        hooks = plan.folder / "hooks.json"
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            plan.hook(hooks, event)
        plan.hook(hooks, "PostToolUse", matcher="^(Bash|apply_patch|mcp__.*)$")
        plan.hook(hooks, "PreToolUse", matcher="^Bash$")
        server = {**plan.server, "env_vars": _SERVER_VARIABLES}
        plan.set(plan.folder / "config.toml", _SERVER_KEYS, server)
        plan.notes.append(_TRUST_ADVICE)

    def base_url(self, project: "Path | None") -> "BaseUrl":
        from ctxmode.agents.hosts import base_urls
        from ctxmode.errors import BadInput

        if project:
            raise BadInput(
                "Codex takes its provider from your own settings. With --history, leave out --project."
            )
        return base_urls.codex(self.folder())

    def add_route(self, plan: "Plan", route: "Route") -> None:
        from ctxmode.agents.proxying.planning import BYPASS_VARIABLES, WEB_PROXY_VARIABLES, add_route

        add_route(plan, route, hooks=plan.folder / "hooks.json", environment=os.environ)
        # Our server may be what starts the proxy, which must reach the provider as Codex would.
        server = next(entry.value for entry in plan.entries if entry.path == _SERVER_KEYS)
        server["env_vars"] = [*_SERVER_VARIABLES, *WEB_PROXY_VARIABLES, *BYPASS_VARIABLES, "SSL_CERT_FILE"]

    def problems(self, project: "Path") -> list[str]:
        from ctxmode.agents.install.values import list_at, read_settings, table_at

        settings = list(self.settings(project).values())
        if any(table_at(values, "features").get("hooks") is False for values in settings):
            return ["hooks are turned off. Remove `hooks = false` under [features] in Codex's config.toml."]
        user_settings = settings[0]
        hook_states = table_at(user_settings, "hooks.state")
        for file in (self.folder() / "hooks.json", project / ".codex" / "hooks.json"):
            for event, key, mark in _NEEDED_HOOKS:
                for number, group in enumerate(list_at(read_settings(file), f"hooks.{event}")):
                    state = hook_states.get(f"{file}:{key}:{number}:0", {})
                    is_trusted = state.get("trusted_hash") and state.get("enabled", True)
                    if "ctxmode" in str(group) and mark in str(group) and not is_trusted:
                        return [_TRUST_ADVICE]
        return []

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.read_rules import path_globs, without_folders_around
        from ctxmode.agents.install.values import list_at, table_at

        globs = []
        for values in self.settings(project).values():
            # An administrator's rule, past which no profile can let the project back in.
            globs += path_globs(list_at(values, "permissions.filesystem.deny_read"), project)
            for profile in table_at(values, "permissions").values():
                hidden = path_globs(_hidden_paths(table_at(profile, "filesystem")), project)
                globs += without_folders_around(hidden, project)
        return globs


def _hidden_paths(filesystem: Json) -> list[str]:
    """The paths that a permission profile hides. Names with a colon are the project's or the system's."""
    paths = []
    for root, rules in filesystem.items():
        if root.startswith(":"):
            if not root.endswith("_roots"):
                continue
            root = "."
        if not isinstance(rules, dict):
            rules = {"": rules}
        paths += [f"{root}/{path}" for path, access in rules.items() if access in ("none", "deny")]
    return paths


def _result(event: Json, is_from_script: bool) -> ToolResult:
    transcript = _read_tail(event.get("transcript_path") or "")
    if event["tool_name"] == "Bash":
        call_id = json.dumps(event["tool_use_id"])
        execution = _last_payload(transcript, f'"type":"CommandExecution","id":{call_id}').get("item", {})
        result = _command_result(event, execution)
        # How a script can have written the command, or have polled its process.
        spellings = [json.dumps(result.name, ensure_ascii=False), f"'{result.name}'", f"`{result.name}`"]
        spellings.append(str(execution.get("process_id")))
    else:
        result = _mcp_result(event)
        spellings = [f"{result.name}("]
    if is_from_script and len(result.output) > SMALL_BYTES:
        from ctxmode.agents.hosts.codex_scripts import only_prints

        script = _last_payload(transcript, '"type":"custom_tool_call",').get("input", "")
        if not only_prints(script, spellings):
            result.as_sent = None
    return result


def _command_result(event: Json, execution: Json) -> ToolResult:
    response = event["tool_response"]
    output = execution.get("aggregated_output") or response
    result = ToolResult(event["tool_input"]["command"], output, code=execution.get("exit_code"))
    # A slice replaces Codex's report of the exit code, so it must have one of its own. The response
    # is small when the model asked for little, or has already polled for most of the output.
    if result.code is not None and len(response.encode()) > SMALL_BYTES:
        result.as_sent = response
    return result


def _mcp_result(event: Json) -> ToolResult:
    response = event["tool_response"]
    structured = response.get("structuredContent")  # which Codex sends in place of the text
    text = json.dumps(structured, ensure_ascii=False) if structured else text_of(response.get("content"))
    return mcp_result(
        event["tool_name"],
        event["tool_input"],
        text,
        failed=bool(response.get("isError")),
        as_sent=head_and_tail(text, _SENT_AT_EACH_END, _SENT_AT_EACH_END),
    )


def _read_tail(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _TRANSCRIPT_TAIL_BYTES, 0))
        return file.read()


def _last_payload(transcript: bytes, text: str) -> Json:
    """The payload of the last line that holds the text, if that line is whole."""
    found = transcript.rfind(text.encode())
    line_start = transcript.rfind(b"\n", 0, found)
    line_end = transcript.find(b"\n", found)
    if -1 in (found, line_start, line_end):
        return {}
    payload: Json = json.loads(transcript[line_start + 1 : line_end])["payload"]
    return payload


HOST = Codex()

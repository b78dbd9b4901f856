"""Claude Code. Hooks replace what succeeded; only its shell prefix can replace what failed."""

import json
import os

from ctxmode.agents.hooks import failed_command
from ctxmode.agents.hooks.session import Result, Session, tool_result
from ctxmode.agents.hosts.host import Host, Json, folder_at, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
_SHELLS = ("Bash", "PowerShell")
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode")
_MANAGED_NAMES = ("managed-settings.json", "managed-settings.d/*.json")


class ClaudeCode(Host):
    name, program, slice_tool = "claude-code", "claude", "mcp__ctxmode__slice"
    project_folder, settings_names = ".claude", ("settings.json", "settings.local.json")
    defers_tools = True

    def folder(self) -> "Path":
        return folder_at("~/.claude", "CLAUDE_CONFIG_DIR")

    def settings(self, project: "Path", *more: "Path") -> "dict[Path, Json]":
        managed = (one for base in _MANAGED for name in _MANAGED_NAMES for one in folder_at(base).glob(name))
        return super().settings(project, self.folder() / "remote-settings.json", *managed, *more)

    def locate(self, event: Json) -> tuple[str, str]:
        session, folder = super().locate(event)
        return session, event.get("project") or os.environ.get("CLAUDE_PROJECT_DIR") or folder

    def handle(self, event: Json, session: Session) -> Json | None:
        name = event["hook_event_name"]
        if "cursor_version" in event:
            return None  # Cursor also runs Claude Code's hooks
        if name == "Stop":
            failed_command.close_refused()
        elif name == "PostToolUseFailure":
            _failed(event, session)
        elif name == "PostToolUse" and (replaced := _succeeded(event, session)):
            return {"hookSpecificOutput": {"hookEventName": name, "updatedToolOutput": replaced}}
        return super().handle(event, session)

    def plan(self, plan: "Plan") -> None:
        settings = plan.folder / ("settings.local.json" if plan.project else "settings.json")
        tools = f"^({'|'.join(_SHELLS + _EDITS)}|mcp__(?!ctxmode__).*)$"
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            plan.hook(settings, event)
        plan.hook(settings, "PostToolUse", tools)
        plan.hook(settings, "PostToolUseFailure", tools)
        plan.hook(settings, "PreToolUse", "Bash")
        if obstacle := self._no_prefix(plan):
            plan.limits.append(f"Failing commands will not be sliced: {obstacle}.")
        else:
            plan.set(settings, ("env", _PREFIX), str(plan.launcher))
            plan.is_launcher_in_use = os.environ.get(_PREFIX) == str(plan.launcher)
            plan.farewell = "Until then, a Claude Code that is running cannot start commands."
        state = folder_at("~", "CLAUDE_CONFIG_DIR") / ".claude.json"
        scope = ("projects", plan.project.as_posix()) if plan.project else ()
        plan.set(state, (*scope, "mcpServers", "ctxmode"), {"type": "stdio", **plan.server})
        plan.notes.append(
            "Claude Code asks before it first uses a tool. To spare the prompts, allow "
            "mcp__ctxmode__slice and mcp__ctxmode__search in /permissions."
        )

    def _no_prefix(self, plan: "Plan") -> str:
        """Why the launcher cannot be the shell prefix, or ""."""
        from pathlib import Path

        from ctxmode.agents.hosts.rules import nested
        from ctxmode.connectors.access import Access

        launcher = plan.launcher
        if os.name == "nt" or " -" in str(launcher):
            return f"Claude Code cannot use {launcher} as a shell prefix"
        settings = self.settings(plan.project or plan.folder).values()
        environments = [os.environ, *(nested(values, "env", {}) for values in settings)]
        if any(one.get(_PREFIX, "") not in ("", str(launcher)) for one in environments):
            return f"you have a {_PREFIX} of your own"
        is_sandboxed = any(nested(values, "sandbox", {}).get("enabled") for values in settings)
        hidden = self.denied(plan.project or Path.cwd(), whole=True) if is_sandboxed else ()
        if Access(deny=tuple(hidden)).denies(launcher):
            return f"your sandbox may not read {launcher}"
        return ""

    def problems(self, project: "Path") -> list[str]:
        return [
            f"hooks are turned off. Remove {key} from {file}."
            for file, values in self.settings(project).items()
            for key in ("disableAllHooks", "allowManagedHooksOnly")
            if values.get(key)
        ]

    def denied(self, project: "Path", *, whole: bool = False) -> list[str]:
        from ctxmode.agents.hosts import rules

        globs = []
        for file, values in self.settings(project).items():
            is_nested = file.parent != self.folder() and file.parent.name in (".claude", "managed-settings.d")
            base = file.parent.parent if is_nested else file.parent
            for rule in rules.read_rules(values, "permissions.deny", "permissions.ask"):
                # `//` starts at the file system's root, and `/` at the settings' own project.
                roots = ["/"] if rule.startswith("//") else [*rules.project_folders(project), base]
                globs += [glob for root in roots for glob in rules.anchored(rule, root)]
            hidden = rules.path_globs(rules.nested(values, "sandbox.filesystem.denyRead", []), base)
            globs += hidden if whole else rules.within(hidden, project)
        return globs


def _succeeded(event: Json, session: Session) -> object:
    tool, given, response = event["tool_name"], event["tool_input"], event.get("tool_response")
    if tool in _EDITS:
        path = given.get("file_path") or given["notebook_path"]
        session.edited(path, given.get("old_string", ""), given.get("new_string", ""))
    if tool in _SHELLS:
        return _command(event, given, event["tool_response"], session)
    if not tool.startswith("mcp__"):
        return None
    text = text_of(response.get("content") if isinstance(response, dict) else response)
    saved = text.partition("\n")[0].partition("exceeds maximum allowed tokens. Output has been saved to ")[2]
    whole = _unwrapped(_saved(saved.removesuffix("."), event)) or text
    cut = session.took(tool_result(tool, given, whole, failed=False, as_sent=text))
    return cut and [{"type": "text", "text": cut}]


def _command(event: Json, given: Json, response: Json, session: Session) -> Json | None:
    text, file = response.get("stdout", ""), response.get("persistedOutputPath", "")
    if failed_command.close_call(event, session, text):
        return None
    is_running = given.get("run_in_background") or any(map(response.get, ("backgroundTaskId", "interrupted")))
    # A command such as grep is no failure to Claude Code when it exits 1.
    code = None if is_running or response.get("returnCodeInterpretation") else 0
    whole = _saved(file, event)
    result = Result(given["command"], whole or text, code=code, description=given.get("description", ""))
    if not (is_running or response.get("isImage") or (file and not whole)):
        result.as_sent = failed_command.as_sent(text, 0, file)
    kept = {key: value for key, value in response.items() if not key.startswith("persistedOutput")}
    return {**kept, "stdout": cut} if (cut := session.took(result)) else None


def _failed(event: Json, session: Session) -> None:
    tool, text = event["tool_name"], event.get("error", "")
    status, _, output = text.partition("\n")
    if failed_command.close_call(event, session, output) or event.get("is_interrupt") or tool in _EDITS:
        return
    if tool not in _SHELLS:
        session.took(Result(tool, text, is_shell=False, failed=True))
    elif (code := status.removeprefix("Exit code ")).isdigit():
        session.took(Result(event["tool_input"]["command"], output, code=int(code)))
    else:
        session.took(Result(event["tool_input"]["command"], text, failed=True))


def _saved(file: str, event: Json) -> bytes:
    """A result that Claude Code set aside. A server can forge the notice, so it must be this session's."""
    own = os.path.realpath(event.get("transcript_path") or "/-").removesuffix(".jsonl")
    if not (file and os.path.realpath(file).startswith(own + os.sep) and os.path.isfile(file)):
        return b""
    with open(file, "rb") as saved:
        return saved.read()


def _unwrapped(saved: bytes) -> str | bytes:
    """A result of several blocks is saved as their list, in which each text is one escaped line."""
    try:
        blocks = json.loads(saved) if saved.startswith(b'[\n  {\n    "type": "text"') else ()
        is_plain = all(set(block) == {"type", "text"} for block in blocks)
    except (ValueError, TypeError):
        return saved
    return (text_of(blocks) if is_plain else "") or saved


HOST = ClaudeCode()

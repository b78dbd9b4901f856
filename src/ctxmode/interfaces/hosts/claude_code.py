"""Claude Code. Hooks replace what succeeded; only its shell prefix can replace what failed."""

import json
import os
from contextlib import suppress

from ctxmode.interfaces.hosts import failed_command
from ctxmode.interfaces.hosts.host import Host, text_of
from ctxmode.interfaces.hosts.session import Result, Session, tool_result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.interfaces.hosts.host import Json
    from ctxmode.interfaces.hosts.plan import Plan

_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
_SHELLS = ("Bash", "PowerShell")
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode")


class ClaudeCode(Host):
    name, program, slice_tool = "claude-code", "claude", "mcp__ctxmode__slice"
    defers_tools = True

    def locate(self, event: "Json") -> tuple[str, str]:
        session, folder = super().locate(event)
        return session, event.get("project") or os.environ.get("CLAUDE_PROJECT_DIR") or folder

    def handle(self, event: "Json", session: Session) -> "Json | None":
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

    def plan(self, project: "Path | None") -> "Plan":
        from pathlib import Path

        from ctxmode.interfaces.hosts.plan import Plan

        # Even a project's launcher stays in the user's folder, where a sandboxed command cannot rewrite it.
        plan = Plan(self.name, Path(_folder(), "ctxmode.sh"))
        settings = project / ".claude/settings.local.json" if project else Path(_folder(), "settings.json")
        tools = f"^({'|'.join(_SHELLS + _EDITS)}|mcp__(?!ctxmode__).*)$"
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            plan.hook(settings, event, 10)
        plan.hook(settings, "PostToolUse", 10, tools)
        plan.hook(settings, "PostToolUseFailure", 10, tools)
        if os.name != "nt":
            plan.hook(settings, "PreToolUse", 10, "Bash", word="before")
        if obstacle := self._no_prefix(plan.launcher, project):
            plan.limits.append(f"Failing commands will not be sliced: {obstacle}.")
        else:
            plan.set(settings, ("env", _PREFIX), str(plan.launcher))
            plan.is_launcher_in_use = os.environ.get(_PREFIX) == str(plan.launcher)
            plan.farewell = "Until then, a Claude Code that is running cannot start commands."
        state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
        scope = ("projects", project.as_posix()) if project else ()
        plan.set(state, (*scope, "mcpServers", "ctxmode"), {"type": "stdio", **plan.server})
        plan.notes.append(
            "Claude Code asks before it first uses a tool. To spare the prompts, allow "
            "mcp__ctxmode__slice and mcp__ctxmode__search in /permissions."
        )
        return plan

    def _no_prefix(self, launcher: "Path", project: "Path | None") -> str:
        from pathlib import Path

        from ctxmode.connectors.access import Access
        from ctxmode.interfaces.hosts.rules import nested

        if os.name == "nt" or " -" in str(launcher):
            return f"Claude Code cannot use {launcher} as a shell prefix"
        environments = [os.environ, *(nested(values, "env", {}) for _, values in _settings(project))]
        if any(one.get(_PREFIX, "") not in ("", str(launcher)) for one in environments):
            return f"you have a {_PREFIX} of your own"
        sandboxed = any(nested(values, "sandbox", {}).get("enabled") for _, values in _settings(project))
        if sandboxed and Access(deny=tuple(self.denied(project or Path.cwd(), whole=True))).denies(launcher):
            return f"your sandbox may not read {launcher}"
        return ""

    def problems(self, project: "Path") -> list[str]:
        return [
            f"hooks are turned off. Remove {key} from the settings of {base}."
            for base, values in _settings(project)
            for key in ("disableAllHooks", "allowManagedHooksOnly")
            if values.get(key)
        ]

    def denied(self, project: "Path", *, whole: bool = False) -> list[str]:
        from ctxmode.interfaces.hosts.rules import anchored, nested, project_folders, read_rules, within

        globs = []
        for base, values in _settings(project):
            rules = nested(values, "permissions.deny", []) + nested(values, "permissions.ask", [])
            for rule in read_rules(rules):
                # `//` starts at the file system's root, and `/` at the settings' own project.
                roots = ["/"] if rule.startswith("//") else [*project_folders(project), base]
                globs += [glob for root in roots for glob in anchored(rule, root)]
            for path in map(str, nested(values, "sandbox.filesystem.denyRead", [])):
                hidden = anchored(path, "/" if path.startswith("/") else base)
                globs += hidden if whole else within(hidden, project)
        return list(dict.fromkeys(globs))


def _folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser(os.path.join("~", ".claude"))


def _settings(project: "Path | None") -> "list[tuple[Path, Json]]":
    """Each settings file's values, with the folder that its paths start from."""
    from pathlib import Path

    from ctxmode.interfaces.hosts.rules import project_folders, read_settings

    own = Path(_folder())
    files = [(own, own / "settings.json"), (own, own / "remote-settings.json")]
    for base in project_folders(project) if project else ():
        files += [(base, base / ".claude" / name) for name in ("settings.json", "settings.local.json")]
    for base in map(Path, _MANAGED):
        managed = (base / "managed-settings.json", *base.glob("managed-settings.d/*.json"))
        files += [(base, file) for file in managed]
    return [(base, read_settings(file)) for base, file in files]


def _succeeded(event: "Json", session: Session) -> object:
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


def _command(event: "Json", given: "Json", response: "Json", session: Session) -> "Json | None":
    text = response.get("stdout", "")
    if failed_command.close_call(event, session, text):
        return None
    is_running = (
        response.get("backgroundTaskId") or given.get("run_in_background") or response.get("interrupted")
    )
    # A command such as grep is no failure to Claude Code when it exits 1.
    code = None if is_running or response.get("returnCodeInterpretation") else 0
    whole = _saved(response.get("persistedOutputPath", ""), event)
    result = Result(given["command"], whole or text, code=code, description=given.get("description", ""))
    if not (is_running or response.get("isImage") or (response.get("persistedOutputPath") and not whole)):
        result.as_sent = failed_command.as_sent(text, 0, response.get("persistedOutputPath", ""))
    kept = {key: value for key, value in response.items() if not key.startswith("persistedOutput")}
    return {**kept, "stdout": cut} if (cut := session.took(result)) else None


def _failed(event: "Json", session: Session) -> None:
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


def _saved(file: str, event: "Json") -> bytes:
    """A result that Claude Code set aside. A server can forge the notice, so it must be this session's."""
    own = os.path.realpath(event.get("transcript_path") or "/-").removesuffix(".jsonl")
    if not (file and os.path.realpath(file).startswith(own + os.sep) and os.path.isfile(file)):
        return b""
    with open(file, "rb") as saved:
        return saved.read()


def _unwrapped(saved: bytes) -> str | bytes:
    """A result of several blocks is saved as their list, in which each text is one escaped line."""
    with suppress(ValueError, TypeError):
        if saved.startswith(b'[\n  {\n    "type": "text"') and set(map(len, blocks := json.loads(saved))) == {
            2
        }:
            return text_of(blocks) or saved
    return saved


HOST = ClaudeCode()

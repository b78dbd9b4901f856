"""Claude Code. Hooks replace what succeeded; only its shell can replace what failed."""

import json
import os

from ctxmode.agents.hosts import claude_code_prefix as prefix
from ctxmode.agents.hosts.host import Host, Json, path_at
from ctxmode.agents.results import (
    SMALL_BYTES,
    ToolResult,
    as_claude_code_sends,
    mcp_result,
    parse_exit_code,
    text_of,
)
from ctxmode.agents.session import AgentSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan
    from ctxmode.agents.proxying.routes import BaseUrl, Route

_PREFIX_VARIABLE = "CLAUDE_CODE_SHELL_PREFIX"
_SHELL_TOOLS = ("Bash", "PowerShell")
_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
MANAGED_FOLDERS = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    "C:/Program Files/ClaudeCode",
)
_MANAGED_NAMES = ("managed-settings.json", "managed-settings.d/*.json")
_SAVED_NOTICE = "exceeds maximum allowed tokens. Output has been saved to "
_SAVED_BLOCKS_START = b'[\n  {\n    "type": "text"'


class ClaudeCode(Host):
    """Anthropic's agent."""

    name = "claude-code"
    program = "claude"
    project_folder = ".claude"
    settings_names = ("settings.json", "settings.local.json")
    slice_tool = "mcp__ctxmode__slice"
    defers_tools = True

    def folder(self) -> "Path":
        return path_at("~/.claude", "CLAUDE_CONFIG_DIR")

    def settings_files(self, project: "Path") -> "list[Path]":
        remote = self.folder() / "remote-settings.json"
        return [*super().settings_files(project), remote, *self.managed_files()]

    def managed_files(self) -> "list[Path]":
        """An administrator's settings."""
        files: list[Path] = []
        for folder in MANAGED_FOLDERS:
            for pattern in _MANAGED_NAMES:
                files += path_at(folder).glob(pattern)
        return files

    def state_file(self) -> "Path":
        """Where it keeps the user's MCP servers, and what it knows of each project."""
        return path_at("~", "CLAUDE_CONFIG_DIR") / ".claude.json"

    def locate(self, event: Json) -> tuple[str, str]:
        session_id, cwd = super().locate(event)
        return session_id, event.get("project") or os.environ.get("CLAUDE_PROJECT_DIR") or cwd

    def handle(self, event: Json, session: AgentSession) -> Json | None:
        name = event["hook_event_name"]
        if "cursor_version" in event:
            return None  # Cursor also runs Claude Code's hooks
        if name == "PreToolUse" and os.name == "nt":
            prefix.open_call(event)
            return None
        if name == "SessionStart" and os.name == "nt":
            from ctxmode.agents.hosts.claude_code_trap import set_trap

            set_trap()
        elif name == "Stop":
            prefix.close_refused_calls()
        elif name == "PostToolUseFailure":
            _after_failure(event, session)
        elif name == "PostToolUse":
            replacement = _after_success(event, session)
            if replacement:
                return {"hookSpecificOutput": {"hookEventName": name, "updatedToolOutput": replacement}}
        return super().handle(event, session)

    def replace_failed_output(self, script: str, code: int) -> None:
        call = prefix.find_call(script)
        if call:
            prefix.replace_output(call, self.session(call.event), code)

    def fill_plan(self, plan: "Plan") -> None:
        settings = self._installed_file(plan.project)
        watched_tools = f"^({'|'.join(_SHELL_TOOLS + _EDIT_TOOLS)}|mcp__(?!ctxmode__).*)$"
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            plan.hook(settings, event)
        for event in ("PostToolUse", "PostToolUseFailure"):
            plan.hook(settings, event, matcher=watched_tools)
        if os.name == "nt":
            plan.hook(settings, "PreToolUse", matcher="Bash", command=plan.hook_command())
            plan.notes.append("Failing commands are sliced in its Bash tool, and not in its PowerShell tool.")
        else:
            plan.hook(settings, "PreToolUse", matcher="Bash")
            self._add_prefix(plan, settings)

        scope = ("projects", plan.project.as_posix()) if plan.project else ()
        plan.set(self.state_file(), (*scope, "mcpServers", "ctxmode"), {"type": "stdio", **plan.server})
        plan.notes.append(
            "Claude Code asks before it first uses a tool. To spare the prompts, allow "
            "mcp__ctxmode__slice and mcp__ctxmode__search in /permissions."
        )

    def base_url(self, project: "Path | None") -> "BaseUrl":
        from ctxmode.agents.hosts import base_urls

        return base_urls.claude_code(self._installed_file(project), self._layers(project), self.folder())

    def add_route(self, plan: "Plan", route: "Route") -> None:
        from ctxmode.agents.hosts import base_urls
        from ctxmode.agents.proxying.planning import add_route

        settings = self._installed_file(plan.project)
        variables = base_urls.claude_code_variables(self._layers(plan.project))
        add_route(plan, route, hooks=settings, environment=variables)

    def problems(self, project: "Path") -> list[str]:
        problems = []
        for file, values in self.settings(project).items():
            for key in ("disableAllHooks", "allowManagedHooksOnly"):
                if values.get(key):
                    problems.append(f"hooks are turned off. Remove {key} from {file}.")
        return problems

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.read_rules import without_folders_around

        hidden = without_folders_around(self._hidden_by_sandbox(project), project)
        return self._denied_by_permissions(project) + hidden

    def _installed_file(self, project: "Path | None") -> "Path":
        if project:
            return project / self.project_folder / "settings.local.json"
        return self.folder() / "settings.json"

    def _layers(self, project: "Path | None") -> list[Json]:
        """Its state and its settings, weakest first, as far as an install for this scope overrides them."""
        from ctxmode.agents.install.values import read_settings

        files = [self.state_file(), self._installed_file(None)]
        if project:
            files += [project / self.project_folder / name for name in self.settings_names]
        return [read_settings(file) for file in files]

    def _denied_by_permissions(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.read_rules import anchored_globs, project_folders, read_patterns

        globs = []
        for file, values in self.settings(project).items():
            for pattern in read_patterns(values, "permissions.deny", "permissions.ask"):
                # `//` starts at the file system's root, and `/` at the settings' own project.
                if pattern.startswith("//"):
                    globs += anchored_globs(pattern, "/")
                    continue
                for base in (*project_folders(project), self._base_of(file)):
                    globs += anchored_globs(pattern, base)
        return globs

    def _hidden_by_sandbox(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.read_rules import path_globs
        from ctxmode.agents.install.values import list_at

        globs = []
        for file, values in self.settings(project).items():
            globs += path_globs(list_at(values, "sandbox.filesystem.denyRead"), self._base_of(file))
        return globs

    def _base_of(self, settings_file: "Path") -> "Path":
        """The folder that a settings file's relative paths start from."""
        folder = settings_file.parent
        if folder != self.folder() and folder.name in (".claude", "managed-settings.d"):
            return folder.parent
        return folder

    def _add_prefix(self, plan: "Plan", settings: "Path") -> None:
        plan.extend_launcher("claude-code.sh", CALLS=prefix.calls_folder(), SMALL=str(SMALL_BYTES))
        obstacle = self._obstacle_to_prefix(plan)
        if obstacle:
            plan.limits.append(f"Failing commands will not be sliced: {obstacle}.")
        else:
            plan.set(settings, ("env", _PREFIX_VARIABLE), str(plan.launcher))
            plan.is_launcher_in_use = os.environ.get(_PREFIX_VARIABLE) == str(plan.launcher)
            plan.uninstall_note = "Until then, a Claude Code that is running cannot start commands."

    def _obstacle_to_prefix(self, plan: "Plan") -> str:
        """Why the launcher cannot be the shell prefix, or ""."""
        from pathlib import Path

        from ctxmode.agents.install.values import table_at
        from ctxmode.connectors.access import Access

        launcher = str(plan.launcher)
        if " -" in launcher:
            return f"Claude Code cannot use {launcher} as a shell prefix"
        settings = self.settings(plan.project or plan.folder).values()
        for environment in (os.environ, *(table_at(values, "env") for values in settings)):
            if environment.get(_PREFIX_VARIABLE, "") not in ("", launcher):
                return f"you have a {_PREFIX_VARIABLE} of your own"
        if any(table_at(values, "sandbox").get("enabled") for values in settings):
            project = plan.project or Path.cwd()
            hidden = (*self._denied_by_permissions(project), *self._hidden_by_sandbox(project))
            if Access(deny=hidden).denies(plan.launcher):
                return f"your sandbox may not read {launcher}"
        return ""


def _after_success(event: Json, session: AgentSession) -> object:
    """Returns what to send in place of the tool's response, if anything."""
    tool = event["tool_name"]
    arguments = event["tool_input"]
    if tool in _SHELL_TOOLS:
        return _after_command(event, session)
    if tool.startswith("mcp__"):
        return _after_mcp_call(event, session)
    if tool in _EDIT_TOOLS:
        path = arguments.get("file_path") or arguments["notebook_path"]
        session.record_edit(path, arguments.get("old_string", ""), arguments.get("new_string", ""))
    return None


def _after_command(event: Json, session: AgentSession) -> Json | None:
    arguments = event["tool_input"]
    response = event["tool_response"]
    stdout = response.get("stdout", "")
    if prefix.close_call(event, session, shown=stdout):
        return None
    saved_to = response.get("persistedOutputPath", "")
    saved = _read_saved(saved_to, event)
    result = ToolResult(arguments["command"], saved or stdout, description=arguments.get("description", ""))

    is_background = arguments.get("run_in_background") or response.get("backgroundTaskId")
    is_unfinished = is_background or response.get("interrupted")
    # A command such as grep is no failure to Claude Code when it exits 1.
    if not (is_unfinished or response.get("returnCodeInterpretation")):
        result.code = 0
    is_out_of_reach = saved_to and not saved
    if not (is_unfinished or is_out_of_reach or response.get("isImage")):
        result.as_sent = as_claude_code_sends(stdout, code=0, saved_to=saved_to)

    sliced = session.take_result(result)
    if not sliced:
        return None
    kept = {key: value for key, value in response.items() if not key.startswith("persistedOutput")}
    return {**kept, "stdout": sliced}


def _after_mcp_call(event: Json, session: AgentSession) -> list[Json] | None:
    response = event.get("tool_response")
    text = text_of(response.get("content") if isinstance(response, dict) else response)
    first_line = text.partition("\n")[0]
    saved_to = first_line.partition(_SAVED_NOTICE)[2].removesuffix(".")
    output = _unwrap_blocks(_read_saved(saved_to, event)) or text
    result = mcp_result(event["tool_name"], event["tool_input"], output, failed=False, as_sent=text)
    sliced = session.take_result(result)
    return [{"type": "text", "text": sliced}] if sliced else None


def _after_failure(event: Json, session: AgentSession) -> None:
    tool = event["tool_name"]
    error = event.get("error", "")
    status, _, output = error.partition("\n")
    if prefix.close_call(event, session, shown=output) or event.get("is_interrupt") or tool in _EDIT_TOOLS:
        return
    code = parse_exit_code(status.removeprefix("Exit code "))
    if tool not in _SHELL_TOOLS:
        result = ToolResult(tool, error, is_shell=False, failed=True)
    elif code is None:
        result = ToolResult(event["tool_input"]["command"], error, failed=True)
    else:
        result = ToolResult(event["tool_input"]["command"], output, code=code)
    session.take_result(result)


def _read_saved(path: str, event: Json) -> bytes:
    """A result that Claude Code set aside. A server can forge the notice, so it must be this session's."""
    transcript = event.get("transcript_path")
    if not (path and transcript and os.path.isfile(path)):
        return b""
    session_folder = os.path.realpath(transcript).removesuffix(".jsonl")
    if not os.path.realpath(path).startswith(session_folder + os.sep):
        return b""
    with open(path, "rb") as file:
        return file.read()


def _unwrap_blocks(saved: bytes) -> str | bytes:
    """A result of several blocks is saved as their list, in which each text is one escaped line."""
    if not saved.startswith(_SAVED_BLOCKS_START):
        return saved
    try:
        blocks = json.loads(saved)
        is_plain_text = all(set(block) == {"type", "text"} for block in blocks)
    except (ValueError, TypeError):
        return saved
    if not is_plain_text:
        return saved
    return text_of(blocks) or saved


HOST = ClaudeCode()

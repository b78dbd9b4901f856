"""What every host provides. Hooks load this and a host's module on each tool call, so both import late."""

import os

from ctxmode.agents.session import AgentSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from ctxmode.agents.install.plan import Plan
    from ctxmode.agents.proxying.routes import BaseUrl, Route

Json = dict[str, "Any"]

SHORTENED_NOTICE = "It ran; its result is shortened."
"""For a host that labels a replaced result as failed or blocked."""


class Host:
    """A coding agent. The defaults are what Claude Code and Codex have in common."""

    name = ""
    program = ""
    project_folder = ""
    """Where a project keeps its settings."""
    settings_names: tuple[str, ...] = ()
    request_event = "UserPromptSubmit"
    slice_tool = "slice"
    """Our `slice` tool, as this host names it to the model."""
    defers_tools = False
    """Whether it sends only an MCP tool's name, until the model asks for the definition."""

    def folder(self) -> "Path":
        """Where the user's settings are."""
        raise NotImplementedError

    def settings_files(self, project: "Path") -> "list[Path]":
        """The user's first, then the project's, then any others."""
        from ctxmode.agents.hosts.read_rules import project_folders

        folders = [self.folder()]
        folders += [folder / self.project_folder for folder in project_folders(project)]
        return [folder / name for folder in folders for name in self.settings_names]

    def settings(self, project: "Path") -> "dict[Path, Json]":
        """The values in each of its settings files."""
        from ctxmode.agents.install.values import read_settings

        return {file: read_settings(file) for file in self.settings_files(project)}

    def plan(self, project: "Path | None", *, history: bool | None = None) -> "Plan":
        """What installing changes.

        Args:
            project: The one project to install for, or None for the user.
            history: Whether to apply the `agent` mode to its requests. None leaves that as it is.

        Raises:
            BadInput: `history` cannot work with this host, or with its provider or log-in.
        """
        from ctxmode.agents.install.plan import Plan
        from ctxmode.agents.proxying.planning import route_for
        from ctxmode.agents.proxying.routes import route_in_use

        folder = project / self.project_folder if project else self.folder()
        # Even a project's launcher stays in the user's folder, where a sandboxed command cannot rewrite it.
        plan = Plan(host=self.name, project=project, folder=folder, launcher=self.folder() / "ctxmode.sh")
        self.fill_plan(plan)
        if plan.is_plugin:
            plan.has_history = plan.plugin_has_history() if history is None else history
        elif history is not False:
            route = route_in_use(self.folder(), project)
            if history:
                setting = self.base_url(project)
                is_current = route and route.keys == setting.keys
                route = route if is_current else route_for(self.folder(), setting)
            if route:
                plan.has_history = True
                self.add_route(plan, route)
        return plan

    def base_url(self, project: "Path | None") -> "BaseUrl":
        """The setting that would send its requests through our proxy.

        Raises:
            BadInput: There is none, or its provider or log-in cannot go through a proxy.
        """
        from ctxmode.errors import BadInput

        raise BadInput(f"--history is for claude-code, codex, opencode and pi. Leave it out for {self.name}.")

    def add_route(self, plan: "Plan", route: "Route") -> None:
        """Add what sends its requests through our proxy."""
        raise NotImplementedError

    def fill_plan(self, plan: "Plan") -> None:
        """Add this host's hooks and our MCP server."""
        raise NotImplementedError

    def locate(self, event: Json) -> tuple[str, str]:
        """The id of an event's session, and the folder that it started in."""
        return event.get("session_id") or "", event.get("cwd") or ""

    def session(self, event: Json) -> AgentSession:
        session_id, start_folder = self.locate(event)
        model = event.get("model_id") or event.get("model")
        return AgentSession(
            host=self.name,
            session_id=session_id,
            start_folder=start_folder,
            cwd=event.get("cwd") or "",
            model=model if isinstance(model, str) else "",
            slice_tool=self.slice_tool,
        )

    def handle(self, event: Json, session: AgentSession) -> Json | None:
        """Act on a hook's input, and return its output."""
        name = event["hook_event_name"]
        if name == "PreToolUse":  # the launcher passes on only a command that searches
            session.prepare_search()
        elif event.get("agent_id"):
            pass  # a subagent's task is not the user's request, and the session's brief is not for it
        elif name == "SessionStart":
            return added_context(name, session.brief_once(event.get("source")))
        elif name == "UserPromptSubmit":
            session.record_request(event["prompt"])
        elif name == "Stop":
            session.end_turn(event.get("last_assistant_message") or "")
        return None

    def replace_failed_output(self, script: str, code: int) -> None:
        """Slice a failed command's output in place, in a host that runs commands through our launcher."""

    def denied(self, project: "Path") -> list[str]:
        """Globs of the absolute paths that the host does not let a model read unasked."""
        return []

    def problems(self, project: "Path") -> list[str]:
        """What in the host's own settings keeps an installed ctxmode from working, and how to mend it."""
        return []


def added_context(event_name: str, text: str) -> Json | None:
    """The answer that adds text to the model's context, in Claude Code, Codex and Gemini CLI."""
    if not text:
        return None
    return {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}


def path_at(default: str, variable: str = "") -> "Path":
    """A host's folder or file, which an environment variable may move."""
    from pathlib import Path

    return Path(os.environ.get(variable) or default).expanduser()

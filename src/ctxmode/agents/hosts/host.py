"""What every host provides. Hooks load this and a host's module on each tool call, so both import late."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from ctxmode.agents.hooks.session import Session
    from ctxmode.agents.install.plan import Plan

Json = dict[str, "Any"]


class Host:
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

    def settings(self, project: "Path", *more: "Path") -> "dict[Path, Json]":
        """The values of each settings file: the user's first, then the project's, then any more."""
        from ctxmode.agents.hosts.rules import project_folders, read_settings

        folders = (self.folder(), *(folder / self.project_folder for folder in project_folders(project)))
        files = (*(folder / name for folder in folders for name in self.settings_names), *more)
        return {file: read_settings(file) for file in files}

    def plan(self, plan: "Plan") -> None:
        """Fill in what installing changes."""
        raise NotImplementedError

    def handle(self, event: Json, session: "Session") -> Json | None:
        """Act on a hook's input, and return its output. These events are Claude Code's and Codex's."""
        name = event["hook_event_name"]
        if name == "PreToolUse":  # the launcher passes on only a command that searches
            session.catch_up()
        elif event.get("agent_id"):
            pass  # a subagent's task is not the user's request, and the session's brief is not for it
        elif name == "SessionStart" and (text := session.started(event.get("source"))):
            return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
        elif name == "UserPromptSubmit":
            session.request(event["prompt"])
        elif name == "Stop":
            session.finish(event.get("last_assistant_message") or "")
        return None

    def denied(self, project: "Path") -> list[str]:
        """Globs of the absolute paths that the host does not let a model read unasked."""
        return []

    def problems(self, project: "Path") -> list[str]:
        """What in the host's own settings keeps an installed ctxmode from working, and how to mend it."""
        return []

    def locate(self, event: Json) -> tuple[str, str]:
        """The session's id, and the folder that it started in."""
        return event.get("session_id") or "", event.get("cwd") or ""


def folder_at(default: str, variable: str = "") -> "Path":
    """A host's folder, which an environment variable may move."""
    from pathlib import Path

    return Path(os.environ.get(variable) or default).expanduser()


def text_of(blocks: object) -> str:
    """An MCP result's text, or "" if it holds anything else: an image cannot be sliced."""
    if isinstance(blocks, str):
        return blocks
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        return ""
    texts = [(block.get("resource") or block).get("text") for block in blocks]
    return "\n".join(texts) if all(isinstance(text, str) for text in texts) else ""


def ends_of(text: str, first: int, last: int) -> str:
    """A text as a host cuts it: its first and last characters."""
    return text if len(text) <= first + last else f"{text[:first]}\n…\n{text[-last:]}"

"""An agent's session, and all that a hook can do with it in any host."""

import os

from ctxmode.agents.journal import Journal
from ctxmode.agents.results import SMALL_BYTES, ToolResult, describe_failure, handle_in_header
from ctxmode.settings import places
from ctxmode.store import inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxmode.agents.slicing import Slicer
    from ctxmode.workspace import Workspace

# Hosts deliver their own notices, such as a background command's end, as prompts.
_HOST_NOTICES = ("<task-notification>", "<system-reminder>")

_INDEXING_SECONDS = 5  # that a hook waits for the project's files


class AgentSession:
    """One conversation of one coding agent in one project. A small result never loads the store.

    Args:
        host: The agent's name, such as `codex`.
        session_id: The host's own id for the conversation.
        start_folder: Where the agent was started, which decides the project.
        cwd: Where its commands run now. By default, the project.
        model: The model's name, for the ledger.
        slice_tool: Our `slice` tool, as the host names it to the model.
    """

    def __init__(
        self,
        *,
        host: str,
        session_id: str,
        start_folder: str,
        cwd: str = "",
        model: str = "",
        slice_tool: str = "slice",
    ) -> None:
        self.host = host
        self.model = model
        self.project = places.project_root(start_folder or None)
        self.cwd = cwd or self.project
        self.workspace_folder = places.workspace_folder(self.project)
        self.journal = Journal(self.workspace_folder, session_id)
        self.recall = f'more: {slice_tool}(source="HANDLE", lines="A-B")'

    def open_workspace(self, location: str | None = None) -> "Workspace":
        from pathlib import Path

        from ctxmode.settings.files import Settings
        from ctxmode.workspace import Workspace

        workspace = Workspace(location, settings=Settings.load(Path(self.project)))
        return workspace.acting_for(recall=self.recall)

    def slicer(self, workspace: "Workspace") -> "Slicer":
        from ctxmode.agents.slicing import Slicer

        return Slicer(workspace, cwd=self.cwd, host=self.host, model=self.model)

    def brief(self, *, is_continued: bool) -> str:
        """The text to inject: a brief after a compaction or resume, and otherwise only pinned memories."""
        from ctxmode import memory
        from ctxmode.agents import brief, history, ledger

        with self.open_workspace() as workspace:
            history.catch_up(workspace)
            events = self.journal.events() if is_continued else []
            pinned = [kept for kept in memory.memories(workspace) if kept.pinned]
            text = brief.brief(events, pinned, self.recall)
            if text:
                what = "brief" if is_continued else "pinned memories"
                ledger.standing(workspace, what, text, host=self.host, model=self.model)
        return text

    def brief_once(self, reason: str | None) -> str:
        """`brief`, in a host that keeps what was injected: a compaction's brief is not given twice.

        Args:
            reason: Why the context starts: `startup`, `compact`, `resume` or `fork`.
        """
        if reason == "resume":
            events = self.journal.events()
            if events and events[-1]["kind"] == "compacted":
                return ""
        text = self.brief(is_continued=reason in ("compact", "resume", "fork"))
        if reason == "compact":
            self.journal.add("compacted", "")
        return text

    def record_request(self, text: str) -> None:
        if text.strip() and not text.lstrip().startswith(_HOST_NOTICES):
            self.journal.add("request", text)

    def record_edit(self, path: str, before: str = "", after: str = "") -> None:
        """Record a file's change. If it replaced some text, its first new line is quoted."""
        note = _first_new_line(before, after) if before else ""
        self._add_edit(path, note)

    def record_patch(self, patch: str) -> None:
        """Record the files of a patch in the `*** Update File:` format."""
        for section in patch.split("\n*** ")[1:]:
            heading, _, body = section.partition("\n")
            action, _, path = heading.partition(" File: ")
            if not path:
                continue
            added = "\n".join(line[1:] for line in body.splitlines() if line.startswith("+"))
            note = _first_new_line("", added) if action == "Update" else ""
            self._add_edit(path, note)

    def take_result(self, result: ToolResult) -> str | None:
        """Record a result, and return the slice to send in its place, if any."""
        if not result.is_shell and "ctxmode" in result.name:
            return None
        sliced = None
        if len(result.output) > SMALL_BYTES and result.as_sent is not None:
            with self.open_workspace() as workspace:
                sliced = self.slicer(workspace).slice(result, self.journal)
        if not sliced and result.code and result.output:  # a failure is worth finding again, however small
            inbox.drop(
                self.workspace_folder,
                cwd=self.cwd,
                command=result.name,
                exit_code=result.code,
                output=result.output,
            )
        if result.code == 0 and result.fails_behind_a_pipe():
            result.code = None
            result.failed = True
        handle = handle_in_header(sliced or "")
        if result.failed:
            self.record_failure(result.name, result.code, handle, describe_failure(result.output))
        elif result.is_shell or sliced:  # other MCP results are not worth an entry
            self.journal.add("command", result.name, code=result.code, handle=handle)
        return sliced

    def record_failure(self, name: str, code: int | None, handle: str, description: dict[str, str]) -> None:
        """Enter a failed command or tool in the journal, with what `describe_failure` says of its output."""
        self.journal.add("command", name, code=code, handle=handle, **description, failed=True)

    def end_turn(self, answer: str = "") -> None:
        """The agent has answered: make its turn searchable."""
        from ctxmode.agents import history

        if answer:
            self.journal.add("answer", answer)
        with self.open_workspace() as workspace:
            workspace.library.take_inbox()
            history.index(workspace, self.journal)

    def prepare_search(self) -> None:
        """A search is about to run, perhaps in a sandbox, where it could not write the index."""
        from ctxmode.agents import history

        with self.open_workspace() as workspace:
            history.catch_up(workspace)
            workspace.with_project().catch_up(_INDEXING_SECONDS)

    def _add_edit(self, path: str, note: str) -> None:
        relative = os.path.join(self.cwd, path).removeprefix(self.project + os.sep)
        self.journal.add("edit", relative, note=note)


def _first_new_line(before: str, after: str) -> str:
    old_lines = set(before.splitlines())
    for line in after.splitlines():
        if line.strip() and line not in old_lines:
            return line.strip()
    return ""

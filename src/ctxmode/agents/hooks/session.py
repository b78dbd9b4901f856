"""What a hook can do, in any host. A small result loads neither the store nor the tokenizer."""

import json
import os
import re

from ctxmode.agents.failures import cause_of, fails_behind_a_pipe
from ctxmode.agents.hosts.host import Host, Json
from ctxmode.agents.journal import Journal
from ctxmode.settings import places
from ctxmode.store import inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

SMALL = 4000
"""Bytes of a result that pass whatever the settings say."""


class Result:
    """What a shell command or an MCP tool returned."""

    def __init__(
        self,
        name: str,
        output: str | bytes,
        *,
        is_shell: bool = True,
        code: int | None = None,
        failed: bool = False,
        description: str = "",
        as_sent: str | None = None,
    ) -> None:
        self.name, self.is_shell, self.description = name, is_shell, description
        self.output = output.encode("utf-8", "replace") if isinstance(output, str) else output
        self.code, self.failed = code, failed or bool(code)
        self.as_sent = as_sent
        """What the host would send after its own cuts; None if it does not let us replace the result."""


def tool_result(tool: str, given: object, text: str | bytes, failed: object, as_sent: str | None) -> Result:
    """An MCP tool's result. Its arguments say what was wanted."""
    wanted = json.dumps(given, ensure_ascii=False)[:500]
    return Result(tool, text, is_shell=False, failed=bool(failed), description=wanted, as_sent=as_sent)


class Session:
    def __init__(self, host: Host, event: Json) -> None:
        session, start = host.locate(event)
        self.host, self.project = host, places.project_root(start or None)
        self.cwd = event.get("cwd") or self.project
        self.model = model if isinstance(model := event.get("model_id") or event.get("model"), str) else ""
        self.folder = places.workspace_folder(self.project)
        self.journal = Journal(self.folder, session)
        self.recall = f'more: {host.slice_tool}(source="HANDLE", lines="A-B")'

    def workspace(self, location: str | None = None) -> "Workspace":
        from pathlib import Path

        from ctxmode.settings.files import Settings
        from ctxmode.workspace import Workspace

        return Workspace(location, settings=Settings.load(Path(self.project))).acting_for(recall=self.recall)

    def start(self, is_continued: bool) -> str:
        """The text to inject: a brief after a compaction or resume, and otherwise only pinned memories."""
        from ctxmode import memory
        from ctxmode.agents import brief, history, ledger

        with self.workspace() as workspace:
            history.catch_up(workspace, self.folder)
            pinned = [kept for kept in memory.memories(workspace) if kept.pinned]
            if text := brief.brief(self.journal.events() if is_continued else [], pinned, self.recall):
                what = "brief" if is_continued else "pinned memories"
                ledger.standing(workspace, what, text, self.host.name, self.model)
        return text

    def started(self, source: str | None) -> str:
        """`start`, in a host that keeps what was injected: a compaction's brief is not given twice."""
        if source == "resume" and [event["kind"] for event in self.journal.events()[-1:]] == ["compacted"]:
            return ""
        text = self.start(source in ("compact", "resume", "fork"))
        if source == "compact":
            self.journal.add("compacted", "")
        return text

    def request(self, text: str) -> None:
        # Hosts deliver their own notices, such as a background command's end, as prompts.
        if text.strip() and not text.lstrip().startswith(("<task-notification>", "<system-reminder>")):
            self.journal.add("request", text)

    def edited(self, path: str, before: str = "", after: str = "") -> None:
        old = set(before.splitlines())
        note = next((line.strip() for line in after.splitlines() if line.strip() and line not in old), "")
        shown = os.path.join(self.cwd, path).removeprefix(self.project + os.sep)
        self.journal.add("edit", shown, note=note if before else "")

    def patched(self, patch: str) -> None:
        """Record the files of a patch in the `*** Update File:` format."""
        for part in patch.split("\n*** ")[1:]:
            head, _, body = part.partition("\n")
            if path := head.partition(" File: ")[2]:
                added = (line[1:] for line in body.splitlines() if line.startswith("+"))
                self.edited(path, "\n" if head.startswith("Update") else "", "\n".join(added))

    def finish(self, answer: str = "") -> None:
        """The agent's turn is over: make it searchable."""
        from ctxmode.agents import history

        if answer:
            self.journal.add("answer", answer)
        with self.workspace() as workspace:
            workspace.library.take_inbox()
            history.index(workspace, self.journal)

    def catch_up(self) -> None:
        """A search is about to run, perhaps in a sandbox, where it could not write the index."""
        from ctxmode.agents import history

        with self.workspace() as workspace:
            history.catch_up(workspace, self.folder)
            workspace.index.catch_up()

    def took(self, result: Result) -> str | None:
        """Record a result, and return the slice to send in its place, if any."""
        if not result.is_shell and "ctxmode" in result.name:
            return None
        cut = None
        if len(result.output) > SMALL and result.as_sent is not None:
            from ctxmode.agents.hooks import slicing

            with self.workspace() as workspace:
                cut = slicing.cut(workspace, self, result)
        if not cut and result.code and result.output:  # a failure is worth finding again, however small
            inbox.drop(self.folder, self.cwd, result.name, result.code, result.output)
        if result.code == 0 and fails_behind_a_pipe(result.name, result.output):
            result.code, result.failed = None, True
        self.note(result, cut)
        return cut

    def note(self, result: Result, cut: str | None) -> None:
        if result.is_shell or result.failed or cut:
            shown = cut or result.output[-100_000:].decode("utf-8", "replace")
            failure = {"failed": True, "cause": cause_of(shown)} if result.failed else {}
            self.journal.add("command", result.name, code=result.code, handle=handle_in(cut or ""), **failure)


def handle_in(cut: str) -> str:
    """The handle that a slice's first line names."""
    head = cut.partition("\n")[0]
    is_header = head.startswith("[") and head.endswith("]")
    return "".join(re.findall(r"ctx:[a-z0-9]{11}", head)[-1:]) if is_header else ""

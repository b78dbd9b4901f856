"""When a source is removed, deletes what journals, turns, the inbox and the ledger hold of it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from ctxmode import memory
from ctxmode.agents import history, hook, ledger
from ctxmode.agents.journal import Event, Journal, all_journals, masked_field
from ctxmode.masking.secrets import mask_secrets
from ctxmode.sources.ingest import HANDLE
from ctxmode.sources.library import run_metadata
from ctxmode.store import inbox
from ctxmode.types import Capture
from ctxmode.workspace import Workspace

_QUOTING_FIELDS = ("cause", "note")
_CAUSE_SEPARATOR = " | "
_COMPARED_CHARACTERS = 200  # of a line, as a cause quotes no more
_READ_AT_ONCE = 64  # sources


def forget(workspace: Workspace, handles: Sequence[str]) -> None:
    """The entry point of `ctxmode.traces`. The sources can still be read, and the caller purges the index."""
    folders = _agent_folders(workspace)
    journals = [journal for folder in folders for journal in all_journals(folder)]
    orphan_turns = _turns_without_journal(workspace, journals)

    removed = _Removed(workspace, handles, _all_quotes(journals, orphan_turns))
    for journal in journals:
        _scrub_journal(workspace, journal, removed)
    for turn in orphan_turns:
        _scrub_orphan_turn(workspace, turn, removed)
    for folder in folders:
        _scrub_inbox(workspace, folder, removed)
    _scrub_hook_failure(removed)
    ledger.forget(workspace, handles)
    memory.forget_removed(workspace, removed.origins)


def forget_all(workspace: Workspace) -> None:
    """Delete every journal. Tenants and other stores have none."""
    if workspace.library.inbox_folder:
        history.forget_all(workspace)


class _Removed:
    """What is being removed, and which of `quotes` are lines of it."""

    def __init__(self, workspace: Workspace, handles: Sequence[str], quotes: set[str]) -> None:
        self.handles = set(handles)
        self.origins: dict[str, list[str]] = {}
        """Each with its handles."""
        self.commands: set[str] = set()
        self._lines: set[str] = set()
        for start in range(0, len(handles), _READ_AT_ONCE):
            sources = workspace.store.sources.get(handles[start : start + _READ_AT_ONCE])
            for handle, source in sources.items():
                origin = source.metadata.origin
                self.origins.setdefault(origin, []).append(handle)
                if origin.startswith("run:"):
                    self.commands.add(masked_field(source.metadata.name))
                if quotes and not origin.startswith(history.TURN_ORIGIN):
                    # A journal is masked even where the workspace is not.
                    lines = mask_secrets(source.text).splitlines()
                    self._lines |= quotes.intersection(map(_comparable, lines))

    def is_quoted_in(self, field: str) -> bool:
        return not self._lines.isdisjoint(_quotes_in(field))

    def is_named_in(self, text: str) -> bool:
        return not self.handles.isdisjoint(HANDLE.findall(text))


def _agent_folders(workspace: Workspace) -> set[str]:
    """Where hooks write: the project's folder, which is the store's unless the settings move the store."""
    folders = (workspace.store.folder, workspace.library.inbox_folder)
    return {os.path.realpath(folder) for folder in folders if folder}


def _turns_without_journal(workspace: Workspace, journals: list[Journal]) -> list[Capture]:
    """The latest version of each. They were imported, or have outlasted their journal."""
    sources = workspace.store.sources
    handles = set(sources.handles(history.TURN_ORIGIN, prefix=True))
    for journal in journals:
        handles -= set(sources.handles(history.turn_origin(journal, ""), prefix=True))
    turns = []
    for handle, source in sources.get(list(handles)).items():
        (latest,) = sources.versions(source.metadata.origin, 1)
        if handle == latest.handle:
            turns.append(Capture(source.content, source.metadata))
    return turns


def _all_quotes(journals: list[Journal], orphan_turns: list[Capture]) -> set[str]:
    """Every line that may have been copied from some source."""
    fields = []
    for journal in journals:
        for event in journal.events():
            fields += [event[name] for name in _QUOTING_FIELDS if name in event]
    for turn in orphan_turns:
        for line in turn.content.decode().split("\n"):
            fields += history.details_in(line)
    return {quote for field in fields for quote in _quotes_in(field)}


def _quotes_in(field: str) -> list[str]:
    """A cause joins lines with a separator that a line can hold too, so any run of its parts may be one."""
    parts = field.split(_CAUSE_SEPARATOR)
    runs = [parts[start:end] for start, end in combinations(range(len(parts) + 1), 2)]
    quotes = [_comparable(_CAUSE_SEPARATOR.join(run)) for run in runs]
    return list(filter(None, quotes))


def _comparable(line: str) -> str:
    return line.strip()[:_COMPARED_CHARACTERS].rstrip()


def _scrub_journal(workspace: Workspace, journal: Journal, removed: _Removed) -> None:
    events = journal.events()
    scrubbed = []
    for number, span in enumerate(history.turns(events), 1):
        origin = history.turn_origin(journal, number)
        if origin in removed.origins:
            turn = [_blank(event) for event in events[span]]
        else:
            turn = [_scrub_event(event, removed) for event in events[span]]
        if turn != events[span]:
            _replace_turn(workspace, history.turn_capture(journal, number, turn), removed)
        scrubbed += turn
    if scrubbed != events:
        journal.shorten(scrubbed)


def _scrub_event(event: Event, removed: _Removed) -> Event:
    """A removed output's own event goes whole, and any other loses what it quotes."""
    quoting = [name for name in _QUOTING_FIELDS if removed.is_quoted_in(event.get(name, ""))]
    if "handle" in event:
        is_its_event = event["handle"] in removed.handles
    else:
        is_its_event = bool(quoting) and event["text"] in removed.commands
    if is_its_event:
        return _blank(event)
    return {name: value for name, value in event.items() if name not in quoting}


def _blank(event: Event) -> Event:
    """It keeps its place, as turns are numbered and events counted."""
    return {"at": event["at"], "kind": event["kind"], "text": ""}


def _scrub_orphan_turn(workspace: Workspace, turn: Capture, removed: _Removed) -> None:
    lines = turn.content.decode().split("\n")
    kept = []
    for line in lines:
        details = history.details_in(line)
        if not any(removed.is_named_in(detail) or removed.is_quoted_in(detail) for detail in details):
            kept.append(line)
    if kept != lines and turn.metadata.origin not in removed.origins:
        _replace_turn(workspace, Capture("\n".join(kept).encode(), turn.metadata), removed)


def _replace_turn(workspace: Workspace, turn: Capture, removed: _Removed) -> None:
    """Put a turn in place of all its stored versions, if it has any."""
    sources = workspace.store.sources
    versions = set(sources.handles(turn.metadata.origin)) - removed.handles
    sources.delete(list(versions))
    if versions and turn.content:
        sources.put([workspace.library.prepare(turn)])


def _scrub_inbox(workspace: Workspace, folder: str, removed: _Removed) -> None:
    """The same output may be waiting again, and would come back under the same handle."""
    for file, cwd, command, exit_code, output in inbox.waiting(folder):
        handles = removed.origins.get(run_metadata(cwd, command, exit_code).origin, [])
        if output in map(workspace.store.sources.original, handles):
            Path(file).unlink(missing_ok=True)


def _scrub_hook_failure(removed: _Removed) -> None:
    file = Path(hook.failure_file())
    with suppress(FileNotFoundError):
        reason = file.read_text("utf-8")
        if removed.is_named_in(reason) or any(command in reason for command in removed.commands):
            file.unlink()

"""Makes sessions searchable, as kind=memory. A turn is one text: a request, and all that followed it."""

import os
import time
from contextlib import suppress
from datetime import date
from itertools import pairwise
from pathlib import Path

from ctxmode.agents.journal import Event, Journal, all_journals, status_of
from ctxmode.errors import NotFound
from ctxmode.settings import places
from ctxmode.sources.library import Retention
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.types import Capture, Metadata
from ctxmode.workspace import Workspace

TURN_ORIGIN = "text:session:"
"""How each turn's origin starts."""
_DETAIL_SEPARATOR = " · "
_VERBS = {"request": "User:", "answer": "Agent:", "edit": "Edited", "command": "Ran"}


def index(workspace: Workspace, journal: Journal) -> None:
    """Store the turns that are new, or have grown, since the last time."""
    events = journal.events()
    count_file = Path(journal.indexed_file)
    indexed = int(count_file.read_text() or 0) if count_file.exists() else 0
    if len(events) == indexed:
        return
    captures = []
    for number, turn in enumerate(turns(events), 1):
        if turn.stop > indexed and any(event["text"] for event in events[turn]):
            captures.append(turn_capture(journal, number, events[turn]))
    workspace.store.sources.put_all(map(workspace.library.prepare, captures))
    count_file.write_text(str(len(events)))


def catch_up(workspace: Workspace) -> None:
    """Index what sessions left when they ended abruptly, and delete the journals that are past retention."""
    retention = workspace.settings.section("retention", Retention)
    oldest = time.time() - retention.days * SECONDS_A_DAY
    for journal in all_journals(_folder(workspace)):
        with suppress(FileNotFoundError):  # another session is doing the same
            changed = os.path.getmtime(journal.file)
            if changed < oldest:
                journal.delete()
            elif (
                not os.path.exists(journal.indexed_file) or os.path.getmtime(journal.indexed_file) <= changed
            ):
                index(workspace, journal)


def forget(workspace: Workspace, session_id: str) -> None:
    """Delete a session's journal and its turns.

    Raises:
        NotFound: It has neither.
    """
    journal = Journal(_folder(workspace), session_id)
    had_journal = journal.delete()
    workspace.library.sent.forget_session(journal.session_id)
    handles = workspace.store.sources.handles(turn_origin(journal, ""), prefix=True)
    if not workspace.erase(handles) and not had_journal:
        raise NotFound(f"No session:{session_id} in this workspace. `ctxmode memory search` shows their ids.")


def forget_all(workspace: Workspace) -> None:
    """Delete every session's journal."""
    for journal in all_journals(_folder(workspace)):
        journal.delete()


def turns(events: list[Event]) -> list[slice]:
    """Where each turn is among a journal's events."""
    starts = [at for at, event in enumerate(events) if at == 0 or event["kind"] == "request"]
    return [slice(start, end) for start, end in pairwise([*starts, len(events)])]


def turn_origin(journal: Journal, number: int | str) -> str:
    return f"{TURN_ORIGIN}{journal.session_id}:{number}"


def turn_capture(journal: Journal, number: int, events: list[Event]) -> Capture:
    day = date.fromtimestamp(events[0]["at"]).isoformat()
    metadata = Metadata(
        origin=turn_origin(journal, number),
        kind="memory",
        title=f"Session, {day}",
        fields={"date": day, "type": "session", "session": journal.session_id},
    )
    lines = [_describe(event) for event in events if event["text"]]
    return Capture("\n".join(lines).encode(), metadata)


def details_in(line: str) -> list[str]:
    """What a line of a turn says of its command or edit: the status, cause, note or handle."""
    return line.split(_DETAIL_SEPARATOR)[1:]


def _describe(event: Event) -> str:
    verb = _VERBS.get(event["kind"], "")
    details = (status_of(event), event.get("cause"), event.get("note"), event.get("handle"))
    return _DETAIL_SEPARATOR.join([f"{verb} {event['text']}", *filter(None, details)])


def _folder(workspace: Workspace) -> str:
    return places.workspace_folder(str(workspace.settings.project))

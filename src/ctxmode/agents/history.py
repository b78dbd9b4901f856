"""Makes sessions searchable, as kind=memory: one text for each request and all that followed it."""

import os
import shutil
import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from ctxmode.agents.journal import Event, Journal, status_of
from ctxmode.sources.library import Retention
from ctxmode.types import Capture, Metadata
from ctxmode.workspace import Workspace


def index(workspace: Workspace, journal: Journal) -> None:
    """Store the turns that are new, or have grown, since the last time."""
    mark, events = Path(journal.file + ".indexed"), journal.events()
    done = int(mark.read_text() or 0) if mark.exists() else 0
    if len(events) == done:
        return
    starts = [at for at, event in enumerate(events) if at == 0 or event["kind"] == "request"]
    turns = (
        _turn(journal.session, number, events[start:end])
        for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(events)], strict=True), 1)
        if end > done
    )
    workspace.store.sources.put_all(map(workspace.library.prepare, turns))
    mark.write_text(str(len(events)))


def catch_up(workspace: Workspace, workspace_folder: str) -> None:
    """Index what sessions left when they ended abruptly, and delete the journals that are past retention."""
    oldest = time.time() - workspace.settings.section("retention", Retention).days * 86400
    for file in Path(workspace_folder, "sessions").glob("*.jsonl"):
        journal, mark = Journal(workspace_folder, file.stem), Path(f"{file}.indexed")
        with suppress(FileNotFoundError):  # another session is doing the same
            if (changed := file.stat().st_mtime) < oldest:
                _delete(journal)
            elif not mark.exists() or mark.stat().st_mtime <= changed:
                index(workspace, journal)


def forget(workspace: Workspace, journal: Journal) -> bool:
    """Delete a session's journal and its turns. Returns whether there was anything."""
    turns = workspace.erase(workspace.store.sources.handles(f"text:session:{journal.session}:", prefix=True))
    return _delete(journal) or turns > 0


def forget_all(workspace_folder: str) -> None:
    """Delete every session's journal."""
    with suppress(FileNotFoundError):
        shutil.rmtree(Path(workspace_folder, "sessions"))


def _delete(journal: Journal) -> bool:
    existed = os.path.exists(journal.file)
    for suffix in ("", ".indexed", ".owed", ".seen"):
        Path(journal.file + suffix).unlink(missing_ok=True)
    return existed


def _turn(session: str, number: int, events: list[Event]) -> Capture:
    day = date.fromtimestamp(events[0]["at"]).isoformat()
    origin, title = f"text:session:{session}:{number}", f"Session, {day}"
    metadata = Metadata("", origin, "memory", title, {"date": day, "type": "session", "session": session})
    return Capture("\n".join(_line(event) for event in events if event["text"]).encode(), metadata)


def _line(event: Event) -> str:
    verb = {"request": "User:", "answer": "Agent:", "edit": "Edited", "command": "Ran"}.get(event["kind"], "")
    details = (status_of(event), event.get("cause"), event.get("note"), event.get("handle"))
    return " · ".join([f"{verb} {event['text']}", *filter(None, details)])

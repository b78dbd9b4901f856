"""Decisions and facts that outlast a session. Search finds the current ones, as kind=memory."""

import os
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, json

from ctxmode.errors import BadInput, Conflict, NotFound, TooLarge
from ctxmode.masking.secrets import mask_secrets
from ctxmode.store.records import Write
from ctxmode.text.decoding import valid
from ctxmode.workspace import Workspace

MAX_CHARACTERS = 10_000
TYPES = ("fact", "decision")
_SPACE = "memory"
_TEXT_PREFIX = "memory:"  # before a memory's id, in the id of its searchable text
_LONGEST_QUOTED = 80


class Memory(Struct):
    """A fact or a decision. It is stored, so fields are only ever added."""

    id: str
    text: str
    at: str
    """When it was kept, in ISO 8601."""
    type: str = "fact"
    pinned: bool = False
    """Whether every session starts with it."""
    by: str = "user"
    """`user` or `agent`."""
    superseded_by: str = ""

    @property
    def date(self) -> str:
        return self.at.partition("T")[0]


def keep(workspace: Workspace, text: str, type: str = "fact", pinned: bool = False) -> Memory:
    """Keep a memory. Keeping the same words again updates the first, and leaves it pinned if it was.

    Args:
        workspace: Where to keep it.
        text: Its words. Secrets in them are masked.
        type: `fact` or `decision`.
        pinned: Whether every session starts with it.

    Raises:
        BadInput: The text is empty or too long, or the type is unknown.
    """
    memory = _new_memory(workspace, text, type=type, pinned=pinned)
    for existing in memories(workspace):
        if existing.text == memory.text:
            memory.id = existing.id
            memory.at = existing.at
            memory.pinned = pinned or existing.pinned
            break
    _save(workspace, memory)
    return memory


def supersede(workspace: Workspace, id: str, text: str, pinned: bool | None = None) -> Memory:
    """Replace a memory. The old one leaves search and briefs, and stays in the history.

    Args:
        workspace: Where it is kept.
        id: The old memory's.
        text: The new one's words.
        pinned: By default, as the old one was.

    Raises:
        BadInput: The text is empty or too long.
        NotFound: There is no such memory.
        Conflict: It has been superseded already.
    """
    old, version = _load(workspace, id)
    if pinned is None:
        pinned = old.pinned
    new = _new_memory(workspace, text, type=old.type, pinned=pinned)
    if old.superseded_by:
        raise _already_superseded(old.id, by=old.superseded_by)
    old.superseded_by = new.id
    (was_written,) = workspace.store.records.put(Write(_SPACE, old.id, json.encode(old), expect=version))
    if not was_written:
        raise _already_superseded(old.id, by="another")
    _save(workspace, new)
    workspace.remove(_TEXT_PREFIX + old.id)
    return new


def forget(workspace: Workspace, id: str) -> Memory:
    """Delete a memory, and the ones that it superseded. Returns what it was.

    Raises:
        NotFound: There is no such memory.
    """
    memory, _ = _load(workspace, id)
    workspace.remove(_TEXT_PREFIX + memory.id)
    _delete_with_history(workspace, memory.id)
    workspace.store.reclaim(files_only=True)
    return memory


def forget_removed(workspace: Workspace, origins: Iterable[str]) -> None:
    """Delete the current memories whose searchable texts have these origins, and are being removed."""
    prefix = f"text:{_TEXT_PREFIX}"
    ids = {origin.removeprefix(prefix) for origin in origins if origin.startswith(prefix)}
    if not ids:
        return
    for memory in memories(workspace):
        if memory.id in ids:
            _delete_with_history(workspace, memory.id)


def memories(workspace: Workspace, superseded: bool = False) -> list[Memory]:
    """The current memories, oldest first; with `superseded`, their history too."""
    found = [json.decode(record.value, type=Memory) for record in workspace.store.records.scan(_SPACE)]
    if not superseded:
        found = [memory for memory in found if not memory.superseded_by]
    return sorted(found, key=lambda memory: datetime.fromisoformat(memory.at))


def _new_memory(workspace: Workspace, text: str, *, type: str, pinned: bool) -> Memory:
    if type not in TYPES:
        raise BadInput(f"A memory's type is fact or decision, not {type!r}.")
    if not text.strip():
        raise BadInput("A memory cannot be empty. Give its text.")
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(
            f"A memory holds up to {MAX_CHARACTERS} characters. Keep a document with `ctxmode add`."
        )
    return Memory(
        id="m" + os.urandom(4).hex(),
        text=mask_secrets(valid(text.strip())),
        at=datetime.now().astimezone().isoformat(),
        type=type,
        pinned=pinned,
        by="user" if workspace.access.is_owner else "agent",
    )


def _save(workspace: Workspace, memory: Memory) -> None:
    workspace.store.records.put(Write(_SPACE, memory.id, json.encode(memory)))
    searchable = {
        "id": _TEXT_PREFIX + memory.id,
        "kind": "memory",
        "text": memory.text,
        "title": f"{memory.type.title()}, {memory.date}",
        "fields": {"date": memory.date, "type": memory.type},
    }
    workspace.add_texts([searchable])


def _delete_with_history(workspace: Workspace, id: str) -> None:
    for earlier in memories(workspace, superseded=True):
        if earlier.superseded_by == id:
            _delete_with_history(workspace, earlier.id)
    workspace.store.records.delete(_SPACE, id)


def _load(workspace: Workspace, id: str) -> tuple[Memory, int]:
    """A memory, and its record's version."""
    key = id.removeprefix(_TEXT_PREFIX)
    record = workspace.store.records.get(_SPACE, key) if key.isalnum() else None
    if record is None:
        raise NotFound(
            f"No memory {id[:_LONGEST_QUOTED]} in this workspace. `ctxmode memory list` shows their ids."
        )
    return json.decode(record.value, type=Memory), record.version


def _already_superseded(id: str, by: str) -> Conflict:
    return Conflict(f"Memory {id} is already superseded by {by}. Supersede that one.")

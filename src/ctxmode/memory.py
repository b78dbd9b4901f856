"""Decisions and facts that outlast a session. Search finds the current ones, as kind=memory."""

import os
from datetime import datetime

from msgspec import Struct, json

from ctxmode.errors import BadInput, Conflict, NotFound, TooLarge
from ctxmode.masking.secrets import mask_secrets
from ctxmode.store.records import Write
from ctxmode.text.decoding import valid
from ctxmode.workspace import Workspace

_SPACE = "memory"
MAX_CHARACTERS = 10_000
TYPES = ("fact", "decision")


class Memory(Struct):
    id: str
    text: str
    at: str
    """When it was kept, in ISO 8601."""
    type: str = "fact"
    pinned: bool = False
    """Whether every session starts with it."""
    by: str = "user"
    superseded_by: str = ""

    @property
    def date(self) -> str:
        return self.at[:10]


def keep(workspace: Workspace, text: str, type: str = "fact", pinned: bool = False) -> Memory:
    """Keep a memory. Keeping the same words again updates the first, and leaves it pinned if it was."""
    memory = _made(workspace, text, type, pinned)
    if same := next((other for other in memories(workspace) if other.text == memory.text), None):
        memory.id, memory.at, memory.pinned = same.id, same.at, pinned or same.pinned
    return _store(workspace, memory)


def supersede(workspace: Workspace, id: str, text: str, pinned: bool | None = None) -> Memory:
    """Replace a memory. The old one leaves search and briefs, and stays in the history."""
    old, version = _found(workspace, id)
    new = _made(workspace, text, old.type, old.pinned if pinned is None else pinned)
    later, old.superseded_by = old.superseded_by, new.id
    if later or workspace.store.records.put(Write(_SPACE, old.id, json.encode(old), version)) != [True]:
        raise Conflict(f"Memory {old.id} is already superseded by {later or 'another'}. Supersede that one.")
    _store(workspace, new)
    workspace.remove(f"memory:{old.id}")
    return new


def forget(workspace: Workspace, id: str) -> Memory:
    """Delete a memory, and the ones that it superseded."""
    memory, _ = _found(workspace, id)
    for earlier in memories(workspace, superseded=True):
        if earlier.superseded_by == memory.id:
            forget(workspace, earlier.id)
    workspace.remove(f"memory:{memory.id}")
    workspace.store.records.delete(_SPACE, memory.id)
    workspace.store.reclaim(files_only=True)
    return memory


def memories(workspace: Workspace, superseded: bool = False) -> list[Memory]:
    """The current memories, oldest first; with `superseded`, their history too."""
    stored = (json.decode(found.value, type=Memory) for found in workspace.store.records.scan(_SPACE))
    wanted = (memory for memory in stored if superseded or not memory.superseded_by)
    return sorted(wanted, key=lambda memory: datetime.fromisoformat(memory.at))


def _made(workspace: Workspace, text: str, type: str, pinned: bool) -> Memory:
    if type not in TYPES:
        raise BadInput(f"A memory's type is fact or decision, not {type!r}.")
    if not text.strip():
        raise BadInput("A memory cannot be empty. Give its text.")
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(
            f"A memory holds up to {MAX_CHARACTERS} characters. Keep a document with `ctxmode add`."
        )
    text = mask_secrets(valid(text.strip()))
    now, by = datetime.now().astimezone().isoformat(), "user" if workspace.access.is_owner else "agent"
    return Memory("m" + os.urandom(4).hex(), text, now, type, pinned, by)


def _store(workspace: Workspace, memory: Memory) -> Memory:
    workspace.store.records.put(Write(_SPACE, memory.id, json.encode(memory)))
    text = {"id": f"memory:{memory.id}", "kind": "memory", "text": memory.text}
    title, fields = f"{memory.type.title()}, {memory.date}", {"date": memory.date, "type": memory.type}
    workspace.add_texts([{**text, "title": title, "fields": fields}])
    return memory


def _found(workspace: Workspace, id: str) -> tuple[Memory, int]:
    key = id.removeprefix("memory:")
    if not (found := key.isalnum() and workspace.store.records.get(_SPACE, key)):
        raise NotFound(f"No memory {id[:80]} in this workspace. `ctxmode memory list` shows their ids.")
    return json.decode(found.value, type=Memory), found.version

"""Conversations in a workspace. Each is a head record, and a log of events that only ever grows."""

import hashlib
import os
import secrets
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import msgspec
from msgspec.structs import replace

from ctxmode.chat.log.events import Event
from ctxmode.chat.options import checked_name
from ctxmode.errors import BadInput, Unavailable
from ctxmode.store.records import Records, Write

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

Location: TypeAlias = "Workspace | str | os.PathLike[str]"
HEADS, LOGS, TIPS = "chats", "chat-events", "chat-tips"


class Conversation(msgspec.Struct, frozen=True):
    """A stored conversation, and the settings that it was last written with."""

    user: str
    session: str
    mode: str = "hybrid"
    max_context_len: int = 4000
    max_turns: int | None = None
    messages: int = 0
    updated: float = 0
    expires: float | None = None
    epoch: str = ""
    """New each time the conversation starts afresh, so that a deleted one is never continued."""


_decode_head = msgspec.json.Decoder(Conversation).decode
_decode_events = msgspec.json.Decoder(list[Event]).decode


def key_of(name: str) -> str:
    """Of fixed length, so that no user's or session's key starts with another's."""
    return hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()[:32] + "/"


class Journal:
    def __init__(self, records: Records, about: Conversation, lifetime: float | None = None) -> None:
        self._records, self._about, self._lifetime = records, about, lifetime
        self._key = key_of(about.user) + key_of(about.session)
        self._head: Conversation | None = None
        self._version = 0  # the head's, which is also the number of entries in the log

    def read(self) -> tuple[bool, list[Event]]:
        """Whether what was read before is gone, and the events that are new."""
        record = self._records.get(HEADS, self._key)
        head = _decode_head(record.value) if record else None
        is_gone = self._head is not None and (head is None or head.epoch != self._head.epoch)
        known, version = 0 if is_gone else self._version, record.version if record else 0
        found: list[Event] = []
        if head and version > known:
            prefix, after = self._key + head.epoch, self._entry(head, known)
            for entry in self._records.scan(LOGS, prefix, after=after, limit=version - known):
                found += self._decoded(entry.value)
        self._head, self._version = head, version
        return is_gone, found

    def append(self, events: Sequence[Event], messages: int) -> bool:
        """False, with nothing written, when someone else has written since the last `read`."""
        now = time.time()
        epoch = self._head.epoch if self._head else secrets.token_hex(8)
        expires = self._head.expires if self._head else self._lifetime and now + self._lifetime
        head = replace(self._about, messages=messages, updated=now, expires=expires, epoch=epoch)
        entry = self._entry(head, self._version + 1)
        is_logged, is_current = self._records.put(
            Write(LOGS, entry, msgspec.json.encode(events), 0, expires),
            Write(HEADS, self._key, msgspec.json.encode(head), self._version, expires),
        )
        if is_current:
            self._head, self._version = head, self._version + 1
        elif is_logged:
            self._records.delete(LOGS, entry)
        return is_current

    def delete(self) -> None:
        self._records.delete(HEADS, self._key)
        self._records.delete(LOGS, self._key, prefix=True)

    def _entry(self, head: Conversation, number: int) -> str:
        return f"{self._key}{head.epoch}{number:012}"

    def _decoded(self, value: bytes) -> list[Event]:
        try:
            return _decode_events(value)
        except msgspec.DecodeError as error:
            raise Unavailable(
                f"The conversation {self._about.session!r} is damaged, or was written by a newer ctxmode "
                f"({error}). Upgrade ctxmode; nothing was changed."
            ) from None


def opened(workspace: Location) -> "Workspace":
    from ctxmode.workspace import Workspace

    if not isinstance(workspace, Workspace | str | os.PathLike):
        raise BadInput(f"`workspace` is a Workspace, a folder or a URL, not {type(workspace).__name__}.")
    return workspace if isinstance(workspace, Workspace) else Workspace(workspace)


def conversations(workspace: Location, user: str | None = None) -> list[Conversation]:
    """Everyone's, or one user's; the latest first."""
    records = opened(workspace).store.records.scan(HEADS, "" if user is None else key_of(str(user)))
    return sorted((_decode_head(record.value) for record in records), key=lambda one: -one.updated)


def delete_user(workspace: Location, user: str) -> int:
    """Erase a user's conversations, branches, summaries and tool results. Returns how many conversations."""
    workspace = opened(workspace)
    records, key = workspace.store.records, key_of(checked_name("user", user))
    deleted = records.delete(HEADS, key, prefix=True)
    for space in (LOGS, TIPS):
        records.delete(space, key, prefix=True)
    workspace.store.part("records").reclaim()
    return deleted

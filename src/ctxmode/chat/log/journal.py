"""Conversations in a workspace's records. Each is a head record, and a log of events that only ever grows."""

import hashlib
import os
import secrets
import time
from collections.abc import Sequence
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from ctxmode.chat.log.events import Event
from ctxmode.errors import BadInput, Unavailable
from ctxmode.store.records import Records, Write
from ctxmode.workspace import Workspace

Location: TypeAlias = Workspace | str | os.PathLike[str]

HEADS = "chats"
LOGS = "chat-events"
TIPS = "chat-tips"
SENT = "chat-sent"

_LONGEST_NAME = 512
_KEY_DIGITS = 32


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


decode_head = msgspec.json.Decoder(Conversation).decode
decode_events = msgspec.json.Decoder(list[Event]).decode


def checked_name(what: str, value: object) -> str:
    """A user's or a session's name, from text, a number or a UUID."""
    is_nameable = isinstance(value, str | int) or hasattr(value, "hex")
    name = str(value) if is_nameable else ""
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise BadInput(f"A {what} is named by 1 to {_LONGEST_NAME} printable characters, not {value!r:.60}.")
    return name


def key_of(name: str) -> str:
    """Of fixed length, so that no user's or session's key starts with another's."""
    digest = hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{digest[:_KEY_DIGITS]}/"


class Journal:
    """One conversation's log, which any number of processes may read and add to.

    Args:
        records: Where it is stored.
        conversation: Its user and session, and the settings to store with it.
        lifetime: Seconds from its first event until it expires. None is for ever.
    """

    def __init__(self, records: Records, conversation: Conversation, lifetime: float | None = None) -> None:
        self._records = records
        self._conversation = conversation
        self._lifetime = lifetime
        self._key = key_of(conversation.user) + key_of(conversation.session)
        self._head: Conversation | None = None
        self._version = 0  # the head's, which is also the number of entries in the log

    @property
    def prefix(self) -> str:
        """What the keys of its log, and of its recorded windows, start with; "" while it has no log."""
        return self._key + self._head.epoch if self._head else ""

    @property
    def version(self) -> int:
        """How many entries have been read or written."""
        return self._version

    @property
    def expires(self) -> float | None:
        return self._head.expires if self._head else None

    def is_stored(self) -> bool:
        """Whether the log that was last read is still there."""
        record = self._records.get(HEADS, self._key)
        return bool(self._head and record and decode_head(record.value).epoch == self._head.epoch)

    def read(self) -> tuple[bool, list[Event]]:
        """Whether what was read before is gone, and the events that are new."""
        record = self._records.get(HEADS, self._key)
        head = decode_head(record.value) if record else None
        version = record.version if record else 0
        is_gone = self._head is not None and (head is None or head.epoch != self._head.epoch)
        known = 0 if is_gone else self._version

        events: list[Event] = []
        if head and version > known:
            after = self._entry_key(head, known)
            for entry in self._records.scan(LOGS, self._key + head.epoch, after=after, limit=version - known):
                events += self._decode(entry.value)
        self._head = head
        self._version = version
        return is_gone, events

    def append(self, events: Sequence[Event], messages: int) -> bool:
        """Store events, after which the conversation has so many messages.

        Returns False, with nothing written, when someone else has written since the last `read`.
        """
        head = self._next_head(messages)
        entry_key = self._entry_key(head, self._version + 1)
        is_logged, is_current = self._records.put(
            Write(LOGS, entry_key, msgspec.json.encode(events), expect=0, expires=head.expires),
            Write(HEADS, self._key, msgspec.json.encode(head), expect=self._version, expires=head.expires),
        )
        if is_current:
            self._head = head
            self._version += 1
        elif is_logged:
            self._records.delete(LOGS, entry_key)
        return is_current

    def delete(self) -> None:
        """Delete the head, the whole log and the recorded windows."""
        self._records.delete(HEADS, self._key)
        self._records.delete(LOGS, self._key, prefix=True)
        self._records.delete(SENT, self._key, prefix=True)

    def _next_head(self, messages: int) -> Conversation:
        now = time.time()
        if self._head:
            epoch = self._head.epoch
            expires = self._head.expires
        else:
            epoch = secrets.token_hex(8)
            expires = now + self._lifetime if self._lifetime else None
        return replace(self._conversation, messages=messages, updated=now, expires=expires, epoch=epoch)

    def _entry_key(self, head: Conversation, number: int) -> str:
        return f"{self._key}{head.epoch}{number:012}"

    def _decode(self, value: bytes) -> list[Event]:
        try:
            return decode_events(value)
        except msgspec.DecodeError as error:
            raise Unavailable(
                f"The conversation {self._conversation.session!r} is damaged, or was written by a newer "
                f"ctxmode ({error}). Upgrade ctxmode; nothing was changed."
            ) from None


def open_workspace(workspace: Location) -> Workspace:
    """A workspace as it is, or the one at a folder or URL."""
    if isinstance(workspace, Workspace):
        return workspace
    if not isinstance(workspace, str | os.PathLike):
        raise BadInput(f"`workspace` is a Workspace, a folder or a URL, not {type(workspace).__name__}.")
    return Workspace(workspace)


def reclaim(workspace: Workspace) -> None:
    """Erase the text of deleted conversations from the store's free pages and logs."""
    workspace.store.part("records").reclaim()


def is_stored(workspace: Workspace, user: str, session: str) -> bool:
    """Whether this conversation has begun, and has been neither deleted nor expired."""
    return workspace.store.records.get(HEADS, key_of(user) + key_of(session)) is not None


def conversations(workspace: Location, user: str | None = None) -> list[Conversation]:
    """List stored conversations, the latest first.

    Args:
        workspace: A workspace, or its folder or URL.
        user: Whose to list. By default, everyone's.

    Raises:
        BadInput: `workspace` is none of those.
    """
    prefix = "" if user is None else key_of(str(user))
    records = open_workspace(workspace).store.records.scan(HEADS, prefix)
    heads = [decode_head(record.value) for record in records]
    return sorted(heads, key=lambda head: -head.updated)


def delete_user(workspace: Location, user: str) -> int:
    """Erase a user's conversations, branches, summaries and tool results. Returns how many conversations.

    Args:
        workspace: A workspace, or its folder or URL.
        user: As it was given to `ContextManager`.

    Raises:
        BadInput: `workspace` is none of those, or `user` is not a name.
    """
    workspace = open_workspace(workspace)
    records = workspace.store.records
    prefix = key_of(checked_name("user", user))
    deleted = records.delete(HEADS, prefix, prefix=True)
    records.delete(LOGS, prefix, prefix=True)
    records.delete(TIPS, prefix, prefix=True)
    records.delete(SENT, prefix, prefix=True)
    reclaim(workspace)
    return deleted

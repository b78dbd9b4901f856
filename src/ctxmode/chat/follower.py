"""Finds the conversation that a resent history continues. An edit or a retry becomes a branch."""

import hashlib
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgspec
from cachetools import Cache, LRUCache

from ctxmode.chat import ingest
from ctxmode.chat.dialogue import random_session
from ctxmode.chat.formats.messages import Json, shared_length
from ctxmode.chat.log.journal import TIPS, delete_user, key_of
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.timeline import Timeline
from ctxmode.store.records import Write
from ctxmode.workspace import Workspace

_DEFAULT_MEMORY = 256 << 20
_LOOK_BACK = 48  # messages that a request may have added since the one before it
_TIP_MESSAGES = 2
_TIP_DIGITS = 32
_LEAST_SHARED = 2  # messages. A greeting in common does not make it the same conversation
_LONGEST_BRANCH_STEM = 400
# About how much memory a conversation takes: for itself, for each message, and for each byte of its JSON.
_BYTES_A_CONVERSATION = 20_000
_BYTES_A_MESSAGE = 1500
_BYTES_A_BYTE = 6


class _Held(NamedTuple):
    """A conversation in memory."""

    chat: ContextManager
    size: int


class _Tips:
    """A tip hashes a history's start and end. It is a hint at which conversation has that history."""

    def __init__(self, messages: list[Json], *, format: str, user: str, name: str) -> None:
        self._messages = messages
        self._prefix = key_of(user)
        opening = [] if name else messages[:1]
        self._start = hashlib.sha256(msgspec.json.encode([name, format, *opening]))

    def at(self, length: int) -> str:
        """The tip of the first so many messages."""
        ending = self._messages[max(length - _TIP_MESSAGES, 0) : length]
        digest = self._start.copy()
        digest.update(msgspec.json.encode([length, ending]))
        return self._prefix + digest.hexdigest()[:_TIP_DIGITS]

    def candidates(self) -> Iterator[str]:
        """The tips that an earlier request may have left, the longest history's first."""
        length = len(self._messages)
        for earlier in range(length, max(length - _LOOK_BACK, 0), -1):
            yield self.at(earlier)
        yield self.at(0)


class Follower:
    """Follows the conversations of an app that sends its whole history each time.

    Args:
        workspace: Where to store them too, if anywhere.
        memory: About how many bytes they may take. The least recently used go first.
        options: ContextManager's, apart from `user` and `session`.
    """

    def __init__(
        self, workspace: Workspace | None = None, memory: int = _DEFAULT_MEMORY, **options: Any
    ) -> None:
        checked = ContextManager(workspace=workspace, user="anyone", **options)
        self.options = checked.options
        self.workspace = checked.workspace
        # One that is larger than all the memory is still held, alone.
        self._held = LRUCache[tuple[str, str], _Held](memory, getsizeof=lambda held: min(held.size, memory))
        self._tips = WeakValueDictionary[str, ContextManager]()  # when there is no workspace to hold them
        self._lock = threading.Lock()

    @contextmanager
    def following(
        self,
        messages: list[Json],
        format: str,
        user: str,
        name: str = "",
        size: int = 0,
        timeline: Timeline | None = None,
        is_one_person: bool = False,
    ) -> Iterator[ContextManager]:
        """The conversation with exactly these messages, held still.

        Args:
            messages: The whole history. They are kept, so do not change them.
            format: Their format.
            user: Whose conversations to look among.
            name: The app's own name for this one, if it has one.
            size: The history's bytes as JSON.
            timeline: Remembers when requests came, for a conversation that is not stored.
            is_one_person: Whether `user` is. One that stands for a whole app never recalls across sessions.

        Raises:
            BadInput: A message cannot be read.
        """
        tips = _Tips(messages, format=format, user=user, name=name)
        session = self._find(tips.candidates()) or name or random_session()
        found = self._open(user, session, is_one_person=is_one_person)
        with found.state.lock:
            kept = [message.raw for message in found.state.current().messages]
            shared = shared_length(kept, messages)
            is_branch = shared < len(kept)
            if is_branch and shared < _LEAST_SHARED:
                shared = 0
            now = ingest.timestamp(None)
            new = [ingest.message_event(raw, format, now) for raw in messages[shared:]]
            if timeline and new:
                new = timeline.restored(new, [tips.at(length) for length in range(shared, len(messages) + 1)])
            chat = found.fork(_branch_name(name), length=shared) if is_branch else found
            with chat.state.lock:
                chat.add_checked(new)
                self._leave_tips(chat, {tips.at(len(messages)), tips.at(0)})
                self._hold(chat, size)
                yield chat
                self._hold(chat, size)  # recall may have read the user's other conversations
                history = chat.state.current()
                if timeline and history.messages:
                    timeline.note(tips.at(len(messages)), at=history.messages[-1].at, mark=history.last_mark)

    def conversations(self, user: str) -> list[ContextManager]:
        """Those of this user that are in memory."""
        with self._lock:
            # Read as from a plain cache, since a listing is no use of them.
            return [Cache.__getitem__(self._held, key).chat for key in self._held if key[0] == user]

    def delete_user(self, user: str) -> int:
        """Erase a user's conversations, in memory and in the workspace. Returns how many."""
        with self._lock:
            held = [self._held.pop(key).chat for key in list(self._held) if key[0] == user]
        if self.workspace:
            return delete_user(self.workspace, user)
        for chat in held:
            chat.delete()
        return len(held)

    def _find(self, tips: Iterable[str]) -> str | None:
        """The session that the first known tip points to."""
        if self.workspace:
            records = self.workspace.store.records.get_many(TIPS, list(tips))
            return next((record.value.decode() for record in records if record), None)
        chats = map(self._tips.get, tips)
        return next((chat.session for chat in chats if chat), None)

    def _open(self, user: str, session: str, *, is_one_person: bool) -> ContextManager:
        with self._lock:
            held = self._held.get((user, session))
        if held:
            return held.chat
        options = vars(self.options).copy()
        options["across_sessions"] = self.options.across_sessions and is_one_person
        return ContextManager(workspace=self.workspace, user=user, session=session, **options)

    def _leave_tips(self, chat: ContextManager, tips: set[str]) -> None:
        if not self.workspace:
            with self._lock:
                self._tips.update(dict.fromkeys(tips, chat))
            return
        lifetime = self.options.lifetime
        expires = time.time() + lifetime if lifetime else None
        writes = [Write(TIPS, tip, chat.session.encode(), expires=expires) for tip in tips]
        self.workspace.store.records.put(*writes)

    def _hold(self, chat: ContextManager, json_bytes: int) -> None:
        size = _BYTES_A_CONVERSATION + chat.messages_held() * _BYTES_A_MESSAGE + json_bytes * _BYTES_A_BYTE
        with self._lock:
            self._held[chat.user, chat.session] = _Held(chat, size)


def _branch_name(name: str) -> str | None:
    if not name:
        return None
    return f"{name[:_LONGEST_BRANCH_STEM]}~{secrets.token_hex(6)}"

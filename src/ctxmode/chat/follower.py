"""Finds the conversation that a resent history continues. An edit or a retry becomes a branch."""

import hashlib
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import msgspec

from ctxmode.chat import ingest
from ctxmode.chat.formats.messages import Json
from ctxmode.chat.log.journal import TIPS, key_of
from ctxmode.chat.manager import ContextManager
from ctxmode.store.records import Write

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

MEMORY = 256 << 20
_LOOK_BACK = 48  # messages that a request may have added since the one before it
_BYTES_A_CONVERSATION, _BYTES_A_MESSAGE, _BYTES_A_BYTE = 20_000, 1500, 6


class Follower:
    """Holds the latest conversations in about `memory` bytes. `options` are ContextManager's."""

    def __init__(self, workspace: "Workspace | None" = None, memory: int = MEMORY, **options: Any) -> None:
        checked = ContextManager(workspace=workspace, **options)
        self.options, self.workspace, self._memory = checked.options, checked.workspace, memory
        self._held: OrderedDict[tuple[str, str], tuple[ContextManager, int]] = OrderedDict()  # with its size
        # A tip hashes a history's end. It is a hint at where that history may be found.
        self._tips = WeakValueDictionary[str, ContextManager]()
        self._size, self._lock = 0, threading.Lock()

    @contextmanager
    def following(
        self, messages: list[Json], format: str, user: str, name: str = "", size: int = 0
    ) -> Iterator[ContextManager]:
        """The conversation with exactly these messages, held still. They are kept, so do not change them."""
        scope, length = key_of(user), len(messages)
        first = hashlib.sha256(msgspec.json.encode([name, format, *messages[: 0 if name else 1]]))

        def tip(end: int) -> str:
            digest = first.copy()
            digest.update(msgspec.json.encode([end, messages[max(end - 2, 0) : end]]))
            return scope + digest.hexdigest()[:32]

        ends = [*range(length, max(length - _LOOK_BACK, 0), -1), 0]
        session = self._find(map(tip, ends))
        found = self._open(user, session or name or secrets.token_hex(12))
        with found.state.lock:
            kept = found.state.current().messages
            same = _shared([message.raw for message in kept], messages)
            is_branch, now = same < len(kept), ingest.stamp(None)
            # A greeting in common does not make it the same conversation.
            same = 0 if is_branch and same < 2 else same
            said = [ingest.checked(raw, format, now) for raw in messages[same:]]
            branch = f"{name[:400]}~{secrets.token_hex(6)}" if name else None
            chat = found.fork(branch, length=same) if is_branch else found
            with chat.state.lock:
                chat.add_said(said)
                size = _BYTES_A_CONVERSATION + length * _BYTES_A_MESSAGE + size * _BYTES_A_BYTE
                self._hold(chat, {tip(length), tip(0)}, size)
                yield chat

    def conversations(self, user: str) -> list[ContextManager]:
        """Those of this user that are in memory."""
        with self._lock:
            return [chat for chat, _ in self._held.values() if chat.user == user]

    def _find(self, tips: Iterator[str]) -> str | None:
        if not self.workspace:
            return next((chat.session for tip in tips if (chat := self._tips.get(tip))), None)
        stored = self.workspace.store.records.get_many(TIPS, list(tips))
        return next((record.value.decode() for record in stored if record), None)

    def _open(self, user: str, session: str) -> ContextManager:
        if held := self._held.get((user, session)):
            return held[0]
        return ContextManager(workspace=self.workspace, user=user, session=session, **vars(self.options))

    def _hold(self, chat: ContextManager, tips: set[str], size: int) -> None:
        if self.workspace:
            expires = self.options.keep_days and time.time() + self.options.keep_days * 86400
            writes = (Write(TIPS, tip, chat.session.encode(), None, expires) for tip in tips)
            self.workspace.store.records.put(*writes)
        with self._lock:
            self._tips.update({} if self.workspace else dict.fromkeys(tips, chat))
            _, before = self._held.pop((chat.user, chat.session), (chat, 0))
            self._held[chat.user, chat.session] = chat, size
            self._size += size - before
            while self._size > self._memory and len(self._held) > 1:
                _, (_, freed) = self._held.popitem(last=False)
                self._size -= freed


def _shared(kept: list[Json], given: list[Json]) -> int:
    if kept == given[: len(kept)]:
        return len(kept)
    pairs = enumerate(zip(kept, given, strict=False))
    return next((at for at, (one, other) in pairs if one != other), len(given))

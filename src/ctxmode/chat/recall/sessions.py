"""A user's other conversations, as recall reads them."""

import threading
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache

from ctxmode.chat.formats.messages import Message
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import HEADS, Journal, decode_head, key_of
from ctxmode.chat.log.state import State
from ctxmode.chat.recall.scoring import Memory
from ctxmode.chat.slices import Slicer
from ctxmode.store.records import Record
from ctxmode.text.tokens import count_tokens
from ctxmode.workspace import Workspace

if TYPE_CHECKING:
    from ctxmode.models.embeddings import Embedder

_CACHED_MESSAGES = 100_000  # of all users together
_OVERHEAD_MESSAGES = 20  # what a user counts for beside their messages
_NO_BUDGET = 1 << 30


class Place(NamedTuple):
    """Where a message was said."""

    session: str
    position: int


class Past(NamedTuple):
    """Other conversations, one after another, the one that was last spoken in last."""

    memory: Memory = Memory()
    places: tuple[Place, ...] = ()
    """Of each of the memory's messages."""


class _Session(NamedTuple):
    """What can be recalled of one stored conversation."""

    head: bytes
    """As it was stored when the rest was read. Any change to the conversation changes it."""
    opening: tuple[str, str]
    messages: list[Message]
    places: list[Place]


class _User(NamedTuple):
    """What was last read of a user's conversations, by their keys."""

    sessions: dict[str, _Session]
    past: Past


# Apps make a new ContextManager for each request, so this outlasts them. Nothing is taken from it until
# the caller's own store has shown the same head, which holds a random epoch.
_users: LRUCache[tuple[object, ...], _User] = LRUCache(
    _CACHED_MESSAGES,
    getsizeof=lambda user: min(len(user.past.places) + _OVERHEAD_MESSAGES, _CACHED_MESSAGES),
)
_users_lock = threading.Lock()


class OtherSessions:
    """The conversations of one user in one workspace or tenant, apart from `session`."""

    def __init__(self, workspace: Workspace, user: str, session: str, embedder: "Embedder | None") -> None:
        self._workspace = workspace
        self._user_key = key_of(user)
        self._own_key = self._user_key + key_of(session)
        self._embedder = embedder
        self._heads: list[Record] | None = None
        self._opening = ("", "")
        self._past = Past()

    def past(self, history: History) -> Past:
        """As they are stored now, without this history's branches. The same object while nothing changes."""
        stored = self._workspace.store.records.scan(HEADS, self._user_key)
        heads = [head for head in stored if head.key != self._own_key]
        opening = _opening(history)
        if heads != self._heads or opening != self._opening:
            self._past = self._read(heads, opening)
            self._heads = heads
            self._opening = opening
        return self._past

    def _read(self, heads: list[Record], opening: tuple[str, str]) -> Past:
        cache_key = (self._workspace.store.key("chats"), self._user_key, self._embedder)
        with _users_lock:
            known = _users.get(cache_key) or _User({}, Past())
        sessions = {}
        for head in heads:
            session = known.sessions.get(head.key)
            if session is None or session.head != head.value:
                session = self._read_session(head)
            sessions[head.key] = session

        # A branch repeats this conversation, and then holds what was edited or asked again.
        others = [session for session in sessions.values() if session.messages and session.opening != opening]
        others.sort(key=lambda session: session.messages[-1].time)
        messages: list[Message] = []
        places: list[Place] = []
        for session in others:
            messages += session.messages
            places += session.places
        past = Past(known.past.memory.of(messages, self._embedder), tuple(places))
        with _users_lock:
            _users[cache_key] = _User(sessions, past)
        return past

    def _read_session(self, head: Record) -> _Session:
        conversation = decode_head(head.value)
        slicer = Slicer(count_tokens, self._workspace.settings, self._workspace.modes)
        journal = Journal(self._workspace.store.records, conversation)
        history = State(partial(History, slicer, _NO_BUDGET), journal, None).current()
        session = _Session(head.value, _opening(history), [], [])
        for position in range(history.recall_floor, len(history.messages)):
            message = history.messages[position]
            if not message.is_plain:  # only its own conversation could read a tool's result back
                message = message.with_parts(part for part in message.parts if part.kind == "text")
            if message.role in ("user", "assistant") and message.parts:
                session.messages.append(message)
                session.places.append(Place(conversation.session, position))
        return session


def _opening(history: History) -> tuple[str, str]:
    """The time and the words of the user's first message, which all its branches share."""
    if not history.turns:
        return "", ""
    first = history.messages[history.turns[0]]
    return first.at, first.text

"""What a conversation holds, and every way to change it."""

import secrets
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from msgspec.structs import asdict

from ctxmode.chat import ingest, read_back
from ctxmode.chat.formats import check_format
from ctxmode.chat.formats.messages import Json, Message, copied
from ctxmode.chat.formats.reading import read
from ctxmode.chat.log import events
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import Conversation, Journal, checked_name, reclaim
from ctxmode.chat.log.state import State
from ctxmode.chat.options import Options, check_count, rounding_up
from ctxmode.chat.recall.questions import starts_topic
from ctxmode.chat.sent import Recorder, SentWindow, recorded
from ctxmode.chat.slices import Slicer
from ctxmode.chat.traces import forget_session
from ctxmode.chat.usage import read_usage
from ctxmode.errors import BadInput, NotFound
from ctxmode.settings.files import Settings
from ctxmode.text.tokens import count_tokens
from ctxmode.workspace import Workspace

_TOPIC_MESSAGES = 6  # a new topic is judged against so many
_READ_BACKS_A_BUDGET = 4  # by default one has a quarter of the budget,
_SMALLEST_READ_BACK = 100  # within these bounds
_LARGEST_READ_BACK = 2000
_LARGEST_RETIRED_READ_BACK = 25_000  # an agent wants a file back whole, and each page costs a request


def random_session() -> str:
    """A name for a conversation that was given none."""
    return secrets.token_hex(12)


class Dialogue:
    """The half of `ContextManager` that keeps messages. It knows nothing of windows."""

    def __init__(
        self,
        options: Options,
        settings: Settings,
        *,
        workspace: Workspace | None,
        user: str | None,
        session: str | None,
    ) -> None:
        self.options = options
        self.workspace = workspace
        self.user = "" if user is None else checked_name("user", user)
        if options.across_sessions and not (workspace and self.user):
            raise BadInput("`across_sessions` reads a user's stored chats. Give `workspace` and `user`.")
        count = rounding_up(options.counter) if options.counter else count_tokens
        self._slicer = Slicer(count, settings, workspace.modes if workspace else None)
        if session is None and self.user:  # strangers must never meet in one nameless conversation
            session = "default"
        self._open(session)

    def __len__(self) -> int:
        with self.state.lock:
            return len(self.state.current().messages)

    def __bool__(self) -> bool:
        return True

    @property
    def messages(self) -> list[Json]:
        """Every message, as it was given."""
        with self.state.lock:
            return list(copied([message.raw for message in self.state.current().messages]))

    @property
    def pins(self) -> list[str]:
        """The facts that are pinned."""
        with self.state.lock:
            return list(self.state.current().pins)

    @property
    def usage(self) -> events.Usage:
        """The sum of the usage of the replies that were added whole, and of what was recorded."""
        with self.state.lock:
            return self.state.current().usage

    def add_message(
        self, role: Any, content: Any = None, name: str | None = None, at: ingest.When = None
    ) -> None:
        """Add one message, or a model's whole reply with its usage.

        Args:
            role: Its role. Or, as any provider's dict or SDK object: a message, a completion, a finished
                stream, or a list of a stream's events.
            content: Text or a list of blocks, when `role` is a role.
            name: Who said it.
            at: When: a datetime, ISO 8601 text or seconds since 1970. By default, now.

        Raises:
            BadInput: The message or its time cannot be read, or the reply failed or did not finish.
        """
        if content is not None and not isinstance(role, str):
            raise BadInput("Give a role and its content, or a whole message without `content`.")
        message = {"role": role, "content": content} if isinstance(role, str) else role
        ingested = ingest.read_messages([message], at=at)
        for said in ingested.messages:
            if name and "role" in said.message:
                said.message["name"] = ingest.as_json(name)
        self.add_checked(ingested.messages)
        for completion in ingested.completions:
            self._count_reply(completion)

    def add_messages(self, messages: Iterable[Any], format: str | None = None) -> None:
        """Add all of these messages together, or none of them.

        Args:
            messages: Each as `add_message` takes it whole. A dict may have its time under `at`.
            format: Needed only to overrule what their shape says.

        Raises:
            BadInput: One of them cannot be read, or there is no such format.
        """
        if format:
            check_format(format)
        ingested = ingest.read_messages(messages, format)
        self.add_checked(ingested.messages)
        for completion in ingested.completions:
            self._count_reply(completion, is_latest=len(ingested.completions) == 1)

    def add_checked(self, messages: Sequence[events.Said]) -> None:
        """Add messages that `ingest` has checked. Apps call `add_messages`."""

        def decide(history: History) -> list[events.Event]:
            if self.options.detect_topics and _starts_topic(history, messages[0]):
                return [*messages, events.Reset(len(history.messages), is_detected=True)]
            return [*messages]

        if messages:
            self.state.change(decide)

    def read_back_tool(self, format: str = "openai") -> Json:
        """The definition of the `read_back` tool. Answer its calls with `read_back`.

        Args:
            format: `openai`, `responses` or `anthropic`.

        Raises:
            BadInput: There is no such format.
        """
        check_format(format)
        return read_back.definition(format)

    def read_back(self, arguments: str | Json, budget: int | None = None) -> str:
        """The result of a `read_back` call. A model's mistake is answered in words, and not raised.

        Args:
            arguments: The call's arguments, as a dict or as JSON; or just a handle.
            budget: The most tokens to return. By default a quarter of the window, from 100 to 2,000;
                in the `agent` mode, to 25,000.
        """
        if not budget:
            share = self.options.max_context_len // _READ_BACKS_A_BUDGET
            most = _LARGEST_RETIRED_READ_BACK if self.options.mode == "agent" else _LARGEST_READ_BACK
            budget = min(max(share, _SMALLEST_READ_BACK), most)
        with self.state.lock:
            return read_back.read_back(self.state.current(), arguments, budget)

    def rewind(self, turns: int = 1, *, to: int | None = None) -> None:
        """Undo the last user turns. What is undone is still in the export.

        Args:
            turns: How many to undo.
            to: How many to keep, instead.

        Raises:
            BadInput: The conversation has too few turns.
        """
        if to is None:
            check_count("turns", turns, least=0)
        else:
            check_count("to", to, least=0)

        def decide(history: History) -> list[events.Event]:
            total = len(history.turns)
            kept = total - turns if to is None else to
            if not 0 <= kept <= total:
                raise BadInput(f"The conversation has only {total} user turns.")
            return [events.Rewound(history.turns[kept])] if kept < total else []

        self.state.change(decide)

    def pop(self) -> Json | None:
        """Undo the last message, and return it. None if there is none."""
        with self.state.lock:
            while True:
                messages = self.state.current().messages
                if not messages:
                    return None
                last = messages[-1]
                if self.state.attempt([events.Rewound(len(messages) - 1)]):
                    return dict(copied(last.raw))

    def reset(self) -> None:
        """Start a new topic: nothing said so far is sent again. Pinned facts stay."""
        self.state.change(lambda history: [events.Reset(len(history.messages))])

    def pin(self, fact: str) -> None:
        """Put a fact in every window from now on.

        Args:
            fact: Such as "Gold member since 2021".

        Raises:
            BadInput: It is empty, or not text.
        """
        if not isinstance(fact, str) or not fact.strip():
            raise BadInput(f"A pinned fact is some text, not {fact!r}.")
        pinned = events.Pinned(ingest.as_json(fact))
        self.state.change(lambda history: [] if fact in history.pins else [pinned])

    def unpin(self, fact: str) -> None:
        """Stop sending a pinned fact.

        Args:
            fact: Exactly as it was pinned.

        Raises:
            NotFound: It is not pinned.
        """
        unpinned = events.Pinned(fact, is_removed=True)
        if not self.state.change(lambda history: [unpinned] if fact in history.pins else []):
            raise NotFound(f"{fact!r:.80} is not pinned.")

    def export(self) -> Json:
        """All that is kept, as JSON data. `add_messages` takes its `messages`."""
        with self.state.lock:
            history = self.state.current()
            kept = {
                "messages": _with_times(history.messages),
                "undone": _with_times(history.undone),
                "pins": history.pins,
                "summary": history.summary.text if history.summary else "",
                "usage": asdict(history.usage),
            }
            return {"user": self.user, "session": self.session, **copied(kept)}

    def sent(self, limit: int | None = None, *, before: int | None = None) -> list[SentWindow]:
        """The windows that were built, in any process, oldest first. Only a stored conversation has them.

        Args:
            limit: How many of the latest to return. By default, all.
            before: Return only those whose `number` is lower than this.

        Raises:
            BadInput: `limit` is not a whole number.
        """
        check_count("limit", limit or 0, least=0)
        if not (self.workspace and self._journal):
            return []
        with self.state.lock:
            self.state.current()
            prefix = self._journal.prefix
        records = recorded(self.workspace.store.records, prefix)
        earlier = takewhile(lambda record: before is None or record.number < before, records)
        return [record.window() for record in deque(earlier, maxlen=limit)]

    def delete(self) -> None:
        """Delete this conversation. `delete_user` deletes all of a user's."""
        if self.workspace and self.user:
            forget_session(self.workspace, self.user, self.session)
        self.state.delete()
        if self.workspace:
            reclaim(self.workspace)

    def _count_reply(self, completion: Json, *, is_latest: bool = True) -> None:
        """Add a whole reply's usage. Only the latest can be the answer to the last window."""
        used = read_usage(completion.get("usage") or {})
        if used.input or used.output:
            self.state.change(lambda history: [used])

    def _open(self, session: str | None, start: History | None = None) -> None:
        options = self.options
        self.session = random_session() if session is None else checked_name("session", session)
        self._journal: Journal | None = None
        self._recorder: Recorder | None = None
        if self.workspace:
            conversation = Conversation(
                user=self.user,
                session=self.session,
                mode=options.mode,
                max_context_len=options.max_context_len,
                max_turns=options.max_turns,
            )
            self._journal = Journal(self.workspace.store.records, conversation, options.lifetime)
            if self.workspace.library.sent.is_on and self.workspace.caller:
                self._recorder = Recorder(self.workspace, self._journal)
        self.state = State(partial(History, self._slicer, options.max_context_len), self._journal, start)


def _starts_topic(history: History, said: events.Said) -> bool:
    message = read(said.message, said.format)
    recent = history.messages[max(len(history.messages) - _TOPIC_MESSAGES, history.floor) :]
    if message.role != "user" or not recent:
        return False
    return starts_topic(message.text, [earlier.text for earlier in recent])


def _with_times(messages: list[Message]) -> list[Json]:
    return [message.raw | {"at": message.at} for message in messages]

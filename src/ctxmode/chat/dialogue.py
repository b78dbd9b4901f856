"""What a conversation holds, and every way to change it."""

import secrets
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from ctxmode.chat import ingest, read_back
from ctxmode.chat.formats import check_format
from ctxmode.chat.formats.messages import Json, copied
from ctxmode.chat.formats.reading import read
from ctxmode.chat.log import events
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import Conversation, Journal
from ctxmode.chat.log.state import State
from ctxmode.chat.options import Options, check_count, checked_name, whole_counter
from ctxmode.chat.recall.questions import starts_topic
from ctxmode.errors import BadInput, NotFound
from ctxmode.text.tokens import count_tokens

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

_TOPIC_MESSAGES = 6


class Dialogue:
    def __init__(
        self, options: Options, workspace: "Workspace | None", user: str | None, session: str | None
    ) -> None:
        self.options, self.workspace = options, workspace
        self._count = whole_counter(options.counter) if options.counter else count_tokens
        self.user = "" if user is None else checked_name("user", user)
        self._awaited = -1, ""  # where the reply to the last window will stand, and that window's mark
        # Strangers must never meet in one nameless conversation.
        self._open("default" if session is None and self.user else session, None)

    def _open(self, session: str | None, start: History | None) -> None:
        options, journal = self.options, None
        self.session = secrets.token_hex(12) if session is None else checked_name("session", session)
        if self.workspace:
            settings = (options.mode, options.max_context_len, options.max_turns)
            lifetime = options.keep_days and options.keep_days * 86400
            about = Conversation(self.user, self.session, *settings)
            journal = Journal(self.workspace.store.records, about, lifetime)
        empty = partial(History, self._count, options.max_context_len)
        self.state = State(empty, journal, start)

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
    def usage(self) -> events.Usage:
        with self.state.lock:
            return self.state.current().usage

    def add_message(
        self, role: Any, content: Any = None, name: str | None = None, at: ingest.When = None
    ) -> None:
        """Add a message by its role and content, or as any provider's dict or SDK object."""
        given = {"role": role, "content": content} if isinstance(role, str) else role
        if name and isinstance(given := ingest.as_json(given), dict):
            given["name"] = name
        self.add_said(ingest.said([given], None, at))

    def add_messages(self, messages: Iterable[Any], format: str | None = None) -> None:
        """Add all of them together, or none. `format` is needed only to overrule what their shape says."""
        if format:
            check_format(format)
        self.add_said(ingest.said(messages, format))

    def add_said(self, said: Sequence[events.Said]) -> None:
        def decide(history: History) -> list[events.Event]:
            length, (place, mark) = len(history.messages), self._awaited
            new: list[events.Event] = [*said]
            if place == length:
                new[0] = replace(said[0], seen=mark)
            if self.options.detect_topics and (first := read(said[0].message, said[0].format)).role == "user":
                recent = history.messages[max(length - _TOPIC_MESSAGES, history.floor) :]
                if recent and starts_topic(first.text, [message.text for message in recent]):
                    new.append(events.Reset(length, is_detected=True))
            return new

        if said:
            self.state.change(decide)

    def read_back_tool(self, format: str = "openai") -> Json:
        """The definition of the `read_back` tool. Answer its calls with `read_back`."""
        check_format(format)
        return read_back.definition(format)

    def read_back(self, arguments: str | Json, budget: int | None = None) -> str:
        """The result of a `read_back` call, given its arguments or just a handle."""
        with self.state.lock:
            budget = budget or min(max(self.options.max_context_len // 4, 100), 2000)
            return read_back.read_back(self.state.current(), arguments, budget)

    def rewind(self, turns: int = 1, *, to: int | None = None) -> None:
        """Undo the last user turns, or all after the first `to`. What is undone is still in the export."""
        check_count("turns" if to is None else "to", turns if to is None else to, 0)

        def decide(history: History) -> list[events.Event]:
            kept = len(history.turns) - turns if to is None else to
            if not 0 <= kept <= len(history.turns):
                raise BadInput(f"The conversation has only {len(history.turns)} user turns.")
            return [events.Rewound(start) for start in history.turns[kept : kept + 1]]

        self.state.change(decide)

    def pop(self) -> Json | None:
        """Undo the last message, and return it."""
        with self.state.lock:
            while messages := self.state.current().messages:
                last = messages[-1]
                if self.state.attempt([events.Rewound(len(messages) - 1)]):
                    return dict(copied(last.raw))
        return None

    def reset(self) -> None:
        """Start a new topic: nothing said so far is sent again. Pinned facts stay."""
        self.state.change(lambda history: [events.Reset(len(history.messages))])

    def pin(self, fact: str) -> None:
        if not isinstance(fact, str) or not fact.strip():
            raise BadInput(f"A pinned fact is some text, not {fact!r}.")
        self.state.change(
            lambda history: [] if fact in history.pins else [events.Pinned(ingest.as_json(fact))]
        )

    def unpin(self, fact: str) -> None:
        if not self.state.change(lambda history: [events.Pinned(fact, True)] if fact in history.pins else []):
            raise NotFound(f"{fact!r:.80} is not pinned.")

    def export(self) -> Json:
        """All that is kept, as JSON data. `add_messages` takes its `messages`."""
        with self.state.lock:
            history = self.state.current()
            kept = {
                "messages": [message.raw | {"at": message.at} for message in history.messages],
                "undone": [message.raw | {"at": message.at} for message in history.undone],
                "pins": history.pins,
                "summary": history.summary.text if history.summary else "",
                "usage": asdict(history.usage),
            }
            return {"user": self.user, "session": self.session, **copied(kept)}

    def delete(self) -> None:
        """Delete this conversation. `delete_user` deletes all of a user's."""
        self.state.delete()
        if self.workspace:
            self.workspace.store.part("records").reclaim()

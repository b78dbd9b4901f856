"""ContextManager: one conversation, and the window that a model is shown of it."""

import copy
import os
import secrets
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import msgspec
from msgspec.structs import replace

from ctxmode.chat import events, intake, reading_back, usage
from ctxmode.chat.building import Builder, Built, Order
from ctxmode.chat.explanations import Explanation, Window
from ctxmode.chat.formats.reading import as_json, checked_format, read
from ctxmode.chat.history import History
from ctxmode.chat.journal import Conversation, Journal
from ctxmode.chat.knowledge import Knowledge
from ctxmode.chat.messages import Counter, Json, as_text, copied
from ctxmode.chat.options import Options, check_count, checked_name
from ctxmode.chat.planning import Planner
from ctxmode.chat.questions import starts_topic
from ctxmode.chat.state import State
from ctxmode.chat.summaries import Summaries, Summarize
from ctxmode.errors import BadInput, NotFound
from ctxmode.models.embeddings import embedder
from ctxmode.models.summaries import configured_summarizer
from ctxmode.text.tokens import count_tokens

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

Prompt = str | list[Json] | None


class ContextManager:
    """Keeps every message, and builds windows of them that fit a budget. Safe to share between threads."""

    def __init__(
        self,
        max_turns: int | None = None,
        max_context_len: int = 4000,
        mode: str = "hybrid",
        workspace: "Workspace | str | os.PathLike[str] | None" = None,
        user: str | None = None,
        session: str | None = None,
        summarizer: Summarize | None = None,
        *,
        model: str = "",
        reply_tokens: int = 0,
        counter: Counter | None = None,
        detect_topics: bool = False,
        summary_timeout: float = 120,
        keep_days: float | None = None,
    ) -> None:
        if isinstance(workspace, str | os.PathLike):
            from ctxmode.workspace import Workspace

            workspace = Workspace(workspace)
        if workspace and summarizer is None:
            summarizer = configured_summarizer(workspace.settings)
        self.options = Options(
            *(max_turns, max_context_len, mode, summarizer, model, reply_tokens),
            *(counter, detect_topics, summary_timeout, keep_days),
        ).checked()
        self.workspace, self.user = workspace, "" if user is None else checked_name("user", user)
        self._count_fixed = intake.remembering(counter or count_tokens)
        planner = Planner(
            mode, max_context_len, max_turns, embedder(workspace.settings) if workspace else None
        )
        self._builder = Builder(mode, max_context_len, planner)
        # Strangers must never meet in one nameless conversation.
        self._open("default" if session is None and self.user else session, None)

    def _open(self, session: str | None, start: History | None) -> None:
        options, journal = self.options, None
        self.session = secrets.token_hex(12) if session is None else checked_name("session", session)
        if self.workspace:
            about = Conversation(
                self.user, self.session, options.mode, options.max_context_len, options.max_turns
            )
            journal = Journal(
                self.workspace.store.records, about, options.keep_days and options.keep_days * 86400
            )
        self._state = State(
            partial(History, options.counter or count_tokens, options.max_context_len), journal, start
        )
        self._summaries = options.summarizer and Summaries(
            self._state, options.summarizer, options.summary_timeout, options.max_context_len
        )

    def __len__(self) -> int:
        with self._state.lock:
            return len(self._state.current().messages)

    def __bool__(self) -> bool:
        return True

    @property
    def messages(self) -> list[Json]:
        """Every message, as it was given."""
        with self._state.lock:
            found: list[Json] = copied([message.raw for message in self._state.current().messages])
            return found

    def add_message(
        self, role: Any, content: Any = None, name: str | None = None, at: intake.When = None
    ) -> None:
        """Add a message by its role and content, or as any provider's dict or SDK object."""
        given = {"role": role, "content": content} | ({"name": name} if name else {})
        self.add_events([intake.said(given if isinstance(role, str) else role, None, at)])

    def add_messages(self, messages: Iterable[Any], format: str | None = None) -> None:
        """Add all of them together, or none. `format` is needed only to overrule what their shape says."""
        self.add_events([intake.said(message, format and checked_format(format)) for message in messages])

    def add_events(self, said: Sequence[events.Said]) -> None:
        def decide(history: History) -> list[events.Event]:
            last, length = self._builder.last, len(history.messages)
            if not said:
                return []
            # The first of them may be the reply to our last window.
            seen = last.mark if last and last.window.explanation.messages == length else ""
            new: list[events.Event] = [replace(said[0], seen=seen), *said[1:]]
            if self.options.detect_topics and (first := read(said[0].message, said[0].format)).role == "user":
                recent = [message.text for message in history.messages[max(length - 6, history.floor) :]]
                if recent and starts_topic(first.text, recent):
                    new.insert(1, events.Reset(length, is_detected=True))
            return new

        self._state.change(decide)

    @overload
    def build_context(
        self,
        system_prompt: Prompt = ...,
        knowledge: Knowledge = ...,
        *,
        format: Literal["anthropic"],
        **more: Any,
    ) -> Json: ...

    @overload
    def build_context(
        self,
        system_prompt: Prompt = ...,
        knowledge: Knowledge = ...,
        *,
        format: Literal["openai", "responses"] = ...,
        **more: Any,
    ) -> list[Json]: ...

    def build_context(
        self, system_prompt: Prompt = "", knowledge: Knowledge = "", *, format: str = "openai", **more: Any
    ) -> Json | list[Json]:
        """OpenAI Chat's `messages`, Responses' `input`, or a dict of Anthropic's `system` and `messages`."""
        window = self.build(system_prompt, knowledge, format=format, **more)
        return window.request if format == "anthropic" else window.messages

    def build(
        self,
        system_prompt: Prompt = "",
        knowledge: Knowledge = "",
        *,
        format: str = "openai",
        tools: Sequence[Any] | None = None,
        reply_tokens: int | None = None,
        model: str | None = None,
        cache_control: Json | None = None,
    ) -> Window:
        """The window with its explanation. `tools` are not sent, but room is left for them."""
        options, format, model = self.options, checked_format(format), model or self.options.model
        reply_tokens = options.reply_tokens if reply_tokens is None else reply_tokens
        check_count("reply_tokens", reply_tokens, 0)
        system = intake.system_messages(system_prompt, format, self._count_fixed)
        tools = as_json(tools) if tools else None
        tool_tokens = self._count_fixed(as_text(tools)) if tools else 0
        with self._state.lock:
            while True:
                history = self._state.current()
                guess = usage.first_guess(model, format, is_exact=options.counter is not None)
                known = history.calibrations.get(model, guess)
                order = Order(
                    format, system, tools, tool_tokens, knowledge, reply_tokens, known, cache_control
                )
                before, built = self._builder.last, self._builder.build(history, order)
                if not built.plan.moved or self._state.attempt([built.plan.moved]):
                    break
                self._builder.last = before
            if self._summaries and (
                due := self._builder.planner.summary_due(history, built.plan, built.room)
            ):
                self._summaries.begin(history, *due)
        return built.window

    def explain(self, model: str | None = None) -> Explanation:
        """The last build's explanation, with its price on this model or on the one it was built for."""
        built = self._last()
        return built.window.explanation.priced(model or built.order.calibration.model)

    def record_usage(self, reported: Any) -> events.Usage:
        """Take the `usage` of the reply to the last build. It is added up, and corrects the margin."""
        built, table = self._last(), as_json(reported)
        table = {"input_tokens": table} if isinstance(table, int) else table
        if not isinstance(table, dict) or not (used := usage.read_usage(table.get("usage") or table)).input:
            raise BadInput(
                f"Usage has `prompt_tokens` or `input_tokens`, and {as_text(table)[:80]} has neither."
            )
        self._state.change(
            lambda _: [used, usage.corrected(built.order.calibration, built.window.tokens, used.input)]
        )
        return used

    def record_overflow(self, error: object) -> bool:
        """If this is a provider's "too long" error for the last build, make later builds smaller."""
        built = self._last()
        smaller = usage.after_overflow(built.order.calibration, built.window.tokens, str(error))
        return usage.is_overflow(str(error)) and self._state.change(lambda _: [smaller])

    @property
    def usage(self) -> events.Usage:
        with self._state.lock:
            return self._state.current().usage

    def wait_for_summary(self) -> None:
        """Return once the summary that this object began, if any, has ended."""
        if self._summaries:
            self._summaries.wait()

    def read_back_tool(self, format: str = "openai") -> Json:
        """The definition of the `read_back` tool. Answer its calls with `read_back`."""
        return reading_back.definition(checked_format(format))

    def read_back(self, arguments: str | Json, budget: int | None = None) -> str:
        """The result of a `read_back` call, given its arguments or just a handle."""
        with self._state.lock:
            budget = budget or min(max(self.options.max_context_len // 4, 100), 2000)
            return reading_back.read_back(self._state.current(), arguments, budget)

    def fork(self, session: str | None = None, *, length: int | None = None) -> Self:
        """A branch of all the messages, or of the first `length`. Unless named, it is stored once it changes."""
        if length is not None:
            check_count("length", length, 0)
        with self._state.lock:
            history = self._state.current()
            self._builder.planner.warm(history, self.options.max_context_len)
            other = copy.copy(self)
            other._builder = self._builder.branch()
            other._open(session, history.branch(len(history.messages) if length is None else length))
        if session is not None:
            other._state.attempt([])
        return other

    def rewind(self, turns: int = 1, *, to: int | None = None) -> None:
        """Undo the last user turns, or all after the first `to`. What is undone is still in the export."""
        check_count("turns" if to is None else "to", turns if to is None else to, 0)

        def decide(history: History) -> list[events.Event]:
            kept = len(history.turns) - turns if to is None else to
            if not 0 <= kept <= len(history.turns):
                raise BadInput(f"The conversation has only {len(history.turns)} user turns.")
            return [events.Rewound(start) for start in history.turns[kept : kept + 1]]

        self._state.change(decide)

    def pop(self) -> Json | None:
        """Undo the last message, and return it."""
        with self._state.lock:
            done = self._state.change(
                lambda now: [events.Rewound(len(now.messages) - 1)] if now.messages else []
            )
            return copied(self._state.current().undone[-1].raw) if done else None

    def reset(self) -> None:
        """Start a new topic: nothing said so far is sent again. Pinned facts stay."""
        self._state.change(lambda history: [events.Reset(len(history.messages))])

    def pin(self, fact: str) -> None:
        if not isinstance(fact, str) or not fact.strip():
            raise BadInput(f"A pinned fact is some text, not {fact!r}.")
        self._state.change(lambda history: [] if fact in history.pins else [events.Pinned(as_json(fact))])

    def unpin(self, fact: str) -> None:
        if not self._state.change(lambda history: [events.Pinned(fact, True)] * (fact in history.pins)):
            raise NotFound(f"{fact!r:.80} is not pinned.")

    def export(self) -> Json:
        """All that is kept, as JSON data. `add_messages` takes its `messages`."""
        with self._state.lock:
            history = self._state.current()
            messages, undone = (
                [m.raw | {"at": m.at} for m in some] for some in (history.messages, history.undone)
            )
            summary = history.summary.text if history.summary else ""
            kept = {"messages": messages, "undone": undone, "pins": history.pins, "summary": summary}
            totals = {"usage": msgspec.structs.asdict(history.usage)}
            return {"user": self.user, "session": self.session, **copied(kept), **totals}

    def delete(self) -> None:
        """Delete this conversation. `delete_user` deletes all of a user's."""
        self._state.delete()
        self._builder.last = None

    def _last(self) -> Built:
        if self._builder.last is None:
            raise NotFound("Nothing has been built yet. Call build_context first.")
        return self._builder.last

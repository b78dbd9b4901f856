"""ContextManager: one conversation, and the window that a model is shown of it."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, Self, overload

from ctxmode.chat import ingest, margins
from ctxmode.chat.dialogue import Dialogue
from ctxmode.chat.formats import check_format
from ctxmode.chat.formats.messages import Counter, Json, as_text
from ctxmode.chat.log.events import Calibrated, Event, Usage
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import Location, opened
from ctxmode.chat.options import Options, Summarize, check_count
from ctxmode.chat.summary.background import begin_summary
from ctxmode.chat.window.builder import Draft, Order, fit, window_of
from ctxmode.chat.window.explanation import Explanation, Window
from ctxmode.chat.window.knowledge import Knowledge
from ctxmode.chat.window.planner import Planner
from ctxmode.errors import BadInput, NotFound
from ctxmode.models.embeddings import embedder
from ctxmode.models.endpoint import configured
from ctxmode.models.summaries import Summarizer
from ctxmode.settings.files import Settings

Prompt = str | list[Json] | None


class ContextManager(Dialogue):
    """Keeps every message, and builds windows of them that fit a budget. Safe to share between threads."""

    def __init__(
        self,
        max_turns: int | None = None,
        max_context_len: int = 4000,
        mode: str = "hybrid",
        workspace: "Location | None" = None,
        user: str | None = None,
        session: str | None = None,
        summarizer: Summarize | Literal[False] | None = None,
        *,
        model: str = "",
        reply_tokens: int = 0,
        counter: Counter | None = None,
        detect_topics: bool = False,
        semantic: bool | None = None,
        summary_timeout: float = 120,
        keep_days: float | None = None,
    ) -> None:
        workspace = None if workspace is None else opened(workspace)
        settings = workspace.settings if workspace else Settings.load()
        if semantic is not None:
            settings = Settings(settings.values | {"search": {"semantic": semantic}}, settings.project)
        if summarizer is None:
            # Conversations go to a model only when a [models.summary] table says so.
            summarizer = configured(settings, "summary", Summarizer, needs_own_table=True)
        options = Options(
            max_turns, max_context_len, mode, summarizer, model, reply_tokens,
            counter, detect_topics, semantic, summary_timeout, keep_days,
        )  # fmt: skip
        super().__init__(options, workspace, user, session)
        self._count_fixed = lru_cache(8)(self._count)  # prompts and tools seldom change
        self._embedder = embedder(settings)
        self._planner = Planner(self.options, self._embedder)
        self._draft: Draft | None = None
        self._window: Window | None = None
        self._summarising: threading.Thread | None = None

    @property
    def mode(self) -> str:
        return self.options.mode

    @mode.setter
    def mode(self, mode: str) -> None:
        with self.state.lock:
            if mode != self.mode:
                self.options = replace(self.options, mode=mode)
                self._planner, self._draft = Planner(self.options, self._embedder), None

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
        recall: bool = True,
    ) -> Window:
        """The window with its explanation. `tools` are not sent, but room is left for them."""
        check_format(format)
        options, model = self.options, model or self.options.model
        reply_tokens = options.reply_tokens if reply_tokens is None else reply_tokens
        check_count("reply_tokens", reply_tokens, 0)
        system = ingest.system_messages(system_prompt, format, self._count_fixed)
        tools = ingest.as_json(tools) if tools else None
        # A deferred tool reaches the model only once it has searched for it.
        loaded = [tool for tool in tools or () if not (isinstance(tool, dict) and tool.get("defer_loading"))]
        tool_tokens = self._count_fixed(as_text(loaded)) if loaded else 0
        guess = margins.first_guess(model, format, is_exact=options.counter is not None)
        with self.state.lock:
            while True:
                history = self.state.current()
                known = history.calibrations.get(model, guess)
                order = Order(
                    format, system, tools, tool_tokens, knowledge, reply_tokens, known, cache_control, recall
                )
                draft = fit(self._planner, history, order)
                if not draft.plan.moved or self.state.attempt([draft.plan.moved]):
                    break
            self._window = window = window_of(draft, self._draft, self._planner, history)
            self._draft, self._awaited = draft, (len(history.messages), draft.mark)
            if options.summarizer and (due := self._planner.summary_due(history, draft.plan, draft.room)):
                self._summarising = begin_summary(self.state, history, options, *due) or self._summarising
        return window

    def explain(self, model: str | None = None) -> Explanation:
        """The last build's explanation, with its price on this model or on the one it was built for."""
        return self._last().explanation.priced(model)

    def record_usage(self, reported: Any, window: Window | None = None) -> Usage:
        """Take the `usage` of the reply to a window, by default the last. It corrects the margin."""
        sent, table = window or self._last(), ingest.as_json(reported)
        table = {"input_tokens": table} if isinstance(table, int) else table
        table = (table.get("usage") or table) if isinstance(table, dict) else {}
        if not (used := margins.read_usage(table)).input:
            raise BadInput(f"Usage needs `prompt_tokens` or `input_tokens`, not {reported!r:.80}.")

        def decide(history: History) -> list[Event]:
            if margins.is_several_prompts(table):
                return [used]
            return [used, margins.corrected(_known(history, sent), sent.tokens, used.input)]

        self.state.change(decide)
        return used

    def record_overflow(self, error: object, window: Window | None = None) -> bool:
        """If this is a provider's "too long" error, make later windows smaller, and return True."""
        sent, text = window or self._last(), str(error)
        return margins.is_overflow(text) and self.state.change(
            lambda now: [margins.after_overflow(_known(now, sent), sent.tokens, text)]
        )

    def wait_for_summary(self) -> None:
        """Return once the summary that this object began, if any, has ended."""
        if self._summarising:
            self._summarising.join(self.options.summary_timeout)

    def fork(self, session: str | None = None, *, length: int | None = None) -> Self:
        """A branch of all the messages, or of the first `length`. The original is untouched."""
        check_count("length", length or 0, 0)
        with self.state.lock:
            history = self.state.current()
            self._planner.warm(history, self.options.max_context_len)
            other = copy.copy(self)
            other._planner, other._summarising = copy.copy(self._planner), None
            other._open(session, history.branch(len(history.messages) if length is None else length))
        return other

    def _last(self) -> Window:
        if self._window is None:
            raise NotFound("Nothing has been built yet. Call build_context first.")
        return self._window


def _known(history: History, sent: Window) -> Calibrated:
    model = sent.explanation.model
    return history.calibrations.get(model, Calibrated(model, sent.explanation.margin))

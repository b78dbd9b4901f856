"""ContextManager: one conversation, and the window that a model is shown of it."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self, overload

from ctxmode.chat import ingest, usage
from ctxmode.chat.agent.archive import CONVERSATION, Archive
from ctxmode.chat.agent.cache import terms_of
from ctxmode.chat.agent.view import Viewer
from ctxmode.chat.builder import signatures
from ctxmode.chat.builder.draft import Draft, Order, Tools, fit, window_of
from ctxmode.chat.builder.knowledge import Knowledge
from ctxmode.chat.builder.planner import Planner
from ctxmode.chat.dialogue import Dialogue
from ctxmode.chat.formats import check_format
from ctxmode.chat.formats.media import image_pricing
from ctxmode.chat.formats.messages import Counter, Json
from ctxmode.chat.log.events import Calibrated, Event, Shown, ThinkingRefused, Usage
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import Location, open_workspace
from ctxmode.chat.options import Options, Summarize, check_count
from ctxmode.chat.recall.sessions import OtherSessions
from ctxmode.chat.summary.background import begin_summary
from ctxmode.chat.window.explanation import Explanation, Window
from ctxmode.errors import BadInput, NotFound
from ctxmode.models.embeddings import embedder
from ctxmode.models.endpoint import configured
from ctxmode.models.summaries import Summarizer
from ctxmode.settings.files import Settings

Prompt = str | list[Json] | None

_REMEMBERED_PROMPTS = 8  # prompts and tools seldom change, so their counts are kept


class _Counted(NamedTuple):
    """The last usage that was recorded. An app may both add a reply and report its usage."""

    window: Window
    usage: Usage
    came_with_reply: bool


class ContextManager(Dialogue):
    """Keeps every message, and builds windows of them that fit a budget. Safe to share between threads.

    Args:
        max_turns: The most recent user turns to send. By default, as many as fit.
        max_context_len: Tokens for the messages, the tools and the reply.
        mode: What happens once the conversation no longer fits; one of `MODES`. `agent` cuts sooner.
        workspace: Where to store it: a workspace, or its folder or URL. By default it lives in this object.
        user: Whose it is.
        session: Which of that user's it is. By default "default", or a random id if there is no user.
        summarizer: A function from a prompt to text, which may be async. By default, the endpoint under
            [models.summary], if there is one; False ignores that.
        model: Decides the margin, what images cost, and the price in `explain`.
        reply_tokens: Room kept for the reply.
        counter: A function from text to its number of tokens. By default, o200k's.
        detect_topics: Whether to start a new topic when the user seems to.
        semantic: Whether to recall by meaning too. By default, as the [search] table says.
        summary_timeout: Seconds after which a summary is given up.
        keep_days: How long after its first message a stored conversation expires. By default, never.
        across_sessions: Whether recall also reaches this user's other conversations in the workspace.

    Raises:
        BadInput: An option has the wrong type or is out of range, or `across_sessions` lacks a user.
        UnknownMode: There is no such mode.
    """

    def __init__(
        self,
        max_turns: int | None = None,
        max_context_len: int = 4000,
        mode: str = "hybrid",
        workspace: Location | None = None,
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
        across_sessions: bool = False,
    ) -> None:
        if workspace is not None:
            workspace = open_workspace(workspace)
        settings = workspace.settings if workspace else Settings.load()
        if semantic is not None:
            settings = Settings(settings.values | {"search": {"semantic": semantic}}, settings.project)
        if summarizer is None:
            # Conversations go to a model only when a [models.summary] table says so.
            summarizer = configured(settings, "summary", Summarizer, needs_own_table=True)
        options = Options(
            max_turns=max_turns,
            max_context_len=max_context_len,
            mode=mode,
            summarizer=summarizer,
            model=model,
            reply_tokens=reply_tokens,
            counter=counter,
            detect_topics=detect_topics,
            semantic=semantic,
            summary_timeout=summary_timeout,
            keep_days=keep_days,
            across_sessions=across_sessions,
        )
        super().__init__(options, settings, workspace=workspace, user=user, session=session)
        self.is_replay = False
        """A replay sends nothing, so it shows a window without an attachment where a build would refuse."""
        self.archive: Archive | None = CONVERSATION
        """Where the `agent` mode retires to. With None, it only trims."""
        self._viewer = Viewer.remembering(self._slicer.count)
        self._count_prompt = lru_cache(_REMEMBERED_PROMPTS)(self._slicer.count)
        self._embedder = embedder(settings)
        self._planner = self._new_planner()
        self._draft: Draft | None = None
        self._window: Window | None = None
        self._summary_thread: threading.Thread | None = None
        self._counted: _Counted | None = None

    @property
    def mode(self) -> str:
        """The window's mode. It can be set at any time."""
        return self.options.mode

    @mode.setter
    def mode(self, mode: str) -> None:
        self.switch(mode, self.options.max_context_len)

    def switch(self, mode: str, max_context_len: int) -> None:
        """Build later windows in this mode and budget.

        Args:
            mode: One of `MODES`.
            max_context_len: As the option of this name.

        Raises:
            BadInput: The budget is not a whole number above 0.
            UnknownMode: There is no such mode.
        """
        with self.state.lock:
            if (mode, max_context_len) != (self.mode, self.options.max_context_len):
                self.options = replace(self.options, mode=mode, max_context_len=max_context_len)
                self._planner = self._new_planner()
                self._draft = None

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
        """OpenAI Chat's `messages`, Responses' `input`, or a dict of Anthropic's `system` and `messages`.

        Args:
            system_prompt: As for `build`.
            knowledge: As for `build`.
            format: As for `build`.
            more: The other arguments of `build`.

        Raises:
            TooLarge: As for `build`.
            BadInput: As for `build`.
        """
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
        """The window to send next, with its explanation.

        Args:
            system_prompt: Text, a list of content blocks, or a list of system messages.
            knowledge: Text or a `Slice` for this question, or a workspace to retrieve from.
            format: `openai`, `responses` or `anthropic`.
            tools: The request's tools. They are not returned, but room is left for them.
            reply_tokens: Overrules the option of this name.
            model: Overrules the option of this name.
            cache_control: The value of the cache breakpoints. Outside Anthropic's format, it turns them on.
            recall: Whether old turns may be quoted for the question.

        Raises:
            TooLarge: The mode is `full` and the conversation does not fit; or the prompt, the tools, the
                pins and the question's attachments leave no room.
            BadInput: An argument is wrong, or the format has no place for what the question attaches.
        """
        check_format(format)
        model = model or self.options.model
        if reply_tokens is None:
            reply_tokens = self.options.reply_tokens
        check_count("reply_tokens", reply_tokens, least=0)
        system = ingest.system_messages(system_prompt, format, self._count_prompt)
        counted_tools = Tools(ingest.as_json(tools) if tools else [], self._count_prompt)
        guess = usage.first_guess(model, format, is_exact=self.options.counter is not None)

        with self.state.lock:
            while True:  # again, if another process changes the conversation meanwhile
                history = self.state.current()
                history.price_images(image_pricing(model, format))
                order = Order(
                    format=format,
                    system=system,
                    tools=counted_tools,
                    knowledge=knowledge,
                    reply_tokens=reply_tokens,
                    calibration=history.calibrations.get(model, guess),
                    cache_control=cache_control,
                    may_recall=recall,
                    attachments=[] if self.is_replay else history.attachments(),
                )
                if self._planner.policy.retires:
                    view = self._viewer.view(history, terms_of(format, cache_control), self.archive)
                    history = view.history
                    order = order._replace(gaps=view.gaps, requests_since_edge=view.requests_since_edge)
                draft = fit(self._planner, history, order)
                events = _events_of(draft, history)
                if not events or self.state.attempt(events):
                    break
            self._window = window_of(draft, self._draft, self._planner, history)
            self._draft = draft
            if self._recorder:
                self._window.number = self._recorder.add(self._window, history, format)
            if self.options.summarizer:
                self._summarise_if_due(history, draft)
            return self._window

    def explain(self, model: str | None = None) -> Explanation:
        """The last build's explanation, with its price.

        Args:
            model: Whose list prices to use. By default, those of the model that it was built for.

        Raises:
            NotFound: Nothing has been built yet.
        """
        return self._last_window().explanation.priced(model)

    def record_usage(self, reported: Any, window: Window | None = None) -> Usage:
        """Add a reply's usage to the conversation's, and correct the margin from it.

        A reply that was added whole is counted already, and is not counted again.

        Args:
            reported: Any provider's `usage`, a reply that has one, or a number of input tokens.
            window: The window that was answered. By default, the last.

        Raises:
            BadInput: It has no input tokens.
            NotFound: Nothing has been built yet.
        """
        return self._record_usage(reported, window or self._last_window(), came_with_reply=False)

    def _count_reply(self, completion: Json, *, is_latest: bool = True) -> None:
        if is_latest and self._window and usage.read_usage(completion.get("usage") or {}).input:
            self._record_usage(completion, self._window, came_with_reply=True)
        else:
            super()._count_reply(completion)

    def _record_usage(self, reported: Any, sent: Window, *, came_with_reply: bool) -> Usage:
        reply = ingest.as_json(reported)
        if isinstance(reply, int):
            reply = {"input_tokens": reply}
        elif not isinstance(reply, dict):
            reply = {}
        table = reply.get("usage") or reply
        used = usage.read_usage(table)
        if not used.input:
            raise BadInput(f"Usage needs `prompt_tokens` or `input_tokens`, not {reported!r:.80}.")
        may_count_more_than_was_sent = (
            sent.has_server_tools
            or usage.has_server_tools(reply.get("output") or reply.get("content"))
            or usage.is_several_prompts(table)
        )

        def decide(history: History) -> list[Event]:
            calibration = usage.corrected(
                _calibration(history, sent),
                counted=sent.tokens,
                reported=used.input,
                may_widen=not may_count_more_than_was_sent,
            )
            return [used, calibration]

        with self.state.lock:
            last = self._counted
            if last and last.window is sent and last.came_with_reply != came_with_reply:
                is_repeated = last.usage.input == used.input
            else:
                is_repeated = False
            self._counted = None if is_repeated else _Counted(sent, used, came_with_reply)
            if not is_repeated:
                self.state.change(decide)
            if self._recorder:
                self._recorder.add_usage(sent.number, used)
        return used

    def record_overflow(self, error: object, window: Window | None = None) -> bool:
        """If this is a provider's "too long" error, make later windows smaller, and return True.

        Args:
            error: The exception, or its text.
            window: The window that was refused. By default, the last.

        Raises:
            NotFound: Nothing has been built yet.
        """
        sent = window or self._last_window()
        text = str(error)
        if not usage.is_overflow(text):
            return False

        def decide(history: History) -> list[Event]:
            smaller = usage.after_overflow(_calibration(history, sent), sent.tokens, text)
            return [smaller, *_unanswered(history)]

        return self.state.change(decide)

    def record_stale_thinking(self, error: object) -> bool:
        """If a provider refused a thinking block's signature, leave earlier thinking out, and return True.

        That can happen only with replies to windows that this conversation did not build.

        Args:
            error: The exception, or its text.
        """
        if not signatures.is_refusal(str(error)):
            return False
        return self.state.change(
            lambda history: [ThinkingRefused(len(history.messages)), *_unanswered(history)]
        )

    def wait_for_summary(self) -> None:
        """Return once the summary that this object began, if any, has ended."""
        if self._summary_thread:
            self._summary_thread.join(self.options.summary_timeout)

    def fork(self, session: str | None = None, *, length: int | None = None) -> Self:
        """A branch of this conversation. The original is untouched.

        Args:
            session: The branch's name. By default, a random one.
            length: How many of the first messages it has. By default, all.

        Raises:
            Conflict: A stored conversation already has that name.
        """
        check_count("length", length or 0, least=0)
        with self.state.lock:
            history = self.state.current()
            if length is None:
                length = len(history.messages)
            self._planner.prepare_for_branching(history, self.options.max_context_len)
            branch = copy.copy(self)
            branch._planner = copy.copy(self._planner)
            branch._viewer = self._viewer.for_branch()
            branch._summary_thread = None
            branch._open(session, history.branch(length))
            if self.options.across_sessions:
                branch._planner = branch._new_planner()
        return branch

    def messages_held(self) -> int:
        """How many messages it keeps in memory: its own, and those that it recalls from other sessions."""
        return len(self) + self._planner.other_messages

    def _new_planner(self) -> Planner:
        others = None
        if self.workspace and self.options.across_sessions:
            others = OtherSessions(self.workspace, self.user, self.session, self._embedder)
        return Planner(self.options, self._embedder, others)

    def _summarise_if_due(self, history: History, draft: Draft) -> None:
        due = self._planner.summary_due(history, draft.plan, draft.room)
        if due:
            thread = begin_summary(self.state, history, self.options, due)
            self._summary_thread = thread or self._summary_thread

    def _last_window(self) -> Window:
        if self._window is None:
            raise NotFound("Nothing has been built yet. Call build_context first.")
        return self._window


def _events_of(draft: Draft, history: History) -> list[Event]:
    """What later builds must know of this one, in any process."""
    events: list[Event] = []
    if draft.plan.moved:
        events.append(draft.plan.moved)
    if draft.mark and history.messages:
        mark = str(draft.mark.merged_with(history.last_mark))
        if mark != history.last_mark:
            events.append(Shown(mark))
    return events


def _unanswered(history: History) -> list[Event]:
    """A refused window gets no reply, so its mark is withdrawn."""
    return [Shown("")] if history.last_mark else []


def _calibration(history: History, sent: Window) -> Calibrated:
    model = sent.explanation.model
    return history.calibrations.get(model, Calibrated(model, sent.explanation.margin))

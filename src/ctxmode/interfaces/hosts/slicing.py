"""The part of a hook that needs the workspace: slices, briefs and the ledger."""

import re
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta

from ctxmode.interfaces.hosts.session import Result, Session, handle_in
from ctxmode.modes.library import run_about
from ctxmode.sessions import commands, history, ledger, memory
from ctxmode.sessions.brief import brief
from ctxmode.settings.files import Section, Settings
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import About
from ctxmode.workspace import Workspace

DEFAULT_BUDGET = 1200
_LEAST_BUDGET = 200
_READING_TOOL = re.compile(
    r"(?i)(?:read|view|open|get|show)_?(?:\w+_)?(?:file|source|symbol)|find_symbol|(?:^|[_:])(?:read|cat|view)$"
)


class AgentSettings(Section, frozen=True):
    threshold: Annotated[int, Meta(ge=0)] = 2000
    """A result of more tokens than this is sliced."""
    budget: Annotated[int, Meta(ge=_LEAST_BUDGET)] | None = None
    verbatim: tuple[str, ...] = ()
    """A command or an MCP tool whose name holds one of these is never sliced."""

    def budget_under(self, settings: Settings) -> int:
        """This table's budget; else the general one, if it is set; else the default for agents."""
        return self.budget or max(settings.section("budget", int, DEFAULT_BUDGET), _LEAST_BUDGET)


def _is_read(result: Result) -> bool:
    if not result.is_shell:
        return bool(_READING_TOOL.search(result.name))
    # Where the host would cut a failure anyway, a read on the same line must not cost the cause.
    is_cut_failure = result.failed and len(result.as_sent or "") < len(result.output.decode(errors="replace"))
    return commands.is_verbatim_read(result.name, throughout=is_cut_failure)


def is_wanted_whole(result: Result, settings: AgentSettings, budget: int) -> bool:
    if any(part in result.name for part in settings.verbatim) or _is_read(result):
        return True
    if handle_in(result.output[:1000].decode(errors="replace")):  # `ctxmode run` has sliced it
        return True
    most = max(settings.threshold, budget)
    return count_within(result.output[: most * 128 + 1].decode("utf-8", "replace"), most) is not None


class Slicer:
    def __init__(self, session: Session, location: str | None = None) -> None:
        self._session = session
        settings = Settings.load(Path(session.project))
        self._workspace = Workspace(location, settings=settings).acting_for(recall=session.recall)

    def cut(self, result: Result) -> str | None:
        """Keep a result and return its slice, unless it should pass as it is."""
        settings = self._workspace.settings.section("agents", AgentSettings)
        budget = settings.budget_under(self._workspace.settings)
        if is_wanted_whole(result, settings, budget):
            return None
        if not result.failed and count_within(result.as_sent or "", budget) is not None:
            budget = budget * 3 // 4  # the host would send only a preview, so every token more is a cost
        source = self.keep(result)
        question = f"{result.description}\n{self._session.journal.last_request()}".strip()
        made = self._workspace.slice(source, question, "digest", budget)
        if made.data.get("matched") is False:  # nobody asked, so do not report that nothing matches
            made = self._workspace.slice(source, None, "digest", budget)
        cut = made.text
        if source.handle not in cut.partition("\n")[0]:
            # It fits once its colour codes and progress bars are gone.
            cut = self._workspace.slice(source, lines=f"1-{len(source.lines)}", budget=budget).text
        return cut

    def keep(self, result: Result) -> Source:
        if result.is_shell:
            return self._workspace.capture(
                result.output, run_about(self._session.cwd, result.name, result.code)
            )
        return self._workspace.capture(result.output, About(result.name, is_error=result.failed))

    def credit(self, result: Result, cut: str) -> None:
        names = ("shell", commands.label(result.name)) if result.is_shell else ("mcp", result.name)
        sizes = count_tokens(result.as_sent or ""), count_tokens(cut)
        entry = ledger.Entry(*names, self._session.host.name, self._session.model, *sizes)
        ledger.record(self._workspace, entry, handle_in(cut))

    def brief(self, is_continued: bool) -> str:
        session = self._session
        history.catch_up(self._workspace, session.folder)
        pinned = [kept for kept in memory.memories(self._workspace) if kept.pinned]
        if text := brief(session.journal.events() if is_continued else [], pinned, session.recall):
            what = "brief" if is_continued else "pinned memories"
            ledger.standing(self._workspace, what, text, session.host.name, session.model)
        return text

    def catch_up(self) -> None:
        history.catch_up(self._workspace, self._session.folder)
        self._workspace.index.catch_up()

    def index(self) -> None:
        self._workspace.library.take_inbox()
        history.index(self._workspace, self._session.journal)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

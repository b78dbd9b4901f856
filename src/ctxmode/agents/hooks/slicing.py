"""Whether a result is sliced, its slice, and its entry in the ledger."""

import re
from typing import Annotated

from msgspec import Meta

from ctxmode.agents import commands, ledger
from ctxmode.agents.hooks.session import Result, Session, handle_in
from ctxmode.settings.files import Section, Settings
from ctxmode.sources.library import run_metadata
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Metadata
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


def _is_wanted_whole(result: Result, settings: AgentSettings, budget: int) -> bool:
    if any(part in result.name for part in settings.verbatim) or _is_read(result):
        return True
    if handle_in(result.output[:1000].decode(errors="replace")):  # `ctxmode run` has sliced it
        return True
    most = max(settings.threshold, budget)
    return count_within(result.output[: most * 128 + 1].decode("utf-8", "replace"), most) is not None


def cut(workspace: Workspace, session: Session, result: Result) -> str | None:
    """Keep a result and return its slice, unless it should pass as it is."""
    settings = workspace.settings.section("agents", AgentSettings)
    budget = settings.budget_under(workspace.settings)
    if _is_wanted_whole(result, settings, budget):
        return None
    if not result.failed and count_within(result.as_sent or "", budget) is not None:
        budget = budget * 3 // 4  # the host would send only a preview, so every token more is a cost
    source = keep(workspace, session, result)
    question = f"{result.description}\n{session.journal.last_request()}".strip()
    made = workspace.slice(source, question, "digest", budget)
    if made.data.get("matched") is False:  # nobody asked, so do not report that nothing matches
        made = workspace.slice(source, None, "digest", budget)
    if not handle_in(made.text):  # it fits once its colour codes and progress bars are gone
        made = workspace.slice(source, lines=f"1-{len(source.lines)}", budget=budget)
    credit(workspace, session, result, made.text)
    return made.text


def keep(workspace: Workspace, session: Session, result: Result) -> Source:
    if result.is_shell:
        return workspace.capture(result.output, run_metadata(session.cwd, result.name, result.code))
    return workspace.capture(result.output, Metadata(result.name, is_error=result.failed))


def credit(workspace: Workspace, session: Session, result: Result, cut: str) -> None:
    names = ("shell", commands.label(result.name)) if result.is_shell else ("mcp", result.name)
    sizes = count_tokens(result.as_sent or ""), count_tokens(cut)
    ledger.record(workspace, ledger.Entry(*names, session.host.name, session.model, *sizes), handle_in(cut))

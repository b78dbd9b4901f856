"""Whether a tool's result is sliced, its slice, and its entry in the ledger."""

import re
from typing import Annotated

from msgspec import Meta

from ctxmode.agents import commands, ledger
from ctxmode.agents.journal import Journal
from ctxmode.agents.results import ToolResult, handle_in_header
from ctxmode.settings.files import Section, Settings
from ctxmode.sources.library import run_metadata
from ctxmode.sources.sent import Query
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Metadata, Slice
from ctxmode.workspace import Workspace

DEFAULT_BUDGET = 1200
_SHELL_COMMAND = "ctxmode slice"
_LEAST_BUDGET = 200
_PREVIEW_SHARE = 3 / 4  # of the budget: where the host would send only a preview, every token more is a cost
_LONGEST_HEADER = 1000  # bytes
_LONGEST_TOKEN = 128  # bytes
_READING_TOOL = lazy_regex(
    r"""
      (?:read|view|open|get|show) _? (?:\w+_)? (?:file|source|symbol)  # read_text_file
    | find_symbol
    | (?:^|[_:]) (?:read|cat|view) $                                   # files__read
    """,
    re.IGNORECASE | re.VERBOSE,
)


class AgentSettings(Section, frozen=True):
    """The [agents] table."""

    threshold: Annotated[int, Meta(ge=0)] = 2000
    """A result of more tokens than this is sliced."""
    budget: Annotated[int, Meta(ge=_LEAST_BUDGET)] | None = None
    verbatim: tuple[str, ...] = ()
    """A command or an MCP tool whose name holds one of these is never sliced."""

    def budget_under(self, settings: Settings) -> int:
        """This table's budget; else the general one, if it is set; else the default for agents."""
        if self.budget:
            return self.budget
        return max(settings.section("budget", int, DEFAULT_BUDGET), _LEAST_BUDGET)


class Slicer:
    """Slices results into a workspace. `cwd` is where commands ran; `host` and `model` go in the ledger."""

    def __init__(self, workspace: Workspace, *, cwd: str, host: str, model: str) -> None:
        self._workspace = workspace.unrecorded()  # only the slice that is chosen goes out
        self._cwd = cwd
        self._host = host
        self._model = model
        self._settings = workspace.settings.section("agents", AgentSettings)
        self._budget = self._settings.budget_under(workspace.settings)

    def slice(self, result: ToolResult, journal: Journal) -> str | None:
        """Store a result and return its slice for the journal's last request. None if it should pass."""
        if self._is_wanted_whole(result):
            return None
        source = self.capture(result)
        query = self._query(result, journal)
        workspace = self._workspace
        if result.is_shell and _SHELL_COMMAND not in workspace.recall:
            # Whoever ran a command has a shell, and a subagent may have no other tool.
            workspace = workspace.acting_for(workspace.access, f"{workspace.recall} or `{_SHELL_COMMAND}`")
        cut = workspace.slice(source, query.question, mode="digest", budget=query.budget, is_hint=True)
        cut = with_handle(workspace, source, cut, query.budget)
        self._credit(result, source, cut, query)
        return cut.text

    def adopt(self, result: ToolResult, journal: Journal, sliced: str) -> None:
        """Store a result that was sliced in a sandbox, and note that slice as sent."""
        source = self.capture(result)
        cut = Slice(sliced, count_tokens(sliced), source.handle, "digest")
        self._credit(result, source, cut, self._query(result, journal))

    def capture(self, result: ToolResult) -> Source:
        if result.is_shell:
            metadata = run_metadata(self._cwd, result.name, result.code)
        else:
            metadata = Metadata(result.name, is_error=result.failed)
        return self._workspace.capture(result.output, metadata)

    def _query(self, result: ToolResult, journal: Journal) -> Query:
        budget = self._budget
        is_previewed = not result.failed and count_within(result.as_sent or "", budget) is not None
        if is_previewed:
            budget = int(budget * _PREVIEW_SHARE)
        question = f"{result.description}\n{journal.last_request()}".strip()
        return Query(question, budget, {"is_hint": True}, session=journal.session_id)

    def _credit(self, result: ToolResult, source: Source, cut: Slice, query: Query) -> None:
        """Enter in the record and the ledger that a slice was sent in a result's place."""
        self._workspace.library.sent.record(f"hook:{self._host}", cut, query, source)
        entry = ledger.Entry(
            tool="shell" if result.is_shell else "mcp",
            command=commands.label(result.name) if result.is_shell else result.name,
            host=self._host,
            model=self._model,
            would_send=count_tokens(result.as_sent or ""),
            sent=cut.tokens,
        )
        ledger.record(self._workspace, entry, handle_in_header(cut.text))

    def _is_wanted_whole(self, result: ToolResult) -> bool:
        if any(part in result.name for part in self._settings.verbatim) or _is_read(result):
            return True
        if handle_in_header(result.output[:_LONGEST_HEADER].decode(errors="replace")):
            return True  # `ctxmode run` has sliced it
        return fits(result.output, max(self._settings.threshold, self._budget))


def fits(output: bytes, tokens: int) -> bool:
    """Whether raw output has at most so many tokens. No more of it is decoded than could."""
    start = output[: tokens * _LONGEST_TOKEN + 1]
    return count_within(start.decode("utf-8", "replace"), tokens) is not None


def with_handle(workspace: Workspace, source: Source, cut: Slice, budget: int) -> Slice:
    """A digest, with a header for certain. It has none if all fits once colour and progress are gone."""
    if handle_in_header(cut.text):
        return cut
    return workspace.slice(source, lines=f"1-{len(source.lines)}", budget=budget)


def _is_read(result: ToolResult) -> bool:
    if not result.is_shell:
        return bool(_READING_TOOL.search(result.name))
    # Where the host would cut a failure anyway, a read on the same line must not cost the cause.
    is_cut_failure = result.failed and len(result.as_sent or "") < len(result.output.decode(errors="replace"))
    return commands.is_verbatim_read(result.name, throughout=is_cut_failure)

"""The bill: every conversation's cost, added up by part, project, day, model, file and command."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time

from msgspec import Struct, field
from msgspec.structs import asdict

from ctxmode.agents import ledger, savings
from ctxmode.agents.bill import split
from ctxmode.agents.bill.advice import Advice, Remedy, remedies
from ctxmode.agents.bill.blocks import Block, Part, estimate_tokens
from ctxmode.agents.bill.steps import Step, steps_of
from ctxmode.agents.transcripts import Transcript
from ctxmode.masking.secrets import mask_secrets
from ctxmode.text.decoding import valid
from ctxmode.workspace import Workspace

_COSTLIEST = 10  # files, and commands
_LONGEST_NAME = 200
_USD_DIGITS = 6
_LEAST_ADVICE_SHARE = 0.001  # of the bill
_UNDERCOUNT = 2  # a reply so many times its reported output was recorded before it ended
_EPOCH = date(1970, 1, 2)  # some systems cannot convert an earlier day
_UNKNOWN = "(unknown)"
_HOME_FOLDER = re.compile(r"^(?:/root|(?:/home|/Users|[A-Za-z]:/Users)/[^/]+)(?=/|$)")


class Tokens(Struct):
    """As the providers reported them. They do not overlap."""

    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0


class Line(Struct):
    """One row of a table."""

    name: str
    usd: float


class Gaps(Struct):
    """What the totals leave out."""

    skipped_rows: int = 0
    missing_subagents: int = 0
    """Subagents that ran, and whose transcripts were not among those read."""
    unpriced_models: list[str] = []
    unreported_output_usd: float = 0
    """An estimate from the replies' text, where a host recorded their usage before they ended."""


class Bill(Struct):
    """What some transcripts cost at list prices, in US dollars, and what would have cost less."""

    tokens: Tokens = field(default_factory=Tokens)
    usd: float = 0
    transcripts: int = 0
    requests: int = 0
    parts: dict[Part, float] = {}
    by: dict[str, list[Line]] = {}
    """By `day`, in order; and by `project`, `model`, `file` and `command`, the dearest first."""
    gaps: Gaps = field(default_factory=Gaps)
    advice: list[Advice] = []
    saved: savings.Savings | None = None
    """What `ctxmode stats` shows for the workspace, if anything."""

    def as_data(self) -> dict[str, object]:
        return {**asdict(self), "saved": self.saved.as_data() if self.saved else None}


def summarise(transcripts: Iterable[Transcript], workspace: Workspace, *, since: date | None = None) -> Bill:
    """Price some transcripts, and replay them under each remedy.

    Args:
        transcripts: As `transcripts.read` gives them.
        workspace: Whose settings say what would be sliced, and whose ledger says what was.
        since: Count only the requests from this day on.
    """
    start = 0.0
    if since and since > _EPOCH:
        start = datetime.combine(since, time.min).timestamp()
    tally = _Tally(remedies(workspace.settings), start)
    for transcript in transcripts:
        tally.add(transcript)
    bill = tally.finish()
    entries = ledger.entries(workspace, since=str(since or ""))
    if entries:
        bill.saved = savings.summarise(entries, savings.DEFAULT_GROUPINGS)
    return bill


class _Tally:
    """A bill in the making. It holds sums, so that only one transcript is in memory at a time."""

    def __init__(self, remedies: list[Remedy], since: float) -> None:
        self._remedies = remedies
        self._since = since
        self._bill = Bill(parts=dict.fromkeys(Part, 0.0))
        self._tables: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._savings: dict[tuple[str, str], float] = defaultdict(float)
        self._unpriced: set[str] = set()
        self._subagents_started: set[str] = set()
        self._subagents_read: set[str] = set()

    def add(self, transcript: Transcript) -> None:
        self._bill.gaps.skipped_rows += transcript.skipped
        self._subagents_read.add(transcript.subagent)
        steps = steps_of(transcript, self._since)
        charged = [step for step in steps if step.is_charged]
        if not charged:
            return
        self._bill.transcripts += 1
        self._subagents_started |= transcript.subagents
        project = _posix(transcript.project)
        for step in charged:
            self._add_request(step, project)
        for part, usd in split.overheads(steps).items():
            self._bill.parts[part] += usd
        for block, usd in split.block_costs(steps):
            self._add_block(block, usd, project)
        for remedy in self._remedies:
            if transcript.host in remedy.commands:
                self._savings[remedy.name, transcript.host] += remedy.replay(steps)

    def finish(self) -> Bill:
        bill = self._bill
        bill.usd = round(bill.usd, _USD_DIGITS)
        bill.parts = {part: round(usd, _USD_DIGITS) for part, usd in bill.parts.items()}
        bill.by = {
            "day": sorted(self._lines("day"), key=lambda line: line.name),
            "project": self._lines("project"),
            "model": self._lines("model"),
            "file": self._lines("file")[:_COSTLIEST],
            "command": self._lines("command")[:_COSTLIEST],
        }
        bill.gaps.missing_subagents = len(self._subagents_started - self._subagents_read)
        bill.gaps.unpriced_models = sorted(map(_shown, self._unpriced))
        bill.gaps.unreported_output_usd = round(bill.gaps.unreported_output_usd, _USD_DIGITS)
        bill.advice = self._advice()
        return bill

    def _add_request(self, step: Step, project: str) -> None:
        bill = self._bill
        request = step.request
        usd = step.usd
        bill.requests += 1
        bill.usd += usd
        bill.tokens.input += request.usage.input
        bill.tokens.cache_write += request.usage.cache_write
        bill.tokens.cache_read += request.usage.cache_read
        bill.tokens.output += request.usage.output
        bill.gaps.unreported_output_usd += _unreported_output(step) * step.rates.output
        self._tables["day"][_day(request.at)] += usd
        self._tables["project"][project] += usd
        if step.is_listed:
            self._tables["model"][request.model] += usd
        else:
            self._unpriced.add(request.model)

    def _add_block(self, block: Block, usd: float, project: str) -> None:
        self._bill.parts[block.part] += usd
        for file in block.files:
            self._tables["file"][_relative(file, project)] += usd / len(block.files)
        if block.command and not block.files:
            self._tables["command"][block.command] += usd

    def _lines(self, table: str) -> list[Line]:
        sums: dict[str, float] = defaultdict(float)
        for name, usd in self._tables[table].items():
            sums[_shown(name)] += usd
        lines = [Line(name, round(usd, _USD_DIGITS)) for name, usd in sums.items() if usd]
        return sorted(lines, key=lambda line: (-line.usd, line.name))

    def _advice(self) -> list[Advice]:
        found = []
        for remedy in self._remedies:
            for host in remedy.commands:
                usd = round(self._savings[remedy.name, host], _USD_DIGITS)
                if usd > self._bill.usd * _LEAST_ADVICE_SHARE:
                    found.append(remedy.advise(host, usd))
        return sorted(found, key=lambda item: -item.usd)


def _unreported_output(step: Step) -> float:
    request = step.request
    written = sum(map(estimate_tokens, request.reply))
    for call in request.calls:
        written += estimate_tokens(str(call.input))
    if written <= _UNDERCOUNT * request.usage.output:
        return 0
    return written - request.usage.output


def _day(at: float) -> str:
    return date.fromtimestamp(at).isoformat() if at else _UNKNOWN


def _posix(path: str) -> str:
    return path.replace("\\", "/")


def _relative(file: str, project: str) -> str:
    """A file's name from its project, so that it is one row in all of a repository's checkouts."""
    name = _posix(file).removeprefix("./")
    return name.removeprefix(f"{project}/") if project else name


def _shown(name: str) -> str:
    """A name from a transcript, with no secret, no user's name, and nothing that a terminal would obey."""
    masked = _HOME_FOLDER.sub("~", mask_secrets(valid(name)))[:_LONGEST_NAME]
    if masked.isprintable():
        return masked or _UNKNOWN
    return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in masked)

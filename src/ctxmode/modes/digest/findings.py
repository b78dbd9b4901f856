"""The digest of an output that reports things: the roll, an example of each cause, and then the rest."""

from dataclasses import replace
from typing import Any

from ctxmode.errors import BadInput
from ctxmode.modes.digest.general import LEAST_BUDGET, general_digest, headings_of
from ctxmode.modes.digest.quotes import Quotes, take_apart
from ctxmode.modes.digest.reruns import Rerun, compare_with_last_run
from ctxmode.modes.digest.roll import Roll, call_for_rest
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.packing import header, pack
from ctxmode.ranking.question import parse
from ctxmode.readers import read
from ctxmode.readers.findings import read_findings, read_report
from ctxmode.readers.findings.causes import without_numbers
from ctxmode.readers.findings.finding import CHANGE, DIAGNOSTIC, ERROR, MATCH, ROW, Finding, Findings
from ctxmode.readers.grep import matched_files
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

_LEAST_BUDGET = 200  # below which there is no room for both a roll and a cause
_NEVER_OUTPUT = ("code", "html", "git-log", "listing")
_MAIN_SHARE = 0.2  # of the lines, from which mere warnings are what an output is about
_FEWEST_IN_JOB = 3  # failures: fewer are quoted anyway
_JOB_CAUSE_TOKENS = 500  # kept for a CI job's own lines
_MOST_QUOTED = 40  # findings
_MOST_AS_DATA = 1000
_ROUTINE_TOKENS = 250  # for the rest of an output that its findings account for
_PLACE_TOKENS = 15  # for the line that says where an example is
_SPARE_TOKENS = 24  # for line breaks and the last gap

# Shares of the budget.
_EXAMPLES_SHARE = 0.35
_QUOTED_WHOLE_SHARE = 0.4
_FILES_SHARE = 0.35
_ASIDE_SHARE = 0.08
_JOB_SHARE = 0.5  # of what those tokens leave
_RERUN_SHARE = 0.25  # in characters, for each list of names


def digest(source: Source, request: Request[Any], ranking: Bm25) -> Slice:
    """The digest of a text that does not fit its budget."""
    if request.params.pointer or request.budget < _LEAST_BUDGET:
        return general_digest(source, request, ranking)
    rerun = compare_with_last_run(source, request, findings_of)
    notes = [rerun.write(int(request.budget * _RERUN_SHARE))] if rerun else []
    roll = source.derive(_roll_of)
    if roll and source.derive(_are_main):
        cut = _Digest(source, request, ranking, roll).cut(notes)
    else:
        cut = _general_with_notes(source, request, ranking, roll, notes)
    cut.data |= _as_data(roll, rerun)
    return cut


def page(source: Source, request: Request[Any], first: int) -> Slice:
    """The roll alone, from its `first` finding on.

    Raises:
        BadInput: There are not so many.
    """
    roll = None if source.is_binary else source.derive(_roll_of)
    if not roll or first > len(roll.order):
        count = len(roll.order) if roll else 0
        raise BadInput(f"{source.handle} has {count} findings, so none is number {first}. Ask for fewer.")
    head = header(source, request.recall)
    room = request.budget - count_tokens(head) - _SPARE_TOKENS
    text = roll.write(
        room, call_for_rest(request.recall, source.handle), start=first - 1, stop=len(roll.order)
    )
    cut = pack(source, [], [], request.budget, f"{head}\n{text}")
    cut.data |= _as_data(roll, None, first - 1) | {"exit_code": source.metadata.exit_code}
    return cut


def findings_of(source: Source) -> Findings:
    """Documents, code and data have none, whatever they quote, unless they are a tool's report."""
    metadata = source.metadata
    has_failed = bool(metadata.exit_code) or metadata.is_error
    kind = source.derive(read).format
    if kind == "grep" and not has_failed:
        return Findings(matched_files(source))
    if kind in _NEVER_OUTPUT and not has_failed:
        return read_report(source.text) if kind == "code" and source.text.startswith("<") else Findings([])
    if kind in ("log", "grep") or has_failed:
        return read_findings(source.text, source.lines, has_failed=has_failed)
    return read_report(source.text)


def _roll_of(source: Source) -> Roll | None:
    findings = source.derive(findings_of)
    return Roll(findings) if findings.items else None


def _are_main(source: Source) -> bool:
    """Whether the findings are what the output is about, and not some warnings along the way."""
    findings = source.derive(findings_of)
    if findings.items[0].kind == MATCH or findings.is_job:
        return False
    if findings.is_report or any(
        item.severity == ERROR or item.kind != DIAGNOSTIC for item in findings.items
    ):
        return True
    return sum(len(block) for item in findings.items for block in item.blocks) > _MAIN_SHARE * len(
        source.lines
    )


def _as_data(roll: Roll | None, rerun: Rerun | None, start: int = 0) -> dict[str, Any]:
    order = roll.order if roll else []
    findings = [finding.as_data() for _, finding in order[start : start + _MOST_AS_DATA]]
    return {"findings": findings, "finding_count": len(order), "rerun": rerun.as_data() if rerun else None}


def _general_with_notes(
    source: Source, request: Request[Any], ranking: Bm25, roll: Roll | None, notes: list[str]
) -> Slice:
    """The general digest, under a short roll."""
    if roll:
        notes = [
            *filter(None, [_short_roll(roll, request.budget, call_for_rest(request.recall, source.handle))]),
            *notes,
        ]
    added = "".join(f"\n{note}" for note in notes)
    left = request.budget - count_tokens(added + "\n")
    if not notes or left < LEAST_BUDGET:
        return general_digest(source, request, ranking)
    cut = general_digest(source, replace(request, budget=left), ranking)
    head, line_break, body = cut.text.partition("\n")
    if roll and roll.summary() in head:
        added = added.replace(f"\n[{roll.summary()}]", "")
    cut.text = head + added + line_break + body
    return cut


def _short_roll(roll: Roll, budget: int, call: str) -> str:
    """A search's files, the names of a CI job's failures, or a count of warnings."""
    worst = roll.groups[0].example
    if worst.kind == MATCH:
        return roll.write(int(budget * _FILES_SHARE), call)
    if not roll.findings.is_job:
        return roll.write(int(budget * _ASIDE_SHARE), call, stop=0)
    count = sum(len(group.members) for group in roll.worst)
    if count < _FEWEST_IN_JOB or (worst.kind == DIAGNOSTIC and worst.severity != ERROR):
        return ""
    return roll.write(int((budget - _JOB_CAUSE_TOKENS) * _JOB_SHARE), call, stop=count)


class _Digest:
    """Shares one budget among the roll, the examples and the general digest."""

    def __init__(self, source: Source, request: Request[Any], ranking: Bm25, roll: Roll) -> None:
        self._source = source
        self._request = request
        self._ranking = ranking
        self._roll = roll
        self._findings = roll.findings
        self._examples = [group.example for group in roll.worst[:_MOST_QUOTED] if group.example.line]
        self._worst = [finding for group, finding in roll.order if group.rank == roll.groups[0].rank]
        question = parse(request.query) if request.query.strip() else None
        # "What failed?" is answered by the findings themselves.
        self._has_topic = bool(question and (question.topic or not question.wants(Intent.FAILURE)))
        self._is_asked = self._has_topic and not request.is_hint

    def cut(self, notes: list[str]) -> Slice:
        request = self._request
        quoted = self._quoted_whole()
        wanted = self._cost(quoted or self._examples)
        reserved = wanted if quoted else min(wanted, int(request.budget * _EXAMPLES_SHARE))
        head = header(self._source, request.recall, f"{len(self._source.lines)} lines")
        roll = self._roll.write(
            request.budget - count_tokens("\n".join([head, *notes])) - reserved - _SPARE_TOKENS,
            call_for_rest(request.recall, self._source.handle),
            spare=wanted - reserved + _PLACE_TOKENS * len(self._examples),
            start=len(quoted),
            stop=self._named(),
        )
        if 0 < len(quoted) < len(self._roll.order):
            roll = roll.replace("]", f"; the worst {len(quoted)} quoted below]", 1)
        notes = [roll, *notes]

        left = request.budget - count_tokens("\n".join(notes))
        if not self._has_topic and self._is_complete():
            left = min(left, reserved + _ROUTINE_TOKENS)
        if quoted or not self._is_asked:
            left -= reserved
        general = self._general(max(left, LEAST_BUDGET))
        units: list[Unit] = []
        if general:
            general_head, units = take_apart(self._source, general)
            if count_within("\n".join([general_head, *notes]), request.budget - _SPARE_TOKENS) is not None:
                head = general_head
        is_answer = bool(general and self._has_topic and general.data["matched"])
        cut = self._quotes(quoted, units, is_answer=is_answer).pack("\n".join([head, *notes]), request.budget)
        cut.data = (general.data if general else {}) | cut.data
        cut.data |= {"format": self._source.derive(read).format, "exit_code": self._source.metadata.exit_code}
        if not self._has_topic:
            cut.data["matched"] = True if request.query else None
        return cut

    def _quoted_whole(self) -> list[Finding]:
        """All of the worst findings, if they are so few that quoting them can be their roll."""
        if len(self._worst) > _MOST_QUOTED or not all(
            finding.evidence or finding.kind == DIAGNOSTIC for finding in self._worst
        ):
            return []
        if self._findings.is_report or self._cost(self._worst) > _QUOTED_WHOLE_SHARE * self._request.budget:
            return []
        return self._worst

    def _is_complete(self) -> bool:
        """Whether little else can matter: the tool's own totals agree, or nothing failed."""
        is_counted = bool(self._findings.totals) and not self._findings.missed
        return is_counted or self._worst[0].kind in (CHANGE, ROW)

    def _named(self) -> int | None:
        """Where tests fail, the warnings along the way are only counted."""
        kinds = {group.example.kind for group in self._roll.worst}
        has_asides = DIAGNOSTIC not in kinds and self._roll.groups[-1].example.kind == DIAGNOSTIC
        return len(self._worst) if has_asides else None

    def _cost(self, findings: list[Finding]) -> int:
        quotes = Quotes(self._source)
        self._add(quotes, findings)
        quotes.add_lines(self._findings.totals)
        return quotes.tokens()

    def _general(self, budget: int) -> Slice | None:
        if self._findings.is_report and not self._has_topic and not self._source.metadata.stderr:
            return None  # all else in it passed
        request = replace(self._request, budget=budget)
        if not self._has_topic:
            request = replace(request, question=None, terms=())
        return general_digest(self._source, request, self._ranking)

    def _quotes(self, quoted: list[Finding], units: list[Unit], *, is_answer: bool) -> Quotes:
        """All that is worth quoting, the most needed first."""
        owners = self._owners(units)
        titles = self._source.derive(headings_of).needed([unit.first for unit in units])
        quotes = Quotes(self._source)

        def add_units(chosen: list[Unit]) -> None:
            for unit in chosen:
                finding, start = owners.get(unit.first, (None, 0))
                heading = finding.heading if finding else titles.get(unit.first, 0)
                quotes.add_unit(unit, [heading, start])

        others = [unit for unit in units if unit.first not in owners]
        asked_for = self._named_in_question()
        self._add(quotes, quoted)
        if self._is_asked:
            self._add(quotes, asked_for, with_context=True)
        if self._is_asked and is_answer:
            add_units(units)
        self._add(quotes, self._examples[:1])
        add_units([unit for unit in others if self._is_on_stderr(unit)][-1:])
        self._add(quotes, self._examples)
        quotes.add_lines(self._findings.totals)
        self._add(quotes, asked_for)
        shown = quoted or self._examples
        for finding in shown:
            quotes.add_lines(finding.context[:1], [finding.heading, finding.line])
        add_units(units if is_answer or self._findings.missed else others)
        self._add(quotes, shown, with_context=True)
        add_units([unit for unit in units if owners.get(unit.first, (None, 0))[0] in shown])
        self._add(quotes, self._variants())
        return quotes

    def _add(self, quotes: Quotes, findings: list[Finding], *, with_context: bool = False) -> None:
        """A title comes with the first line of its evidence, or not at all."""
        titles = self._source.derive(headings_of).needed([finding.line for finding in findings])
        for finding in findings:
            under = [finding.heading or titles.get(finding.line, 0), finding.line]
            quotes.add_lines(finding.evidence or [finding.line], under)
            if with_context:
                quotes.add_lines(finding.context, under)

    def _owners(self, units: list[Unit]) -> dict[int, tuple[Finding, int]]:
        """For the units inside a finding's block, that finding and the block's first line."""
        wanted = {unit.first for unit in units}
        owners = {}
        for finding in self._findings.items:
            for block in finding.blocks:
                owners.update(dict.fromkeys(wanted.intersection(block), (finding, block.start)))
            if finding.heading in wanted:
                owners[finding.heading] = (finding, 0)
        return owners

    def _named_in_question(self) -> list[Finding]:
        question = self._request.query
        named = []
        for finding in self._findings.items if self._has_topic else ():
            names = (finding.name.rpartition("/")[2], finding.rule)
            if finding.line and any(name and name in question for name in names):
                named.append(finding)
        return named[:_MOST_QUOTED]

    def _variants(self) -> list[Finding]:
        """Findings that are like their example, and say something else all the same."""
        variants: dict[str, Finding] = {}
        for finding in self._worst[:_MOST_QUOTED]:
            if finding.line:
                variants.setdefault(without_numbers(finding.cause), finding)
        return list(variants.values())

    def _is_on_stderr(self, unit: Unit) -> bool:
        return any(first <= unit.first <= last for first, last in self._source.metadata.stderr)

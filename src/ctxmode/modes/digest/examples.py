"""Shares a budget among the roll, an example of each cause, and the general digest."""

from dataclasses import replace
from typing import Any

from ctxmode.modes.digest.general import LEAST_BUDGET, general_digest, headings_of
from ctxmode.modes.digest.quotes import Quotes, take_apart
from ctxmode.modes.digest.roll import Roll, call_for_rest
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.packing import header
from ctxmode.readers import recognise
from ctxmode.readers.findings.causes import without_numbers
from ctxmode.readers.findings.finding import CHANGE, DIAGNOSTIC, ROW, Finding
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

_MOST_QUOTED = 40  # findings
_NAMED_OF_BULK = 10
_MOST_RANKED = 500  # findings: with more, the few lines that are about none of them are quoted unranked
_MOST_UNRANKED = 30  # lines
_ROUTINE_TOKENS = 250  # for the rest of an output that its findings account for
_PLACE_TOKENS = 15  # for the line that says where an example is
SPARE_TOKENS = 24  # for line breaks and the last gap

# Shares of the budget.
_EXAMPLES_SHARE = 0.35
_QUOTED_WHOLE_SHARE = 0.4
_STDERR_SHARE = 0.15


class RollDigest:
    """Makes one digest of an output that is about its findings."""

    def __init__(self, source: Source, request: Request[Any], ranking: Bm25, roll: Roll) -> None:
        from ctxmode.ranking.question import parse  # it loads NumPy

        self._source = source
        self._request = request
        self._ranking = ranking
        self._roll = roll
        self._findings = roll.findings
        self._examples = [group.example for group in roll.worst[:_MOST_QUOTED] if group.example.line]
        self._worst = roll.order[: roll.worst_count]
        question = parse(request.query) if request.query.strip() else None
        # "What failed?" is answered by the findings themselves.
        self._has_topic = bool(
            question and (question.topic or request.terms or not question.wants(Intent.FAILURE))
        )
        self._is_asked = self._has_topic and not request.is_hint
        self._stderr = self._short_stderr()

    def cut(self, notes: list[str]) -> Slice:
        request = self._request
        quoted = self._quoted_whole()
        wanted = self._cost(quoted or self._examples)
        reserved = wanted if quoted else min(wanted, int(request.budget * _EXAMPLES_SHARE))
        head = header(self._source, request.recall, f"{len(self._source.lines)} lines")
        roll = self._roll.write(
            request.budget - count_tokens("\n".join([head, *notes])) - reserved - SPARE_TOKENS,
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
        other_lines = self._few_other_lines()
        general = self._general(max(left, LEAST_BUDGET)) if other_lines is None else None
        units: list[Unit] = []
        if general:
            general_head, units = take_apart(self._source, general)
            if count_within("\n".join([general_head, *notes]), request.budget - SPARE_TOKENS) is not None:
                head = general_head
        is_answer = bool(general and self._has_topic and general.data["matched"])
        quotes = self._quotes(quoted, units, is_answer=is_answer)
        quotes.add_lines(reversed(other_lines or []))
        cut = quotes.pack("\n".join([head, *notes]), request.budget)
        cut.data = (general.data if general else {}) | cut.data
        cut.data |= {
            "format": self._source.derive(recognise).format,
            "exit_code": self._source.metadata.exit_code,
        }
        if not self._has_topic:
            cut.data["matched"] = True if request.query else None
        return cut

    def _quoted_whole(self) -> list[Finding]:
        """All of the worst findings, if they are so few that quoting them can be their roll."""
        if self._findings.is_report or len(self._worst) > _MOST_QUOTED:
            return []
        are_quotable = all(finding.evidence or finding.kind == DIAGNOSTIC for finding in self._worst)
        if are_quotable and self._cost(self._worst) <= _QUOTED_WHOLE_SHARE * self._request.budget:
            return self._worst
        return []

    def _short_stderr(self) -> list[int]:
        """The lines of standard error, if they are few. The general digest chooses among more."""
        numbers: list[int] = []
        for first, last in self._source.metadata.stderr:
            numbers += range(first, min(last, len(self._source.lines), first + _MOST_QUOTED) + 1)
        text = "\n".join(self._source.lines[number - 1] for number in numbers[: _MOST_QUOTED + 1])
        fits = count_within(text, int(self._request.budget * _STDERR_SHARE)) is not None
        return numbers if fits and len(numbers) <= _MOST_QUOTED else []

    def _is_complete(self) -> bool:
        """Whether little else can matter: the tool's own totals agree, or nothing failed."""
        is_counted = bool(self._findings.totals) and not self._findings.missed
        return is_counted or self._worst[0].kind in (CHANGE, ROW)

    def _named(self) -> int | None:
        """Tests that fail in bulk are counted by file, and the warnings along the way only counted."""
        unnamed = sum(len(group.members) - 1 for group in self._roll.in_bulk())
        if (
            unnamed
            and count_within(", ".join(test.name for test in self._worst), self._request.budget) is None
        ):
            return len(self._worst) - unnamed + _NAMED_OF_BULK
        kinds = {group.example.kind for group in self._roll.worst}
        has_asides = DIAGNOSTIC not in kinds and self._roll.groups[-1].example.kind == DIAGNOSTIC
        return len(self._worst) if has_asides else None

    def _cost(self, findings: list[Finding]) -> int:
        quotes = Quotes(self._source)
        self._add(quotes, findings)
        quotes.add_lines(self._findings.totals + self._stderr)
        return quotes.tokens()

    def _few_other_lines(self) -> list[int] | None:
        """Where an output is little but a great many findings, the rest of its lines. Otherwise None."""
        findings = self._findings
        if self._has_topic or findings.is_report or len(findings.items) <= _MOST_RANKED:
            return None
        lines = self._source.lines
        taken = {finding.heading for finding in findings.items}
        for finding in findings.items:
            taken.update(*finding.blocks)
        others = [number for number, line in enumerate(lines, 1) if number not in taken and line.strip()]
        return others if len(others) <= _MOST_UNRANKED else None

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
        quotes.add_lines(self._stderr)
        if self._is_asked:
            self._add(quotes, asked_for, with_context=True)
        if self._is_asked and is_answer:
            add_units(units)
        self._add(quotes, self._examples[:1])
        quotes.add_lines(self._findings.totals)
        add_units([unit for unit in others if self._is_on_stderr(unit)][-1:])
        self._add(quotes, self._examples)
        self._add(quotes, asked_for)
        shown = quoted or self._examples
        for finding in shown:
            quotes.add_lines(finding.context[:1], [finding.heading, finding.line])
        add_units(units if is_answer or self._findings.missed else others)
        self._add(quotes, shown, with_context=True)
        add_units([unit for unit in units if owners.get(unit.first, (None, 0))[0] in shown])
        self._add(quotes, self._variants())
        if not self._is_complete():
            add_units(units)
        return quotes

    def _add(self, quotes: Quotes, findings: list[Finding], *, with_context: bool = False) -> None:
        """A title comes with the first line of its evidence, or not at all."""
        titles = self._source.derive(headings_of).needed([finding.line for finding in findings])
        for finding in findings:
            under = [finding.heading or titles.get(finding.line, 0), finding.line]
            evidence = finding.evidence or (finding.line,)
            quotes.add_lines(evidence[:1], under)
            quotes.add_lines(evidence, [*under, evidence[0]])
            if with_context:
                quotes.add_lines(finding.context, under)

    def _owners(self, units: list[Unit]) -> dict[int, tuple[Finding, int]]:
        """For the units inside a finding's block, that finding and the block's first line."""
        wanted = {unit.first for unit in units}
        owners = {}
        for finding in self._findings.items if wanted else ():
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

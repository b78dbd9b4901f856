"""Read the source, rank its parts for the question or for none, put standard error first, and pack.

What needs NumPy is imported on use: code and prose need it only for a question.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING, Any

from ctxmode.modes.digest.outline import reading_for
from ctxmode.modes.digest.oversize import open_oversize
from ctxmode.modes.digest.plan import Plan
from ctxmode.modes.digest.units import plan_units
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.packing import best_first, choose, header, pack
from ctxmode.readers.chunks import counted
from ctxmode.readers.reading import MARKUP
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within, fitting_length
from ctxmode.types import Slice, Unit

if TYPE_CHECKING:
    from ctxmode.modes.digest.answering.search import Found
    from ctxmode.ranking.question import Question
    from ctxmode.readers.output import Output

NO_MATCH = "nothing matches the question"
WEAK_MATCH = "weak match: ask again with other terms"
_NAMED_RANGES = 3
_GAPS_TOKENS = 24  # the marks before and after a unit
_STDERR_UNITS = 50  # of its best, and again of its last
_FLOOR = 0.25  # of the best match in a listing

# Shares of the budget.
_HEADER_SHARE = 2 / 3
_SUMMARY_SHARE = 1 / 3
_OUTLINE_SHARE = 0.15
_QUOTED_LISTING_SHARE = 2 / 3
_ALL_STDERR_SHARE = 1 / 3
_BEST_STDERR_SHARE = 1 / 5

Ranges = tuple[tuple[int, int], ...]


def cut(source: Source, request: Request[Any], ranking: Bm25) -> Slice:
    """The digest of a source that does not fit its budget."""
    return Digester(source, request, ranking).cut()


class Digester:
    """Makes one digest."""

    def __init__(self, source: Source, request: Request[Any], ranking: Bm25) -> None:
        self._source = source
        self._request = request
        self._ranking = ranking
        self._question = None
        if request.query.strip():
            from ctxmode.ranking.question import parse

            self._question = parse(request.question or "", terms=request.terms)
        if request.params.pointer:
            from ctxmode.modes.digest.pointing import part_of

            self._reading = part_of(source, request.params.pointer, self._room(self._head()))
        else:
            self._reading = reading_for(source, self._question, request.budget)
        self._format = self._reading.format if self._reading.units else "log"
        self._output: Output | None = None
        if self._format == "log":
            from ctxmode.modes.digest.lines import plan_lines

            self._output = self._read_output()
            self._unasked = plan_lines(source, self._output, request)
        else:
            self._unasked = plan_units(self._reading, has_failed=bool(source.metadata.exit_code))

    def cut(self) -> Slice:
        question = self._question
        if self._format == "listing":
            return self._cut_listing()
        if not question:
            return self._cut_unasked(matched=None)
        if self._asks_only_what_failed(question):
            return self._cut_unasked(matched=True)
        found = self.find(question)
        return self._cut_answer(found, question) if found else self._cut_unasked(matched=False)

    def find(self, question: Question) -> Found | None:
        """The rows that may answer the question."""
        from ctxmode.modes.digest.answering.search import find  # a hook seldom asks one

        stderr = _on_stderr(self._unasked.units, self._source.metadata.stderr)
        best_stderr = sorted(stderr, key=lambda index: -self._unasked.scores[index])
        return find(
            self._unasked,
            question,
            format=self._format,
            output=self._output,
            ranking=self._ranking,
            budget=self._request.budget,
            wanted=best_stderr[:_STDERR_UNITS] + stderr[-_STDERR_UNITS:],
        )

    def _read_output(self) -> Output:
        from ctxmode.readers.output import read_output, read_skim
        from ctxmode.readers.skim import is_read_whole

        source = self._source
        if not self._question or is_read_whole(source):
            return source.derive(read_output)
        from ctxmode.modes.digest.answering.scanning import skim_for

        return read_skim(source, skim_for(source, self._question))

    def _asks_only_what_failed(self, question: Question) -> bool:
        if not self._output or not question.wants(Intent.FAILURE) or question.topic or question.terms:
            return False
        if question.end is not None or question.is_about_totals:
            return False
        from ctxmode.modes.digest.salience import has_failure

        metadata = self._source.metadata
        return bool(metadata.exit_code) or metadata.is_error or has_failure(self._output)

    def _cut_unasked(self, *, matched: bool | None) -> Slice:
        plan = self._unasked
        head = self._head(NO_MATCH if matched is False else "", plan.summary)
        open_oversize(plan, None, self._room(head), has_markup=self._format in MARKUP)
        return self._pack(plan.units, best_first(plan.scores), head, matched=matched)

    def _cut_answer(self, found: Found, question: Question) -> Slice:
        from ctxmode.modes.digest.answering.outline import outline
        from ctxmode.modes.digest.answering.quoting import plan_answer

        # Much of a hint or a long request is beside the point, so it is no sign that its words are missing.
        is_precise = not question.is_rambling and not self._request.is_hint
        is_weak = is_precise and not found.leads and found.candidates.is_weak
        head = self._head(WEAK_MATCH if is_weak else "")
        if is_weak:
            head += outline(self._unasked, self._format, int(self._request.budget * _OUTLINE_SHARE))
        room = self._room(head)
        plan = plan_answer(found, self._unasked, self._output, room)
        open_oversize(plan, question, room, has_markup=self._format in MARKUP)
        return self._pack(plan.units, best_first(plan.scores), head, matched=not is_weak)

    def _cut_listing(self) -> Slice:
        """Quote what was asked for, or else the top folder. The rest of the budget goes to bare names."""
        from ctxmode.modes.digest import folders

        question = self._question
        plan = self._unasked
        matched = None
        is_direct = False
        if question:
            from ctxmode.modes.digest.answering.evidence import unit_scores

            scores = unit_scores(plan.units, question)
            matched = bool(scores.any())
            is_direct = matched and not question.is_rambling
            if is_direct:
                best = scores * (scores >= _FLOOR * scores.max())
                plan = Plan(plan.units, best.tolist(), is_answer=True)
        head = self._head(NO_MATCH if matched is False else "", plan.summary)
        room = self._room(head)
        open_oversize(plan, question if is_direct else None, room, has_markup=False)

        order = best_first(plan.scores)
        first = _stderr_first(plan.units, order, self._source.metadata.stderr, room)
        quoted = choose(
            plan.units, first + (order if is_direct else order[:1]), int(room * _QUOTED_LISTING_SHARE)
        )
        lines: set[int] = set()
        for index in quoted:
            lines.update(range(plan.units[index].first, plan.units[index].last + 1))
        budget = self._request.budget
        left = budget - pack(self._source, plan.units, quoted, budget, head).tokens - _GAPS_TOKENS // 2
        names = folders.outline(self._source, lines, question, left)
        if names:
            order = quoted + order if is_direct else quoted
        return self._pack(plan.units, order, head + names, matched=matched)

    def _pack(self, units: list[Unit], order: list[int], head: str, *, matched: bool | None) -> Slice:
        metadata = self._source.metadata
        first = _stderr_first(units, order, metadata.stderr, self._room(head))
        packed = pack(self._source, units, first + order, self._request.budget, head)
        packed.data |= {"format": self._reading.format, "exit_code": metadata.exit_code, "matched": matched}
        return packed

    def _room(self, head: str) -> int:
        return self._request.budget - count_tokens(head) - _GAPS_TOKENS

    def _head(self, warning: str = "", summary: str = "") -> str:
        """The fullest header that leaves the source a fair part of the budget."""
        source = self._source
        request = self._request
        length = fitting_length(summary, int(request.budget * _SUMMARY_SHARE))
        if length < len(summary):
            summary = summary[:length].rpartition(" ")[0] + "…"
        stderr = _stderr_note(source.metadata.stderr)
        notes = (counted(len(source.lines), "line").replace(",", ""), stderr, warning)
        for head in (header(source, request.recall, *notes, summary), header(source, request.recall, *notes)):
            if count_within(head, int(request.budget * _HEADER_SHARE)) is not None:
                return head
        return header(source, "HANDLE", stderr, warning.partition(":")[0])


def _stderr_note(ranges: Ranges) -> str:
    if not ranges:
        return ""
    if len(ranges) > _NAMED_RANGES:
        return f"{sum(last - first + 1 for first, last in ranges)} on stderr"
    return "stderr " + ", ".join(f"{first}-{last}" for first, last in ranges)


def _on_stderr(units: list[Unit], ranges: Ranges) -> list[int]:
    if not ranges:
        return []
    starts = [first for first, _ in ranges]
    found = []
    for index, unit in enumerate(units):
        started = bisect_right(starts, unit.last)
        if started and ranges[started - 1][1] >= unit.first:
            found.append(index)
    return found


def _stderr_first(units: list[Unit], order: list[int], ranges: Ranges, room: int) -> list[int]:
    """All of standard error if a third of the room holds it; or else a fifth for its best and last lines."""
    on_stderr = _on_stderr(units, ranges)
    if not on_stderr:
        return []
    members = set(on_stderr)
    wanted = [index for index in order if index in members] + on_stderr[::-1]
    everything = choose(units, wanted, int(room * _ALL_STDERR_SHARE))
    if members.issubset(everything):
        return everything
    return wanted[:1] + choose(units, wanted, int(room * _BEST_STDERR_SHARE))

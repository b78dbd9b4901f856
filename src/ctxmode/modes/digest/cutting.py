"""Read the source, plan what to quote, put standard error first, and pack."""

from bisect import bisect_right
from typing import Any

from ctxmode.modes.digest.extremes import lift_extremes
from ctxmode.modes.digest.folders import outline
from ctxmode.modes.digest.log_answers import plan_log
from ctxmode.modes.digest.oversize import open_oversize
from ctxmode.modes.digest.pointing import part_of
from ctxmode.modes.digest.units import plan_units
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, header, pack
from ctxmode.ranking.question import parse
from ctxmode.readers import read
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within, fitting_length
from ctxmode.types import Slice, Unit

NO_MATCH = "nothing matches the question"
_NAMED_RANGES = 3
_GAPS_TOKENS = 24  # the marks before and after a unit
_WRITTEN = ("code", "markdown", "html", "prose", "git-log")  # their numbers are not measurements

Ranges = tuple[tuple[int, int], ...]


def cut(source: Source, request: Request[Any], ranking: Bm25) -> Slice:
    question = parse(request.query) if request.query.strip() else None
    budget, pointer = request.budget, request.params.pointer
    if pointer:
        reading = part_of(source, pointer, budget - count_tokens(_head(source, request)) - _GAPS_TOKENS)
    else:
        reading = source.derive(read)
    if reading.format == "log" or not reading.units:
        plan = plan_log(source, request, ranking, question)
    else:
        plan = plan_units(reading, ranking, question, has_failed=bool(source.metadata.exit_code))
    if question and question.extreme and plan.units and reading.format not in _WRITTEN:
        lift_extremes(plan, ranking, question)
    head = _head(source, request, NO_MATCH if question and not plan.is_answer else "", plan.summary)
    room = budget - count_tokens(head) - _GAPS_TOKENS
    open_oversize(
        plan, ranking, question if plan.is_answer else None, room, has_markup=reading.format == "html"
    )
    order = best_first(plan.scores)
    first = _stderr_first(plan.units, order, source.metadata.stderr, room)
    if reading.format == "listing":
        # Quote what was asked for, or else the top folder. The rest of the budget goes to bare names.
        is_direct = bool(plan.is_answer and question and not question.is_rambling)
        top = best_first([unit.weight for unit in reading.units])[:1]
        quoted = choose(plan.units, first + (order if is_direct else top), room * 2 // 3)
        lines = {line for at in quoted for line in range(plan.units[at].first, plan.units[at].last + 1)}
        spent = pack(source, plan.units, quoted, budget, head).tokens
        if names := outline(source, lines, ranking, question, budget - spent - _GAPS_TOKENS // 2):
            head, first, order = head + names, quoted, order if is_direct else []
    packed = pack(source, plan.units, first + order, budget, head)
    matched = plan.is_answer if question else None
    packed.data |= {"format": reading.format, "exit_code": source.metadata.exit_code, "matched": matched}
    return packed


def _head(source: Source, request: Request[Any], warning: str = "", summary: str = "") -> str:
    """The fullest header that leaves the source a fair part of the budget."""
    count, stderr = len(source.lines), _stderr_note(source.metadata.stderr)
    if (length := fitting_length(summary, request.budget // 3)) < len(summary):
        summary = summary[:length].rpartition(" ")[0] + "…"
    notes = f"{count} line{'s' * (count != 1)}", stderr, warning
    for head in (header(source, request.recall, *notes, summary), header(source, request.recall, *notes)):
        if count_within(head, request.budget * 2 // 3) is not None:
            return head
    return header(source, "HANDLE", stderr, warning)


def _stderr_note(ranges: Ranges) -> str:
    if len(ranges) > _NAMED_RANGES:
        return f"{sum(last - first + 1 for first, last in ranges)} on stderr"
    return "stderr " + ", ".join(f"{first}-{last}" for first, last in ranges) if ranges else ""


def _stderr_first(units: list[Unit], order: list[int], ranges: Ranges, room: int) -> list[int]:
    """All of standard error if a third of the room holds it; or else a fifth for its best and last lines."""
    if not ranges:
        return []
    starts = [first for first, _ in ranges]
    own = {
        number: None
        for number, unit in enumerate(units)
        if (at := bisect_right(starts, unit.last)) and ranges[at - 1][1] >= unit.first
    }
    wanted = [*(number for number in order if number in own), *reversed(own)]
    everything = choose(units, wanted, room // 3)
    if own.keys() <= set(everything):
        return everything
    return wanted[:1] + choose(units, wanted, room // 5)

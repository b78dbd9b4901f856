"""Read the source, plan what to quote, put standard error first, and pack."""

from bisect import bisect_right
from typing import Any

from ctxmode.modes.digest.lines import plan_lines
from ctxmode.modes.digest.plan import Plan
from ctxmode.modes.digest.units import plan_units
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.concepts import understand
from ctxmode.ranking.packing import choose, header, pack
from ctxmode.readers import read
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Slice

_NAMED_RANGES = 3


def cut(source: Source, request: Request[Any], ranking: Bm25, pointer: str) -> Slice:
    asked = understand(request.question) if request.question and request.question.strip() else None
    reading = source.derive(read)
    if reading.format == "log" or not reading.units:
        plan = plan_lines(source, request, ranking, asked)
    else:
        plan = plan_units(reading, ranking, asked, request.budget)
    order = _stderr_first(plan, source.about.stderr, request.budget) + plan.order
    count = len(source.lines)
    notes = [f"{count} line{'s' * (count != 1)}", _stderr_note(source.about.stderr), *plan.notes]
    head = header(source, request.recall, *notes)
    if count_within(head, request.budget * 2 // 3) is None:
        head = header(source, "HANDLE")  # a small budget is better spent on the source
    packed = pack(source, plan.units, order, request.budget, head)
    packed.data |= {"format": reading.format, "exit_code": source.about.exit_code, **plan.data}
    return packed


def _stderr_note(ranges: tuple[tuple[int, int], ...]) -> str:
    if len(ranges) > _NAMED_RANGES:
        return f"{sum(last - first + 1 for first, last in ranges)} on stderr"
    return "stderr " + ", ".join(f"{first}-{last}" for first, last in ranges) if ranges else ""


def _stderr_first(plan: Plan, ranges: tuple[tuple[int, int], ...], budget: int) -> list[int]:
    """Standard error has a share of its own: its best lines, and then its last."""
    if not ranges:
        return []
    starts = [first for first, _ in ranges]
    own = {
        number: None
        for number, unit in enumerate(plan.units)
        if (at := bisect_right(starts, unit.last)) and ranges[at - 1][1] >= unit.first
    }
    order = [*(number for number in plan.order if number in own), *reversed(own)]
    everything = choose(plan.units, order, budget // 3)
    return (
        everything if own.keys() <= set(everything) else choose(plan.units, order, budget // 5) or order[:1]
    )

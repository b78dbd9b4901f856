"""A unit that deserves a place and does not fit gives a part of itself, rather than being skipped."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.packing import best_first
from ctxmode.text.ranges import rows
from ctxmode.text.tokens import count_within, fitting_length
from ctxmode.types import Unit

if TYPE_CHECKING:
    from ctxmode.ranking.question import Question

_EXAMINED = 20  # of the best units
_MOST_OPENED = 5
_LONGEST_PIECE = 240  # characters
_SHORTEST_PIECE = 20
_GAP_TOKENS = 10
_NEXT_PIECE = 0.97  # of a piece's score
_MOST_SCORED = 500  # pieces, after which the rest score alike
_PART_SHARE = 2 / 3  # of the room


def open_oversize(plan: Plan, question: Question | None, room: int, *, has_markup: bool) -> None:
    """Cut the best units that do not fit `room` tokens into pieces, which join the plan."""
    for index in _oversize(plan, room):
        whole = plan.units[index]
        pieces = rows(whole, max(min(_LONGEST_PIECE, room), _SHORTEST_PIECE))
        if len(pieces) <= 1:
            continue
        best = 0
        if question:
            from ctxmode.modes.digest.answering.evidence import unit_scores

            best = int(unit_scores(pieces, question).argmax())
        if has_markup:
            plan.units[index] = _part(whole, pieces[best], room)
            continue
        # One piece takes the unit's place, as what its children and the other pieces hang from.
        lead = pieces[best]
        plan.units[index] = replace(lead, title=whole.title, label=whole.label, parent=whole.parent)
        following = pieces[best + 1 :]
        plan.units += [replace(piece, title=whole.title, parent=index) for piece in following]
        steps = (min(step, _MOST_SCORED) for step in range(1, len(following) + 1))
        plan.scores += [plan.scores[index] * _NEXT_PIECE**step for step in steps]


def _part(whole: Unit, start: Unit, room: int) -> Unit:
    """Its text was read out of markup, so a part of it has no range of its own."""
    text = whole.text[whole.text.find(start.text) :]
    text = text[: fitting_length(text, int(room * _PART_SHARE))]
    return replace(whole, text=text, label=f"part of {whole.lines}")


def _oversize(plan: Plan, room: int) -> list[int]:
    """Those of the best units, and of their parents, that do not fit even alone."""
    found: list[int] = []
    seen: set[int] = set()
    left = room
    for index in best_first(plan.scores)[:_EXAMINED]:
        while index >= 0 and index not in seen:
            seen.add(index)
            unit = plan.units[index]
            cost = count_within(f"{unit.label}\n{unit.text}", room)
            if cost is None:
                found.append(index)
            left -= _GAP_TOKENS + (cost or 0)
            index = unit.parent
        if len(found) >= _MOST_OPENED or left < 3 * _GAP_TOKENS:
            break
    return found

"""A unit that deserves a place and does not fit gives its best part, rather than being skipped."""

import numpy as np
from msgspec.structs import replace

from ctxmode.modes.digest.answers import answer_scores
from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.text.ranges import rows
from ctxmode.text.tokens import count_within, fitting_length
from ctxmode.types import Unit

_MOST_OPENED = 5
_LONGEST_PIECE = 240  # characters
_GAP_TOKENS = 10


def open_oversize(
    plan: Plan, ranking: Bm25, question: Question | None, room: int, *, has_markup: bool
) -> None:
    """Cut the best units that do not fit `room` tokens into pieces, which join the plan."""
    for number in _oversize(plan, room, has_question=bool(question)):
        whole = plan.units[number]
        pieces = rows(whole, max(min(_LONGEST_PIECE, room), 20))
        if len(pieces) < 2:
            continue
        worth = _worth(pieces, ranking, question)
        if has_markup:
            # Its text was read out of markup, so a piece of it has no range of its own.
            text = whole.text[whole.text.find(pieces[int(worth.argmax())].text) :]
            text = text[: fitting_length(text, room * 2 // 3)]
            plan.units[number] = replace(whole, text=text, label=f"part of {whole.lines}")
        else:
            # The first piece takes the unit's place, as what its children and the other pieces hang from.
            plan.units[number] = replace(pieces[0], title=whole.title, label=whole.label, parent=whole.parent)
            plan.units += [replace(piece, title=whole.title, parent=number) for piece in pieces[1:]]
            plan.scores = np.concatenate([plan.scores, worth[1:] * plan.scores[number]])


def _oversize(plan: Plan, room: int, has_question: bool) -> list[int]:
    """The best units that will not fit whole: beside better matches or, when nothing is asked, at all."""
    found: list[int] = []
    seen: set[int] = set()
    left = room
    for number in best_first(plan.scores)[: 4 * _MOST_OPENED]:
        while number >= 0 and number not in seen:
            seen.add(number)
            unit = plan.units[number]
            if (cost := count_within(f"{unit.label}\n{unit.text}", left if has_question else room)) is None:
                found.append(number)
            left -= _GAP_TOKENS + (cost or 0)
            number = unit.parent
        if len(found) >= _MOST_OPENED or left < 3 * _GAP_TOKENS:
            break
    return found


def _worth(pieces: list[Unit], ranking: Bm25, question: Question | None) -> Scores:
    """From 0 to 1: the pieces that match and those around them, and then how the unit starts."""
    opening = 0.97 ** np.minimum(np.arange(len(pieces)), 500)
    if not question:
        return opening
    together, alone = answer_scores(ranking, pieces, question, reach=0.55)
    peaks = together * (alone > 0) / max(together.max(), 1e-9)
    worth: Scores = np.max([onward(peaks, 0.9), backward(peaks, 0.85), 0.6 * opening], axis=0)
    return worth

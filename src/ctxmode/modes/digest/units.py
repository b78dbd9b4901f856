"""The digest of a source with a structure: records, sections, functions. They are shown whole if they fit."""

import numpy as np
from msgspec.structs import replace

from ctxmode.modes.digest.plan import NO_MATCH, Plan
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.concepts import Asked
from ctxmode.ranking.neighbours import Scores, backward, onward
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.relevance import relevance
from ctxmode.readers.patterns import numbered, occurrence, shapes
from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import rows
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Unit

_FLOOR = 0.25  # of the best match's score
_FRAME_TOKENS = 70  # a header and two gap marks
_MOST_OPENED = 5
_CANDIDATES = 2000


def plan_units(reading: Reading, ranking: Bm25, asked: Asked | None, budget: int) -> Plan:
    units, notes = list(reading.units), [reading.summary]
    scores = np.array([unit.weight for unit in units])
    if asked:
        answers = _answers(units, scores, ranking, asked)
        scores, notes = (answers, notes) if answers.any() else (scores, [*notes, NO_MATCH])
        asked = asked if answers.any() else None
    room = budget - _FRAME_TOKENS - count_tokens(reading.summary)
    for number in _oversize(units, best_first(scores), room, is_asked=bool(asked)):
        pieces = rows(units[number], max(min(240, budget), 1))
        if len(pieces) > 1:
            within = _within(pieces, ranking, asked) * scores[number]
            # The first piece takes the unit's place, as what its children and the other pieces hang from.
            whole = units[number]
            units[number] = replace(pieces[0], title=whole.title, label=whole.label, parent=whole.parent)
            units += [replace(piece, title=whole.title, parent=number) for piece in pieces[1:]]
            scores = np.concatenate([scores, within[1:]])
    return Plan(units, best_first(scores), notes)


def _answers(units: list[Unit], weights: Scores, ranking: Bm25, asked: Asked) -> Scores:
    together, alone = relevance(ranking, units, asked.concepts, asked.phrases, reach=0.2)
    if not alone.any():
        return weights if asked.is_about_failure and not asked.topic else alone
    scores = together * (1 + 0.05 * weights / max(weights.max(), 1e-9))
    scores /= scores.max()
    # Records that differ only in their numbers wait until the others have been shown.
    best = np.array(best_first(scores)[:_CANDIDATES])
    groups, _ = numbered(shapes([units[number].text[:2000].replace("\n", " ") for number in best]))
    scores[best[occurrence(groups) >= 2]] *= 0.6
    scores = np.maximum(onward(scores, 0.35), backward(scores, 0.27))
    return np.where(scores >= _FLOOR, scores, 0)


def _oversize(units: list[Unit], order: list[int], room: int, is_asked: bool) -> list[int]:
    """The best units that will not fit whole: beside better matches or, when nothing is asked, at all."""
    found: list[int] = []
    seen: set[int] = set()
    left = room
    for number in order[: 4 * _MOST_OPENED]:
        while number >= 0 and number not in seen:
            seen.add(number)
            unit = units[number]
            if (cost := count_within(f"{unit.label}\n{unit.text}", left if is_asked else room)) is None:
                found.append(number)
            left -= 10 + (cost or 0)
            number = unit.parent
        if len(found) >= _MOST_OPENED or left < 30:
            break
    return found


def _within(pieces: list[Unit], ranking: Bm25, asked: Asked | None) -> Scores:
    """How much each piece of a unit is worth, from 0 to 1: what matches, and how the unit starts."""
    opening = 0.97 ** np.minimum(np.arange(len(pieces)), 500)
    if not asked:
        return opening
    together, alone = relevance(ranking, pieces, asked.concepts, asked.phrases, reach=0.55)
    peaks = together * (alone > 0) / max(together.max(), 1e-9)
    best: Scores = np.max([onward(peaks, 0.9), backward(peaks, 0.85), 0.6 * opening], axis=0)
    return best

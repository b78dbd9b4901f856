"""The digest of a source with a structure: records, sections, functions. They are shown whole if they fit."""

import re

import numpy as np

from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.answers import answer_scores
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.concepts import Asked, is_rambling
from ctxmode.ranking.neighbours import Scores, backward, onward
from ctxmode.ranking.packing import best_first
from ctxmode.readers.patterns import numbered, occurrence, shapes
from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import rows
from ctxmode.types import Unit

_FLOOR = 0.25  # of the best match's score
_COMPARED = 2000
_REREAD = 30
_SCATTERED = 0.25
# How much of a match's score the next unit of the same function or section gets.
_SAME_TITLE = {"code": 0.95, "markdown": 0.75, "html": 0.75, "prose": 0.6}
_NEXT = 0.3
_CONSTANT = re.compile(r"\b_*[A-Z][A-Z\d_]{3,}\b")
_SET = re.compile(
    rf"^(?:#define | {{0,4}}(?:\w+ ){{0,5}}(?=\w+(?::[^=\n]{{1,40}})? ?=[^=]))({_CONSTANT.pattern})", re.M
)
_LATEST = {"git-log": 0, "jsonl": -1, "table": -1}  # where the newest record stands
_INDEPENDENT = ("jsonl", "table", "grep")  # one record says nothing of the next


def plan_units(reading: Reading, ranking: Bm25, asked: Asked | None) -> Plan:
    units = list(reading.units)
    weights = np.array([unit.weight for unit in units])
    if asked:
        together, alone = answer_scores(ranking, units, asked.concepts, asked.phrases, reach=0.2)
        if alone.any():
            scores = together * (1 + 0.05 * weights / max(weights.max(), 1e-9))
            scores *= _closeness(units, scores, ranking, asked)
            scores = _with_context(reading, _without_repeats(units, scores / scores.max()))
            if is_rambling(asked.concepts):
                scores = np.maximum(scores, _by_rank(weights))
            elif reading.format == "code":
                scores = _with_constants(units, scores)
            elif asked.is_about_latest and reading.format in _LATEST:
                strong = np.flatnonzero(scores > 0.8)
                scores[[_LATEST[reading.format], strong[_LATEST[reading.format]]]] = 1.01, 1.02
            return Plan(units, scores, True)
    return Plan(units, weights, False, reading.summary)


def _closeness(units: list[Unit], scores: Scores, ranking: Bm25, asked: Asked) -> Scores:
    """Of the best units, prefer those that say it all in a line or two to those that scatter the words."""
    best = best_first(scores)[:_REREAD]
    lines = [rows(units[number], 240)[:200] or [units[number]] for number in best]
    pieces = [Unit(line.text) for own in lines for line in own]
    together, _ = answer_scores(ranking, pieces, asked.concepts, asked.phrases, reach=0.4)
    peaks = np.maximum.reduceat(together, np.cumsum([0, *map(len, lines[:-1])]))
    closeness = np.full(len(units), _SCATTERED)
    closeness[best] += (1 - _SCATTERED) * peaks / max(peaks.max(), 1e-9)
    return closeness


def _with_constants(units: list[Unit], scores: Scores) -> Scores:
    """Code names its limits and defaults, and gives their values elsewhere. Those lines join the units."""
    best = best_first(scores)[:2]
    used = {name for number in best for name in _CONSTANT.findall(units[number].text)}
    staying = {*best, *(unit.parent for unit in units)}
    lines: list[Unit] = []
    for number, unit in enumerate(units):
        if len(lines) < 3 and number not in staying and not used.isdisjoint(_SET.findall(unit.text)):
            own = [row for row in rows(unit, 240) if not used.isdisjoint(_SET.findall(row.text))]
            lines, scores[number] = lines + own[:3], 0
    units += lines
    return np.append(scores, [1.0] * len(lines))


def _by_rank(weights: Scores) -> Scores:
    """The order for no question, as scores that come between the best matches and the weak ones."""
    scores = np.zeros(len(weights))
    order = best_first(weights)[:_COMPARED]
    scores[order] = 0.7 * 0.99 ** np.arange(len(order))
    return scores


def _without_repeats(units: list[Unit], scores: Scores) -> Scores:
    """Records that differ only in their numbers wait until the others have been shown."""
    best = np.array(best_first(scores)[:_COMPARED])
    groups = numbered(shapes([units[number].text[:2000].replace("\n", " ") for number in best]))
    is_repeat = occurrence(groups) >= 2
    scores[best[is_repeat]] *= 0.6
    if is_repeat[-1]:
        scores[np.setdiff1d(np.arange(len(scores)), best)] *= 0.6
    return scores


def _with_context(reading: Reading, scores: Scores) -> Scores:
    carry = np.full(len(scores), 0.0 if reading.format in _INDEPENDENT else _NEXT)
    if reading.format in _SAME_TITLE:
        titles = [unit.title for unit in reading.units]
        continues = [
            bool(title) and title == before for before, title in zip(["", *titles], titles, strict=False)
        ]
        carry[continues] = _SAME_TITLE[reading.format]
    scores = np.maximum(onward(scores, carry), backward(scores, np.roll(carry, -1) * 0.98))
    return np.where(scores >= _FLOOR, scores, 0)

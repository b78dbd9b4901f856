"""The digest of a source with a structure: records, sections, functions. They are shown whole if they fit."""

import re
from itertools import islice, pairwise

import numpy as np

from ctxmode.modes.digest.answers import answer_scores
from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.patterns import numbered, occurrence, shapes
from ctxmode.readers.reading import Reading
from ctxmode.text.ranges import rows
from ctxmode.types import Unit

_FLOOR = 0.25  # of the best match's score
_COMPARED = 2000
_CONSTANTS = 3
# How much of a match's score the next unit of the same function or section gets.
_SAME_TITLE = {"code": 0.7, "markdown": 0.55, "html": 0.55, "prose": 0.45}
_REPORTS_FAILURE = re.compile(r'": ?"(?:fail(?:ed)?|error|fatal)"')
_CONSTANT = re.compile(r"\b_*[A-Z][A-Z\d_]{3,}\b")
_SET = re.compile(
    rf"^(?:#define | {{0,4}}(?:\w+ ){{0,5}}(?=\w+(?::[^=\n]{{1,40}})? ?=[^=]))({_CONSTANT.pattern})", re.M
)
_IN_ORDER = ("git-log", "jsonl", "table")  # of time: git's newest first, the others' last


def plan_units(reading: Reading, ranking: Bm25, question: Question | None, *, has_failed: bool) -> Plan:
    units = list(reading.units)
    weights = np.array([unit.weight for unit in units])
    if has_failed and reading.format == "jsonl":
        # As in `go test -json`, the cause stands in the records before the one that reports a failure.
        reports = [_REPORTS_FAILURE.search(unit.text) is not None for unit in units]
        weights = np.maximum(weights, backward(weights * reports, 0.9))
    if not question:
        return Plan(units, weights, False, reading.summary)
    scores, alone = answer_scores(ranking, units, question, reach=0.3)
    if alone.any():
        scores *= 1 + 0.05 * weights / max(weights.max(), 1e-9)
        scores = _without_repeats(units, _with_context(reading, scores / scores.max()))
        if question.is_rambling:
            scores = np.maximum(scores, _by_rank(weights))
        elif reading.format == "code":
            scores = _with_constants(units, scores)
    if question.end is not None and reading.format in _IN_ORDER:
        _lift_end(reading, scores, -1 - question.end if reading.format == "git-log" else question.end)
    return Plan(units, scores, True) if scores.any() else Plan(units, weights, False, reading.summary)


def _lift_end(reading: Reading, scores: Scores, end: int) -> None:
    """The good match nearest that end comes first, and then the record at that end, whatever it says."""
    header = {unit.parent for unit in reading.units} if reading.format == "table" else ()
    records = [number for number in range(len(scores)) if number not in header]
    strong = [number for number in np.flatnonzero(scores > 0.8 * scores.max()) if number not in header]
    scores[records[end]] = 1.01
    if strong:
        scores[strong[end]] = 1.02


def _with_constants(units: list[Unit], scores: Scores) -> Scores:
    """Code names its limits and sets them elsewhere. A unit that sets one is replaced by its lines."""
    best = best_first(scores)[:2]
    used = {name for number in best for name in _CONSTANT.findall(units[number].text)}
    staying = {*best, *(unit.parent for unit in units)}
    setting = (
        number
        for number, unit in enumerate(units)
        if number not in staying and not used.isdisjoint(_SET.findall(unit.text))
    )
    for number in list(islice(setting, _CONSTANTS)):
        lines = rows(units[number], 240)
        sets = np.array([not used.isdisjoint(_SET.findall(line.text)) for line in lines])
        own = np.where(sets & (sets.cumsum() <= _CONSTANTS), 1, scores[number])
        units += lines
        scores[number] = 0
        scores = np.append(scores, own)
    return scores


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
    before = occurrence(groups)
    scores[best] *= np.where(before >= 2, 0.6 * before.clip(1) ** -0.2, 1)
    if before[-1] >= 2:
        scores[np.setdiff1d(np.arange(len(scores)), best)] *= 0.15
    return scores


def _with_context(reading: Reading, scores: Scores) -> Scores:
    if reading.format in _SAME_TITLE:
        titles = ["", *(unit.title for unit in reading.units)]
        continues = np.array([bool(title) and title == before for before, title in pairwise(titles)])
        carry = continues * _SAME_TITLE[reading.format]
        scores = np.maximum(onward(scores, carry), backward(scores, np.roll(carry, -1) * 0.98))
    return np.where(scores >= _FLOOR, scores, 0)

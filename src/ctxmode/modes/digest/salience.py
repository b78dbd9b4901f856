"""What an engineer would look for first in output, when nothing is asked.

Lines that sound an alarm weigh most, by their kind, their place and how seldom they repeat. Their weight
then runs on into the lines around them. The numbers were set on real CI logs, and none is critical.
"""

import numpy as np
from numpy.typing import NDArray

from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.cues import Cue, counts_failures
from ctxmode.readers.output import Output, latest
from ctxmode.readers.patterns import Numbers, occurrence

Marks = NDArray[np.bool_]

_ALARM = {
    Cue.WARNING: 0.2,
    Cue.TROUBLE: 0.5,
    Cue.DETAIL: 0.5,
    Cue.ERROR: 0.75,
    Cue.FAILURE: 1.0,
    Cue.FAILED_TEST: 1.0,
}
# How much of the line above's weight a line keeps, going down from an alarm.
_CARRY = {
    Cue.DETAIL: 0.97,
    Cue.FOREIGN_FRAME: 0.95,
    Cue.FRAME: 0.93,
    Cue.NOISE: 0.5,
    Cue.VERDICT: 0.5,
    Cue.TOTALS: 0.3,
    Cue.SECTION: 0.3,
    Cue.PASSED: 0.1,
    Cue.STEP_FAILED: 0.1,
    Cue.STEP_PASSED: 0,
    Cue.STEP: 0,
}
# The same, going up from an alarm: Python's traces stand above their exception.
_UPWARD = {Cue.FRAME: 0.88, Cue.FOREIGN_FRAME: 0.88}
# The same, going up from where a command gave up.
_LEAD = {Cue.NOISE: 0.99, Cue.VERDICT: 0.99, Cue.PASSED: 0.7, Cue.STEP_PASSED: 0.3, Cue.STEP: 0.3}
_WORTH = {Cue.NOISE: 0.02, Cue.PASSED: 0.2, Cue.STEP_PASSED: 0.2, Cue.FOREIGN_FRAME: 0.6}
_LAST_WORDS = 0.65
_FAR, _IN_PASSED_STEP, _AFTER_THE_END = 0.6, 0.4, 0.3
_NEW, _OLD = 0.3, 0.3
_FLOOR = 0.1  # of the loudest alarm: once a failure is shown, the rest of the budget is better left unspent


def salience(output: Output, is_new: Marks | None = None) -> Scores:
    """Weigh each row, from 0 to about 1. `is_new` marks those that the last passing run did not print."""
    if not output.rows:
        return np.zeros(0)
    return _of_journal(output, is_new) if output.is_journal else _of_job(output, is_new)


def has_failure(output: Output) -> bool:
    return bool(output.are(Cue.FAILURE, Cue.FAILED_TEST, Cue.ERROR, Cue.VERDICT, Cue.STEP_FAILED).any())


def _by_cue(output: Output, values: dict[Cue, float], otherwise: float) -> Scores:
    return np.array([values.get(cue, otherwise) for cue in Cue], np.float64)[output.cues]


def _of_job(output: Output, is_new: Marks | None) -> Scores:
    count, is_failure = len(output.rows), has_failure(output)
    worth = _by_cue(output, _WORTH, 1)
    ends = np.flatnonzero(output.are(Cue.STEP_FAILED))
    ends = ends if len(ends) else np.array([count - 1])
    standing = _standing(output, ends)
    repeats = (1.0 + occurrence(output.shapes)) ** -0.4 * (1.0 + occurrence(output.patterns)) ** -0.25
    novelty = np.ones(count) if is_new is None else np.where(is_new, 1, _OLD)

    alarm = _by_cue(output, _ALARM, 0)
    alarm[output.are(Cue.DETAIL) & (output.parents >= 0)] = 0.95
    if is_new is not None:
        alarm = np.maximum(alarm, is_new * _NEW * (worth == 1))
    alarm *= standing * repeats * novelty
    # Among many alarms, the first few are read in depth before the rest are read at all.
    alarm *= (0.5 + 0.5 * (alarm > 0.7 * alarm.max()).cumsum()) ** -0.1
    upward = _by_cue(output, _UPWARD, 0.6)
    scores = np.maximum(onward(alarm, _by_cue(output, _CARRY, 0.9)), backward(alarm, upward))

    # What a command printed last before it gave up is the cause, whatever its words.
    last_words = output.are(Cue.VERDICT) * _LAST_WORDS * standing * repeats
    last_words[ends] = _LAST_WORDS
    scores = np.maximum(scores, backward(last_words, _by_cue(output, _LEAD, 0.93)) * np.sqrt(novelty))
    sizes = np.fromiter((len(row.text) for row in output.rows), np.intp, count)
    scores *= worth * np.sqrt(repeats) * (120 / np.maximum(sizes, 120)) ** 0.3
    scores = onward(_with_reasons(output, scores), np.where(output.is_rest, 0.95, 0))

    opening = (0.05 if is_failure else 0.7) * 0.93 ** np.minimum(np.arange(count), 500) * repeats
    # The fewer things that output says, the more each is worth hearing once: the odd row of a long list.
    variety = (occurrence(output.patterns) == 0) / np.sqrt(output.patterns.max() + 1)
    variety *= 0.25 if is_failure else 1
    scores = np.max([scores, _totals(output, standing), opening * worth, variety * worth], axis=0)
    return np.where(scores >= _FLOOR * alarm.max() * is_failure, scores, 0)


def _standing(output: Output, ends: Numbers) -> Scores:
    """How likely each row's place makes it a cause: in a step that failed, and near that step's end."""
    at = np.arange(len(output.rows))
    following = ends[np.minimum(ends.searchsorted(at), len(ends) - 1)]
    said = (~output.are(Cue.NOISE, Cue.PASSED, Cue.FRAME, Cue.FOREIGN_FRAME)).cumsum()
    standing: Scores = _FAR + (1 - _FAR) / (1 + np.abs(said[following] - said) / 100)
    if output.are(Cue.STEP_FAILED).any():
        standing[at > ends[-1]] *= _AFTER_THE_END
        standing[at < latest(output.are(Cue.STEP_PASSED, Cue.STEP))[following]] *= _IN_PASSED_STEP
    return standing


def _with_reasons(output: Output, scores: Scores) -> Scores:
    """A failed test's name is little use without why it failed, even where others failed the same way."""
    titles = np.flatnonzero(output.are(Cue.FAILED_TEST)[:-1])
    reasons = titles + 1
    details = np.flatnonzero(output.are(Cue.DETAIL, Cue.FAILURE) & np.isin(output.parents, titles))
    reported, firsts = np.unique(output.parents[details], return_index=True)
    reasons[titles.searchsorted(reported)] = details[firsts]
    has_reason = ~output.are(Cue.NOISE, Cue.PASSED, Cue.FAILED_TEST)[reasons]
    titles, reasons = titles[has_reason], reasons[has_reason]
    scores[titles] *= (1.0 + occurrence(output.shapes[reasons])) ** -0.25
    scores[reasons] = np.maximum(scores[reasons], 0.99 * scores[titles])
    return scores


def _totals(output: Output, standing: Scores) -> Scores:
    """The last totals. Where some count failures, those of the suites that passed say little."""
    scores = np.zeros(len(output.rows))
    totals = np.flatnonzero(output.are(Cue.TOTALS) & (standing >= _FAR))[::-1][:200]
    failing = [at for at in totals.tolist() if counts_failures(output.rows[at].text)]
    scores[totals] = (0.5 if failing else 1.1) * 0.5 ** np.arange(len(totals))
    scores[failing] = 1.1 * 0.8 ** np.arange(len(failing))
    return scores


def _of_journal(output: Output, is_new: Marks | None) -> Scores:
    """One event of each pattern, with its trace: the severe ones, the commonest few, and the rare."""
    hangs = (output.parents >= 0) | output.is_rest
    events = latest(~hangs)
    alarm = _by_cue(output, _ALARM, 0)
    np.maximum.at(alarm, events, alarm.copy())  # an event is as severe as anything under it
    counts = np.bincount(output.patterns)[output.patterns]
    is_first = occurrence(output.patterns) == 0
    rare = (0.3 + 0.7 * alarm) * (0.75 + 0.25 / counts)
    # Many mild events of one sort make way for the other sorts.
    mild = np.flatnonzero(is_first & ~hangs & (alarm < _ALARM[Cue.ERROR]))
    mild = mild[np.argsort(counts[mild], kind="stable")]
    rare[mild] *= (1.0 + occurrence(output.cues[mild])) ** -0.3
    common = (0.3 + 0.6 * np.sqrt(counts / len(counts))) * (counts > max(2, 0.02 * len(counts)))
    scores = np.maximum(rare, common) * is_first
    scores[~is_first & (counts <= 3) & (alarm >= _ALARM[Cue.ERROR])] = 0.5
    if is_new is not None:
        scores *= np.where(is_new, 1, 0.4)
    scores[events[-1]] = max(scores[events[-1]], 0.4)  # how it ended
    is_frame = output.are(Cue.FRAME, Cue.FOREIGN_FRAME)
    scores[hangs & (is_frame | (output.is_rest & (alarm == 0)))] = 0
    scores = onward(scores, np.where(hangs, 0.96, 0))
    scores = np.maximum(scores, backward(scores, np.where(is_frame, 0.95, 0)))
    return scores * _by_cue(output, {Cue.NOISE: 0.5, Cue.FOREIGN_FRAME: 0.7}, 1)

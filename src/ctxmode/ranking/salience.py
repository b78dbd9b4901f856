"""What an engineer would look for first in output, when nothing is asked."""

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.neighbours import Scores, backward, bridged, onward
from ctxmode.readers.cues import Cue, counts_failures
from ctxmode.readers.output import Output, latest
from ctxmode.readers.patterns import occurrence

Marks = NDArray[np.bool_]

_ALARM = {
    Cue.WARNING: 0.2,
    Cue.TROUBLE: 0.45,
    Cue.ERROR: 0.75,
    Cue.FAILURE: 1.0,
    Cue.FAILED_TEST: 1.0,
    Cue.DETAIL: 0.5,
}
# How much of the line above's weight a line keeps, going down from an alarm.
_CARRY = {
    Cue.NOISE: 0.5,
    Cue.PASSED: 0.1,
    Cue.FOREIGN_FRAME: 0.95,
    Cue.FRAME: 0.93,
    Cue.DETAIL: 0.97,
    Cue.TOTALS: 0.3,
    Cue.VERDICT: 0.5,
    Cue.STEP_FAILED: 0.1,
    Cue.STEP_PASSED: 0,
    Cue.STEP: 0,
    Cue.SECTION: 0.3,
}
_WORTH = {Cue.NOISE: 0.02, Cue.PASSED: 0.2, Cue.FOREIGN_FRAME: 0.6, Cue.STEP_PASSED: 0.2}
P = dict(
    carry=0.9,
    blank=0.8,
    back=0.5,
    lead=0.7,
    leadc=0.93,
    far=0.5,
    reach=100,
    after=0.3,
    passed=0.3,
    dup=0.4,
    pat=0.25,
    size=0.3,
    old=0.3,
    new=0.3,
    crowd=0.1,
    floor=0.1,
    trouble=0.45,
    error=0.75,
    warn=0.2,
)


def _table(output: Output, values: dict[Cue, float], otherwise: float) -> Scores:
    return np.array([values.get(cue, otherwise) for cue in Cue])[output.cues]


def salience(output: Output, is_new: Marks | None = None) -> Scores:
    """Weigh each row, from 0 to about 1. `is_new` marks those that the last passing run did not print."""
    if not output.rows:
        return np.zeros(0)
    return _of_journal(output, is_new) if output.is_journal else _of_job(output, is_new)


def has_failure(output: Output) -> bool:
    return bool(output.are(Cue.FAILURE, Cue.FAILED_TEST, Cue.ERROR, Cue.VERDICT, Cue.STEP_FAILED).any())


def _of_job(output: Output, is_new: Marks | None) -> Scores:
    count = len(output.rows)
    at = np.arange(count)
    worth = _table(output, _WORTH, 1)
    ends = np.flatnonzero(output.are(Cue.STEP_FAILED))
    verdicts = np.flatnonzero(output.are(Cue.VERDICT))
    ends = ends if len(ends) else np.array([count - 1])
    standing = _standing(output, ends)
    novelty = np.ones(count) if is_new is None else np.where(is_new, 1, P["old"])
    repeats = _repeats(output, standing)

    alarm = _table(
        output, _ALARM | {Cue.TROUBLE: P["trouble"], Cue.ERROR: P["error"], Cue.WARNING: P["warn"]}, 0
    )
    has_parent = np.array([row.parent >= 0 for row in output.rows])
    alarm[output.are(Cue.DETAIL) & has_parent] = 0.95
    if is_new is not None:
        alarm = np.maximum(alarm, is_new * P["new"] * (worth == 1))
    alarm *= standing * repeats * novelty
    alarm *= _crowding(alarm)
    carry = _table(output, _CARRY, P["carry"]) * np.where(output.after_blank, P["blank"], 1)
    scores = np.maximum(onward(alarm, carry), backward(alarm, _upward(output)))

    # What a command printed last before it gave up is the cause, whatever its words.
    last_words = np.zeros(count)
    last_words[verdicts] = P["lead"] * (standing * repeats)[verdicts]
    last_words[ends] = P["lead"]
    lead = np.where(
        output.are(Cue.NOISE, Cue.VERDICT), 0.99, np.where(output.are(Cue.PASSED), 0.7, P["leadc"])
    )
    lead[output.are(Cue.STEP_PASSED, Cue.STEP)] = 0.3
    scores = np.maximum(scores, backward(last_words, lead) * np.sqrt(novelty))
    scores *= worth * np.sqrt(repeats) * np.minimum(1, 120 / np.maximum(output.sizes, 1)) ** P["size"]

    scores = np.maximum(onward(scores, output.is_rest * 0.95), _totals(output, standing))
    opening = (0.05 if has_failure(output) else 0.7) * 0.93 ** np.minimum(at, 500) * worth * repeats
    variety = 0.03 * worth * (occurrence(output.patterns) == 0)
    scores = bridged(np.max([scores, opening, variety], axis=0), output.sizes < 40)
    # Once a clear failure is shown, the rest of the budget is better left unspent.
    return np.where(scores >= P["floor"] * alarm.max(), scores, 0)


def _totals(output: Output, standing: Scores) -> Scores:
    """The last totals. Where some count failures, those of the suites that passed say little."""
    scores = np.zeros(len(output.rows))
    totals = np.flatnonzero(output.are(Cue.TOTALS) & (standing >= P["far"]))[::-1][:200]
    failing = [at for at in totals.tolist() if counts_failures(output.rows[at].text)]
    scores[totals] = (0.5 if failing else 1.1) * 0.5 ** np.arange(len(totals))
    scores[failing] = 1.1 * 0.8 ** np.arange(len(failing))
    return scores


def _standing(output: Output, ends: NDArray[np.intp]) -> Scores:
    """How likely each row's place makes it a cause: in a step that failed, and near that step's end."""
    at = np.arange(len(output.rows))
    following = ends[np.minimum(ends.searchsorted(at), len(ends) - 1)]
    said = (~output.are(Cue.NOISE, Cue.PASSED, Cue.FRAME, Cue.FOREIGN_FRAME)).cumsum()
    distance = np.abs(said[following] - said)
    standing = P["far"] + (1 - P["far"]) / (1 + distance / P["reach"])
    standing[at > ends[-1]] *= P["after"]
    started = latest(
        output.are(Cue.STEP_PASSED)
        | (output.are(Cue.STEP) & (len(ends) > 0) & output.are(Cue.STEP_FAILED).any())
    )
    standing[at < started[following]] *= P["passed"]
    return standing


def _repeats(output: Output, standing: Scores) -> Scores:
    """1 for the first row of a kind, and less for each one like it. Rows out of standing count apart."""
    apart = standing < P["far"]
    same = occurrence(output.shapes * 2 + apart)
    alike = occurrence(output.patterns * 2 + apart)
    return (1 + same) ** -P["dup"] * (1 + alike) ** -P["pat"]


def _crowding(alarm: Scores) -> Scores:
    """Among many alarms, the first few are read in depth before the rest are read at all."""
    return (1 + (alarm > 0.7 * alarm.max()).cumsum()) ** -P["crowd"] * 2 ** P["crowd"]


def _upward(output: Output) -> Scores:
    """How much of the line below's weight a line keeps. Python's traces stand above their exception."""
    is_frame = output.are(Cue.FRAME, Cue.FOREIGN_FRAME)
    in_trace = is_frame.copy()
    in_trace[1:] |= is_frame[:-1]
    upward = np.where(in_trace, 0.88, P["back"])
    upward[:-1][output.after_blank[1:]] *= 0.6
    return upward


def _of_journal(output: Output, is_new: Marks | None) -> Scores:
    """One example of each pattern: the severe ones, then the commonest few, then the rare."""
    counts = np.bincount(output.patterns)
    is_first = (occurrence(output.patterns) == 0) & ~output.is_rest
    own = counts[output.patterns]
    alarm = _table(output, _ALARM, 0)
    rare = (0.15 + 0.85 * alarm) * (0.75 + 0.25 / own)
    common = 0.3 + 0.6 * np.sqrt(own / len(own))
    scores = np.maximum(rare, common * (own > 0.02 * len(own)) * (own > 2)) * is_first
    if is_new is not None:
        scores *= np.where(is_new, 1, 0.4)
    scores[-1] = max(scores[-1], 0.4)  # how it ended
    is_frame = output.are(Cue.FRAME, Cue.FOREIGN_FRAME)
    indented = np.array([row.text[0] in " \t" or row.parent >= 0 for row in output.rows])
    hangs = is_frame | indented | output.is_rest
    scores[hangs & ~output.are(Cue.FAILURE)] = 0
    scores = np.maximum(backward(scores * hangs, hangs * 0.95), onward(scores, hangs * 0.96))
    return scores * _table(output, _WORTH | {Cue.PASSED: 1, Cue.NOISE: 0.5, Cue.FOREIGN_FRAME: 0.8}, 1)

"""What an engineer would look for first in a job's output, when nothing is asked.

First come the totals. Then comes the likeliest cause of a failure, by fitted weights: each row has odds of
being part of it, and passes them on to the other rows of its block. What is left goes to the last words,
the other alarms, how the output starts and its odd rows. No data labels these, so their shares are set here.
"""

import numpy as np

from ctxmode.modes.digest import cause_weights
from ctxmode.modes.digest.cause_features import Job
from ctxmode.modes.digest.events import event_scores
from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.ranking.scoring import Scores
from ctxmode.ranking.weights import Weights, scaled
from ctxmode.readers.cues import Cue
from ctxmode.readers.output import Output
from ctxmode.readers.patterns import Marks, Numbers, occurrence

_TEMPERATURE = 1.4  # over 1, it favours a likely row's block over the next likely row
_MOST_CARRIED = 0.92  # each further row of a block tells less
_COST_POWER = 0.4
_ROW_OVERHEAD = 20  # characters that a row costs beyond its own
_FLATTENING = 0.4  # as a power: brings odds to the scale of the shares below
_REST_OF_LINE = 0.95
_NEXT_DETAIL = 0.97  # of the score of the one before it

_FLOOR = 0.13  # once a failure is shown, the rest of the budget is better left unspent
_NEW_ROW = 1.05  # if it is the only one that the last passing run did not print
_LAST_TOTALS = 1.1
_EARLIER_FAILING_TOTALS = 0.8  # of the next one's score
_EARLIER_TOTALS = 0.5
_OPENING_DECAY = 0.93
_OPENING_ROWS = 500

_WHEN_FAILED = {"cause": 1.0, "last_words": 0.5, "other_alarm": 0.2, "opening": 0.05, "odd_row": 0.25}
_WHEN_PASSED = {"cause": 0.65, "last_words": 0.3, "other_alarm": 0, "opening": 0.7, "odd_row": 1.0}
_WORTH = Weights({"row": 1.0}, boosts={"noise": -0.98, "passed": -0.88, "foreign_frame": -0.1})


def salience(output: Output, is_old: Marks | None = None) -> Scores:
    """Weigh each row, from 0 to about 1. `is_old` marks those that the last passing run printed too."""
    if not output.texts:
        return np.zeros(0)
    if output.is_journal:
        return event_scores(output, is_old)
    job = Job(output, is_old)
    has_failed = has_failure(output)
    shares = _WHEN_FAILED if has_failed else _WHEN_PASSED
    worth = _WORTH.score(
        row=1.0,
        noise=output.are(Cue.NOISE, Cue.BLANK),
        passed=output.are(Cue.PASSED, Cue.STEP_PASSED),
        foreign_frame=output.are(Cue.FOREIGN_FRAME),
    )
    repeats = job.pattern_repeats
    reasons = [
        shares["cause"] * _with_reasons(output, scaled(_cause_odds(job) ** _FLATTENING * worth)),
        shares["last_words"] * worth * job.last_words / np.sqrt(1 + repeats),
        shares["other_alarm"] * (job.is_alarm & (repeats == 0)),
        shares["opening"] * worth * _opening(repeats),
        shares["odd_row"] * worth * _scarcity(repeats == 0),
        _totals(job),
    ]
    if is_old is not None:
        reasons.append(_NEW_ROW * worth * _scarcity(~is_old & (repeats == 0)))
    scores = onward(np.max(reasons, axis=0), np.where(output.is_rest, _REST_OF_LINE, 0))
    if has_failed:
        scores[scores < _FLOOR] = 0
    return scores


def has_failure(output: Output) -> bool:
    return bool(output.are(Cue.FAILURE, Cue.FAILED_TEST, Cue.ERROR, Cue.VERDICT, Cue.STEP_FAILED).any())


def _cause_odds(job: Job) -> Scores:
    """How likely each row is to be part of the cause, for what it costs."""
    log_odds = cause_weights.CAUSE.score(**job.features())
    odds = np.exp((log_odds - log_odds.max()) / _TEMPERATURE)
    downward = _carry(job, cause_weights.DOWNWARD.score(**job.block_features(upward=False)))
    upward = _carry(job, cause_weights.UPWARD.score(**job.block_features(upward=True)))
    in_block = np.maximum(onward(odds, downward), backward(odds, upward))
    for_cost: Scores = in_block / (job.lengths + _ROW_OVERHEAD) ** _COST_POWER
    return for_cost


def _carry(job: Job, log_odds: Scores) -> Scores:
    """How much of its neighbour's odds each row keeps."""
    return np.where(job.output.are(Cue.BLANK), 1, _MOST_CARRIED / (1 + np.exp(-log_odds)))


def _with_reasons(output: Output, scores: Scores) -> Scores:
    """A failed test's name is little use without why it failed: the details in its report."""
    details = np.flatnonzero(output.are(Cue.DETAIL, Cue.FAILURE) & (output.parents >= 0))
    titles = output.parents[details]
    best_of_report = scores.copy()
    np.maximum.at(best_of_report, titles, scores[details])
    shares = _NEXT_DETAIL ** (1 + occurrence(titles))
    scores[details] = np.maximum(scores[details], shares * best_of_report[titles])
    return scores


def _opening(repeats: Numbers) -> Scores:
    places = np.minimum(np.arange(len(repeats)), _OPENING_ROWS)
    return _OPENING_DECAY**places / np.sqrt(1 + repeats)


def _scarcity(marked: Marks) -> Scores:
    """The fewer rows are marked, the more each is worth hearing."""
    return np.where(marked, 1 / np.sqrt(max(marked.sum(), 1)), 0)


def _totals(job: Job) -> Scores:
    """The last totals. Where some count failures, those of the suites that passed say little."""
    scores = np.zeros(len(job.lengths))
    totals = np.flatnonzero(job.output.are(Cue.TOTALS) & job.in_failed_step)[::-1]
    failing = totals[job.is_failing_total[totals]]
    steps_back = np.arange(len(totals)) + min(len(failing), 1)
    scores[totals] = _LAST_TOTALS * _EARLIER_TOTALS**steps_back
    scores[failing] = _LAST_TOTALS * _EARLIER_FAILING_TOTALS ** np.arange(len(failing))
    return scores

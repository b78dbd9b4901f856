"""What speaks for a row of a job's output being part of why it failed. `cause_weights` says how much.

Most features are of the row's place and its neighbours, so they hold for a tool that no rule knows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.scoring import Scores
from ctxmode.readers.cues import FRAMES, Cue, counts_failures
from ctxmode.readers.output import Output, latest
from ctxmode.readers.patterns import Marks, Numbers, occurrence

Features = dict[str, NDArray[Any]]

_ALARMS = (Cue.FAILURE, Cue.FAILED_TEST, Cue.ERROR)
_ROUTINE = (Cue.NOISE, Cue.BLANK, Cue.PASSED, *FRAMES)
_USUAL_LENGTH = 120  # characters
_MOST_TOTALS = 200

# How much of a mark's nearness is left one row further from it.
_ADJACENT = 0.7
_CLOSE = 0.8
_NEAR = 0.9
_FAR = 0.96
_OUT_OF_REACH = 200  # rows


class Job:
    """A job's output, with where its steps failed."""

    def __init__(self, output: Output, is_old: Marks | None = None) -> None:
        """`is_old` marks the rows that the last passing run printed too."""
        self.output = output
        indices = np.arange(len(output.texts))
        self.is_old = np.zeros(len(indices), bool) if is_old is None else is_old
        failed_steps = np.flatnonzero(output.are(Cue.STEP_FAILED))
        ends = failed_steps if len(failed_steps) else indices[-1:]
        self._ends: Numbers = ends[np.minimum(ends.searchsorted(indices), len(ends) - 1)]
        """For each row, where the next step failed, or else the last row."""
        self._is_after_end = indices > ends[-1]
        self._in_passed_step = np.zeros(len(indices), bool)
        if len(failed_steps):
            self._in_passed_step = indices < latest(output.are(Cue.STEP_PASSED, Cue.STEP))[self._ends]
        self.in_failed_step = ~self._is_after_end & ~self._in_passed_step

        said_so_far = (~output.are(*_ROUTINE)).cumsum()
        self._to_end = np.abs(said_so_far[self._ends] - said_so_far)
        self.last_words: Scores = np.exp(np.log(_NEAR) * self._to_end) * self.in_failed_step
        """1 where a step gave up, and less for each row above that which says something."""
        self.is_alarm = self._live(*_ALARMS)
        self.pattern_repeats = occurrence(output.patterns)

        totals = np.flatnonzero(output.are(Cue.TOTALS))[-_MOST_TOTALS:].tolist()
        self.is_failing_total = np.zeros(len(indices), bool)
        self.is_failing_total[totals] = [counts_failures(output.texts[index]) for index in totals]
        self.lengths = np.fromiter(map(len, output.texts), np.intp, len(indices))
        self._has_gap_above = np.diff(output.table.lines, prepend=0) > 1
        self._has_gap_above |= _above(output.are(Cue.BLANK))
        self._is_like_above = output.patterns == _above(output.patterns, edge=-1)
        self._heads_block = _below(output.indents) > output.indents

    def features(self) -> Features:
        """Of each row, as a part of the cause."""
        output = self.output
        is_alarm = self.is_alarm
        is_trouble = self._live(Cue.TROUBLE)
        is_detail = self._live(Cue.DETAIL)
        is_failed_test = self._live(Cue.FAILED_TEST)
        alarms_so_far = is_alarm.cumsum()
        alarms_to_come = np.abs(alarms_so_far[self._ends] - alarms_so_far) * self.in_failed_step
        is_verdict = output.are(Cue.VERDICT)
        return {
            # What the row is
            "noise": output.are(Cue.NOISE, Cue.BLANK),
            "passed": output.are(Cue.PASSED),
            "frame": output.are(*FRAMES),
            "trouble": is_trouble,
            "alarm": is_alarm,
            "failed_test": is_failed_test,
            "detail": is_detail,
            "verdict": is_verdict,
            "has_parent": output.parents >= 0,
            "heads_block": self._heads_block,
            "excess_length": np.log(np.maximum(self.lengths / _USUAL_LENGTH, 1)),
            # Whether it is news
            "same_shape_before": np.log1p(occurrence(output.table.shapes)),
            "same_pattern_before": np.log1p(self.pattern_repeats),
            "like_row_above": self._is_like_above,
            "in_last_pass": self.is_old,
            # Its place in the job
            "in_passed_step": self._in_passed_step,
            "after_last_failure": self._is_after_end,
            "distance_to_end": np.log1p(self._to_end),
            "last_words": self.last_words,
            "first_alarm": is_alarm & (alarms_so_far == 1),
            "alarms_to_come": np.log1p(alarms_to_come),
            # Its neighbours
            "alarm_above": _nearness_above(is_alarm, _CLOSE),
            "trouble_below": _nearness_below(is_alarm | is_trouble | is_detail, _CLOSE),
            "failed_test_above": _nearness_above(is_failed_test, _NEAR),
            "red_nearby": np.maximum(
                _nearness_above(output.is_red, _CLOSE), _nearness_below(output.is_red, _CLOSE)
            ),
            "frame_below": _nearness_below(output.are(*FRAMES), _ADJACENT),
            "verdict_below": _nearness_below(is_verdict, _NEAR),
            "failing_totals_below": _nearness_below(self.is_failing_total, _FAR),
            "summary_above": _nearness_above(is_verdict | self.is_failing_total, _FAR),
        }

    def block_features(self, *, upward: bool) -> Features:
        """Of each row, as part of one block with the row above it; or, going upward, the row below it."""
        output = self.output
        return {
            "always": np.ones(len(output.texts), bool),
            "noise": output.are(Cue.NOISE),
            "passed": output.are(Cue.PASSED),
            "frame": output.are(Cue.FRAME),
            "alarm": output.are(*_ALARMS),
            "detail": output.are(Cue.DETAIL),
            "boundary": output.are(
                Cue.TOTALS, Cue.VERDICT, Cue.SECTION, Cue.STEP, Cue.STEP_FAILED, Cue.STEP_PASSED
            ),
            "past_blank_line": _below(self._has_gap_above) if upward else self._has_gap_above,
            "indented": output.indents > 0,
            "steps_in": self._heads_block if upward else _above(self._heads_block),
            "same_pattern": _below(self._is_like_above) if upward else self._is_like_above,
            "same_line": _below(output.is_rest) if upward else output.is_rest,
        }

    def _live(self, *cues: Cue) -> Marks:
        """An alarm is no alarm in a step that passed, or if a passing run raised it too."""
        is_live: Marks = self.output.are(*cues) & self.in_failed_step & ~self.is_old
        return is_live


def _above(values: NDArray[Any], edge: int = 0) -> NDArray[Any]:
    """For each row, the value of the row above it."""
    return np.concatenate([np.full(1, edge, values.dtype), values[:-1]])


def _below(values: NDArray[Any]) -> NDArray[Any]:
    return _above(values[::-1])[::-1]


def _nearness_above(marked: Marks, decay: float) -> Scores:
    """1 for the row under a marked one, and `decay` times as much for each row further down."""
    nearest = latest(marked)
    distances = np.where(nearest >= 0, np.arange(len(marked)) - nearest, _OUT_OF_REACH)
    by_distance = np.append(decay ** np.arange(_OUT_OF_REACH), 0)
    return _above(by_distance.take(distances, mode="clip"))


def _nearness_below(marked: Marks, decay: float) -> Scores:
    return _nearness_above(marked[::-1], decay)[::-1]

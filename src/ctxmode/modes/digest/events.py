"""What stands out in a running program's log: one event of each pattern, with its trace.

The severe ones come first, then the commonest few, and then the rare. No data labels what matters in such a
log, so these weights are set and not fitted.
"""

import numpy as np

from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.ranking.scoring import Scores
from ctxmode.ranking.weights import Weights
from ctxmode.readers.cues import FRAMES, Cue
from ctxmode.readers.output import Output, latest
from ctxmode.readers.patterns import Marks, Numbers, occurrence

_SEVERITY = {
    Cue.WARNING: 0.2,
    Cue.TROUBLE: 0.5,
    Cue.DETAIL: 0.5,
    Cue.ERROR: 0.75,
    Cue.FAILURE: 1.0,
    Cue.FAILED_TEST: 1.0,
}
_SEVERE = _SEVERITY[Cue.ERROR]
_RARE = Weights({"event": 0.3, "severity": 0.7}, boosts={"repeated": -0.25, "main_error": 0.05})
_COMMON = Weights({"event": 0.3, "root_of_share": 0.6})
_WORTH = Weights({"row": 1.0}, boosts={"noise": -0.5, "foreign_frame": -0.3})

_COMMON_SHARE = 0.02  # of all events
_MAIN_SHARE = 0.1  # of the severe events: a pattern this common comes before the rare ones
_FEW = 3  # events: so few severe ones are each shown
_SEVERE_REPEAT = 0.5
_CROWDING = 0.3  # as a power: many mild events of one sort make way for the other sorts
_IN_LAST_PASS = 0.4
_LAST_EVENT = 0.4
_UNDER_EVENT = 0.96  # of the score of the row above
_ABOVE_EXCEPTION = 0.95  # of the score of the row below: Python's frames stand above their exception


def event_scores(output: Output, is_old: Marks | None) -> Scores:
    """Weigh each row, from 0 to 1. `is_old` marks those that the last passing run printed too."""
    is_under_event = (output.parents >= 0) | output.is_rest
    events = latest(~is_under_event)
    severity = np.array([_SEVERITY.get(cue, 0.0) for cue in Cue])[output.cues]
    np.maximum.at(severity, events, severity.copy())  # an event is as severe as anything under it

    scores = _examples(output, severity, is_under_event)
    if is_old is not None:
        scores[is_old] *= _IN_LAST_PASS
    scores[events[-1]] = max(scores[events[-1]], _LAST_EVENT)

    is_frame = output.are(*FRAMES)
    scores[is_under_event & (is_frame | (output.is_rest & (severity == 0)))] = 0
    scores = onward(scores, np.where(is_under_event, _UNDER_EVENT, 0))
    scores = backward(scores, np.where(is_frame, _ABOVE_EXCEPTION, 0))
    worth: Scores = _WORTH.score(
        row=1.0, noise=output.are(Cue.NOISE, Cue.BLANK), foreign_frame=output.are(Cue.FOREIGN_FRAME)
    )
    return scores * worth


def severe_pattern_count(output: Output) -> int:
    """How many patterns of event are errors or worse."""
    cues = [cue for cue, severity in _SEVERITY.items() if severity >= _SEVERE]
    is_severe = output.are(*cues) & (output.parents < 0) & ~output.is_rest
    return len(np.unique(output.patterns[is_severe]))


def _examples(output: Output, severity: Scores, is_under_event: Marks) -> Scores:
    """The scores of the rows that stand for their patterns."""
    pattern_counts = output.pattern_counts()
    counts: Numbers = np.maximum(pattern_counts, 1)[output.patterns]
    shares = counts / pattern_counts.sum()
    is_first = occurrence(output.patterns) == 0

    is_severe = is_first & ~is_under_event & (severity >= _SEVERE)
    is_main_error = is_severe & (counts >= _FEW) & (counts > _MAIN_SHARE * counts[is_severe].sum())
    repeated = (1 - 1 / counts) * ~is_main_error
    rare = _RARE.score(event=1.0, severity=severity, repeated=repeated, main_error=is_main_error)
    mild = np.flatnonzero(is_first & ~is_under_event & (severity < _SEVERE))
    mild = mild[np.argsort(counts[mild], kind="stable")]
    rare[mild] /= (1.0 + occurrence(output.cues[mild])) ** _CROWDING
    common = _COMMON.score(event=1.0, root_of_share=np.sqrt(shares))
    is_common = (counts >= _FEW) & (shares > _COMMON_SHARE)

    scores: Scores = np.maximum(rare, common * is_common) * is_first
    scores[~is_first & (counts <= _FEW) & (severity >= _SEVERE)] = _SEVERE_REPEAT
    return scores

"""The lines of a log or a command's output that answer a question."""

from typing import Any

import numpy as np

from ctxmode.modes.digest.answers import answer_scores
from ctxmode.modes.digest.lines import plan_lines, with_counts
from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.modes.digest.plan import Plan
from ctxmode.modes.digest.salience import has_failure
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Concept, Scores
from ctxmode.readers.cues import Cue
from ctxmode.readers.output import Output, read_output
from ctxmode.readers.patterns import occurrence
from ctxmode.text.source import Source

_FLOOR = 0.2  # of the best match's score
_LISTED = 12  # up to so many matches of one pattern may all be the answer; more are repeats
_EXAMPLES = 3


def plan_log(source: Source, request: Request[Any], ranking: Bm25, question: Question | None) -> Plan:
    """The rows that answer the question or, if none does, those that stand out."""
    output = source.derive(read_output)
    plan = plan_lines(source, request)
    if question and output.rows:
        has_failed = bool(source.metadata.exit_code) or source.metadata.is_error or has_failure(output)
        answers = _answers(output, plan.scores, ranking, question, has_failed)
        if answers.any():
            return Plan(with_counts(output, answers, request.budget), answers, True)
    return plan


def _answers(output: Output, salient: Scores, ranking: Bm25, question: Question, has_failed: bool) -> Scores:
    salient = salient / max(salient.max(), 1e-9)
    if not (question.wants(Intent.FAILURE) and has_failed):
        matches = _matches(output, ranking, question) * (1 + 0.1 * salient)
    elif output.is_journal and question.topic:
        matches = _matches(output, ranking, question) * (0.85 + 0.3 * salient)
        matches = matches if matches.any() else salient
    elif question.topic:
        matches = _matches(output, ranking, question, question.topic) * (0.7 + 0.6 * salient)
        matches = np.maximum(matches, 0.8 * salient)
    else:
        matches = salient
    if matches.any() and question.is_rambling:
        matches = np.maximum(matches, salient * (1.2 if has_failed else 0.8))
    elif matches.any() and not output.is_journal:
        # What stands out is worth a few lines beside any answer.
        notable = best_first(salient)[:_EXAMPLES]
        matches[notable] = np.maximum(matches[notable], _FLOOR + 0.1)
    if question.end is not None:
        matches = matches if matches.any() else 0.8 * salient
        matches[[0, -1]] = np.maximum(matches[[0, -1]], 0.5)  # a span of time needs both ends
        matches[question.end] = max(matches[question.end], 0.9)
    if question.is_about_totals:
        matches[np.flatnonzero(output.are(Cue.TOTALS))[-2:]] = 1.5
    return matches


def _matches(
    output: Output, ranking: Bm25, question: Question, concepts: list[Concept] | None = None
) -> Scores:
    """The matching rows, from 0 to 1, without their repeats and with the rows around them."""
    reach = 0.3 if output.is_journal else 0.45
    step = question.end or 1
    repeats = occurrence(output.patterns[::step])[::step]
    together, alone = answer_scores(ranking, output.rows, question, reach, repeats, concepts)
    if not alone.any():
        return alone
    found = np.array(best_first(together * (alone > 0)))
    ranked = together[found]
    # Rows repeat one another when they share a pattern and match as well.
    groups = output.patterns[found] * 100 + (alone[found] / alone.max() * 8).round().astype(np.intp)
    groups = np.unique(groups, return_inverse=True)[1]
    if question.end is not None:
        # Within each group, the rows nearer that end take the better places.
        found = found[np.lexsort((step * found, groups))[groups.argsort(kind="stable").argsort()]]
    before = occurrence(groups)
    is_spare = (np.bincount(groups)[groups] > _LISTED) & (before >= _EXAMPLES)
    peaks = np.zeros(len(alone))
    peaks[found] = ranked / ranked[0] * np.where(before, 0.6 * 0.97**before, 1) * ~is_spare
    # The good match nearest that end leads, whatever its pattern, and though a repeat has no salience.
    leading = [] if question.end is None else [np.sort(found[ranked >= 0.8 * ranked[0]])[question.end]]
    peaks[leading] = 1
    scores = _with_neighbours(output, peaks)
    scores[found[is_spare]] = 0
    scores[leading] = 2
    return np.where(scores >= _FLOOR, scores, 0)


def _with_neighbours(output: Output, peaks: Scores) -> Scores:
    hangs = output.are(Cue.FRAME, Cue.FOREIGN_FRAME, Cue.DETAIL, Cue.FAILURE) | output.is_rest
    below = np.where(hangs, 0.92, 0.35 if output.is_journal else 0.82)
    above = np.where(np.roll(output.is_rest, -1), 0.9, 0.3 if output.is_journal else 0.72)
    # A weak match is worth its own line, and seldom those around it.
    return np.maximum(peaks, np.maximum(onward(peaks**2, below), backward(peaks**2, above)))

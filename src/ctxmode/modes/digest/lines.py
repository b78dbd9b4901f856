"""The digest of a log or a command's output when nothing is asked, chosen line by line."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from ctxmode.errors import CtxmodeError
from ctxmode.modes.digest.events import severe_pattern_count
from ctxmode.modes.digest.plan import Plan
from ctxmode.modes.digest.salience import salience
from ctxmode.modes.mode import Request
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.cues import FRAMES, Cue
from ctxmode.readers.output import Output
from ctxmode.readers.patterns import Marks, Numbers
from ctxmode.readers.rows import read_rows
from ctxmode.readers.skim import skim
from ctxmode.text.source import Source
from ctxmode.types import Unit


def plan_lines(source: Source, output: Output, request: Request[Any]) -> Plan:
    """The output's rows with their scores: all of them for a question, and else those that may be quoted."""
    is_old = _in_last_pass(source, output, request)
    scores = salience(output, is_old)
    summary = ""
    if is_old is not None:
        summary = f"{(~is_old & ~output.is_rest).sum()} new since it last passed"
    elif output.is_journal:
        summary = f"{output.patterns.max() + 1}{_or_more(output)} patterns"
        severe = severe_pattern_count(output)
        if severe:
            summary += f", {severe}{_or_more(output)} of errors"
    if request.query.strip():
        return Plan(with_counts(output, scores, request.budget), scores.tolist(), summary=summary)

    indices = _shortlist(output, scores, source.metadata.stderr, request.budget)
    units = output.units(indices)
    for position, label in _count_labels(output, indices, scores[indices], request.budget).items():
        units[position].label = label
    return Plan(units, scores[indices].tolist(), summary=summary)


def with_counts(output: Output, scores: Scores, budget: int) -> list[Unit]:
    """All rows, with a count above the best of each pattern that repeats."""
    rows = list(output.rows)
    for index, label in _count_labels(output, np.arange(len(rows)), scores, budget).items():
        rows[index] = replace(rows[index], label=label)
    return rows


def rows_printed_by(output: Output, other: Source) -> Marks:
    """Which rows another run printed too, numbers aside."""
    printed = set(read_rows(skim(other)).distinct_shapes)
    is_printed = np.array([shape in printed for shape in output.table.distinct_shapes], bool)
    return is_printed[output.table.shapes]


def _in_last_pass(source: Source, output: Output, request: Request[Any]) -> Marks | None:
    """None unless the command failed, and has passed before."""
    if not (source.metadata.exit_code and source.metadata.origin):
        return None
    for version in request.versions(source.metadata.origin):
        if version.metadata.exit_code == 0:
            try:
                return rows_printed_by(output, request.open(version.handle))
            except CtxmodeError:
                return None  # it expired just now
    return None


def _shortlist(output: Output, scores: Scores, stderr: tuple[tuple[int, int], ...], budget: int) -> Numbers:
    """The best rows, the best and the last of standard error, and their parents. A row costs a token."""
    order = np.argsort(-scores, kind="stable")
    on_stderr = np.zeros(len(scores), bool)
    for first, last in stderr:
        start, stop = output.table.lines.searchsorted([first, last + 1])
        on_stderr[start:stop] = True
    is_listed = np.zeros(len(scores), bool)
    is_listed[order[:budget]] = scores[order[:budget]] > 0
    is_listed[order[on_stderr[order]][:budget]] = True
    is_listed[np.flatnonzero(on_stderr)[-budget:]] = True

    added = np.flatnonzero(is_listed)
    while len(added):
        parents = output.parents[added]
        added = parents[(parents >= 0) & ~is_listed[parents]]
        is_listed[added] = True
    return np.flatnonzero(is_listed)


def _count_labels(output: Output, indices: Numbers, scores: Scores, budget: int) -> dict[int, str]:
    """For the best of these rows in each pattern that repeats, its position among them and its label."""
    counts = output.pattern_counts()
    ends = output.pattern_ends()
    is_counted = output.are(Cue.WARNING, Cue.TROUBLE, Cue.ERROR, Cue.FAILURE) | output.is_journal
    is_counted &= ~output.are(*FRAMES) & ~output.is_rest & (output.parents < 0)
    labels = {}
    for position in best_first(scores * is_counted[indices])[:budget]:
        pattern = output.patterns[indices[position]]
        if counts[pattern] > 1:
            labels[position] = f"×{counts[pattern]}{_or_more(output)} like this, to line {ends[pattern]}"
            counts[pattern] = 0
    return labels


def _or_more(output: Output) -> str:
    """What follows a count, which is only a least one when a source had too many shapes to read them all."""
    return "" if output.table.is_complete else "+"

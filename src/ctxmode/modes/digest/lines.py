"""The digest of a log or a command's output when nothing is asked, chosen line by line."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from ctxmode.errors import CtxmodeError
from ctxmode.modes.digest.plan import Plan
from ctxmode.modes.digest.salience import Marks, salience
from ctxmode.modes.mode import Request
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.cues import Cue
from ctxmode.readers.output import Output, read_output, rows_of
from ctxmode.readers.patterns import shapes
from ctxmode.text.source import Source
from ctxmode.types import Unit


def plan_lines(source: Source, request: Request[Any]) -> Plan:
    """A score for each of `read_output`'s rows, in their order."""
    output = source.derive(read_output)
    is_new = _new_since_last_pass(source, output, request)
    scores = salience(output, is_new)
    summary = f"{output.patterns.max() + 1} patterns" if output.is_journal else ""
    if is_new is not None:
        summary = f"{(is_new & ~output.is_rest).sum()} new since it last passed"
    return Plan(with_counts(output, scores, request.budget), scores, False, summary)


def _new_since_last_pass(source: Source, output: Output, request: Request[Any]) -> Marks | None:
    if not (source.metadata.exit_code and source.metadata.origin):
        return None
    passes = (
        version for version in request.versions(source.metadata.origin) if version.metadata.exit_code == 0
    )
    if (passed := next(passes, None)) is None:
        return None
    try:
        before = set(shapes([row.text for row in rows_of(request.open(passed.handle))]))
    except CtxmodeError:
        return None  # it expired just now
    return np.array([shape not in before for shape in output.distinct_shapes], bool)[output.shapes]


def with_counts(output: Output, scores: Scores, budget: int) -> list[Unit]:
    """The rows, with a count above the first that is shown of each pattern that repeats."""
    rows = list(output.rows)
    counts = np.bincount(output.patterns, ~output.is_rest)
    is_counted = output.are(Cue.WARNING, Cue.TROUBLE, Cue.ERROR, Cue.FAILURE) | output.is_journal
    is_counted &= ~output.are(Cue.FRAME, Cue.FOREIGN_FRAME) & ~output.is_rest
    lasts = np.zeros(len(counts), np.intp)
    lasts[output.patterns] = np.arange(len(rows))
    for number in best_first(scores)[:budget]:
        pattern = output.patterns[number]
        if is_counted[number] and rows[number].parent < 0 and counts[pattern] > 1:
            label = f"×{counts[pattern]:.0f} like this, to line {rows[lasts[pattern]].first}"
            rows[number], counts[pattern] = replace(rows[number], label=label), 0
    return rows

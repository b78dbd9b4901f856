"""From a source's units and a question to the rows that may answer it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ctxmode.modes.digest.answering.candidates import Candidates
from ctxmode.modes.digest.answering.evidence import match
from ctxmode.modes.digest.answering.focus import focus
from ctxmode.modes.digest.answering.leads import has_leads, leads
from ctxmode.modes.digest.answering.rows import rows_of
from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import Question
from ctxmode.ranking.weights import scaled
from ctxmode.readers.output import Output

# The characters that are read closely.
_LEAST_FOCUS = 14_000
_FOCUS_PER_TOKEN = 12
_STANDING_OUT = 60  # units, for a question that is about a failure or is only a hint


class Found(NamedTuple):
    """What a source has for a question."""

    candidates: Candidates
    leads: list[int]
    """The indices of units that are asked for by their place or numbers."""


def find(
    unasked: Plan,
    question: Question,
    *,
    format: str,
    output: Output | None,
    ranking: Bm25,
    budget: int,
    wanted: Iterable[int] = (),
) -> Found | None:
    """None when nothing matches.

    Args:
        unasked: The source's units, with their scores for no question.
        question: What is asked.
        format: What the source was read as.
        output: For a log, what each of its units is.
        ranking: The mode's settings.
        budget: The tokens that there are to fill.
        wanted: Units that must be among the rows, though they may not match.
    """
    units = unasked.units
    if not units:
        return None
    matches = match(units, question)
    leading = []
    if has_leads(question):
        leading = leads(units, matches.scores(), question, format=format, output=output)
    if not leading and not len(matches.hits.clues):
        return None

    wanted = [*wanted, *leading]
    if question.is_rambling or (output and question.wants(Intent.FAILURE)):
        wanted += best_first(unasked.scores)[:_STANDING_OUT]
    size = max(_LEAST_FOCUS, budget * _FOCUS_PER_TOKEN)
    chosen = focus(units, matches, patterns=output.patterns if output else None, wanted=wanted, size=size)
    offsets = (matches.sizes.cumsum() - matches.sizes)[chosen].tolist()
    rows = rows_of(units, chosen, offsets, format)
    if not rows.units:
        return None
    salience = scaled(np.array(unasked.scores))[rows.owners] if output else np.zeros(len(rows.units))
    candidates = Candidates(
        rows=rows, question=question, matches=matches, format=format, ranking=ranking, salience=salience
    )
    return Found(candidates, leading)

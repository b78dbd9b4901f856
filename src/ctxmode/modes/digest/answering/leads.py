"""The units that a question asks for by their place or their numbers, whatever words they have."""

import numpy as np

from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.cues import Cue
from ctxmode.readers.output import Output
from ctxmode.readers.patterns import Marks
from ctxmode.types import Unit

_IN_ORDER_OF_TIME = ("log", "git-log", "jsonl", "table")
_WRITTEN = ("code", "markdown", "html", "prose", "git-log", "notebook")  # their numbers are not measurements
# Of the best match's score:
_GOOD_MATCH = 0.8
_FAIR_MATCH = 0.6
_TOTALS = 2


def has_leads(question: Question) -> bool:
    """Whether `leads` could find any."""
    return question.end is not None or bool(question.extreme) or question.is_about_totals


def leads(
    units: list[Unit], scores: Scores, question: Question, *, format: str, output: Output | None
) -> list[int]:
    """The indices of the totals, the extremes, and the first or last of the matches, the likeliest first."""
    found: list[int] = []
    if output and question.is_about_totals:
        found += np.flatnonzero(output.are(Cue.TOTALS))[::-1][:_TOTALS].tolist()
    if question.extreme and format not in _WRITTEN:
        from ctxmode.modes.digest.answering.extremes import extremes  # its patterns are slow to compile

        found += extremes(units, question, is_match=fair_matches(scores))
    if question.end is not None and format in _IN_ORDER_OF_TIME:
        found += _at_end(units, scores, question.end, format)
    return list(dict.fromkeys(found))


def fair_matches(scores: Scores) -> Marks:
    """Which units match well enough for an extreme to be sought among them."""
    is_fair: Marks = scores > _FAIR_MATCH * scores.max()
    return is_fair


def _at_end(units: list[Unit], scores: Scores, end: int, format: str) -> list[int]:
    """The good match nearest that end, and then the record at that end."""
    is_record = np.ones(len(units), bool)
    if format == "table":
        is_record[[unit.parent for unit in units if unit.parent >= 0]] = False
    if format == "git-log":  # its newest come first
        end = -1 - end
    records = np.flatnonzero(is_record)
    good = np.flatnonzero(is_record & (scores > _GOOD_MATCH * scores.max()))
    found = [int(indices[end]) for indices in (good, records) if len(indices)]
    if format == "log":  # a span of time needs both ends
        found.append(int(records[-1 - end]))
    return found

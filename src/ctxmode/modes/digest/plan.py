"""What to quote of a source, before the budget has its say."""

from dataclasses import dataclass

from ctxmode.ranking.scoring import Scores
from ctxmode.types import Unit


@dataclass
class Plan:
    units: list[Unit]
    scores: Scores
    """The highest are quoted first, and 0 never."""
    is_answer: bool
    """Whether the scores are for a question, which needs a question that something matches."""
    summary: str = ""
    """For the header."""

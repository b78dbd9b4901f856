"""What to quote of a source, before the budget has its say."""

from dataclasses import dataclass

from ctxmode.types import Unit


@dataclass
class Plan:
    """A source's units, with what each is worth."""

    units: list[Unit]
    scores: list[float]
    """The highest are quoted first, and 0 never."""
    is_answer: bool = False
    """Whether the scores are for a question."""
    summary: str = ""
    """For the header."""

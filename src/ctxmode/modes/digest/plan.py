"""What to quote of a source, before the budget has its say."""

from dataclasses import dataclass, field
from typing import Any

from ctxmode.types import Unit

NO_MATCH = "nothing matches the question"


@dataclass
class Plan:
    units: list[Unit]
    order: list[int]
    """The units to show, best first."""
    notes: list[str]
    """For the header."""
    data: dict[str, Any] = field(default_factory=dict)

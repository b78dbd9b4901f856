"""The one BM25F, for units in memory and for the stored index alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, field

from ctxmode.settings.files import Section
from ctxmode.types import Unit

if TYPE_CHECKING:
    from ctxmode.ranking.scoring import Scores


class Bm25(Section, frozen=True):
    """A ranking's parameters. A field that is not named weighs 1."""

    k1: Annotated[float, Meta(ge=0)] = 0.9
    b: Annotated[float, Meta(ge=0, le=1)] = 0.6
    field_weights: dict[str, Annotated[float, Meta(ge=0)]] = field(default_factory=lambda: {"title": 2.0})

    def score(self, units: Sequence[Unit], question: str | None) -> "Scores":
        """Score each unit; all 0 without a question. To ask often, keep a `scoring.MemoryIndex`."""
        from ctxmode.ranking.scoring import MemoryIndex

        return MemoryIndex(units if question else [Unit("")] * len(units)).rank(self, question or "").scores

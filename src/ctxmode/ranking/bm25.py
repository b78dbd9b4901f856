"""The parameters of BM25F. They are settings, so this module loads without NumPy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, field

from ctxmode.settings.files import Section
from ctxmode.types import Unit

if TYPE_CHECKING:
    from ctxmode.ranking.scoring import Scores


class Bm25(Section, frozen=True):
    """How units are ranked by their words.

    Args:
        k1: How much a term's repeats count. At 0, only its presence does.
        b: How much a long unit is marked down, from 0 to 1.
        field_weights: What a term counts in each field. A field that is not named weighs 1.
    """

    k1: Annotated[float, Meta(ge=0)] = 0.9
    b: Annotated[float, Meta(ge=0, le=1)] = 0.6
    field_weights: dict[str, Annotated[float, Meta(ge=0)]] = field(default_factory=lambda: {"title": 2.0})

    def score(self, units: Sequence[Unit], question: str | None) -> "Scores":
        """Score each unit for one question. To ask many, keep a `scoring.MemoryIndex`.

        Args:
            units: What to score. They are also the corpus that makes a word rare or common.
            question: Plain words. Without any, every score is 0.
        """
        import numpy as np

        from ctxmode.ranking.scoring import MemoryIndex

        if not question:
            return np.zeros(len(units))
        return MemoryIndex(units).rank(self, question).scores

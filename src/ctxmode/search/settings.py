"""The [search] settings."""

from typing import Annotated

from msgspec import Meta

from ctxmode.ranking.bm25 import Bm25


class SearchSettings(Bm25, frozen=True):
    threshold: Annotated[float, Meta(ge=0)] = 0.75
    """The relevance below which `retrieve` leaves a hit out."""
    semantic: bool = False
    min_similarity: Annotated[float, Meta(gt=0)] = 0.55
    """With `semantic`, a passage this close in meaning is relevant whatever its words."""

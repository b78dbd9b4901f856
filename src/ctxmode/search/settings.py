"""The [search] settings."""

from typing import Annotated

from msgspec import Meta, field

from ctxmode.ranking.bm25 import Bm25

_FIELD_WEIGHTS = {"title": 2.0, "state": 5.0, "状态": 5.0, "operator": 2.0}


class SearchSettings(Bm25, frozen=True):
    """How a workspace's index is ranked, and what counts as relevant."""

    k1: Annotated[float, Meta(ge=0)] = 0.7
    field_weights: dict[str, Annotated[float, Meta(ge=0)]] = field(default_factory=_FIELD_WEIGHTS.copy)
    threshold: Annotated[float, Meta(ge=0)] = 0.72
    """The relevance below which `retrieve` leaves a hit out."""
    semantic: bool = False
    """Whether meaning counts as well as words. It needs an embedding model."""
    min_similarity: Annotated[float, Meta(gt=0)] = 0.65
    """With `semantic`, a passage this close in meaning is relevant whatever its words."""

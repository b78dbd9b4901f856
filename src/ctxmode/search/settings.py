"""The [search] settings."""

from typing import Annotated

from msgspec import Meta

from ctxmode.ranking.bm25 import Bm25


class SearchSettings(Bm25, frozen=True):
    threshold: Annotated[float, Meta(ge=0)] = 0.75
    semantic: bool = False

"""A corpus in memory that grows a few units at a time. It is immutable, so branches share it freely."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.postings import Matches, Postings, combine
from ctxmode.ranking.scoring import Corpus, inverted, relative_lengths
from ctxmode.types import Unit

_RATIO = 8  # each segment is at least this much larger than the next, so there are few to search


class _Segment(NamedTuple):
    postings: Postings
    lengths: NDArray[np.uint32]


class Growing(NamedTuple):
    segments: tuple[_Segment, ...] = ()

    @property
    def size(self) -> int:
        return sum(len(segment.lengths) for segment in self.segments)

    def extended(self, texts: Sequence[str]) -> "Growing":
        if not texts:
            return self
        segments = list(self.segments)
        postings, lengths = inverted(list(map(Unit, texts)), ["text"], self.size)
        while segments and len(segments[-1].lengths) < _RATIO * len(lengths):
            earlier = segments.pop()
            postings = combine([earlier.postings, postings])
            lengths = np.concatenate([earlier.lengths, lengths])
        return Growing((*segments, _Segment(postings, lengths)))

    def within(self, size: int) -> "Growing":
        """A start of this corpus with at most `size` units. It may be shorter; extend it again."""
        shorter = self
        while shorter.size > size:
            shorter = Growing(shorter.segments[:-1])
        return shorter

    def corpus(self) -> Corpus:
        """For `scoring.rank`. There must be at least one unit."""
        lengths = np.concatenate([segment.lengths for segment in self.segments])
        return Corpus(self._find, relative_lengths(lengths, len(lengths)), len(lengths), ["text"])

    def _find(self, terms: Sequence[int]) -> Matches:
        found = (segment.postings.find(terms) for segment in self.segments)
        return Matches(*(np.concatenate(column) for column in zip(*found, strict=True)))

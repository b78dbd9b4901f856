"""An index in memory that grows a few texts at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.postings import Matches, Postings, combine
from ctxmode.ranking.scoring import Corpus, invert_all, relative_lengths
from ctxmode.types import Unit

_SIZE_RATIO = 8  # each segment is at least this much larger than the next, so there are few to search


class _Segment(NamedTuple):
    """Consecutive texts, indexed together."""

    postings: Postings
    lengths: NDArray[np.uint32]


class GrowingIndex(NamedTuple):
    """Immutable, so that the branches of a conversation share it freely."""

    segments: tuple[_Segment, ...] = ()

    @property
    def size(self) -> int:
        """How many texts it holds."""
        return sum(len(segment.lengths) for segment in self.segments)

    def extended(self, texts: Sequence[str]) -> "GrowingIndex":
        """This index with more texts at its end."""
        if not texts:
            return self
        segments = list(self.segments)
        postings, lengths = invert_all([Unit(text) for text in texts], ["text"], base=self.size)
        while segments and len(segments[-1].lengths) < _SIZE_RATIO * len(lengths):
            earlier = segments.pop()
            postings = combine([earlier.postings, postings])
            lengths = np.concatenate([earlier.lengths, lengths])
        return GrowingIndex((*segments, _Segment(postings, lengths)))

    def truncated(self, size: int) -> "GrowingIndex":
        """A start of this index with at most `size` texts. It may have fewer; extend it again."""
        shorter = self
        while shorter.size > size:
            shorter = GrowingIndex(shorter.segments[:-1])
        return shorter

    def corpus(self) -> Corpus:
        """What `scoring.rank` takes. There must be at least one text."""
        lengths = np.concatenate([segment.lengths for segment in self.segments])
        return Corpus(self._find, relative_lengths(lengths, len(lengths)), len(lengths), ["text"])

    def _find(self, terms: Sequence[int]) -> Matches:
        found = [segment.postings.find(terms) for segment in self.segments]
        return Matches(*map(np.concatenate, zip(*found, strict=True)))

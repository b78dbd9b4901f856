"""Matches two sequences: the lines of two files, or the items of two lists."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

Pair = tuple[int, int]
"""A position in the old sequence, and one in the new."""

_CANDIDATES_BY_DEPTH = (400_000, 100_000, 25_000, 6_250, 1_562)  # the most pairs that are all tried
_DEEPEST = 30
_RARE = 2  # times as many copies as the rarest item has


class Gap(NamedTuple):
    """The positions on each side between two matches. One side may have none."""

    old: range
    new: range


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The positions of a longest common subsequence.

    Where repeats make too many candidates, the rarest items are matched first, and then the gaps between.
    """
    pairs: list[Pair] = []
    queue = [(Gap(range(len(old)), range(len(new))), 0)]
    for untrimmed, depth in queue:
        gap = _match_ends(old, new, untrimmed, pairs)
        candidates = _candidates(old, new, gap)
        most = _CANDIDATES_BY_DEPTH[min(depth, len(_CANDIDATES_BY_DEPTH) - 1)]
        if sum(map(len, candidates.values())) <= most:
            pairs += longest_rising((copy, index) for index, copies in candidates.items() for copy in copies)
            continue
        # The nth copy of an item is taken for its nth copy.
        most_copies = _RARE * min(map(len, candidates.values()))
        rare = {index: copies for index, copies in candidates.items() if len(copies) <= most_copies}
        anchors = longest_rising((copies.pop(), index) for index, copies in rare.items() if copies)
        pairs += anchors
        if depth < _DEEPEST:
            queue += [(inner, depth + 1) for inner in gaps_between(anchors, gap) if inner.old and inner.new]
    return sorted(pairs)


def gaps_between(pairs: list[Pair], whole: Gap) -> Iterator[Gap]:
    """The parts of `whole` that the pairs leave unmatched."""
    old_start = whole.old.start
    new_start = whole.new.start
    for old_end, new_end in [*pairs, (whole.old.stop, whole.new.stop)]:
        if old_start < old_end or new_start < new_end:
            yield Gap(range(old_start, old_end), range(new_start, new_end))
        old_start = old_end + 1
        new_start = new_end + 1


def longest_rising(pairs: Iterable[Pair]) -> list[Pair]:
    """The longest run of the pairs, in their order, whose first members rise. This is patience sorting."""
    lowest_ends: list[int] = []  # for each length, the lowest value that a run so long ends with
    last_links: list[int] = []  # and where in `links` that run ends
    links: list[tuple[Pair, int]] = []  # a pair, and the link before it
    for pair in pairs:
        length = bisect_left(lowest_ends, pair[0])
        if length == len(lowest_ends):
            lowest_ends.append(pair[0])
            last_links.append(len(links))
        elif lowest_ends[length] == pair[0]:
            continue
        else:
            lowest_ends[length] = pair[0]
            last_links[length] = len(links)
        links.append((pair, last_links[length - 1] if length else -1))
    run = []
    link = last_links[-1] if last_links else -1
    while link >= 0:
        pair, link = links[link]
        run.append(pair)
    return run[::-1]


def _match_ends(old: Sequence[Hashable], new: Sequence[Hashable], gap: Gap, pairs: list[Pair]) -> Gap:
    """Add to `pairs` the equal items at both ends of a gap, and return the rest of it."""
    for step in (1, -1):
        before = len(pairs)
        for old_index, new_index in zip(gap.old[::step], gap.new[::step], strict=False):
            if old[old_index] != new[new_index]:
                break
            pairs.append((old_index, new_index))
        matched = len(pairs) - before
        if matched:
            rest = slice(matched, None) if step == 1 else slice(-matched)
            gap = Gap(gap.old[rest], gap.new[rest])
    return gap


def _candidates(old: Sequence[Hashable], new: Sequence[Hashable], gap: Gap) -> dict[int, list[int]]:
    """For each new position, the old ones with an equal item, the last first. Equal items share a list."""
    if set(old[gap.old.start : gap.old.stop]).isdisjoint(new[gap.new.start : gap.new.stop]):
        return {}
    positions: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in reversed(gap.old):
        positions[old[index]].append(index)
    return {index: positions[new[index]] for index in gap.new if new[index] in positions}

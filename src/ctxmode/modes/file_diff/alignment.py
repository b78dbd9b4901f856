"""Matches two sequences: the lines of two files, or the items of two lists."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

Pair = tuple[int, int]
_MOST_CANDIDATES = 400_000
_DEEPEST = 30


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The positions of a longest common subsequence.

    Where repeats make too many candidates, the rarest items are matched first, and then the gaps between.
    """
    pairs: list[Pair] = []
    gaps = [(0, len(old), 0, len(new), 0)]
    for i, old_end, j, new_end, depth in gaps:
        while i < old_end and j < new_end and old[i] == new[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            pairs.append((old_end, new_end))
        if set(old[i:old_end]).isdisjoint(new[j:new_end]):
            continue
        places: defaultdict[Hashable, list[int]] = defaultdict(list)
        for at in reversed(range(i, old_end)):
            places[old[at]].append(at)
        wanted = [(at, places[new[at]]) for at in range(j, new_end) if new[at] in places]
        if sum(len(own) for _, own in wanted) <= _MOST_CANDIDATES >> min(2 * depth, 8):
            pairs += rising((before, at) for at, own in wanted for before in own)
            continue
        # The nth copy of an item is taken for its nth copy.
        rarest = 2 * min(len(own) for _, own in wanted)
        rare = [(at, own) for at, own in wanted if len(own) <= rarest]
        anchors = rising((own.pop(), at) for at, own in rare if own)
        pairs += anchors
        for before, after in [*anchors, (old_end, new_end)] if depth < _DEEPEST else ():
            if i < before and j < after:
                gaps.append((i, before, j, after, depth + 1))
            i, j = before + 1, after + 1
    return sorted(pairs)


def rising(pairs: Iterable[Pair]) -> list[Pair]:
    """The longest run of the pairs, in their order, whose first members rise."""
    tails: list[int] = []
    links: list[int] = []
    chain: list[tuple[Pair, int]] = []
    for pair in pairs:
        length = bisect_left(tails, pair[0])
        if length == len(tails):
            tails.append(pair[0])
            links.append(0)
        elif tails[length] == pair[0]:
            continue
        tails[length], links[length] = pair[0], len(chain)
        chain.append((pair, links[length - 1] if length else -1))
    found, link = [], links[-1] if links else -1
    while link >= 0:
        pair, link = chain[link]
        found.append(pair)
    return found[::-1]

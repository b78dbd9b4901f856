"""Matches two sequences: the lines of two files, or the items of two lists."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

Pair = tuple[int, int]
_MOST_CANDIDATES = 400_000
_DEEPEST = 30


def align(old: Sequence[Hashable], new: Sequence[Hashable], depth: int = 0) -> list[Pair]:
    """The positions of a longest common subsequence.

    Where repeats make too many candidates, the rarest items are matched first, and then the gaps between.
    """
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start] == new[start]:
        start += 1
    while end < shorter - start and old[-1 - end] == new[-1 - end]:
        end += 1
    places: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at in reversed(range(start, len(old) - end)):
        places[old[at]].append(at)
    wanted = [(at, places[new[at]]) for at in range(start, len(new) - end) if new[at] in places]
    is_exact = sum(len(own) for _, own in wanted) <= _MOST_CANDIDATES >> min(2 * depth, 8)
    if is_exact:
        middle = rising((before, at) for at, own in wanted for before in own)
    else:
        # The nth copy of an item is taken for its nth copy.
        rarest = 2 * min(len(own) for _, own in wanted)
        rare = [(at, own) for at, own in wanted if len(own) <= rarest]
        middle = rising((own.pop(), at) for at, own in rare if own)
    pairs = [(at, at) for at in range(start)]
    i = j = start
    for before, after in [*middle, (len(old) - end, len(new) - end)]:
        if not is_exact and depth < _DEEPEST and i < before and j < after:
            pairs += [(i + a, j + b) for a, b in align(old[i:before], new[j:after], depth + 1)]
        pairs.append((before, after))
        i, j = before + 1, after + 1
    return pairs[:-1] + [(len(old) - end + at, len(new) - end + at) for at in range(end)]


def rising(pairs: Iterable[Pair]) -> list[Pair]:
    """The longest run of the pairs, in their order, whose first members rise."""
    tails: list[int] = []
    links: list[int] = []
    chain: list[tuple[Pair, int]] = []
    for pair in pairs:
        length = bisect_left(tails, pair[0])
        if length < len(tails) and tails[length] == pair[0]:
            continue
        chain.append((pair, links[length - 1] if length else -1))
        tails[length : length + 1], links[length : length + 1] = [pair[0]], [len(chain) - 1]
    found, link = [], links[-1] if links else -1
    while link >= 0:
        pair, link = chain[link]
        found.append(pair)
    return found[::-1]

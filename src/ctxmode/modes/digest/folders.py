"""A listing's names, a folder to a line: without padding, repeated paths and gaps, far more of them fit."""

from bisect import bisect_right
from collections import Counter

import numpy as np

from ctxmode.modes.digest.answering.evidence import unit_scores
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.paths import entries_of, is_secondary
from ctxmode.readers.patterns import numbered, occurrence
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Unit

_MATCHES = 10
_USUAL, _OFTEN = 6, 20  # so many names, each in so many folders, are said once
_PLENTY = 30  # names of one folder, after which other folders have their turn
_SECONDARY, _NOT_CODE = 0.15, 0.3


def outline(source: Source, quoted: set[int], question: Question | None, room: int) -> str:
    """Lines of at most `room` tokens, with the likeliest names that are not on the `quoted` lines."""
    listing = source.derive(entries_of)
    names, folders, root = listing.names, listing.folders, listing.root
    weights, sizes, usual = source.derive(_weighed)
    if len(sizes) < 2:
        return ""
    is_quoted = np.isin(listing.lines, list(quoted))
    sizes = sizes - Counter(folders[number] for number in np.flatnonzero(is_quoted))
    scores = weights * ~is_quoted
    if question:
        matches = unit_scores(source.derive(_as_units), question)
        best = best_first(matches * scores**0.25)[:_MATCHES]
        scores[best] = scores.max() + matches[best]
    order = best_first(scores)[:room]
    title = f"by folder, under {root}" if root.strip("/") else "by folder"
    if usual:
        title += "; in many: " + ", ".join(f"{name} ×{count}" for name, count in usual.items())

    def written(count: int) -> str:
        shown: dict[str, list[str]] = {}
        for number in sorted(order[:count]):
            shown.setdefault(folders[number], []).append(names[number])
        rows = [_row(listing.below(folder), sorted(own), sizes[folder]) for folder, own in shown.items()]
        return "".join([f"\n[{title}]", *rows]) if rows else ""

    fitting = bisect_right(range(len(order)), False, key=lambda n: count_within(written(n + 1), room) is None)
    return written(fitting)


def _weighed(source: Source) -> tuple[Scores, Counter[str], dict[str, int]]:
    """Each name's weight, each folder's size, and the usual names with their counts.

    Code comes first, in shallow folders that hold much of it.
    """
    listing = source.derive(entries_of)
    sizes, uses = Counter(listing.folders), Counter(listing.names)
    usual = {name: count for name, count in uses.most_common(_USUAL) if count >= _OFTEN}
    below = [listing.below(folder) for folder in sizes]
    worth = np.array([_SECONDARY ** is_secondary(folder) / (1 + folder.count("/")) for folder in below])
    places = numbered(listing.folders)
    worth *= np.log2(4 + np.bincount(places, listing.is_code).clip(max=_PLENTY))
    weights = worth[places] / np.maximum((occurrence(places) + 1) / _PLENTY, 1)
    weights *= np.where(listing.is_code, 1, _NOT_CODE)
    for number in np.flatnonzero(~listing.is_code).tolist():
        if listing.names[number].find(".") < 1:  # a folder, or a hidden file
            weights[number] *= _SECONDARY ** is_secondary(listing.names[number]) / _NOT_CODE
    weights *= [name not in usual for name in listing.names]
    return weights, sizes, usual


def _as_units(source: Source) -> list[Unit]:
    return list(map(Unit, source.derive(entries_of).names))


def _row(folder: str, names: list[str], size: int) -> str:
    separator = ", " if any(" " in name for name in names) else " "
    return f"\n[{folder or './'} {separator.join(names)}{f' +{size - len(names)}' * (size > len(names))}]"

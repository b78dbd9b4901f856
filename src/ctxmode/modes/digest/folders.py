"""A listing's names, a folder to a line: without padding, repeated paths and gaps, far more of them fit."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ctxmode.ranking.packing import best_first
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.chunks import listed
from ctxmode.readers.paths import Listing, entries_of, is_secondary
from ctxmode.readers.patterns import numbered, occurrence
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Unit

_MATCHES = 10
_MOST_USUAL = 6  # names that are said once, with their count
_USUAL_FROM = 20  # folders
_PLENTY = 30  # names of one folder, after which other folders have their turn
_SECONDARY = 0.15
_NOT_CODE = 0.3
_WEIGHT_POWER = 0.25  # how far a match's own weight breaks ties
_SMALL_FOLDER = 4  # names of code that a folder is taken to have, besides its own
_UNLISTED_SHARE = 0.5  # characters for each token of room, to account for folders with no name shown


class _Weights(NamedTuple):
    of_names: Scores
    sizes: Counter[str]
    """Each folder's number of names."""
    usual: dict[str, int]
    """The names that many folders have, with their counts."""


def outline(source: Source, quoted: set[int], question: Question | None, room: int) -> str:
    """Lines of at most `room` tokens, with the likeliest names that are not on the `quoted` lines."""
    listing = source.derive(entries_of)
    weights = source.derive(_weigh)
    if len(weights.sizes) < 2:
        return ""
    is_quoted = np.isin(listing.lines, list(quoted))
    sizes = weights.sizes - Counter(listing.folders[number] for number in np.flatnonzero(is_quoted))
    scores = weights.of_names * ~is_quoted
    if question:
        from ctxmode.modes.digest.answering.evidence import unit_scores

        matches = unit_scores(source.derive(_as_units), question)
        best = best_first(matches * scores**_WEIGHT_POWER)[:_MATCHES]
        scores[best] = scores.max() + matches[best]
    order = best_first(scores)[:room]
    title = f"by folder, under {listing.root}" if listing.root.strip("/") else "by folder"
    if weights.usual:
        title += "; in many: " + ", ".join(f"{name} ×{count}" for name, count in weights.usual.items())
    branches = _by_branch(listing, sizes)

    def written(count: int) -> str:
        shown = defaultdict(list)
        for number in sorted(order[:count]):
            shown[listing.folders[number]].append(listing.names[number])
        rows = [_row(listing.below(folder), sorted(names), sizes[folder]) for folder, names in shown.items()]
        unlisted = _unlisted(listing, branches, shown)
        if unlisted:
            rows.append(f"\n[not listed: {listed(unlisted, int(room * _UNLISTED_SHARE))}]")
        return "".join([f"\n[{title}]", *rows]) if rows else ""

    counts = range(len(order) + 1)
    fitting = bisect_right(counts, False, key=lambda count: count_within(written(count), room) is None)
    return written(fitting - 1) if fitting else ""


def _weigh(source: Source) -> _Weights:
    """Code comes first, in shallow folders that hold much of it."""
    listing = source.derive(entries_of)
    sizes = Counter(listing.folders)
    commonest = Counter(listing.names).most_common(_MOST_USUAL)
    usual = {name: count for name, count in commonest if count >= _USUAL_FROM}

    paths = [listing.below(folder) for folder in sizes]
    of_folders = np.array([_SECONDARY ** is_secondary(path) / (1 + path.count("/")) for path in paths])
    folder_of_name = numbered(listing.folders)
    code_counts = np.bincount(folder_of_name, listing.is_code).clip(max=_PLENTY)
    of_folders *= np.log2(_SMALL_FOLDER + code_counts)

    of_names = of_folders[folder_of_name] / np.maximum((occurrence(folder_of_name) + 1) / _PLENTY, 1)
    of_names *= np.where(listing.is_code, 1, _NOT_CODE)
    for number in np.flatnonzero(~listing.is_code).tolist():
        if listing.names[number].find(".") < 1:  # a folder, or a hidden file
            of_names[number] *= _SECONDARY ** is_secondary(listing.names[number]) / _NOT_CODE
    of_names *= [name not in usual for name in listing.names]
    return _Weights(of_names, sizes, usual)


def _as_units(source: Source) -> list[Unit]:
    return list(map(Unit, source.derive(entries_of).names))


def _by_branch(listing: Listing, sizes: Counter[str]) -> Counter[str]:
    """The number of names under each folder, at any depth below it."""
    branches = Counter[str]()
    for folder, size in sizes.items():
        for branch in _branches(listing.below(folder)):
            branches[branch] += size
    return branches


def _branches(path: str) -> list[str]:
    """`a/b/` is under `a/` and `a/b/`."""
    steps = path.split("/")[:-1]
    return ["/".join(steps[:depth]) + "/" for depth in range(1, len(steps) + 1)]


def _unlisted(listing: Listing, branches: Counter[str], shown: Iterable[str]) -> list[str]:
    """The highest folders under which no name is shown, with their sizes, the main and largest first."""
    touched = {""}
    for folder in shown:
        touched.update(_branches(listing.below(folder)))
    highest = [
        branch for branch in branches.keys() - touched if branch[: branch.rfind("/", 0, -1) + 1] in touched
    ]
    highest.sort(key=lambda branch: (is_secondary(branch), -branches[branch], branch))
    return [f"{branch} {branches[branch]:,}" for branch in highest]


def _row(folder: str, names: list[str], size: int) -> str:
    separator = ", " if any(" " in name for name in names) else " "
    more = f" +{size - len(names)}" if size > len(names) else ""
    return f"\n[{folder or './'} {separator.join(names)}{more}]"

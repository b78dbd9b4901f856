"""For "the slowest" or "the largest": the units that hold the most extreme of a kind of number."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.intents import Intent
from ctxmode.ranking.question import Question
from ctxmode.types import Unit

_SECONDS = {
    "ns": 1e-9,
    **dict.fromkeys(("us", "µs"), 1e-6),
    **dict.fromkeys(("ms", "毫秒"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "seconds", "秒"), 1.0),
    **dict.fromkeys(("min", "分钟"), 60.0),
}
_BYTES = {
    **dict.fromkeys(("B", "bytes"), 1.0),
    **dict.fromkeys(("K", "kB", "KB", "KiB"), 2.0**10),
    **dict.fromkeys(("M", "MB", "MiB"), 2.0**20),
    **dict.fromkeys(("G", "GB", "GiB"), 2.0**30),
    **dict.fromkeys(("T", "TB", "TiB"), 2.0**40),
}
_FACTORS = _SECONDS | _BYTES
_NUMBER = re.compile(
    rf"""
    (?: \b (?P<label> [A-Za-z_]\w*+ ) (?: "?[=:]\ ?"? | \  ) | (?<![\w.:/+-]) )
    (?P<digits> -? \d{{1,15}}+ (?> (?:\.\d+)? ) )
    (?: \ ? (?P<unit> {"|".join(_FACTORS)} ) )?
    (?! [\w:/-] | \.\d )  # so not in a time, an address or a name
    """,
    re.ASCII | re.VERBOSE,
)
_TIME_LABEL = re.compile(
    r"time(?!stamp)|duration|elapsed|latency|took|cost|^rt$|_(?:ms|us|s|secs?|seconds)$|[a-z]Ms$"
)
_SIZE_LABEL = re.compile(r"size|bytes|len|memory", re.IGNORECASE)
_MOST_COMPARED = 16 << 20  # characters at a time, as a number takes a hundred bytes to compare
_FEWEST = 3  # numbers of a kind
_KINDS = 3
_RUNNERS_UP = 3


class _Kind(NamedTuple):
    """What the numbers that can be compared with each other share."""

    label: str
    """The key or word before them, or their place in a line that has none."""
    measure: Intent | None
    """Whether they are times or sizes, as far as their unit tells."""


class _Series(NamedTuple):
    """The numbers of one kind, with their units' indices."""

    values: NDArray[np.float64]
    holders: NDArray[np.intp]


def extremes(units: list[Unit], question: Question, is_match: NDArray[np.bool_]) -> list[int]:
    """The likeliest first. They are sought among the matches and among all, as a word may name every row."""
    groups = sum(len(unit.text) for unit in units) // _MOST_COMPARED + 1
    if groups == 1:
        return _extremes(units, question, is_match)

    def among(indices: NDArray[np.intp]) -> NDArray[np.intp]:
        return indices[_extremes([units[index] for index in indices], question, is_match[indices])]

    finalists = np.concatenate([among(group) for group in np.array_split(np.arange(len(units)), groups)])
    found: list[int] = among(np.sort(finalists)).tolist()
    return found


def _extremes(units: list[Unit], question: Question, is_match: NDArray[np.bool_]) -> list[int]:
    series = _series(units)
    among_matches = {}
    for kind, (values, holders) in series.items():
        among_matches[kind] = _Series(values[is_match[holders]], holders[is_match[holders]])
    ranked = [_ranked(among_matches, question), _ranked(series, question)]
    winners = [best[0] for kinds in ranked for best in kinds]
    runners_up = [index for kinds in ranked for best in kinds[:1] for index in best]
    return list(dict.fromkeys(winners + runners_up))


def _series(units: list[Unit]) -> dict[_Kind, _Series]:
    values: defaultdict[tuple[str | int, str], list[str]] = defaultdict(list)
    holders: defaultdict[tuple[str | int, str], list[int]] = defaultdict(list)
    for index, unit in enumerate(units):
        for line in unit.text.split("\n"):
            for place, (label, digits, suffix) in enumerate(_NUMBER.findall(line)):
                written = (label or ("" if suffix else place), suffix)
                values[written].append(digits)
                holders[written].append(index)

    parts: defaultdict[_Kind, list[_Series]] = defaultdict(list)
    for (label, suffix), digits in values.items():
        converted = np.array(digits, np.float64) * _FACTORS.get(suffix, 1)
        kind = _Kind(str(label), _measure(str(label), suffix))
        series = _Series(converted, np.array(holders[label, suffix]))
        parts[kind].append(series)
        if suffix and label:  # the word before "3 s" may be a name that differs on every line
            parts[kind._replace(label="")].append(series)
    return {kind: _Series(*map(np.concatenate, zip(*part, strict=True))) for kind, part in parts.items()}


def _measure(label: str, suffix: str) -> Intent | None:
    if suffix in _SECONDS or (not suffix and _TIME_LABEL.search(label)):
        return Intent.DURATION
    if suffix or _SIZE_LABEL.search(label):
        return Intent.SIZE
    return None


def _ranked(series: dict[_Kind, _Series], question: Question) -> list[list[int]]:
    """For each of the likeliest kinds, the units with its extremes.

    Which kind is meant is not known. Those that the question names or implies come first, and then those
    that vary the most.
    """
    ranked = []
    for kind, (values, holders) in series.items():
        is_counter = len(values) < _FEWEST or not np.ptp(np.diff(values))
        if is_counter:
            continue
        is_named = (
            len(kind.label) > 2 and kind.label.lower() in question.folded + " ".join(question.terms).lower()
        )
        is_implied = kind.measure is not None and question.wants(kind.measure)
        spread = np.log1p(np.ptp(values) / (abs(np.median(values)) or 1)) * np.log(len(np.unique(values)))
        best = holders[np.argsort(-question.extreme * values, kind="stable")[:_RUNNERS_UP]].tolist()
        ranked.append((is_implied + is_named, kind.measure is not None, spread, best))
    by_winner: dict[int, list[int]] = {}
    for *_, best in sorted(ranked, reverse=True):
        by_winner.setdefault(best[0], best)
    return list(by_winner.values())[:_KINDS]

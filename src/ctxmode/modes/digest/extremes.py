"""For "the slowest" or "the largest": the units that hold the most extreme of a kind of number."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ctxmode.modes.digest.answers import answer_scores
from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.question import Question
from ctxmode.types import Unit

_TIMES = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "毫秒": 1e-3, "min": 60.0, "分钟": 60.0}
_TIMES |= dict.fromkeys(["s", "sec", "secs", "seconds", "秒"], 1.0)
_SIZES = {f"{size}{end}": 1024.0**power for power, size in enumerate("KMGT", 1) for end in ("", "B", "iB")}
_SIZES |= {"B": 1.0, "bytes": 1.0, "kB": 1024.0}
# A number that stands alone, and not in a time, an address or a name; with its label and its unit.
_NUMBER = re.compile(
    rf"""(?:\b([A-Za-z_]\w*+)"?[=:] ?"?|(?<![\w.:/+-]))(-?\d{{1,15}}+(?>(?:\.\d+)?))"""
    rf"(?: ?({'|'.join([*_TIMES, *_SIZES])}))?(?![\w:/-]|\.\d)",
    re.ASCII,
)
_FEWEST = 3  # numbers of a kind
_KINDS = 3


def lift_extremes(plan: Plan, ranking: Bm25, question: Question) -> None:
    """Of the units that match, and of all: the question's other words may name every row, or none."""
    _, alone = answer_scores(ranking, plan.units, question, reach=0)
    matching = _extremes(plan.units, np.flatnonzero(alone > 0.6 * alone.max()).tolist(), question.extreme)
    overall = _extremes(plan.units, range(len(plan.units)), question.extreme)
    if overall:
        plan.scores = plan.scores * (1 if plan.is_answer else 0.3) / (plan.scores.max() or 1)
        plan.is_answer = True
    for found in (overall, matching):
        plan.scores[found] = np.maximum(plan.scores[found], 0.99 * 0.8 ** np.arange(len(found)))


def _extremes(units: list[Unit], among: Iterable[int], sign: int) -> list[int]:
    """Which number is meant is not known. Those with a unit come first, then those that vary the most."""
    kinds: defaultdict[str | int, list[tuple[float, int]]] = defaultdict(list)
    for number in among:
        for line in units[number].text.split("\n"):
            for place, (label, digits, unit) in enumerate(_NUMBER.findall(line)):
                kind = "\0time" if unit in _TIMES else "\0size" if unit else label or place
                kinds[kind].append((float(digits) * (_TIMES.get(unit) or _SIZES.get(unit, 1)), number))
    ranked = []
    for kind, found in kinds.items():
        values, numbers = np.array(found).T
        if len(values) >= _FEWEST and np.ptp(np.diff(values)):  # even steps are a counter's
            spread = np.log1p(np.ptp(values) / (abs(np.median(values)) or 1)) * np.log(len(np.unique(values)))
            best = numbers[np.argsort(-sign * values, kind="stable")[:3]].astype(int).tolist()
            ranked.append((kind in ("\0time", "\0size"), spread, best))
    bests = [best for *_, best in sorted(ranked, reverse=True)[:_KINDS]]
    return list(dict.fromkeys([*(best[0] for best in bests), *(bests[0] if bests else ())]))

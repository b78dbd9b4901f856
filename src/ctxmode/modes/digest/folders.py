"""A listing's names, a folder to a line: without padding, repeated paths and gaps, far more of them fit."""

from bisect import bisect_right
from collections import Counter
from math import log2
from posixpath import commonprefix

import numpy as np

from ctxmode.ranking.answers import answer_scores
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.concepts import Asked
from ctxmode.ranking.neighbours import Scores
from ctxmode.ranking.packing import best_first
from ctxmode.readers.paths import is_secondary, placed_in
from ctxmode.readers.symbols import language_of
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Unit

_MATCHES = 10
_USUAL, _OFTEN = 6, 20  # so many names, each in so many folders, are said once
_PLENTY = 30  # names of one folder, after which other folders have their turn
_SECONDARY, _NOT_CODE = 0.15, 0.3


def outline(source: Source, quoted: set[int], ranking: Bm25, asked: Asked | None, room: int) -> str:
    """Lines of at most `room` tokens, with the likeliest names that are not on the `quoted` lines."""
    placed = source.derive(placed_in)
    root = commonprefix([f"{folder}/" for folder, names in placed if names])
    root = root[: root.rfind("/") + 1]
    entries = [
        (f"{folder}/"[len(root) :].lstrip("/"), name)
        for line, (folder, names) in enumerate(placed, 1)
        if line not in quoted
        for name in names
    ]
    sizes = Counter(folder for folder, _ in entries)
    if len(sizes) < 2:
        return ""
    uses = Counter(name for _, name in entries)
    usual = {name: count for name, count in uses.most_common(_USUAL) if count >= _OFTEN}
    scores = _weights(entries)
    if asked:
        _, matches = answer_scores(ranking, [Unit(name) for _, name in entries], asked.concepts, [], 0)
        best = best_first(matches * scores**0.25)[:_MATCHES]
        scores[best] = scores.max() + matches[best]
    order = [number for number in best_first(scores) if entries[number][1] not in usual][:room]
    title = f"by folder, under {root}" if root.strip("/") else "by folder"
    if usual:
        title += "; in many: " + ", ".join(f"{name} ×{count}" for name, count in usual.items())

    def written(count: int) -> str:
        shown: dict[str, list[str]] = {}
        for number in sorted(order[:count]):
            shown.setdefault(entries[number][0], []).append(entries[number][1])
        rows = [_row(folder, sorted(names), sizes[folder]) for folder, names in shown.items()]
        return "".join([f"\n[{title}]", *rows]) if rows else ""

    return written(
        bisect_right(range(len(order)), False, key=lambda last: count_within(written(last + 1), room) is None)
    )


def _weights(entries: list[tuple[str, str]]) -> Scores:
    """Code comes first, in shallow folders that hold much of it."""
    is_code = {name: bool(language_of(name)) for name in {name for _, name in entries}}
    code = Counter(folder for folder, name in entries if is_code[name])
    worth = {
        folder: log2(4 + min(code[folder], _PLENTY))
        / (1 + folder.count("/"))
        * _SECONDARY ** is_secondary(folder)
        for folder in {folder for folder, _ in entries}
    }
    weights, seen = [], Counter[str]()
    for folder, name in entries:
        seen[folder] += 1
        weight = worth[folder] * (1 if is_code[name] or "." not in name else _NOT_CODE)
        weights.append(weight * _SECONDARY ** is_secondary(name) / max(seen[folder] / _PLENTY, 1))
    return np.array(weights)


def _row(folder: str, names: list[str], size: int) -> str:
    separator = ", " if any(" " in name for name in names) else " "
    return f"\n[{folder or './'} {separator.join(names)}{f' +{size - len(names)}' * (size > len(names))}]"

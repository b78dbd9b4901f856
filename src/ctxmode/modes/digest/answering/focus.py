"""The units of a source that are worth reading line by line: the best matches, and what surrounds them."""

from collections.abc import Iterable

import numpy as np

from ctxmode.modes.digest.answering.evidence import Matches
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.patterns import Numbers, occurrence
from ctxmode.text.regexes import lazy_regex
from ctxmode.types import Unit

_BEST = 2
_LEADERS = 8  # matches that come with their record or section
_SURROUNDED = 40  # matches that come with their neighbours
# In characters, on each side:
_BEST_SECTION_REACH = 6000
_SECTION_REACH = 2500
_NEIGHBOUR_REACH = 350
_LINE_EFFORT = 20  # a line costs as much to read as so many more characters
_MENTION_WEIGHT = 0.03  # only breaks ties
_REPEAT_POWER = 0.15
_COMPARED = 5000
_RECORD = lazy_regex(r"(?:/[^/ ]*)*?/\d+(?=[/ ]|$)")  # a pointer, up to its first index


def section_of(unit: Unit) -> str:
    """What the units of one function, section, commit or record share. Empty for a unit that is alone."""
    record = _RECORD.match(unit.label)
    return record[0] if record else unit.title


def focus(
    units: list[Unit], matches: Matches, *, patterns: Numbers | None, wanted: Iterable[int], size: int
) -> list[int]:
    """The indices, in order, of units of about `size` characters in all.

    Args:
        units: A whole source.
        matches: The clues in them.
        patterns: For a log, a number that lines which repeat each other share.
        wanted: Units to take whether or not they match.
        size: The characters to take for the matches.
    """
    sizes = matches.sizes
    if sizes.sum() <= size:
        return list(range(len(units)))
    mentions = np.bincount(matches.hits.texts, minlength=len(units))
    scores = matches.scores() * (1 + _MENTION_WEIGHT * np.log1p(mentions))
    ranked = _without_repeats(scores, patterns)
    taken = set(wanted)
    leaders = {*ranked[:_LEADERS], *_best_for_each_clue(matches, scores)}
    for rank, index in enumerate(dict.fromkeys([*ranked[:_LEADERS], *sorted(leaders), *ranked])):
        around = [index]
        if index in leaders or rank < _SURROUNDED:
            reach = _NEIGHBOUR_REACH
            if rank < _BEST:
                reach = _BEST_SECTION_REACH
            elif index in leaders and size > 0:
                reach = _SECTION_REACH
            around += _around(units, index, reach)
        size -= sum(_effort(units[other]) for other in around if other not in taken)
        taken.update(around)
        if size <= 0 and rank >= len(leaders):
            break
    for index in list(taken):
        parent = units[index].parent
        while parent >= 0 and parent not in taken:
            taken.add(parent)
            parent = units[parent].parent
    return sorted(taken)


def _effort(unit: Unit) -> int:
    return len(unit.text) + _LINE_EFFORT * (unit.last - unit.first + 1)


def _without_repeats(scores: Scores, patterns: Numbers | None) -> list[int]:
    """The matches, best first. Those that match in the same way make room for others."""
    found = np.flatnonzero(scores)
    _, groups = np.unique(scores[found], return_inverse=True)
    if patterns is not None:
        groups = groups * (patterns.max() + 1) + patterns[found]
    discounted = scores[found] / (1 + occurrence(groups)) ** _REPEAT_POWER
    ranked: list[int] = found[best_first(discounted)[:_COMPARED]].tolist()
    return ranked


def _best_for_each_clue(matches: Matches, scores: Scores) -> list[int]:
    """So that each part of a question has a match to choose from."""
    hits = matches.hits
    worth = scores[hits.texts] * hits.qualities
    best = np.zeros(len(matches.clues))
    np.maximum.at(best, hits.clues, worth)
    places = np.flatnonzero(worth == best[hits.clues])
    clues, firsts = np.unique(hits.clues[places], return_index=True)
    is_whole = [matches.clues[clue].weight >= 1 for clue in clues.tolist()]
    indices: list[int] = hits.texts[places[firsts]][is_whole].tolist()
    return indices


def _around(units: list[Unit], index: int, section_reach: int) -> list[int]:
    section = section_of(units[index])
    found = []
    for step in (-1, 1):
        distance = 0
        other = index + step
        while 0 <= other < len(units):
            is_in_section = bool(section) and section_of(units[other]) == section
            distance += len(units[other].text) + 1
            if distance > (section_reach if is_in_section else _NEIGHBOUR_REACH):
                break
            found.append(other)
            other += step
    return found

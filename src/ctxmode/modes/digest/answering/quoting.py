"""Which rows to show of those that may answer, in which order, and under which labels."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, islice, zip_longest

import numpy as np
from msgspec.structs import replace

from ctxmode.modes.digest.answering.candidates import Candidates
from ctxmode.modes.digest.answering.rows import Rows
from ctxmode.modes.digest.answering.search import Found
from ctxmode.modes.digest.lines import with_counts
from ctxmode.modes.digest.plan import Plan
from ctxmode.ranking.packing import best_first, choose
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.output import Output
from ctxmode.readers.patterns import occurrence
from ctxmode.readers.reading import DATA
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.tokens import count_within
from ctxmode.types import Unit

_FLOOR = 0.001  # of the best row's chance
_GAP_CHARACTERS = 60  # what showing any row costs, beside its text
_COST_POWER = 0.5
_LONGEST_BRIDGE = 80  # characters
_BRIDGE_LINES = 4
_LISTED = 12  # up to so many rows that repeat each other may all be the answer
_EXAMPLES = 3
_FIRST_ROWS = 6  # come before the rest of the best one's unit
_WHOLE_SHARE = 0.6  # of the room, up to which that unit is shown whole
_SURE = 0.6  # the chance from which it is
_FIELDS = 2
_FIELD_ROWS = 3
_CONSTANTS = 3
_CONSTANT = lazy_regex(r"\b_*[A-Z][A-Z\d_]{3,}\b")
_SETS_CONSTANT = lazy_regex(
    rf"""
    ^ (?: \#define\  | \ {{0,4}} (?:\w+\ ){{0,5}} (?= \w+ (?: :[^=\n]{{1,40}} )? \ ?=[^=] ) )
    (?P<name> {_CONSTANT.pattern} )
    """,
    re.VERBOSE | re.MULTILINE,
)


def plan_answer(found: Found, unasked: Plan, output: Output | None, room: int) -> Plan:
    """The rows to quote in `room` tokens.

    Args:
        found: What the source has for the question.
        unasked: The source's units, with their scores for no question.
        output: For a log, what each of its units is.
        room: The tokens that there are for rows.
    """
    candidates = found.candidates
    rows = candidates.rows.units
    owners = np.array(candidates.rows.owners)
    order = _order_of(found, unasked.units, room)
    units = unasked.units
    if output:  # the best row of a pattern bears its count
        unlike = found.leads if candidates.question.extreme else []  # the slowest is like no other
        typical = [owner for owner in owners[order].tolist() if owner not in unlike]
        units = with_counts(output, _as_scores(typical, len(units)), room)
    labels = [units[owner].label for owner in owners]

    if candidates.question.is_rambling:  # much of it is beside the point, so what stands out takes turns
        standing_out = best_first([unasked.scores[owner] for owner in owners])
        turns = chain.from_iterable(zip_longest(standing_out, order))
        order = list(dict.fromkeys(index for index in turns if index is not None))
    elif candidates.format == "code":
        order = _with_constants(rows, order, units)
        labels += [""] * (len(rows) - len(labels))
    order = _labelled(rows, labels, order, room)
    return Plan(rows, _as_scores(order, len(rows)).tolist(), is_answer=True)


def _as_scores(order: list[int], count: int) -> Scores:
    scores = np.zeros(count)
    scores[order[::-1]] = np.arange(1, len(order) + 1)
    return scores


def _order_of(found: Found, units: list[Unit], room: int) -> list[int]:
    """The rows worth showing, the most needed first."""
    candidates = found.candidates
    rows = candidates.rows
    owners = np.array(rows.owners)
    leading = [row for lead in found.leads for row in np.flatnonzero(owners == lead).tolist()]
    if not len(candidates.matches.hits.clues):
        return leading
    chances = candidates.chances
    sizes = np.array([len(row.text) for row in rows.units])
    worth = chances * (chances >= _FLOOR * chances.max()) / (sizes + _GAP_CHARACTERS) ** _COST_POWER
    ranked = np.array(best_first(worth))
    groups = candidates.groups
    is_spare = (np.bincount(groups)[groups[ranked]] > _LISTED) & (occurrence(groups[ranked]) >= _EXAMPLES)
    order: list[int] = ranked[~is_spare].tolist()
    bests = list(dict.fromkeys(int(part.argmax()) for part in candidates.chances_by_part))
    fields = [row for best in bests for row in _fields(candidates, best)]
    whole = _whole_unit(rows, units, chances, room)
    first = [*leading[:1], *bests, *leading, *order[:_FIRST_ROWS], *fields, *whole]
    return _with_bridges(rows.units, first + order)


def _fields(candidates: Candidates, best: int) -> list[int]:
    """One row may name a record and another hold the field that is asked for, or open it."""
    if candidates.format not in DATA:
        return []
    rows: list[int] = []
    for field in candidates.fields_beside(best)[:_FIELDS]:
        rows += range(field, min(candidates.rows.ends[field], field + _FIELD_ROWS))
    return rows


def _with_bridges(rows: list[Unit], order: list[int]) -> list[int]:
    """A short row between two that are shown costs about as much as the mark of its gap."""
    taken: dict[int, None] = {}
    for index in order:
        taken[index] = None
        for step in (-1, 1):
            between = index + step
            beyond = between + step
            is_close = beyond in taken and abs(rows[beyond].first - rows[index].first) <= _BRIDGE_LINES
            if is_close and len(rows[between].text.strip()) <= _LONGEST_BRIDGE:
                taken[between] = None
    return list(taken)


def _whole_unit(rows: Rows, units: list[Unit], chances: Scores, room: int) -> list[int]:
    """The rows of the best function, paragraph or record, if it is the likely answer and is short."""
    owner = rows.owners[chances.argmax()]
    own = np.flatnonzero(np.array(rows.owners) == owner)
    if chances[own].sum() < _SURE or count_within(units[owner].text, int(room * _WHOLE_SHARE)) is None:
        return []
    indices: list[int] = own.tolist()
    return indices


def _with_constants(rows: list[Unit], order: list[int], units: list[Unit]) -> list[int]:
    """Code names its limits and sets them elsewhere. The lines that set them join the rows and the order."""
    used = set(_CONSTANT.findall("\n".join(rows[index].text for index in order[:_FIRST_ROWS])))
    if not used:
        return order
    by_line = {row.first: index for index, row in enumerate(rows)}
    added = []
    for line in islice(_setting(units, used), _CONSTANTS):
        if line.first not in by_line:
            by_line[line.first] = len(rows)
            rows.append(line)
        added.append(by_line[line.first])
    return list(dict.fromkeys([*order[:_FIRST_ROWS], *added, *order]))


def _setting(units: list[Unit], names: set[str]) -> Iterator[Unit]:
    for unit in units:
        if unit.column or unit.end_column or not any(name in unit.text for name in names):
            continue
        for number, line in enumerate(unit.text.split("\n"), unit.first):
            constant = _SETS_CONSTANT.match(line)
            if constant and constant["name"] in names:
                yield Unit(line, number, number)


def _labelled(rows: list[Unit], labels: list[str], order: list[int], room: int) -> list[int]:
    """Put each unit's label above the first of its rows that will be shown. Returns the order that is left.

    Args:
        rows: They are changed in place.
        labels: For each row, the label of its unit.
        order: The rows worth showing, the most needed first.
        room: The tokens that there are for them.
    """
    if not any(labels):
        return order
    # Which rows fit depends on the labels' cost, so the best row of each label bears it for now.
    estimates = list(rows)
    bearers = {labels[index]: index for index in reversed(order)}
    for label, index in bearers.items():
        estimates[index] = replace(rows[index], label=label)
    chosen = choose(estimates, order, room)

    for label, alike in groupby(sorted(chosen), key=labels.__getitem__):
        first, *others = alike
        if not label:
            continue
        rows[first].label = label
        while rows[first].parent in others:
            rows[first].parent = rows[rows[first].parent].parent
        for index in others:
            if rows[index].parent not in others and not _leads_to(rows, first, index):
                rows[index].parent = first
    return chosen


def _leads_to(rows: list[Unit], start: int, target: int) -> bool:
    while start >= 0 and start != target:
        start = rows[start].parent
    return start == target

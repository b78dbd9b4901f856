"""A selection as text inside a budget. What does not fit is listed by id.

A line's cost depends on the others: shared properties get a name, and a child that is left out is listed.
So this searches for the longest draft that fits, where `packing.choose` would add up costs.
"""

import sys
from bisect import bisect
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from ctxmode.modes.mode import Request
from ctxmode.modes.selection.elements.element import Element
from ctxmode.modes.selection.output.draft import Draft, Piece
from ctxmode.modes.selection.output.outline import Line, lines_below
from ctxmode.modes.selection.schema import Selected
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, header, too_small
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Slice, Unit

_EARLY_LINES = 3  # a button's label matters more than its history
_LAST_LINES = 8
_USUAL_LINE_TOKENS = 30
_BUDGET_PER_ID = 50
_BUDGET_PER_CHARACTER = 2  # of the longest value
_LEAST_LONGEST_VALUE = 40
_MOST_MATCHES = 10
_NO_LIMIT = sys.maxsize


def render(
    source: Source,
    selected: Selected,
    request: Request[Any],
    ranking: Bm25,
    *,
    short_id: Callable[[str], str] = str,
) -> Slice:
    assert selected.element
    root = Line(selected.element)
    budget = request.budget
    version = selected.design_system_version
    head = header(source, "HANDLE", f"tokens {version}" if version else "")
    longest = max(budget // _BUDGET_PER_CHARACTER, _LEAST_LONGEST_VALUE)

    # The pieces are in order of need. Lines are made only as drafts ask for them.
    lines = lines_below(root, _matches(root.element, request.query, ranking))
    pieces: list[Piece] = ["path", "properties", *islice(lines, _EARLY_LINES)]
    pieces += ["states", "tokens", "notes", "history"]
    essential = len(pieces)

    def write(count: int, most_ids: int, longest_value: int) -> tuple[str, list[str]]:
        pieces.extend(islice(lines, max(count - len(pieces), 0)))
        draft = Draft(
            selected, root, pieces[:count], short_id=short_id, longest_value=longest_value, most_ids=most_ids
        )
        return "\n".join([head, *draft.lines()]), draft.omitted

    @cache
    def attempt(count: int, most_ids: int, longest_value: int = longest) -> Slice | None:
        text, omitted = write(count, most_ids, longest_value)
        tokens = count_within(text, budget)
        return None if tokens is None else Slice(text, tokens, omitted=omitted)

    # Every id is listed, unless that would crowd out the element itself.
    most_ids = _NO_LIMIT if attempt(essential, _NO_LIMIT) else budget // _BUDGET_PER_ID
    fitting = 0
    count = essential + budget // _USUAL_LINE_TOKENS
    while attempt(count, most_ids) and count <= len(pieces):
        fitting = count
        count *= 2
    counts = range(len(pieces) + 1)

    # Showing the last child can cost less than listing it, so the whole is tried whatever came before.
    last_lines = list(islice(lines, _LAST_LINES))
    pieces += last_lines
    cut = None
    if len(last_lines) < _LAST_LINES:
        cut = attempt(len(pieces), most_ids, longest_value=_NO_LIMIT)
    if cut is None:
        too_many = bisect(counts, False, lo=fitting, key=lambda count: attempt(count, most_ids) is None)
        cut = attempt(max(too_many - 1, 0), most_ids)
    if cut is None:
        least, _ = write(0, most_ids, longest)
        raise too_small(budget, least)
    cut.data = msgspec.to_builtins(selected)
    return cut


def _matches(root: Element, question: str | None, ranking: Bm25) -> list[Element]:
    """The elements that best match the question."""
    if not question:
        return []
    elements = list(root.walk())
    units = [Unit(element.text, fields={"name": element.name}) for element in elements]
    return [elements[index] for index in best_first(ranking.score(units, question))[:_MOST_MATCHES]]

"""A selection as text inside a budget. What does not fit is listed by id."""

from bisect import bisect
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from ctxmode.modes.mode import Request
from ctxmode.modes.selection.draft import PARTS, Draft, Piece
from ctxmode.modes.selection.outline import Line, lines_below
from ctxmode.modes.selection.readers.element import Element
from ctxmode.modes.selection.schema import Selected
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, header, too_small
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Slice, Unit

_EARLY_LINES = 3  # a button's label matters more than its history
_LAST_LINES = 8
_USUAL_LINE_TOKENS = 30
_NO_LIMIT = 1 << 30


def write(
    source: Source,
    selected: Selected,
    request: Request[Any],
    ranking: Bm25,
    short: Callable[[str], str] = str,
) -> Slice:
    assert selected.element
    root, budget = Line(selected.element), request.budget
    version = selected.design_system_version
    head = header(source, "HANDLE", version and f"tokens {version}")
    lines = lines_below(root, _matches(root.element, request.question, ranking))
    pieces: list[Piece] = [*PARTS[:2], *islice(lines, _EARLY_LINES), *PARTS[2:]]
    essential, longest = len(pieces), max(budget // 2, 40)

    @cache
    def attempt(count: int, longest: int, most_ids: int) -> Slice | None:
        pieces.extend(islice(lines, max(count - len(pieces), 0)))
        draft = Draft(selected, root, short, pieces[:count], longest, most_ids)
        text = "\n".join([head, *draft.lines()])
        tokens = count_within(text, budget)
        return None if tokens is None else Slice(text, tokens, omitted=draft.omitted)

    # Every id is listed, unless that would crowd out the element itself.
    most_ids = _NO_LIMIT if attempt(essential, longest, _NO_LIMIT) else budget // 50
    low, high = 0, essential + budget // _USUAL_LINE_TOKENS
    while attempt(high, longest, most_ids) and high <= len(pieces):
        low, high = high, high * 2
    high = len(pieces)
    # Showing the last child can cost less than listing it, so the whole is tried whatever came before.
    pieces.extend(rest := list(islice(lines, _LAST_LINES)))
    if not (best := attempt(len(pieces), _NO_LIMIT, most_ids) if len(rest) < _LAST_LINES else None):
        too_many = bisect(
            range(high + 1), False, low, key=lambda count: not attempt(count, longest, most_ids)
        )
        best = attempt(max(too_many - 1, 0), longest, most_ids)
    if best is None:
        least = Draft(selected, root, short, [], longest, most_ids).lines()
        raise too_small(budget, "\n".join([head, *least]))
    best.data = msgspec.to_builtins(selected)
    return best


def _matches(root: Element, question: str | None, ranking: Bm25) -> list[Element]:
    if not question:
        return []
    elements = list(root.walk())
    units = [Unit(element.text, fields={"name": element.name}) for element in elements]
    return [elements[at] for at in best_first(ranking.score(units, question))[:10]]

"""The one packer. `choose` takes the best units that should fit, and `fit` makes sure that their text does.

`pack` uses both to quote a source in its own order, with each gap marked. `fill` is the loop inside
`choose`, for callers that know their costs already or shorten a candidate to fit.
"""

from collections.abc import Callable, Container, Iterable, Sequence

from ctxmode.errors import TooLarge
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit, format_range

Position = tuple[int, int]
"""A line and a column, both counted from 1."""
Edges = Callable[[int], tuple[object, object]]
"""Where the unit with this index starts, and where the next one would."""
Add = Callable[[int, int], int | None]
"""Adds the candidate with this index if it fits so many tokens, and returns its cost; or else None."""
Render = Callable[[set[int]], tuple[str, list[str]]]
"""Writes the units with these indices. Returns the text, and what it leaves out."""

_GAP_TOKENS = 8
_MOST_MISSES = 40  # units tried in a row that did not fit, after which the budget counts as full
_TOKENS_A_DROP = 100  # for so many tokens over the budget, one more unit goes before the next try
_LONGEST_NAME = 80
_NAME_START = 30
_NAME_END = 40
_LONGEST_BLANK = 120
_MOST_BLANKS = 3  # so many blank lines are shown rather than marked as a gap


def header(source: Source, recall: str, *notes: str) -> str:
    """A slice's first line: the source's name, any failure, and the call that returns what is left out.

    Args:
        source: What is being cut.
        recall: `request.recall`.
        notes: Anything else to say, such as a count. Empty ones are skipped.
    """
    metadata = source.metadata
    name = " ".join(metadata.name.split())
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_NAME_START]}…{name[-_NAME_END:]}"
    status = ""
    if metadata.is_error:
        status = "error"
    elif metadata.exit_code is not None:
        status = f"exit {metadata.exit_code}"
    parts = (name, status, *notes, recall.replace("HANDLE", source.handle))
    return f"[{' · '.join(filter(None, parts))}]"


def too_small(budget: int, least: str) -> TooLarge:
    """The error for a budget that cannot hold even the text `least`."""
    return TooLarge(
        f"A budget of {budget} tokens cannot hold even the header. Give at least {count_tokens(least)}."
    )


def best_first(scores: Sequence[float] | Iterable[float]) -> list[int]:
    """The indices of the scores above 0, highest first; ties keep their order."""
    if isinstance(scores, list):  # whose caller may have no other need of NumPy
        above_zero = [index for index, score in enumerate(scores) if score > 0]
        return sorted(above_zero, key=scores.__getitem__, reverse=True)
    import numpy as np

    values = np.asarray(scores, np.float64)
    order = np.argsort(-values, kind="stable")
    return list(order[: (values > 0).sum()].tolist())


def fill(order: Iterable[int], budget: int, add: Add) -> list[int]:
    """Offer each candidate what is left of the budget, until it is full. Returns those that were added."""
    added = []
    misses = 0
    for candidate in order:
        cost = add(candidate, budget)
        if cost is None:
            misses += 1
            if misses >= _MOST_MISSES:
                break
        else:
            added.append(candidate)
            budget -= cost
            misses = 0
    return added


def choose(
    units: Sequence[Unit],
    order: Iterable[int],
    budget: int,
    *,
    gap_tokens: int = _GAP_TOKENS,
    edges_of: Edges = lambda index: (index, index + 1),
    ends: Iterable[object] = (),
) -> list[int]:
    """Take units in the given order, each with its parents, while they fit. Returns their indices as taken.

    A unit opens a gap, unless it shares an edge with what is taken or with the source's `ends`. One that
    shares both closes a gap.
    """
    edges = set(ends)
    chosen: dict[int, None] = {}

    def add(candidate: int, room: int) -> int | None:
        wanted = _with_parents(units, candidate, chosen)
        spent = 0
        new_edges: set[object] = set()
        for index in wanted:
            unit_edges = edges_of(index)
            shared = sum(edge in edges or edge in new_edges for edge in unit_edges)
            spent += gap_tokens * (1 - shared)
            new_edges.update(unit_edges)
            cost = count_within(_labelled(units[index]) + "\n", room - spent)
            if cost is None:
                return None
            spent += cost
        chosen.update(dict.fromkeys(wanted))
        edges.update(new_edges)
        return spent

    fill(order, budget, add)
    return list(chosen)


def fit(
    chosen: list[int],
    budget: int,
    render: Render,
    titles: Container[int] = (),
    *,
    count: Callable[[str], int] = count_tokens,
) -> Slice:
    """Drop the last of `chosen`, in place, until their text fits: `choose` only estimates their cost.

    Args:
        chosen: Indices of units, the most needed first.
        budget: The most tokens that the text may have.
        render: Writes the text of some of them.
        titles: Units that are worth nothing once all that stood under them is dropped.
        count: Counts a text's tokens.

    Raises:
        TooLarge: The text does not fit even with none of them.
    """
    while True:
        text, omitted = render(set(chosen))
        tokens = count(text)
        if tokens <= budget:
            return Slice(text, tokens, omitted=omitted)
        if not chosen:
            raise too_small(budget, text)
        drops = 1 + (tokens - budget) // _TOKENS_A_DROP
        del chosen[-drops:]
        while chosen and chosen[-1] in titles:
            chosen.pop()


def pack(source: Source, units: Sequence[Unit], order: Iterable[int], budget: int, head: str) -> Slice:
    """Quote a source's best units in its own order, with each gap marked by its range.

    Args:
        source: What the units are parts of.
        units: In the source's order, not overlapping.
        order: Indices into `units`, best first, as `best_first` gives them.
        budget: The most tokens that the text may have.
        head: The line or lines to start with, as `header` gives them.

    Raises:
        TooLarge: The budget cannot hold even `head`.
    """
    lines = source.lines
    least, _ = _render(lines, [], head)
    spent = count_within(least, budget)
    if spent is None:
        raise too_small(budget, least)

    def in_order(indices: Iterable[int]) -> list[Unit]:
        return sorted((units[index] for index in sorted(indices)), key=_start)

    chosen = choose(
        units,
        order,
        budget - spent,
        gap_tokens=count_tokens(f"[… {len(lines)}-{len(lines)}]\n"),
        edges_of=lambda index: (_start(units[index]), _after_blanks(units[index], lines)),
        ends={(1, 1), (len(lines) + 1, 1)},
    )
    cut = fit(chosen, budget, lambda shown: _render(lines, in_order(shown), head))
    quoted = [{"lines": unit.lines, "title": unit.title, "text": unit.text} for unit in in_order(chosen)]
    cut.data = {"units": quoted}
    return cut


def _with_parents(units: Sequence[Unit], index: int, chosen: Container[int]) -> list[int]:
    """A unit after its ancestors, less those already chosen."""
    wanted: list[int] = []
    while index >= 0 and index not in chosen:
        wanted.insert(0, index)
        index = units[index].parent
    return wanted


def _is_blank(line: str) -> bool:
    return len(line) <= _LONGEST_BLANK and not line.strip()


def _start(unit: Unit) -> Position:
    return unit.first, max(unit.column, 1)


def _after(unit: Unit) -> Position:
    if unit.end_column:
        return unit.last, unit.end_column + 1
    return unit.last + 1, 1


def _after_blanks(unit: Unit, lines: Sequence[str]) -> Position:
    """Where a unit may start that follows this one with no gap."""
    line, column = _after(unit)
    limit = min(len(lines), unit.last + _MOST_BLANKS)
    while column == 1 and line <= limit and _is_blank(lines[line - 1]):
        line += 1
    return line, column


def _labelled(unit: Unit) -> str:
    return f"[{unit.label}]\n{unit.text}" if unit.label else unit.text


def _blanks_between(lines: Sequence[str], position: Position, start: Position) -> Sequence[str] | None:
    """The few blank lines between two places. None if more than that is between them, which is a gap."""
    if start <= position:
        return []
    line, column = position
    next_line, next_column = start
    if column > 1 or next_column > 1 or next_line - line > _MOST_BLANKS:
        return None
    between = lines[line - 1 : next_line - 1]
    return between if all(map(_is_blank, between)) else None


def _gap_range(position: Position, start: Position) -> str:
    next_line, next_column = start
    if next_column == 1:
        return format_range(*position, next_line - 1, 0)
    return format_range(*position, next_line, next_column - 1)


def _render(lines: Sequence[str], units: list[Unit], head: str) -> tuple[str, list[str]]:
    parts = [head]
    omitted = []
    position = (1, 1)  # the first character not yet accounted for
    end = Unit("", len(lines) + 1)
    for unit in [*units, end]:
        is_inside_line = position[1] > 1
        blanks = _blanks_between(lines, position, _start(unit))
        if blanks is None:
            omitted.append(_gap_range(position, _start(unit)))
            if is_inside_line:  # a page's text that stops inside a line of markup brings its own line break
                parts[-1] = parts[-1].removesuffix("\n")
            parts.append(f"\n[… {omitted[-1]}]")
        if unit.first > len(lines):
            break
        if is_inside_line and blanks is not None and not unit.label:
            parts.append(unit.text)
        else:
            parts.append("\n".join(["", *(blanks or ()), _labelled(unit)]))
        position = _after(unit)
    return "".join(parts), omitted

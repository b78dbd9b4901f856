"""The one packer: the best units that fit a budget, in their source's order, with each gap marked."""

from collections.abc import Callable, Iterable, Sequence

from ctxmode.errors import TooLarge
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit, format_range

_GAP_TOKENS = 8
_MISSES = 40  # units tried in a row that did not fit, after which the budget counts as full
_LONGEST_NAME = 80
_LONGEST_BLANK = 120
_BLANKS = 3  # so many blank lines are shown rather than marked as a gap


def header(source: Source, recall: str, *notes: str) -> str:
    """Name the source, any failure, and the call that returns what is left out."""
    about = source.about
    name = " ".join(about.name.split())
    name = name if len(name) <= _LONGEST_NAME else f"{name[:30]}…{name[-40:]}"
    status = "error" if about.is_error else "" if about.exit_code is None else f"exit {about.exit_code}"
    parts = (name, status, *notes, recall.replace("HANDLE", source.handle))
    return f"[{' · '.join(part for part in parts if part)}]"


def too_small(budget: int, least: str) -> TooLarge:
    return TooLarge(
        f"A budget of {budget} tokens cannot hold even the header. Give at least {count_tokens(least)}."
    )


def choose(
    units: Sequence[Unit],
    order: Iterable[int],
    budget: int,
    gap_tokens: int = _GAP_TOKENS,
    edges_of: Callable[[int], tuple[object, object]] = lambda at: (at, at + 1),
    ends: Iterable[object] = (),
) -> list[int]:
    """Take units in the given order, each with its parents, while they fit. Returns them as taken.

    A unit opens a gap, unless it shares an edge with what is taken or with the source's `ends`. One that
    shares both closes a gap.
    """
    edges = set(ends)
    chosen: dict[int, None] = {}
    misses = 0
    for number in order:
        wanted: list[int] = []
        while number >= 0 and number not in chosen:
            wanted.insert(0, number)
            number = units[number].parent
        left, added = budget, set[object]()
        for at in wanted:
            own = edges_of(at)
            left -= gap_tokens * (1 - sum(edge in edges or edge in added for edge in own))
            added.update(own)
            cost = count_within(_shown(units[at]) + "\n", left)
            left = -1 if cost is None else left - cost
            if left < 0:
                break
        if left >= 0:
            chosen.update(dict.fromkeys(wanted))
            edges |= added
            budget, misses = left, 0
        elif (misses := misses + 1) >= _MISSES:
            break
    return list(chosen)


def pack(source: Source, units: Sequence[Unit], order: Iterable[int], budget: int, head: str) -> Slice:
    """Quote the source's units, taken in `order` (best first), under the line or lines `head`."""
    lines = source.lines
    least, _ = _render(lines, [], head)
    if (spent := count_within(least, budget)) is None:
        raise too_small(budget, least)

    def edges_of(at: int) -> tuple[object, object]:
        line, column = _after(units[at])
        limit = min(len(lines), units[at].last + _BLANKS)
        while column == 1 and line <= limit and _is_blank(lines[line - 1]):
            line += 1
        return _start(units[at]), (line, column)

    gap_tokens = count_tokens(f"[… {len(lines)}-{len(lines)}]\n")
    chosen = choose(units, order, budget - spent, gap_tokens, edges_of, {(1, 1), (len(lines) + 1, 1)})
    while True:
        shown = sorted((units[number] for number in sorted(chosen)), key=_start)
        text, omitted = _render(lines, shown, head)
        if (tokens := count_tokens(text)) <= budget:
            quoted = [{"lines": unit.lines, "title": unit.title, "text": unit.text} for unit in shown]
            return Slice(text, tokens, data={"units": quoted}, omitted=omitted)
        # Costs were estimated unit by unit, and tokens do not quite add up.
        del chosen[-1 - (tokens - budget) // 50 :]


def best_first(scores: Sequence[float] | Iterable[float]) -> list[int]:
    """The indices of the scores above 0, highest first; ties keep their order."""
    import numpy as np

    values = np.asarray(scores, np.float64)
    return list(np.argsort(-values, kind="stable")[: (values > 0).sum()].tolist())


def _is_blank(line: str) -> bool:
    return len(line) <= _LONGEST_BLANK and not line.strip()


def _start(unit: Unit) -> tuple[int, int]:
    return unit.first, max(unit.column, 1)


def _after(unit: Unit) -> tuple[int, int]:
    return (unit.last, unit.end_column + 1) if unit.end_column else (unit.last + 1, 1)


def _shown(unit: Unit) -> str:
    return f"[{unit.label}]\n{unit.text}" if unit.label else unit.text


def _render(lines: list[str], units: list[Unit], head: str) -> tuple[str, list[str]]:
    parts, omitted = [head], []
    line, column = 1, 1  # the first character not yet accounted for
    for unit in [*units, Unit("", len(lines) + 1)]:
        start, is_end = max(unit.column, 1), unit.first > len(lines)
        is_gap = (unit.first, start) > (line, column)
        is_short = column == start == 1 and unit.first - line <= _BLANKS
        skipped = lines[line - 1 : unit.first - 1] if is_short else []
        if is_gap and not (is_short and all(map(_is_blank, skipped))):
            omitted.append(format_range(line, column, unit.first - (start == 1), start - 1))
            if column > 1:  # a page's text that stops inside a line of markup brings its own line break
                parts[-1] = parts[-1].removesuffix("\n")
            parts.append(f"\n[… {omitted[-1]}]")
            skipped = []
        if not is_end:
            carries_on_line = column > 1 and not is_gap and not unit.label
            parts.append(unit.text if carries_on_line else "\n".join(["", *skipped, _shown(unit)]))
        line, column = _after(unit)
    return "".join(parts), omitted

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
    units: Sequence[Unit], order: Iterable[int], budget: int, gap_tokens: int = _GAP_TOKENS
) -> list[int]:
    """Take units in the given order, each with its parents, while they fit. Returns them as taken."""
    return _take(units, order, budget, gap_tokens, lambda at: (at, at + 1), set())


def _take(
    units: Sequence[Unit],
    order: Iterable[int],
    budget: int,
    gap_tokens: int,
    edges_of: Callable[[int], tuple[object, object]],
    edges: set[object],
) -> list[int]:
    """A unit opens a gap, unless it shares an edge with what is taken; one that shares both closes a gap."""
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
        while (
            column == 1 and line <= min(len(lines), units[at].last + _BLANKS) and _is_blank(lines[line - 1])
        ):
            line += 1
        return _start(units[at]), (line, column)

    gap_tokens = count_tokens(f"[… {len(lines)}-{len(lines)}]\n")
    chosen = _take(units, order, budget - spent, gap_tokens, edges_of, {(1, 1), (len(lines) + 1, 1)})
    while True:
        shown = sorted((units[number] for number in sorted(chosen)), key=_start)
        text, omitted = _render(lines, shown, head)
        if (tokens := count_tokens(text)) <= budget:
            data = {
                "units": [{"lines": unit.lines, "title": unit.title, "text": unit.text} for unit in shown]
            }
            return Slice(text, tokens, data=data, omitted=omitted)
        # Costs were estimated unit by unit, and tokens do not quite add up.
        del chosen[-1 - (tokens - budget) // 50 :]


def best_first(scores: Sequence[float] | Iterable[float]) -> list[int]:
    """The indices of the scores above 0, highest first; ties keep their order."""
    import numpy as np

    values = np.asarray(scores, np.float64)
    order = np.argsort(-values, kind="stable")[: int((values > 0).sum())]
    return list(order.tolist())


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
        start = max(unit.column, 1)
        is_end = unit.first > len(lines)
        if (unit.first, start) > (line, column):
            if (
                column == start == 1
                and unit.first - line <= _BLANKS
                and all(map(_is_blank, lines[line - 1 : unit.first - 1]))
            ):
                parts += [] if is_end else ["\n" + blank for blank in lines[line - 1 : unit.first - 1]]
            else:
                omitted.append(format_range(line, column, unit.first - (start == 1), start - 1))
                # A page's text that stops inside a line of markup brings its own line break.
                parts[-1] = parts[-1].removesuffix("\n") if column > 1 else parts[-1]
                parts.append(f"\n[… {omitted[-1]}]")
        elif column > 1 and not unit.label:
            parts.append(unit.text)  # the rest of a line that was cut
            is_end = True
        if not is_end:
            parts.append("\n" + _shown(unit))
        line, column = _after(unit)
    return "".join(parts), omitted

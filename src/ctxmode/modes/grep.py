"""The lines of a source that match a regular expression, numbered as `grep -n` numbers them."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.modes.excerpt import wanted_ranges
from ctxmode.ranking.packing import fit, header
from ctxmode.text.expressions import Expression, LineMatch
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import Slice, Unit, format_range

_PIECE_SIZE = 1 << 20  # characters
_LONGEST_LINE = 300
_BEFORE_MATCH = 80  # characters shown of a longer line before its match


class _Row(NamedTuple):
    """A matching line, or of a long one the part around its match."""

    line: int
    place: str
    """Its line's number, or the part's range."""
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


def grep(source: Source, pattern: str, *, lines: str | None, budget: int, recall: str) -> Slice:
    """Count every matching line, and quote the first that fit. `lines` narrows the search."""
    rows: list[_Row] = []
    total = 0
    last_line = 0
    room: int | None = budget
    for unit, match in _matches(source, Expression(pattern), lines):
        total += 1
        last_line = unit.first + match.number - 1
        if room is not None:
            rows.append(_row(unit, match))
            cost = count_within(f"{rows[-1]}\n", room)
            room = None if cost is None else room - cost

    caveat = _caveat(source, pattern, total)

    def render(shown: set[int]) -> tuple[str, list[str]]:
        count = len(shown)
        head = header(source, recall, f"{total} of {len(source.lines)} lines match, {count} shown{caveat}")
        parts = [head, *map(str, rows[:count])]
        if count == total:
            return "\n".join(parts), []
        rest = f"{rows[count].line}-{last_line}"
        parts.append(f"[… {total - count} more in {rest}: grep again with those lines]")
        return "\n".join(parts), [rest]

    # The row that did not fit only tells where the rest begins.
    chosen = list(range(len(rows) - 1 if room is None else len(rows)))
    cut = fit(chosen, budget, render)
    cut.data = {
        "matches": [{"line": row.line, "text": row.text} for row in rows[: len(chosen)]],
        "total": total,
        "matched": total > 0,
        "exit_code": source.metadata.exit_code,
    }
    return cut


def _caveat(source: Source, pattern: str, total: int) -> str:
    """Why the count may not mean what a user of `grep -r` takes it to."""
    if source.metadata.origin.startswith("folder:"):
        return " · only file names were matched: search looks inside the files"
    if not total and r"\|" in pattern:
        return r" · \| is a literal bar: write a|b for either"
    return ""


def _matches(source: Source, expression: Expression, lines: str | None) -> Iterator[tuple[Unit, LineMatch]]:
    for unit in _pieces(source, lines):
        for match in expression.lines_of(unit.text):
            yield unit, match


def _pieces(source: Source, lines: str | None) -> Iterator[Unit]:
    """What is searched, a piece at a time, as the whole may take four times its size as a string."""
    if lines is not None or source.is_binary:
        for _, pieces in wanted_ranges(source, lines or "", _PIECE_SIZE):
            yield from (replace(piece, text=piece.text + "\n") for piece in pieces)
        return
    plain = source.plain
    first = 1
    start = 0
    while start < len(plain):
        end = plain.find(b"\n", start + _PIECE_SIZE) + 1 or len(plain)  # a pattern must see its line whole
        yield Unit(str(memoryview(plain)[start:end], "utf-8", "replace"), first)
        first += plain.count(b"\n", start, end)
        start = end


def _row(unit: Unit, match: LineMatch) -> _Row:
    line = unit.first + match.number - 1
    if len(match.text) <= _LONGEST_LINE:
        return _Row(line, str(line), match.text)
    start = max(match.start - _BEFORE_MATCH, 0)
    text = match.text[start : start + _LONGEST_LINE]
    column = start + (max(unit.column, 1) if match.number == 1 else 1)
    return _Row(line, format_range(line, column, line, column + len(text) - 1), text)

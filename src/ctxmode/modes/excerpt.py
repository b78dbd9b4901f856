"""Ranges of a source, in any mode. What does not fit gives its start, and names the rest."""

from collections.abc import Iterator

from msgspec.structs import replace

from ctxmode.errors import Unreadable
from ctxmode.modes.full import MOST_BYTES_A_TOKEN
from ctxmode.ranking.packing import header, too_small
from ctxmode.text.ranges import gap_between, places_of, read_in_pieces, split
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within, fitting_length
from ctxmode.types import Slice, Unit

_SPARE_TOKENS = 2  # the text and its frame can cost more together than apart
_NAMED_RANGES = 8


def excerpt(source: Source, lines: str, budget: int, recall: str) -> Slice:
    """Quote ranges of lines, such as `124-130,166-172`, or the value that a JSON Pointer names."""
    longest = budget * MOST_BYTES_A_TOKEN
    wanted = [
        replace(place, text=next(pieces).text) for place, pieces in wanted_ranges(source, lines, longest)
    ]
    size = min(len("\n".join(unit.text for unit in wanted)), longest)
    while True:
        shown, rest = _divide(wanted, size)
        ranges = f"lines {_listed(shown)} of {len(source.lines)}"
        head = header(source, recall if rest else "HANDLE", ranges)
        ending = f"\n[… {_listed(rest)}]" if rest else ""
        body = _quoted(shown)
        text = f"{head}\n{body}{ending}"
        tokens = count_within(text, budget)
        if tokens is not None:
            data = {
                "lines": ",".join(unit.lines for unit in shown),
                "text": "\n".join(unit.text for unit in shown),
                "exit_code": source.metadata.exit_code,
            }
            return Slice(text, tokens, data=data, omitted=[unit.lines for unit in rest])
        frame = f"{head}\n{ending}"
        room = budget - count_tokens(frame) - _SPARE_TOKENS
        size = min(size - 1, _characters_within(shown, room))
        if size < 1:
            raise too_small(budget, f"{frame} and some text")


def wanted_ranges(source: Source, lines: str, size: int) -> list[tuple[Unit, Iterator[Unit]]]:
    """What ranges or a JSON Pointer name, in order, each with its text in pieces of about `size`."""
    if source.is_binary:
        name = source.name or source.handle
        raise Unreadable(f"{name} is binary and has no lines. `ctxmode cat` gives its bytes.")
    if lines.startswith("/"):
        from ctxmode.readers.pointer import locate

        value = locate(source, lines)
        return [(value, iter([value]))]
    return [(place, read_in_pieces(place, source.lines, size)) for place in places_of(source.lines, lines)]


def _divide(wanted: list[Unit], size: int) -> tuple[list[Unit], list[Unit]]:
    """The first `size` characters, and the rest. Only the first range is ever cut inside a line."""
    for index, unit in enumerate(wanted):
        if len(unit.text) <= size:
            size -= len(unit.text) + 1
            continue
        if index and "\n" not in unit.text[: max(size, 0)]:
            return wanted[:index], wanted[index:]
        start = next(split(unit, size))
        return [*wanted[:index], start], [_rest(start, unit), *wanted[index + 1 :]]
    return wanted, []


def _rest(shown: Unit, wanted: Unit) -> Unit:
    if shown.end_column:
        return replace(wanted, first=shown.last, column=shown.end_column + 1)
    return replace(wanted, first=shown.last + 1, column=0)


def _characters_within(units: list[Unit], room: int) -> int:
    """How much of their text fits so many tokens, with the marks between them."""
    size = 0
    for index, unit in enumerate(units):
        if index:
            room -= count_tokens(f"\n[… {gap_between(units[index - 1], unit)}]\n")
        cost = count_within(unit.text, room)
        if cost is None:
            return size + fitting_length(unit.text, room)
        room -= cost
        size += len(unit.text) + 1
    return size


def _quoted(units: list[Unit]) -> str:
    parts = []
    for index, unit in enumerate(units):
        if index:
            parts.append(f"[… {gap_between(units[index - 1], unit)}]")
        parts.append(unit.text)
    return "\n".join(parts)


def _listed(units: list[Unit]) -> str:
    if len(units) > _NAMED_RANGES:
        return f"{units[0].lines} to {units[-1].lines} ({len(units)} ranges)"
    return ",".join(unit.lines for unit in units)

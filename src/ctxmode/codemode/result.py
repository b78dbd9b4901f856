"""What a script leaves, and the text that the model is shown of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import Any

from msgspec import Struct

from ctxmode.codemode.images import Image
from ctxmode.codemode.tools.gate import Call
from ctxmode.errors import TooLarge
from ctxmode.ranking.packing import header, pack
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within, fitting_length
from ctxmode.types import Metadata, Unit
from ctxmode.workspace import Workspace

_LISTED_CHANGES = 10
_LONGEST_ERROR = 1500
_LARGEST_DIGESTED = 4 << 20  # bytes; a runaway's output is not worth seconds of reading


class Result(Struct):
    text: str
    """For the model: the output, then any error and what had been changed, inside the budget."""
    value: Any = None
    """What the script returned, whole."""
    error: str = ""
    line: int = 0
    """The script's line at which it failed, when that is known."""
    handle: str = ""
    """Where the whole text is stored, when it did not fit."""
    images: list[Image] = []
    calls: list[Call] = []

    @property
    def ok(self) -> bool:
        return not self.error

    def __str__(self) -> str:
        return self.text


def present(result: Result, output: str, notes: list[str], budget: int, workspace: Workspace) -> None:
    """Fill in `text` and `handle`."""
    notes = notes + [f"image: {image.path}" for image in result.images if image.path not in output]
    brief, full = (
        "\n".join([*(f"[{note}]" for note in notes), *_failure_lines(result, is_brief=is_brief)])
        for is_brief in (True, False)
    )
    result.text, result.handle = _fit(output, brief, full, budget, workspace)


def _failure_lines(result: Result, *, is_brief: bool) -> list[str]:
    if not (error := result.error):
        return []
    cut = error[:_LONGEST_ERROR] + "…" if is_brief and len(error) > _LONGEST_ERROR else error
    lines = [f"Script failed{f' at line {result.line}' if result.line else ''}: {cut}"]
    if changes := [call for call in result.calls if call.changes]:
        lines.append("These calls may have changed something, and nothing was rolled back:")
        shown = changes[: _LISTED_CHANGES if is_brief else None]
        lines += [
            f"- {call.tool}({call.arguments[: 100 if is_brief else None]}): {call.status}" for call in shown
        ]
        rest = Counter(call.tool for call in changes[len(shown) :])
        lines += [f"- {count} more of {name}" for name, count in rest.items()]
    return lines


def _fit(output: str, ending: str, full_ending: str, budget: int, workspace: Workspace) -> tuple[str, str]:
    """The text within the budget, and the handle of the whole if it was cut. An error comes before output."""
    whole = "\n".join(filter(None, [output, full_ending]))
    if (len(whole) <= budget and whole.isascii()) or count_within(whole, budget) is not None:
        return whole, ""
    is_ending_shown = output and ending == full_ending and count_within(ending, budget // 3) is not None
    source = workspace.capture(output if is_ending_shown else whole, Metadata("script output"))
    head = header(source, workspace.recall, f"{len(source.lines)} lines")
    room = (budget - count_tokens(head)) * (2 if output else 3) // 3 - 12
    if count_within(ending, room) is None:
        ending = ending[: fitting_length(ending, max(room, min(budget, 12)) - 1)] + "…" * bool(ending)
    tail = f"\n{ending}" if ending else ""
    last = min(output.count("\n") + 1, len(source.lines)) if output else 0
    for spare in (0, 4):  # tokens do not quite add up
        with suppress(TooLarge):
            text = _cut(source, last, head, budget - count_tokens(tail) - spare, workspace) + tail
            if count_within(text, budget) is not None:
                return text, source.handle
    text = "\n".join(filter(None, [ending, source.handle]))
    return text[: fitting_length(text, budget)], source.handle


def _cut(source: Source, last: int, head: str, budget: int, workspace: Workspace) -> str:
    """Quote lines up to `last`: both ends, then what the digest picks, then more of both ends."""
    budget = max(budget, 1)
    size = max(min(budget // 6, 400), 8)

    def pieces(numbers: Sequence[int], step: int = 1) -> Iterator[Unit]:
        for number in numbers:
            line = Unit(source.lines[number - 1], number, number)
            is_short = len(line.text) <= budget * 4 and count_within(line.text, budget // 3) is not None
            yield from [line] if is_short else list(split(line, size))[::step]

    starts = list(islice(pieces(range(1, last + 1)), budget))
    ends = list(islice(pieces(range(last, 0, -1), -1), budget))
    picked = [
        unit for numbers in _digested(source, last, budget // 2 + 1, workspace) for unit in pieces(numbers)
    ]
    both = [unit for pair in zip_longest(starts, ends) for unit in pair if unit]
    wanted = {(unit.first, unit.column): unit for unit in chain(both[:2], picked, both)}
    in_order = sorted(wanted)
    number_of = {place: number for number, place in enumerate(in_order)}
    return pack(
        source, [wanted[place] for place in in_order], [number_of[place] for place in wanted], budget, head
    ).text


def _digested(source: Source, last: int, budget: int, workspace: Workspace) -> Iterator[range]:
    """The runs of whole lines, up to `last`, that a digest picks."""
    if len(source.content) <= _LARGEST_DIGESTED:
        with suppress(TooLarge):
            for unit in workspace.slice(source, mode="digest", budget=budget).data.get("units", ()):
                if ":" not in unit["lines"]:
                    first, _, final = unit["lines"].partition("-")
                    yield range(int(first), min(int(final), last) + 1)

"""What a script leaves, and the text that the model is shown of it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.codemode.gate import Call
from ctxmode.codemode.images import Image
from ctxmode.codemode.tools.tool import MB
from ctxmode.errors import TooLarge
from ctxmode.ranking.packing import header, pack
from ctxmode.sources.sent import Query
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within, fitting_length
from ctxmode.types import Metadata, Slice, Unit
from ctxmode.workspace import Workspace

OUTPUT_NAME = "script output"

# A footer is the notes, the error and the calls that changed something. A brief one has at most:
_BRIEF_CHANGES = 10
_BRIEF_ARGUMENTS = 100  # characters
_BRIEF_ERROR = 1500  # characters

_SMALL_FOOTER_SHARE = 1 / 3  # of the budget; such a footer is shown whole, so it need not be stored
_FOOTER_SHARE = 2 / 3  # the most that it takes from the output
_MARKER_TOKENS = 12
_JOIN_TOKENS = 4  # the tokens of two texts do not quite add up

_LARGEST_DIGESTED = 4 * MB  # a runaway's output is not worth seconds of reading
_LINE_SHARE = 1 / 3  # a line that takes more of the budget is cut into pieces
_CHARACTERS_A_TOKEN = 4
_PIECES_A_BUDGET = 6
_SHORTEST_PIECE = 8
_LONGEST_PIECE = 400


class Result(Struct):
    """What became of a script."""

    text: str
    """For the model: the output, then any error and what had been changed, inside the budget."""
    value: Any = None
    """What the script returned, whole."""
    error: str = ""
    """Why it failed, if it did."""
    line: int = 0
    """The script's line at which it failed, when that is known."""
    handle: str = ""
    """Where the whole text is stored, when it did not fit."""
    images: list[Image] = []
    """The images that it showed."""
    calls: list[Call] = []
    """Its tool calls, in the order that they started."""

    @property
    def ok(self) -> bool:
        """Whether the script succeeded."""
        return not self.error

    def __str__(self) -> str:
        return self.text


def render(
    result: Result, *, output: str, notes: list[str], budget: int, workspace: Workspace
) -> tuple[str, str]:
    """The text within the budget, and the handle of the whole if it was cut. The footer has first claim."""
    notes = notes + [f"image: {image.path}" for image in result.images if image.path not in output]
    full_footer = _footer(result, notes, is_brief=False)
    whole = _join_lines(output, full_footer)
    if _fits(whole, budget):
        return whole, ""

    footer = _footer(result, notes, is_brief=True)
    is_footer_shown = footer == full_footer and _fits(footer, int(budget * _SMALL_FOOTER_SHARE))
    stored = output if output and is_footer_shown else whole
    source = workspace.capture(stored, Metadata(OUTPUT_NAME))
    head = header(source, workspace.recall, f"{len(source.lines)} lines")

    room = budget - count_tokens(head)
    output_lines = 0
    if output:
        room = int(room * _FOOTER_SHARE)
        output_lines = min(output.count("\n") + 1, len(source.lines))
    least_room = min(budget, _MARKER_TOKENS)
    footer = _shortened(footer, max(room - _MARKER_TOKENS, least_room))

    brief = _join_lines(footer, source.handle)
    cut = Slice(brief[: fitting_length(brief, budget)], 0, omitted=[f"1-{len(source.lines)}"])
    with suppress(TooLarge):
        quote_budget = max(budget - count_tokens(footer) - _JOIN_TOKENS, 1)
        units, order = _ranked_units(source, output_lines, budget=quote_budget, workspace=workspace)
        packed = pack(source, units, order, quote_budget, head)
        text = _join_lines(packed.text, footer)
        if _fits(text, budget):
            cut = replace(packed, text=text)
    cut = replace(cut, tokens=count_tokens(cut.text), mode="digest")
    workspace.library.sent.record("script", cut, Query(budget=budget), source)
    return cut.text, source.handle


def _join_lines(*parts: str) -> str:
    return "\n".join(part for part in parts if part)


def _fits(text: str, budget: int) -> bool:
    if len(text) <= budget and text.isascii():  # spares loading the tokenizer
        return True
    return count_within(text, budget) is not None


def _shortened(text: str, budget: int) -> str:
    if _fits(text, budget):
        return text
    return text[: fitting_length(text, budget - 1)] + "…"


def _footer(result: Result, notes: list[str], *, is_brief: bool) -> str:
    lines = [f"[{note}]" for note in notes]
    if result.error:
        error = result.error
        if is_brief and len(error) > _BRIEF_ERROR:
            error = error[:_BRIEF_ERROR] + "…"
        place = f" at line {result.line}" if result.line else ""
        lines.append(f"Script failed{place}: {error}")
        lines += _change_lines(result.calls, is_brief=is_brief)
    return "\n".join(lines)


def _change_lines(calls: list[Call], *, is_brief: bool) -> list[str]:
    changes = [call for call in calls if call.changes]
    if not changes:
        return []
    listed = changes[:_BRIEF_CHANGES] if is_brief else changes
    lines = ["These calls may have changed something, and nothing was rolled back:"]
    for call in listed:
        arguments = call.arguments[:_BRIEF_ARGUMENTS] if is_brief else call.arguments
        lines.append(f"- {call.tool}({arguments}): {call.status}")
    unlisted = Counter(call.tool for call in changes[len(listed) :])
    lines += [f"- {count} more of {name}" for name, count in unlisted.items()]
    return lines


def _ranked_units(
    source: Source, last_line: int, *, budget: int, workspace: Workspace
) -> tuple[list[Unit], list[int]]:
    """Units up to `last_line`, and their order: both ends, what a digest picks, then more of both ends."""
    numbers = range(1, last_line + 1)
    from_start = chain.from_iterable(_pieces(source, number, budget) for number in numbers)
    from_end = chain.from_iterable(_pieces(source, number, budget)[::-1] for number in reversed(numbers))
    pairs = zip_longest(islice(from_start, budget), islice(from_end, budget))  # a unit is at least a token
    ends = [unit for unit in chain.from_iterable(pairs) if unit]

    picked = []
    for number in _digest_lines(source, budget // 2 + 1, workspace):
        if number <= last_line:
            picked += _pieces(source, number, budget)
    return _in_source_order(chain(ends[:2], picked, ends))


def _in_source_order(ranked: Iterable[Unit]) -> tuple[list[Unit], list[int]]:
    by_place = {(unit.first, unit.column): unit for unit in ranked}
    places = sorted(by_place)
    index_of = {place: index for index, place in enumerate(places)}
    return [by_place[place] for place in places], [index_of[place] for place in by_place]


def _pieces(source: Source, number: int, budget: int) -> list[Unit]:
    """A line as one unit, or as several when it is long."""
    line = Unit(source.lines[number - 1], number, number)
    if len(line.text) <= budget * _CHARACTERS_A_TOKEN and _fits(line.text, int(budget * _LINE_SHARE)):
        return [line]
    size = max(min(budget // _PIECES_A_BUDGET, _LONGEST_PIECE), _SHORTEST_PIECE)
    return list(split(line, size))


def _digest_lines(source: Source, budget: int, workspace: Workspace) -> Iterator[int]:
    """The numbers of the whole lines that a digest picks."""
    if len(source.content) > _LARGEST_DIGESTED:
        return
    try:
        digest = workspace.unrecorded().slice(source, mode="digest", budget=budget)
    except TooLarge:
        return
    for unit in digest.data.get("units", ()):
        has_columns = ":" in unit["lines"]
        if not has_columns:
            first, _, last = unit["lines"].partition("-")
            yield from range(int(first), int(last) + 1)

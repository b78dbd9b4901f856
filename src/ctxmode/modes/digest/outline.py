"""Code for a digest: the pieces that are worth parsing, and an outline of bare names and lines."""

from __future__ import annotations

from bisect import bisect_left
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ctxmode.modes.mode import Request
from ctxmode.ranking.packing import best_first, fill, fit, header
from ctxmode.readers import recognise
from ctxmode.readers.code import Code, code_of, is_signature
from ctxmode.readers.reading import Reading
from ctxmode.readers.symbols import MAX_CHARACTERS
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice

if TYPE_CHECKING:
    from ctxmode.ranking.question import Question

_GAP = "\n[… 1000-1000]\n"
_DEFINITIONS_A_TOKEN = 0.5  # outermost ones, to choose from: about three times as many as can be named
_FEWEST_MATCHES = 8  # whose pieces are parsed, however long those are
_CHARACTERS_A_TOKEN = 100  # that are parsed for a question


def reading_for(source: Source, question: Question | None, budget: int) -> Reading:
    """A source's reading. Of long code, only the pieces that can be shown are cut at their definitions."""
    code = _code_in(source)
    if not code:
        return source.derive(recognise)
    matching = _matching_pieces(source, code, question, budget) if question and len(code.pieces) > 1 else None
    return code.read(source, matching or _opening_pieces(code, budget))


def names_only(source: Source, request: Request[Any]) -> Slice | None:
    """None unless the source is code with more signatures than the budget holds."""
    code = _code_in(source)
    if not code:
        return None
    opening = _opening_pieces(code, request.budget)
    reading = code.read(source, opening)
    signatures = list(filter(is_signature, reading.units))
    head = header(source, request.recall, f"{len(source.lines)} lines", reading.summary)
    if count_within(_GAP.join([head, *(unit.text for unit in signatures), ""]), request.budget) is not None:
        return None

    # The pieces of a long signature have one weight, while an overload has its own.
    definitions = [next(pieces) for _, pieces in groupby(signatures, lambda unit: (unit.title, unit.weight))]
    is_partial = len(opening) < len(code.pieces)

    def name_of(index: int) -> str:
        return f" {definitions[index].title.rpartition('.')[2]}:{definitions[index].first}"

    def owner_of(index: int) -> str:
        return definitions[index].title.rpartition(".")[0]

    def add(index: int, room: int) -> int | None:
        return count_within(name_of(index), room)

    def render(shown: set[int]) -> tuple[str, list[str]]:
        count = "all" if len(shown) == len(definitions) and not is_partial else f"{len(shown)} of"
        total = f"the first {len(definitions)}" if is_partial else len(definitions)
        lines = [head, f"[{count} {total} definitions, as name:line]"]
        for owner, indices in groupby(sorted(shown), owner_of):
            row = "".join(map(name_of, indices))
            lines.append(f"[in {owner}:{row}]" if owner else f"[{row.lstrip()}]")
        everything = f"1-{len(source.lines)}"
        return "\n".join([*lines, f"[… {everything}]"]), [everything]

    order = best_first([unit.weight for unit in definitions])
    chosen = fill(order, request.budget - count_tokens(head), add)
    # A row's owner costs tokens too.
    fitting = bisect_left(
        range(1, len(chosen) + 1),
        True,
        key=lambda count: count_within(render(set(chosen[:count]))[0], request.budget) is None,
    )
    cut = fit(chosen[:fitting], request.budget, render)
    cut.data = {"units": [], "format": "code", "exit_code": source.metadata.exit_code, "matched": None}
    return cut


def _code_in(source: Source) -> Code | None:
    return source.derive(code_of) if source.derive(recognise).format == "code" else None


def _opening_pieces(code: Code, budget: int) -> range:
    """As many as have enough outermost definitions, which are named before any that are nested or later."""
    outermost = 0
    size = 0
    for index, piece in enumerate(code.pieces):
        if outermost >= _DEFINITIONS_A_TOKEN * budget or size > MAX_CHARACTERS:
            return range(index)
        size += len(piece)
        outermost += sum(symbol.parent < 0 and symbol.kind != "variable" for symbol in code.symbols(index))
    return range(len(code.pieces))


def _matching_pieces(source: Source, code: Code, question: Question, budget: int) -> set[int]:
    """Those that hold the best matches."""
    from ctxmode.modes.digest.answering.evidence import unit_scores  # a hook seldom asks one

    chunks = code.read(source, []).units
    indices: set[int] = set()
    size = 0
    for rank, chunk in enumerate(best_first(unit_scores(chunks, question))):
        if size > (MAX_CHARACTERS if rank < _FEWEST_MATCHES else _CHARACTERS_A_TOKEN * budget):
            break
        first = bisect_left(code.lines_before, chunks[chunk].first) - 1
        stop = bisect_left(code.lines_before, chunks[chunk].last)
        for index in set(range(first, stop)) - indices:
            indices.add(index)
            size += len(code.pieces[index])
    return indices

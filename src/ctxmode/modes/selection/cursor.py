"""Source code at an editor's cursor: the enclosing function, and the definitions that it uses."""

import re
from itertools import groupby

import msgspec

from ctxmode.errors import BadInput, NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.finding import nearest
from ctxmode.modes.selection.imports import imported_definitions
from ctxmode.modes.selection.schema import Definition, Selected, SelectionParams
from ctxmode.modes.selection.uses import Code
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header, pack
from ctxmode.readers.symbols import Symbol
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

_AROUND = 10  # lines on each side of a cursor that no definition holds
_NEAR = 15  # lines of a long function that come before the signatures it uses


def cut(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    code = source.derive(Code)
    line, symbol = _cursor(source, code, str(request.params.node).strip())
    around = max(line - _AROUND, 1), min(line + _AROUND, len(source.lines))
    first, last = (symbol.first, symbol.last) if symbol else around
    used, imports = code.used_by(first, last, symbol)
    parents = code.parents(symbol)
    by_distance = sorted(range(first, last + 1), key=lambda at: abs(at - line))
    near = [(at, at) for at in by_distance[: request.budget]]
    ranges = [
        *([(symbol.line, symbol.head_last)] if symbol else []),
        *near[:_NEAR],
        *((parent.line, parent.head_last) for parent in parents),
        *((one.line, one.head_last) for one in used),
        *((one.symbol.first, one.symbol.last) for one in imports),
        *near[_NEAR:],
        *(span for one in used for span in ((one.head_last + 1, one.last), (one.first, one.line - 1))),
    ]
    units = _units(source.lines, ranges)
    order = sorted(range(len(units)), key=lambda at: units[at].weight)
    where = f"{symbol.kind} {symbol.path} at line {line}" if symbol else f"line {line}"
    packed = pack(source, units, order, request.budget, header(source, request.recall, where))
    elsewhere = imported_definitions(source, request, imports)
    for one in elsewhere:
        for text in (one.text, one.text.partition("\n")[0]):
            added = f"\n[{one.source} {one.lines}{'' if text == one.text else ', first line'}]\n{text}"
            if count_within(added, request.budget - count_tokens(packed.text) - 1) is not None:
                packed.text += added
                break
    lines = Definition("", "lines", f"{first}-{last}", "\n".join(source.lines[first - 1 : last]))
    own = code.definition(symbol) if symbol else lines
    local = [code.definition(one) for one in (*(one.symbol for one in imports), *used)]
    path = [one.name for one in (*reversed(parents), *filter(None, [symbol]))]
    packed.data = msgspec.to_builtins(Selected("code", path, enclosing=own, uses=local + elsewhere))
    return packed


def _cursor(source: Source, code: Code, node: str) -> tuple[int, Symbol | None]:
    if not node:
        raise BadInput(f"Say where the cursor is in {source.name}: node=LINE, or node=SYMBOL.")
    if place := re.fullmatch(r"L?(\d{1,12})(?:[:-]\d+)?", node):
        if not 1 <= (line := int(place[1])) <= len(source.lines):
            raise NotFound(
                f"There is no line {line}: {source.name} has {len(source.lines)} lines, counted from 1."
            )
        return line, next((one for one in reversed(code.symbols) if one.first <= line <= one.last), None)
    path = re.sub("::|#|/| > ", ".", node.removesuffix("()"))
    exact = [one for one in code.symbols if one.path.replace("::", ".") == path or one.path == node]
    found = exact or [one for one in code.symbols if one.path.endswith(f".{path}")]
    if len({one.path for one in found}) > 1:
        offered = ", ".join(f"{one.path} (line {one.line})" for one in found[:8])
        raise BadInput(f"{len(found)} symbols match {node[:100]}. Give one of: {offered}.")
    if not found:
        paths = {one.name: one.path for one in code.symbols}
        near = ", ".join(paths[name] for name in nearest(path.rpartition(".")[2], paths))
        raise NotFound(f"No symbol {node[:100]} in {source.name}. Nearest by name: {near or 'none'}.")
    # Of overloads and declarations, the longest is the one with the body.
    chosen = max(found, key=lambda one: one.last - one.first)
    return chosen.line, chosen


def _units(lines: list[str], ranges: list[tuple[int, int]]) -> list[Unit]:
    """In the source's order and without overlap. A unit's weight is its place among the ranges."""
    places: dict[int, int] = {}
    for place, (first, last) in enumerate(ranges):
        for at in range(first, min(last, len(lines)) + 1):
            places.setdefault(at, place)
    units = []
    for place, run in groupby(range(1, len(lines) + 1), lambda at: places.get(at, -1)):
        if place >= 0:
            own = list(run)
            units.append(Unit("\n".join(lines[at - 1] for at in own), own[0], own[-1], weight=place))
    return units

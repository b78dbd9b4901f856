"""Source code at an editor's cursor: the enclosing function, and the definitions that it uses."""

import re
from itertools import groupby

import msgspec

from ctxmode.errors import BadInput, NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.checks import nearest
from ctxmode.modes.selection.cursor.imports import imported_definitions
from ctxmode.modes.selection.cursor.uses import Code
from ctxmode.modes.selection.schema import Definition, Selected, SelectionParams
from ctxmode.ranking.packing import header, pack
from ctxmode.readers.symbols import Symbol
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

_CONTEXT_LINES = 10  # on each side of a cursor that no definition holds
_NEAR_LINES = 15  # of a long function, which come before the signatures that it uses
_MOST_OFFERED = 8
_LINE_NUMBER = re.compile(r"L?(?P<line>\d{1,12})(?:[:-]\d+)?")  # 23, L23, 23:7 or 23-30
_SCOPE_SEPARATOR = re.compile("::|#|/| > ")


def cut_code(source: Source, request: Request[SelectionParams]) -> Slice:
    code = source.derive(Code)
    line, symbol = _find_cursor(source, code, str(request.params.node).strip())
    first = symbol.first if symbol else max(line - _CONTEXT_LINES, 1)
    last = symbol.last if symbol else min(line + _CONTEXT_LINES, len(source.lines))
    used, imports = code.used_by(first, last, symbol)
    import_symbols = [imported.symbol for imported in imports]
    parents = code.parents(symbol)

    # Ranges of lines, the most needed first.
    by_distance = sorted(range(first, last + 1), key=lambda number: abs(number - line))
    body = [(number, number) for number in by_distance[: request.budget]]
    ranges = [(symbol.line, symbol.head_last)] if symbol else []
    ranges += body[:_NEAR_LINES]
    ranges += [(other.line, other.head_last) for other in (*parents, *used, *import_symbols)]
    ranges += body[_NEAR_LINES:]
    for other in used:
        ranges += [(other.head_last + 1, other.last), (other.first, other.line - 1)]

    units = _units(list(source.lines), ranges)
    order = sorted(range(len(units)), key=lambda index: units[index].weight)
    where = f"{symbol.kind} {symbol.path} at line {line}" if symbol else f"line {line}"
    cut = pack(source, units, order, request.budget, header(source, request.recall, where))
    elsewhere = imported_definitions(source, request, imports)
    for definition in elsewhere:
        cut.text += _quote(definition, room=request.budget - count_tokens(cut.text) - 1)

    selected = Selected("code", path=[parent.name for parent in reversed(parents)])
    selected.uses = [code.definition(other) for other in (*import_symbols, *used)] + elsewhere
    if symbol:
        selected.path.append(symbol.name)
        selected.enclosing = code.definition(symbol)
    else:
        text = "\n".join(source.lines[first - 1 : last])
        selected.enclosing = Definition(name="", kind="lines", lines=f"{first}-{last}", text=text)
    cut.data = msgspec.to_builtins(selected)
    return cut


def _quote(definition: Definition, room: int) -> str:
    """Another file's definition: whole, its first line, or nothing, as so many tokens allow."""
    place = f"{definition.source} {definition.lines}"
    first_line = definition.text.partition("\n")[0]
    for quote in (f"\n[{place}]\n{definition.text}", f"\n[{place}, first line]\n{first_line}"):
        if count_within(quote, room) is not None:
            return quote
    return ""


def _find_cursor(source: Source, code: Code, node: str) -> tuple[int, Symbol | None]:
    """The cursor's line, and the innermost definition around it."""
    if not node:
        raise BadInput(f"Say where the cursor is in {source.name}: node=LINE, or node=SYMBOL.")
    match = _LINE_NUMBER.fullmatch(node)
    if not match:
        symbol = _find_symbol(source, code, node)
        return symbol.line, symbol
    line = int(match["line"])
    if not 1 <= line <= len(source.lines):
        raise NotFound(
            f"There is no line {line}: {source.name} has {len(source.lines)} lines, counted from 1."
        )
    around = [symbol for symbol in code.symbols if symbol.first <= line <= symbol.last]
    return line, around[-1] if around else None


def _find_symbol(source: Source, code: Code, node: str) -> Symbol:
    path = _SCOPE_SEPARATOR.sub(".", node.removesuffix("()"))
    matches = [
        symbol for symbol in code.symbols if symbol.path.replace("::", ".") == path or symbol.path == node
    ]
    matches = matches or [symbol for symbol in code.symbols if symbol.path.endswith(f".{path}")]
    if not matches:
        paths = {symbol.name: symbol.path for symbol in code.symbols}
        offered = ", ".join(paths[name] for name in nearest(path.rpartition(".")[2], paths))
        raise NotFound(f"No symbol {node:.100} in {source.name}. Nearest by name: {offered or 'none'}.")
    if len({symbol.path for symbol in matches}) > 1:
        offered = ", ".join(f"{symbol.path} (line {symbol.line})" for symbol in matches[:_MOST_OFFERED])
        raise BadInput(f"{len(matches)} symbols match {node:.100}. Give one of: {offered}.")
    # Of overloads and declarations, the longest is the one with the body.
    return max(matches, key=lambda symbol: symbol.last - symbol.first)


def _units(lines: list[str], ranges: list[tuple[int, int]]) -> list[Unit]:
    """In the source's order and without overlap. A unit's weight is its place among the ranges."""
    places: dict[int, int] = {}
    for place, (first, last) in enumerate(ranges):
        for number in range(first, min(last, len(lines)) + 1):
            places.setdefault(number, place)
    units = []
    for weight, run in groupby(range(1, len(lines) + 1), places.get):
        if weight is not None:
            numbers = list(run)
            text = "\n".join(lines[numbers[0] - 1 : numbers[-1]])
            units.append(Unit(text, numbers[0], numbers[-1], weight=weight))
    return units

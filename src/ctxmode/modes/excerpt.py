"""A range of a source, in any mode. One that does not fit gives its start, and names the rest."""

from msgspec.structs import replace

from ctxmode.errors import Unreadable
from ctxmode.ranking.packing import header, too_small
from ctxmode.text.ranges import split, unit_of
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within, fitting_length
from ctxmode.types import Slice, Unit

_SPARE_TOKENS = 2  # the text and its frame can cost more together than apart


def excerpt(source: Source, lines: str, budget: int, recall: str) -> Slice:
    """Quote a range of lines, or the value that a JSON Pointer names."""
    wanted = _wanted(source, lines)
    size = len(wanted.text)
    while True:
        shown = next(split(wanted, size))
        omitted = [] if shown is wanted else [_rest(shown, wanted).lines]
        head = header(source, recall if omitted else "HANDLE", f"lines {shown.lines} of {len(source.lines)}")
        gap = "".join(f"\n[… {rest}]" for rest in omitted)
        text = f"{head}\n{shown.text}{gap}"
        tokens = count_within(text, budget)
        if tokens is not None:
            data = {"lines": shown.lines, "text": shown.text, "exit_code": source.metadata.exit_code}
            return Slice(text, tokens, data=data, omitted=omitted)
        frame = f"{head}\n{gap}"
        room = budget - count_tokens(frame) - _SPARE_TOKENS
        size = min(size - 1, fitting_length(wanted.text, room))
        if size < 1:
            raise too_small(budget, f"{frame} and some text")


def _wanted(source: Source, lines: str) -> Unit:
    if source.is_binary:
        name = source.name or source.handle
        raise Unreadable(f"{name} is binary and has no lines. `ctxmode cat` gives its bytes.")
    if lines.startswith("/"):
        from ctxmode.readers.pointer import locate

        return locate(source, lines)
    return unit_of(source.lines, lines)


def _rest(shown: Unit, wanted: Unit) -> Unit:
    if shown.end_column:
        return replace(wanted, first=shown.last, column=shown.end_column + 1)
    return replace(wanted, first=shown.last + 1, column=0)

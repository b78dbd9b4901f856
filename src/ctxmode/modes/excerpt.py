"""A range of a source, in any mode. One that does not fit gives its start, and names the rest."""

from msgspec.structs import replace

from ctxmode.errors import Unreadable
from ctxmode.ranking.packing import header, too_small
from ctxmode.text.ranges import split, unit_of
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within, fitting_length
from ctxmode.types import Slice, Unit


def excerpt(source: Source, lines: str, budget: int, recall: str) -> Slice:
    if source.is_binary:
        raise Unreadable(
            f"{source.name or source.handle} is binary and has no lines. `ctxmode cat` gives its bytes."
        )
    if lines.startswith("/"):
        from ctxmode.readers.pointer import locate

        wanted = locate(source, lines)
    else:
        wanted = unit_of(source.lines, lines)
    size = len(wanted.text)
    while True:
        shown = next(split(wanted, size))
        rest = "" if shown is wanted else _after(shown, wanted).lines
        head = header(source, recall if rest else "HANDLE", f"lines {shown.lines} of {len(source.lines)}")
        text = f"{head}\n{shown.text}" + (f"\n[… {rest}]" if rest else "")
        if (tokens := count_within(text, budget)) is not None:
            data = {"lines": shown.lines, "text": shown.text, "exit_code": source.metadata.exit_code}
            return Slice(text, tokens, data=data, omitted=[rest] if rest else [])
        frame = f"{head}\n\n[… {rest}]"
        size = min(size - 1, fitting_length(wanted.text, budget - count_tokens(frame) - 2))
        if size < 1:
            raise too_small(budget, f"{frame} and some text")


def _after(shown: Unit, wanted: Unit) -> Unit:
    first, column = (shown.last, shown.end_column + 1) if shown.end_column else (shown.last + 1, 0)
    return replace(wanted, first=first, column=column)

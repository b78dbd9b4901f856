"""The outline of a file of code whose signatures do not all fit: each definition by its name and line."""

from itertools import groupby
from typing import Any

from ctxmode.modes.mode import Request
from ctxmode.ranking.packing import best_first, choose, fit, header
from ctxmode.readers import read
from ctxmode.readers.code import is_signature
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

_GAP = "\n[… 1000-1000]\n"


def names_only(source: Source, request: Request[Any]) -> Slice | None:
    """None unless the source is code with more signatures than the budget holds."""
    reading = source.derive(read)
    if reading.format != "code":
        return None
    signatures = list(filter(is_signature, reading.units))
    head = header(source, request.recall, f"{len(source.lines)} lines", reading.summary)
    if count_within(_GAP.join([head, *(unit.text for unit in signatures), ""]), request.budget) is not None:
        return None

    by_title: dict[str, Unit] = {}
    for unit in signatures:
        by_title.setdefault(unit.title, unit)
    definitions = list(by_title.values())
    names = [Unit(f" {unit.title.rpartition('.')[2]}:{unit.first}") for unit in definitions]
    order = best_first([unit.weight for unit in definitions])
    # `choose` counts a line break for each name, which has none.
    chosen = choose(names, order, request.budget - count_tokens(head) + len(names), gap_tokens=0)

    def render(shown: set[int]) -> tuple[str, list[str]]:
        count = "all" if len(shown) == len(names) else f"{len(shown)} of"
        lines = [head, f"[{count} {len(names)} definitions, as name:line]"]
        for owner, indices in groupby(
            sorted(shown), lambda index: definitions[index].title.rpartition(".")[0]
        ):
            row = "".join(names[index].text for index in indices)
            lines.append(f"[in {owner}:{row}]" if owner else f"[{row.lstrip()}]")
        everything = f"1-{len(source.lines)}"
        return "\n".join([*lines, f"[… {everything}]"]), [everything]

    cut = fit(chosen, request.budget, render)
    cut.data = {"units": [], "format": "code", "exit_code": source.metadata.exit_code, "matched": None}
    return cut

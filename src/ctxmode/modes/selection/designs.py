"""A selection in a Figma or Sketch file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ctxmode.errors import BadInput, NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection import history
from ctxmode.modes.selection.connectors.figma_links import node_in
from ctxmode.modes.selection.design_system import DesignSystem
from ctxmode.modes.selection.finding import find, units_of
from ctxmode.modes.selection.readers.design import Design, well_formed
from ctxmode.modes.selection.readers.element import Element
from ctxmode.modes.selection.refining import Wanted, refined
from ctxmode.modes.selection.schema import Change, Selected, SelectionParams
from ctxmode.modes.selection.sources import design_of, earlier_versions
from ctxmode.modes.selection.writing import write
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.text.source import Source
from ctxmode.types import Slice

if TYPE_CHECKING:
    from ctxmode.ranking.scoring import MemoryIndex

_OVERVIEW_DEPTH = 3
_MOST_EARLIER_BYTES = 64 << 20


def cut(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    design, wanted = source.derive(design_of), Wanted(request.params.properties)
    system = DesignSystem(request, source, design.tokens)
    selected = Selected(design.tool, design_system_version=system.version)
    node = str(request.params.node) or node_in(request.ref)
    if not node and request.question:
        node = _best(source, request.question, ranking, selected.notes)
    root = next(iter(design.layers.values()), None)
    if not node and root and root.type not in ("document", "page"):
        node = root.id
    with well_formed(source.name, f"a {design.tool.title()} design"):
        element = find(source, node) if node else _overview(design, source.name)
        if node:
            selected.path = design.path(element.id)
        if node and "history" in wanted:
            selected.history = history.latest(request, element, _versions(source, request, element), wanted)
        selected.element = refined(element, wanted, system, selected.notes)
        return write(source, selected, request, ranking, design.short)


def _index(source: Source) -> "MemoryIndex":
    from ctxmode.ranking.scoring import MemoryIndex

    return MemoryIndex(source.derive(units_of))


def _best(source: Source, question: str, ranking: Bm25, notes: list[str]) -> str:
    units = source.derive(units_of)
    order = best_first(source.derive(_index).rank(ranking, question).scores)[:4]
    if not (best := [fields for number in order if (fields := units[number].fields)]):
        notes.append("No node matches the question.")
        return ""
    short = source.derive(design_of).short
    if others := ", ".join(f'#{short(str(fields["node"]))} "{fields["name"]}"' for fields in best[1:]):
        notes.append(f"The best match for the question. Next: {others}")
    return str(best[0]["node"])


def _overview(design: Design, name: str) -> Element:
    """Pages and frames by name, to choose from."""
    whole, listed = Element("", name, "document"), dict[str, Element]()
    for layer in design.layers.values():
        if layer.type != "document" and len(design.path(layer.id)) <= _OVERVIEW_DEPTH:
            listed[layer.id] = Element(layer.id, layer.name, layer.type)
            listed.get(layer.parent.id if layer.parent else "", whole).children.append(listed[layer.id])
    return whole


def _earlier_designs(source: Source) -> dict[str, tuple[Design | None, int]]:
    """Kept with the current version, as a workspace cannot keep several large files warm."""
    return {}


def _versions(source: Source, request: Request[SelectionParams], element: Element) -> Iterator[history.Step]:
    known, design, size = source.derive(_earlier_designs), source.derive(design_of), 0
    for number, version in enumerate(earlier_versions(source, request)):
        if number >= history.KEPT and size > _MOST_EARLIER_BYTES:
            return
        if version.handle not in known:
            try:
                stored = request.open(version.handle)
                request.open(source.handle)  # so that it is not the one to go cold
                known[version.handle] = design_of(stored), len(stored.content)
            except (NotFound, BadInput):  # one saved half-written must not spoil those around it
                known[version.handle] = None, 0
        before, length = known[version.handle]
        size += length
        if before:
            yield history.Step(before.element(element.id), version, Change(**design.edit))
            design = before

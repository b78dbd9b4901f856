"""A selection in a Figma or Sketch file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ctxmode.errors import BadInput, NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.checks import well_formed
from ctxmode.modes.selection.designs.design import Design
from ctxmode.modes.selection.designs.lookup import design_of, find, units_of
from ctxmode.modes.selection.elements.element import Element
from ctxmode.modes.selection.figma_links import node_in
from ctxmode.modes.selection.output.history import MOST_CHANGES, Revision, latest_changes
from ctxmode.modes.selection.output.properties import PropertyFilter, narrow
from ctxmode.modes.selection.output.render import render
from ctxmode.modes.selection.schema import Selected, SelectionParams
from ctxmode.modes.selection.sources import earlier_versions
from ctxmode.modes.selection.tokens.design_system import DesignSystem
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.text.source import Source
from ctxmode.types import Slice

if TYPE_CHECKING:
    from ctxmode.ranking.scoring import MemoryIndex

_OVERVIEW_DEPTH = 3
_MOST_MATCHES = 4
_MOST_EARLIER_BYTES = 64 << 20


def cut_design(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    design = source.derive(design_of)
    wanted = PropertyFilter(request.params.properties)
    system = DesignSystem(request, source, embedded=lambda version: version.derive(design_of).tokens)
    selected = Selected(design.tool, design_system_version=system.version)
    node = str(request.params.node) or node_in(request.ref)
    if not node and request.query:
        node = _best_match(source, request.query, ranking, selected.notes)
    node = node or _lone_node(design)

    with well_formed(source.name, f"a {design.tool.title()} design"):
        if node:
            element = find(source, node)
            selected.path = design.path(element.id)
            if wanted.keeps_group("history"):
                revisions = _revisions(source, request, element.id)
                selected.history = latest_changes(request, element, revisions, wanted)
            if not design.is_drawn(element.id):  # an ancestor may be what hides it
                element = replace(element, hidden=True)
        else:
            element = _overview(design, source.name)
        selected.element = narrow(element, wanted, system, selected.notes)
        return render(source, selected, request, ranking, short_id=design.short_id)


def _lone_node(design: Design) -> str:
    """The id of the node that was exported, unless a whole file or page was."""
    root = next(iter(design.layers.values()), None)
    if root is None or root.type in ("document", "page"):
        return ""
    return root.id


def _search_index(source: Source) -> "MemoryIndex":
    from ctxmode.ranking.scoring import MemoryIndex

    return MemoryIndex(source.derive(units_of))


def _best_match(source: Source, question: str, ranking: Bm25, notes: list[str]) -> str:
    design = source.derive(design_of)
    units = source.derive(units_of)
    order = best_first(source.derive(_search_index).rank(ranking, question).scores)
    ids = [str((units[index].fields or {})["node"]) for index in order[:_MOST_MATCHES]]
    if not ids:
        notes.append("No node matches the question.")
        return ""
    others = ", ".join(f'#{design.short_id(id)} "{design.layers[id].name}"' for id in ids[1:])
    if others:
        notes.append(f"The best match for the question. Next: {others}")
    return ids[0]


def _overview(design: Design, name: str) -> Element:
    """Pages and frames by name, to choose from."""
    document = Element("", name, "document")
    listed: dict[str, Element] = {}
    for layer in design.layers.values():
        if layer.type == "document" or len(design.path(layer.id)) > _OVERVIEW_DEPTH:
            continue
        listed[layer.id] = Element(layer.id, layer.name, layer.type, hidden=layer.is_hidden)
        parent = listed.get(layer.parent.id, document) if layer.parent else document
        parent.children.append(listed[layer.id])
    return document


def _earlier_designs(source: Source) -> dict[str, tuple[Design | None, int]]:
    """Each with its size, by handle. They are cached with this version, as few large sources can be."""
    return {}


def _revisions(source: Source, request: Request[SelectionParams], id: str) -> Iterator[Revision]:
    cached = source.derive(_earlier_designs)
    later = source.derive(design_of)
    total_size = 0
    for count, version in enumerate(earlier_versions(source, request)):
        if count >= MOST_CHANGES and total_size > _MOST_EARLIER_BYTES:
            return
        if version.handle not in cached:
            try:
                stored = request.open(version.handle)
                request.open(source.handle)  # so that it is not the one to be evicted
                cached[version.handle] = design_of(stored), len(stored.content)
            except (NotFound, BadInput):  # one saved half-written must not spoil those around it
                cached[version.handle] = None, 0
        design, size = cached[version.handle]
        total_size += size
        if design:
            yield Revision(design.element(id), version, next_edit=later.last_edit)
            later = design

"""A source read as a design, and which node of it is meant: by id, URL, name path or search."""

import re
from collections.abc import Iterable
from enum import IntEnum

from ctxmode.errors import BadInput, NotFound
from ctxmode.modes.selection.checks import nearest, well_formed
from ctxmode.modes.selection.designs.design import Design, Layer
from ctxmode.modes.selection.elements.element import Element
from ctxmode.modes.selection.figma_links import node_in
from ctxmode.modes.selection.sources import json_of
from ctxmode.text.source import Source
from ctxmode.types import Unit

_MOST_OFFERED = 5
_OFFERED_PATH_NAMES = 4
_MOST_STEPS = 50
_ID_PREFIX = 2  # characters that an id must share with another to be offered for it
_ID_FIELD = re.compile(rb'"id"\s*:\s*"([^"]+)"')
_FIGMA_OR_SKETCH_ID = re.compile(r"I?[\d:;-]+|[0-9A-F/-]{8,}")
_STEP_SEPARATOR = re.compile("[/>›]")


class PathMatch(IntEnum):
    """How well a name path matches a node's, best first."""

    WHOLE = 0
    ENDING = 1
    WITH_GAPS = 2


def design_of(source: Source) -> Design:
    if source.is_binary:
        from ctxmode.modes.selection.designs.sketch.archive import unpack
        from ctxmode.modes.selection.designs.sketch.reader import Sketch

        with well_formed(source.name, "a Sketch document"):
            return Sketch(unpack(source.content))
    from ctxmode.modes.selection.designs.figma.reader import Figma

    with well_formed(source.name, "Figma's JSON"):
        return Figma(json_of(source))


def units_of(source: Source) -> list[Unit]:
    """A unit of search for each layer. One whose text is hidden or struck says so."""
    design = source.derive(design_of)
    lines = {} if source.is_binary else _lines_of_ids(source.content)
    units = []
    with well_formed(source.name, "a design"):
        for layer in design.layers.values():
            if layer.type == "document" or layer.is_operand:
                continue
            label = f'{layer.type} "{layer.name}" #{layer.id}'
            if not layer.is_drawn:
                label += " hidden"
            if design.has_struck_text(layer):
                label += " with struck text"
            text = f"{label}\n{design.text_of(layer)}".rstrip()
            line = lines.get(layer.id, 1)
            unit = Unit(text, line, line, title=" > ".join(design.path(layer.id)))
            unit.fields = {"node": layer.id, "type": layer.type, "name": layer.name}
            units.append(unit)
    return units


def _lines_of_ids(content: bytes) -> dict[str, int]:
    lines: dict[str, int] = {}
    line = 1
    offset = 0
    for match in _ID_FIELD.finditer(content):
        line += content.count(b"\n", offset, match.start())
        offset = match.start()
        lines.setdefault(match[1].decode(), line)
    return lines


def find(source: Source, node: str) -> Element:
    """The one element that an id, URL or name path stands for."""
    design = source.derive(design_of)
    node = node_in(node) or node.strip()
    id = node.removeprefix("#")
    element = design.element(id) or design.element(id.replace("-", ":")) or design.element(f"I{id}")
    if element:
        return element

    steps = _steps(node)
    ids = _ids_by_path(source, steps) or _ids_inside_instances(source, steps)
    if not ids:
        raise NotFound(f"No node {node:.100} in {source.name or source.handle}. {_offer(source, id, steps)}")
    best = [id for id in ids if design.path(id)[-1] == node] or ids
    element = design.element(best[0]) if len(best) == 1 else None
    if element:
        return element
    offered = []
    for id in ids[:_MOST_OFFERED]:
        path = " > ".join(design.path(id)[-_OFFERED_PATH_NAMES:])
        offered.append(f'{design.short_id(id)} "{path}"')
    raise BadInput(
        f'{len(ids)} nodes match "{node:.100}". Give an id or a longer path: {"; ".join(offered)}.'
    )


def _steps(path: str) -> list[str]:
    """Names hold slashes too, so a name counts as the steps that it splits into."""
    return [step.strip() for step in _STEP_SEPARATOR.split(path.casefold()) if step.strip()]


def _last(steps: list[str]) -> str:
    return steps[-1] if steps else ""


def _layers_by_last_step(source: Source) -> dict[str, list[Layer]]:
    layers: dict[str, list[Layer]] = {}
    for layer in source.derive(design_of).layers.values():
        layers.setdefault(_last(_steps(layer.name)), []).append(layer)
    return layers


def _match_path(names: list[str], steps: list[str]) -> PathMatch | None:
    path = _steps("/".join(names))
    ancestors = iter(path[:-1])  # `in` uses it up, so the steps must come in order
    if _last(path) != _last(steps) or not all(step in ancestors for step in steps[:-1]):
        return None
    if path == steps:
        return PathMatch.WHOLE
    has_whole_name = len(steps) >= len(_steps(names[-1]))
    if has_whole_name and path[-len(steps) :] == steps:
        return PathMatch.ENDING
    return PathMatch.WITH_GAPS


def _best_matches(design: Design, ids: Iterable[str], steps: list[str]) -> list[str]:
    matches: dict[PathMatch, list[str]] = {}
    for id in ids:
        match = _match_path(design.path(id), steps)
        if match is not None:
            matches.setdefault(match, []).append(id)
    return matches[min(matches)] if matches else []


def _ids_by_path(source: Source, steps: list[str]) -> list[str]:
    if not steps:
        return []
    layers = source.derive(_layers_by_last_step).get(steps[-1], [])
    return _best_matches(source.derive(design_of), (layer.id for layer in layers), steps)


def _ids_inside_instances(source: Source, steps: list[str]) -> list[str]:
    """Sketch draws an instance's layers only when it is asked for."""
    design = source.derive(design_of)
    if design.tool != "sketch":
        return []
    for end in reversed(range(1, min(len(steps), _MOST_STEPS))):
        ids = []
        for outer in filter(None, map(design.element, _ids_by_path(source, steps[:end]))):
            ids += [element.id for element in outer.walk()]
        if ids:
            return _best_matches(design, ids, steps)
    return []


def _offer(source: Source, id: str, steps: list[str]) -> str:
    """What to try in place of a node that was not found."""
    design = source.derive(design_of)
    if _FIGMA_OR_SKETCH_ID.fullmatch(id):
        by = "id"
        alike = (other for other in design.layers if other.startswith(id[:_ID_PREFIX]))
        layers = [design.layers[other] for other in nearest(id, alike)]
    else:
        by = "name"
        named = source.derive(_layers_by_last_step)
        layers = [named[name][0] for name in nearest(_last(steps), named)]
    if not layers:
        return "Leave out `node` to list what it holds."
    offered = ", ".join(f'{design.short_id(layer.id)} "{layer.name}"' for layer in layers)
    return f"Nearest by {by}: {offered}."

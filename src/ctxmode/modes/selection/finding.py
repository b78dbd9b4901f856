"""Which node of a design is meant: by id, URL, name path or question."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

from ctxmode.errors import BadInput, NotFound
from ctxmode.modes.selection.connectors.figma_links import node_in
from ctxmode.modes.selection.readers.design import Design, Layer, well_formed
from ctxmode.modes.selection.readers.element import Element
from ctxmode.modes.selection.sources import design_of
from ctxmode.text.source import Source
from ctxmode.types import Unit

_MOST_OFFERED = 5
_MOST_COMPARED = 3000
_Path = tuple[str, list[str]]  # a node's id, and the names down to it


def units_of(source: Source) -> list[Unit]:
    design, lines = source.derive(design_of), dict[str, int]()
    line, at = 1, 0
    for found in re.finditer(rb'"id"\s*:\s*"([^"]+)"', source.content) if not source.is_binary else ():
        line, at = line + source.content.count(b"\n", at, found.start()), found.start()
        lines.setdefault(found[1].decode(), line)
    units = []
    with well_formed(source.name, "a design"):
        for layer in design.layers.values():
            if layer.type != "document" and not (layer.parent and layer.parent.type == "shape"):
                text = f'{layer.type} "{layer.name}" #{layer.id}\n{design.text_of(layer)}'.rstrip()
                line, title = lines.get(layer.id, 1), " > ".join(design.path(layer.id))
                units.append(unit := Unit(text, line, line, title=title))
                unit.fields = {"node": layer.id, "type": layer.type, "name": layer.name}
    return units


def find(source: Source, wanted: str) -> Element:
    design, wanted = source.derive(design_of), node_in(wanted) or wanted.strip()
    id = wanted.removeprefix("#")
    if element := design.element(id) or design.element(id.replace("-", ":")) or design.element(f"I{id}"):
        return element
    steps = _steps(wanted)
    found = _named(source, steps) or _inside_instances(source, steps)
    exact = [(id, names) for id, names in found if names[-1] == wanted] or found
    if len(exact) == 1 and (element := design.element(exact[0][0])):
        return element
    if found:
        offered = "; ".join(
            f'{design.short(id)} "{" > ".join(path[-4:])}"' for id, path in found[:_MOST_OFFERED]
        )
        raise BadInput(f'{len(found)} nodes match "{wanted[:100]}". Give an id or a longer path: {offered}.')
    raise NotFound(f"No node {wanted[:100]} in {source.name or source.handle}. {_nearest(source, id, steps)}")


def nearest(wanted: str, known: Iterable[str]) -> list[str]:
    return get_close_matches(wanted[:100], list(islice(known, _MOST_COMPARED)), 3, 0.4)


def _steps(path: str) -> list[str]:
    """Names hold slashes too, so a name counts as the steps that it splits into."""
    return [step for part in re.split("[/>›]", path.casefold()) if (step := part.strip())]


def _by_last_step(source: Source) -> dict[str, list[Layer]]:
    layers: dict[str, list[Layer]] = {}
    for layer in source.derive(design_of).layers.values():
        layers.setdefault("".join(_steps(layer.name)[-1:]), []).append(layer)
    return layers


def _matching(design: Design, ids: Iterable[str], steps: list[str]) -> list[_Path]:
    """Whole paths are best, then endings, then paths with steps left out."""
    ranked: dict[int, list[_Path]] = {}
    for id in ids:
        own = _steps("/".join(names := design.path(id)))
        rest = iter(own[:-1])
        if own[-1:] == steps[-1:] and all(step in rest for step in steps[:-1]):
            is_cut = len(steps) < len(_steps(names[-1]))
            rank = 0 if own == steps else 2 if is_cut or own[-len(steps) :] != steps else 1
            ranked.setdefault(rank, []).append((id, names))
    return ranked[min(ranked)] if ranked else []


def _named(source: Source, steps: list[str]) -> list[_Path]:
    layers = source.derive(_by_last_step).get(steps[-1], []) if steps else []
    return _matching(source.derive(design_of), (layer.id for layer in layers), steps)


def _inside_instances(source: Source, steps: list[str]) -> list[_Path]:
    """Sketch draws an instance's layers only when it is asked for."""
    design = source.derive(design_of)
    for end in reversed(range(1, min(len(steps), 50))) if design.tool == "sketch" else ():
        if outer := [design.element(id) for id, _ in _named(source, steps[:end])]:
            inner = (one.id for element in outer if element for one in element.walk())
            return _matching(design, inner, steps)
    return []


def _nearest(source: Source, id: str, steps: list[str]) -> str:
    design, named = source.derive(design_of), source.derive(_by_last_step)
    if re.fullmatch(r"I?[\d:;-]+|[0-9A-F/-]{8,}", id):
        alike = nearest(id, (other for other in design.layers if other[:2] == id[:2]))
        by, layers = "id", [design.layers[one] for one in alike]
    else:
        by, layers = "name", [named[name][0] for name in nearest("".join(steps[-1:]), named)]
    offered = ", ".join(f'{design.short(layer.id)} "{layer.name}"' for layer in layers)
    return f"Nearest by {by}: {offered}." if layers else "Leave out `node` to list what it holds."

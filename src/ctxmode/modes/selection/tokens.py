"""A selection in a file of design tokens: one token, or a group of them."""

import dataclasses

import msgspec
from msgspec.structs import replace

from ctxmode.errors import NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.design_system import DesignSystem
from ctxmode.modes.selection.finding import nearest
from ctxmode.modes.selection.readers.tokens import plain_name
from ctxmode.modes.selection.schema import Selected, SelectionParams
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, header, too_small
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice, Unit


def cut(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    params = replace(request.params, tokens=source.handle)
    system = DesignSystem(dataclasses.replace(request, params=params), source, None)
    node, tokens = str(params.node).strip("{} "), system.sets[0]
    group = plain_name(node) + "-"
    inside = [token for token in tokens if not node or (plain_name(token.name) + "-").startswith(group)]
    chosen = filter(None, [tokens.find(node, node), *inside])
    if not (found := list(dict.fromkeys(system.followed(tokens, token) for token in chosen))):
        near = ", ".join(nearest(node, tokens.named)) or "none"
        raise NotFound(f"No token {node[:100]} in {source.name or source.handle}. Nearest by name: {near}.")
    units = [Unit(" ".join(str(binding).split())) for binding in found]
    order = best_first(ranking.score(units, request.question) + 1) if request.question else range(len(units))
    head = header(source, "HANDLE", f"tokens: {len(units)}", system.version and f"version {system.version}")
    least = f"{head}\n[… {len(units)} more: choose with node=NAME]"
    if (spare := request.budget - count_tokens(least)) < 0:
        raise too_small(request.budget, least)
    shown = set(choose(units, order, spare, gap_tokens=0))
    omitted = [binding.chain[0] for at, binding in enumerate(found) if at not in shown]
    rest = [f"[… {len(omitted)} more: choose with node=NAME]"] if omitted else []
    text = "\n".join([head, *(units[at].text for at in sorted(shown)), *rest])
    path = node.split(".") if node else []
    data = Selected("tokens", path, design_system_version=system.version, tokens=found)
    return Slice(text, 0, data=msgspec.to_builtins(data), omitted=omitted)

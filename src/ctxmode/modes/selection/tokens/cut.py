"""A selection in a file of design tokens: one token, or a group of them."""

import dataclasses
from collections.abc import Iterable

import msgspec

from ctxmode.errors import NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.checks import nearest
from ctxmode.modes.selection.schema import Selected, SelectionParams
from ctxmode.modes.selection.tokens.aliases import Token, Tokens, plain_name
from ctxmode.modes.selection.tokens.design_system import DesignSystem
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, fit, header
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice, Unit


def cut_tokens(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    params = msgspec.structs.replace(request.params, tokens=source.handle)
    system = DesignSystem(dataclasses.replace(request, params=params), source)
    tokens = system.sets[0]
    node = str(params.node).strip("{} ")
    bindings = list(dict.fromkeys(system.follow(tokens, token) for token in _named(tokens, node)))
    if not bindings:
        offered = ", ".join(nearest(node, tokens.named)) or "none"
        raise NotFound(f"No token {node:.100} in {source.name or source.handle}. Nearest by name: {offered}.")

    units = [Unit(" ".join(str(binding).split())) for binding in bindings]
    version = f"version {system.version}" if system.version else ""
    head = header(source, "HANDLE", f"tokens: {len(units)}", version)

    def render(shown: set[int]) -> tuple[str, list[str]]:
        lines = [head, *(units[index].text for index in sorted(shown))]
        omitted = [binding.chain[0] for index, binding in enumerate(bindings) if index not in shown]
        if omitted:
            lines.append(f"[… {len(omitted)} more: choose with node=NAME]")
        return "\n".join(lines), omitted

    order: Iterable[int] = range(len(units))
    if request.query:
        order = best_first(ranking.score(units, request.query) + 1)  # those that do not match come last
    least, _ = render(set())
    chosen = choose(units, order, request.budget - count_tokens(least), gap_tokens=0)
    cut = fit(chosen, request.budget, render)
    path = node.split(".") if node else []
    cut.data = msgspec.to_builtins(
        Selected("tokens", path, design_system_version=system.version, tokens=bindings)
    )
    return cut


def _named(tokens: Tokens, node: str) -> list[Token]:
    """The token with this name or id, and those in the group of this name."""
    if not node:
        return list(tokens)
    group = plain_name(node) + "-"
    inside = [token for token in tokens if (plain_name(token.name) + "-").startswith(group)]
    exact = tokens.find(node, id=node)
    return [exact, *inside] if exact else inside

"""The design system that a request names: which tokens, at which version, in which modes."""

import dataclasses
import re
from contextlib import suppress
from functools import cache
from itertools import chain

import msgspec
from msgspec.structs import replace

from ctxmode.errors import BadInput, NotFound, Unreadable
from ctxmode.modes.mode import Request
from ctxmode.modes.selection import history
from ctxmode.modes.selection.finding import design_of, json_of, nearest
from ctxmode.modes.selection.links import linked
from ctxmode.modes.selection.shapes import Selected, SelectionParams
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, header, too_small
from ctxmode.readers.designs.design import Json, well_formed
from ctxmode.readers.designs.element import Binding, Element
from ctxmode.readers.designs.token_files import read_tokens
from ctxmode.readers.designs.tokens import DANGLING, UNRESOLVED, Token, Tokens, plain_name
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice, Unit

_EXPECTED = "design tokens (DTCG, Tokens Studio or Figma variables, in JSON)"
_HEX = re.compile(r"#[0-9a-f]{6}([0-9a-f]{2})?")
_MOST_REMARKS = 3


def _document(source: Source) -> Json:
    with well_formed(source.name, _EXPECTED):
        return json_of(source)


def _alone(source: Source) -> Tokens:
    return read_tokens(source.derive(_document), lambda _: {})


def _tokens_in(source: Source, request: Request[SelectionParams]) -> Tokens:
    def load(address: str) -> Json:
        return linked(request, source, address, (".json",)).derive(_document)

    with well_formed(source.name, _EXPECTED):
        document = source.derive(_document)
        tokens = read_tokens(document, load) if "resolutionOrder" in document else source.derive(_alone)
    if not tokens.named:
        raise Unreadable(f"{source.name or source.handle} holds no {_EXPECTED}.")
    return tokens


class DesignSystem:
    """The file that `tokens` names is asked first, then the source's own tokens."""

    def __init__(self, request: Request[SelectionParams], source: Source, own: Tokens | None) -> None:
        params, self._request = request.params, request
        self.version = str(params.design_system_version)
        self.is_given = bool(params.tokens or params.theme or self.version)
        self._modes = tuple(filter(None, map(str.strip, params.theme.split(","))))
        self.follow = cache(self._follow)
        self.sets = [own] if own else []
        if params.tokens:
            self.sets.insert(0, self._file(params.tokens))
            self.version = self.version or self.sets[0].version
        elif self.version and own:
            self.sets = [self._at_version(source, is_design=True)]
        elif self.version:
            raise BadInput("`design_system_version` needs tokens. Name their file with `tokens`.")
        known = list({mode: None for one in chain(*self.sets) for mode in one.modes}) if self._modes else []
        for mode in self._modes:
            if mode.casefold() not in map(str.casefold, known if own else (*known, "light", "dark")):
                raise NotFound(
                    f"The tokens have no mode {mode[:80]}. They have: {', '.join(known[:20]) or 'none'}."
                )

    def _file(self, ref: str) -> Tokens:
        if "{version}" in ref and self.version:
            return _tokens_in(self._request.open(ref.replace("{version}", self.version)), self._request)
        source = self._request.open(ref)
        if self.version:
            return self._at_version(source, is_design=False)
        return _tokens_in(source, self._request)

    def _at_version(self, source: Source, is_design: bool) -> Tokens:
        request, known = self._request, []
        for handle in (source.handle, *(version.handle for version in history.earlier(source, request))):
            stored = request.open(handle)
            spared = () if handle == source.handle else (BadInput,)  # an earlier one may be half-written
            with suppress(*spared):
                tokens = stored.derive(design_of).tokens if is_design else _tokens_in(stored, request)
                if self.version.removeprefix("v") in (tokens.version.removeprefix("v"), handle):
                    return tokens
                known.append(tokens.version or handle)
        raise NotFound(
            f"No version {self.version[:80]} of the tokens in {source.name or source.handle}. "
            f"Stored: {', '.join(dict.fromkeys(known))}."
        )

    def named(self, name: str, id: str = "", chosen: tuple[str, ...] = ()) -> Binding | None:
        for tokens in self.sets:
            if token := tokens.find(name, id):
                return self.followed(tokens, token, chosen)
        return None

    def followed(self, tokens: Tokens, token: Token, chosen: tuple[str, ...] = ()) -> Binding:
        with well_formed(f"The token {token.name}", "a design token"):
            return tokens.follow(token, (*self._modes, *chosen))

    def _follow(self, binding: Binding) -> Binding:
        # What CSS declares is what the page shows, whatever a file of tokens says.
        if binding.chain[0].startswith("--") or not self.is_given:
            return binding
        if found := self.named(binding.chain[0], binding.id, binding.chosen):
            return replace(found, id=binding.id, chosen=binding.chosen)
        is_missing = binding.problem == UNRESOLVED and self._request.params.tokens
        if is_missing or (binding.id and self._request.params.design_system_version):
            return Binding(binding.chain[:1], problem=DANGLING, id=binding.id)
        return binding

    def remarks(self, element: Element) -> list[str]:
        """Colours that are not bound to a token, though one has their value. A binding is never assumed."""
        loose = {
            value.lower(): None
            for inner in element.walk()
            for name, value in inner.style.items()
            if name not in inner.tokens and _HEX.fullmatch(value.lower())
        }
        equal: dict[str, list[Binding]] = {value: [] for value in loose}
        for name in self.sets[0].named if loose and self._request.params.tokens else ():
            if (found := self.named(name)) and found.value.lower() in equal:
                equal[found.value.lower()].append(found)
        return [
            f"{value} is not bound to a token. Equal to it: "
            + "; ".join(map(str, sorted(found, key=lambda binding: -len(binding.chain))[:2]))
            for value, found in equal.items()
            if found
        ][:_MOST_REMARKS]


def cut(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    """A token, or a group of them, in a file of tokens."""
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

"""The design system that a request names: which tokens, at which version, in which modes."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from heapq import nlargest
from itertools import chain

from msgspec.structs import replace

from ctxmode.errors import BadInput, NotFound, Unreadable
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.readers.design import Json, well_formed
from ctxmode.modes.selection.readers.element import Binding, Element
from ctxmode.modes.selection.readers.token_files import read_tokens
from ctxmode.modes.selection.readers.tokens import DANGLING, UNRESOLVED, Token, Tokens
from ctxmode.modes.selection.schema import SelectionParams
from ctxmode.modes.selection.sources import design_of, earlier_versions, json_of, linked
from ctxmode.text.source import Source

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
            self.sets = [self._at_version(source, lambda stored: stored.derive(design_of).tokens)]
        elif self.version:
            raise BadInput("`design_system_version` needs tokens. Name their file with `tokens`.")
        for mode in self._modes:
            known = list(dict.fromkeys(name for token in chain(*self.sets) for name in token.modes))
            allowed = known if own else [*known, "light", "dark"]  # a page's CSS may answer to these
            if mode.casefold() not in map(str.casefold, allowed):
                offered = ", ".join(known[:20]) or "none"
                raise NotFound(f"The tokens have no mode {mode[:80]}. They have: {offered}.")

    def _file(self, ref: str) -> Tokens:
        source = self._request.open(ref.replace("{version}", self.version) if self.version else ref)
        read = partial(_tokens_in, request=self._request)
        return self._at_version(source, read) if self.version and "{version}" not in ref else read(source)

    def _at_version(self, source: Source, read: Callable[[Source], Tokens]) -> Tokens:
        known = []
        for handle in (source.handle, *(one.handle for one in earlier_versions(source, self._request))):
            spared = () if handle == source.handle else (BadInput,)  # an earlier one may be half-written
            with suppress(*spared):
                tokens = read(self._request.open(handle))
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
        equal: dict[str, list[Binding]] = {
            value.lower(): []
            for inner in element.walk()
            for name, value in inner.style.items()
            if name not in inner.tokens and _HEX.fullmatch(value.lower())
        }
        for name in self.sets[0].named if equal and self._request.params.tokens else ():
            if (found := self.named(name)) and found.value.lower() in equal:
                equal[found.value.lower()].append(found)
        return [
            f"{value} is not bound to a token. Equal to it: "
            + "; ".join(map(str, nlargest(2, found, key=lambda binding: len(binding.chain))))
            for value, found in equal.items()
            if found
        ][:_MOST_REMARKS]

"""The design system that a request names: which tokens, at which version, in which modes."""

import re
from collections.abc import Callable
from functools import cache
from heapq import nlargest
from itertools import chain

from msgspec.structs import replace

from ctxmode.errors import BadInput, NotFound, Unreadable
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.checks import well_formed
from ctxmode.modes.selection.elements.element import Binding, Element
from ctxmode.modes.selection.schema import SelectionParams
from ctxmode.modes.selection.sources import Json, earlier_versions, json_of, open_link
from ctxmode.modes.selection.tokens.aliases import DANGLING, UNRESOLVED, Modes, Token, Tokens
from ctxmode.modes.selection.tokens.files import is_resolver, read_tokens
from ctxmode.text.source import Source

_EXPECTED = "design tokens (DTCG, Tokens Studio or Figma variables, in JSON)"
_HEX_COLOUR = re.compile(r"#[0-9a-f]{6}([0-9a-f]{2})?")
_MOST_NOTES = 3
_MOST_EQUAL_TOKENS = 2
_MOST_MODES_OFFERED = 20

ReadTokens = Callable[[Source], Tokens]


class DesignSystem:
    """The file that `tokens` names is asked first, then the source's own tokens."""

    def __init__(
        self, request: Request[SelectionParams], source: Source, embedded: ReadTokens | None = None
    ) -> None:
        """`embedded` reads the tokens that a source of this kind holds itself, as a design does."""
        params = request.params
        self._request = request
        self._modes = tuple(mode.strip() for mode in params.theme.split(",") if mode.strip())
        self.version = str(params.design_system_version)
        self.is_given = bool(params.tokens or params.theme or self.version)
        self.rebind = cache(self._rebind)
        self.sets = [embedded(source)] if embedded else []
        if params.tokens:
            self.sets.insert(0, self._open(params.tokens))
            self.version = self.version or self.sets[0].version
        elif self.version and embedded:
            self.sets = [self._at_version(source, embedded)]
        elif self.version:
            raise BadInput("`design_system_version` needs tokens. Name their file with `tokens`.")
        # A page's CSS may answer to light and dark with no tokens at all.
        self._check_modes(also_allowed=() if embedded else ("light", "dark"))

    def find(self, name: str, id: str = "", modes: Modes = ()) -> Binding | None:
        for tokens in self.sets:
            token = tokens.find(name, id)
            if token:
                return self.follow(tokens, token, modes)
        return None

    def follow(self, tokens: Tokens, token: Token, modes: Modes = ()) -> Binding:
        with well_formed(f"The token {token.name}", "a design token"):
            return tokens.follow(token, (*self._modes, *modes))

    def unbound_colours(self, root: Element) -> list[str]:
        """Notes on colours that have a token's value without being bound to it. No binding is assumed."""
        if not self._request.params.tokens:
            return []
        equal_tokens: dict[str, list[Binding]] = {}
        for element in root.walk():
            for name, value in element.style.items():
                if name not in element.tokens and _HEX_COLOUR.fullmatch(value.lower()):
                    equal_tokens[value.lower()] = []
        if not equal_tokens:
            return []
        for name in self.sets[0].named:
            binding = self.find(name)
            if binding and binding.value.lower() in equal_tokens:
                equal_tokens[binding.value.lower()].append(binding)
        notes = []
        for value, bindings in equal_tokens.items():
            longest = nlargest(_MOST_EQUAL_TOKENS, bindings, key=lambda binding: len(binding.chain))
            if longest:
                notes.append(f"{value} is not bound to a token. Equal to it: {'; '.join(map(str, longest))}")
        return notes[:_MOST_NOTES]

    def _rebind(self, binding: Binding) -> Binding:
        """An element's binding, followed again in this design system."""
        params = self._request.params
        name = binding.chain[0]
        # What CSS declares is what the page shows, whatever a file of tokens says.
        if name.startswith("--") or not self.is_given:
            return binding
        rebound = self.find(name, binding.id, binding.chosen)
        if rebound:
            return replace(rebound, id=binding.id, chosen=binding.chosen)
        is_not_in_file = binding.problem == UNRESOLVED and params.tokens
        is_not_in_version = binding.id and params.design_system_version
        if is_not_in_file or is_not_in_version:
            return Binding((name,), problem=DANGLING, id=binding.id)
        return binding

    def _check_modes(self, also_allowed: Modes) -> None:
        if not self._modes:
            return
        known: dict[str, object] = {}
        for token in chain(*self.sets):
            known |= token.modes
        allowed = {name.casefold() for name in (*known, *also_allowed)}
        for mode in self._modes:
            if mode.casefold() not in allowed:
                offered = ", ".join(list(known)[:_MOST_MODES_OFFERED]) or "none"
                raise NotFound(f"The tokens have no mode {mode:.80}. They have: {offered}.")

    def _open(self, ref: str) -> Tokens:
        if not self.version:
            return self._read(self._request.open(ref))
        if "{version}" in ref:
            return self._read(self._request.open(ref.replace("{version}", self.version)))
        return self._at_version(self._request.open(ref), self._read)

    def _read(self, source: Source) -> Tokens:
        def load(address: str) -> Json:
            return open_link(self._request, source, address, (".json",)).derive(_document)

        with well_formed(source.name, _EXPECTED):
            document = source.derive(_document)
            # The files that a resolver names may have changed, so its tokens are not cached.
            tokens = read_tokens(document, load) if is_resolver(document) else source.derive(_read_alone)
        if not tokens.named:
            raise Unreadable(f"{source.name or source.handle} holds no {_EXPECTED}.")
        return tokens

    def _at_version(self, source: Source, read: ReadTokens) -> Tokens:
        stored = []
        earlier = [version.handle for version in earlier_versions(source, self._request)]
        for handle in (source.handle, *earlier):
            try:
                tokens = read(self._request.open(handle))
            except BadInput:
                if handle == source.handle:
                    raise
                continue  # an earlier one may be half-written
            if self.version.removeprefix("v") in (tokens.version.removeprefix("v"), handle):
                return tokens
            stored.append(tokens.version or handle)
        raise NotFound(
            f"No version {self.version:.80} of the tokens in {source.name or source.handle}. "
            f"Stored: {', '.join(dict.fromkeys(stored))}."
        )


def _document(source: Source) -> Json:
    with well_formed(source.name, _EXPECTED):
        return json_of(source)


def _read_alone(source: Source) -> Tokens:
    return read_tokens(source.derive(_document), load=lambda address: {})

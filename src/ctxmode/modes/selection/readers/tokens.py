"""Design tokens, and following one through its aliases and modes to a value."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.modes.selection.readers.element import Binding
from ctxmode.modes.selection.readers.token_values import computed, spelt, with_alpha

DANGLING, CYCLE, UNRESOLVED = "dangling", "cycle", "unresolved"
REFERENCE = re.compile(r"\{([^{}]+)\}")
LONGEST_VALUE = 2000  # characters; aliases can double a value at each step
MOST_ALIASES = 100
TOO_MANY = f"more than {MOST_ALIASES} aliases"


class Token(Struct, eq=False):
    name: str
    default: Any
    default_mode: str = ""
    modes: dict[str, Any] = {}
    mode_ids: dict[str, str] = {}
    """The name of each `COLLECTION=MODE` of Figma's."""
    modifier: dict[str, Any] = {}

    def value_in(self, chosen: tuple[str, ...]) -> tuple[Any, str]:
        for choice in chosen:
            wanted = self.mode_ids.get(choice, choice).casefold()
            for mode, value in self.modes.items():
                if mode.casefold() == wanted:
                    return value, mode
        return self.default, self.default_mode


def plain_name(name: str) -> str:
    """`Color/Primary`, `color.primary` and `--color-primary` are one name."""
    return "-".join(re.findall(r"[^\W_]+", name.casefold()))


def steps_of(pointer: str) -> list[str]:
    return [unquote(step).replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def name_at(pointer: str) -> str:
    return ".".join(steps_of(pointer)).removesuffix(".$value") if pointer.startswith("#") else pointer


class Tokens:
    def __init__(self) -> None:
        self.named: dict[str, Token] = {}
        self.by_id: dict[str, Token] = {}
        self.version = ""
        self._plain: dict[str, list[Token]] = {}
        self._parts: dict[tuple[str, tuple[str, ...]], Token] = {}
        self._followed: dict[tuple[Token, tuple[str, ...]], Binding] = {}

    def add(self, token: Token) -> Token:
        self._plain.setdefault(plain_name(token.name), []).append(token)
        self.named.setdefault(token.name, token)
        return token

    def __iter__(self) -> Iterator[Token]:
        """Figma's collections may each have a variable of one name, so there can be more than `named`."""
        return chain.from_iterable(self._plain.values())

    def find(self, name: str, id: str = "") -> Token | None:
        """By id, by name, or by the one name that differs only in case and punctuation."""
        # A library's variable has the id `VariableID:KEY/LOCAL`.
        key = id.removeprefix("VariableID:").partition("/")[0]
        alike = self._plain.get(plain_name(name), [])
        only = alike[0] if len(alike) == 1 else None
        return self.by_id.get(id) or self.by_id.get(key) or self.named.get(name) or only

    def follow(self, token: Token, chosen: tuple[str, ...] = ()) -> Binding:
        """The first of the `chosen` modes that a token has is used, or else its default."""
        found = self._resolve(token, chosen, ())
        others = []
        for mode in self._modes_along(token, chosen):
            other = self._resolve(token, (mode, *chosen), ())
            if (other.value, other.problem) != (found.value, found.problem):
                others.append((mode, other.value or other.problem))
        return replace(found, other_modes=tuple(others))

    def _modes_along(self, token: Token | None, chosen: tuple[str, ...]) -> dict[str, Any]:
        modes: dict[str, Any] = {}
        for _ in range(MOST_ALIASES):
            if token is None:
                break
            modes |= token.modes if len(token.modes) > 1 or not token.default_mode else {}
            token = self._alias(token.value_in(chosen)[0])[1]
        return modes

    def _alias(self, value: Any) -> tuple[str, Token | None]:
        """The name that a value only points to, if it does, and that token."""
        if isinstance(value, dict) and value.get("type") == "VARIABLE_ALIAS":
            return value["id"], self.find("", value["id"])
        if isinstance(value, dict) and "$ref" in value:
            name = name_at(value["$ref"])
        elif isinstance(value, str) and (whole := REFERENCE.fullmatch(value.strip())):
            name = whole[1]
        elif isinstance(value, str) and re.fullmatch(r"\$[A-Za-z][\w.-]*", value):
            name = value[1:]
        else:
            return "", None
        token = self.named.get(name) or self.named.get(re.sub(r"\.(\$root|\$?value)$", "", name))
        # Exports from Figma respell their keys, but not their aliases.
        return name, token or (self.find(name) if self.by_id else None)

    def _resolve(self, token: Token, chosen: tuple[str, ...], through: tuple[Token, ...]) -> Binding:
        if token in through or len(through) > MOST_ALIASES:
            return Binding((token.name,), problem=CYCLE if token in through else TOO_MANY)
        if known := self._followed.get((token, chosen)):
            return known
        value, mode = token.value_in(chosen)
        found = self._value(value, chosen, (*through, token))
        mode = mode if len(token.modes) > 1 else found.mode or mode
        found = replace(found, chain=(token.name, *found.chain), mode=mode)
        if token.modifier and found.value:
            found = self._modified(found, token.modifier, chosen, (*through, token))
        if not found.problem:  # where a cycle is reported depends on where it was entered
            self._followed[token, chosen] = found
        return found

    def _value(self, value: Any, chosen: tuple[str, ...], through: tuple[Token, ...]) -> Binding:
        name, target = self._alias(value)
        target = self._part(name, chosen) if ".$value." in name else target
        if name:
            return self._resolve(target, chosen, through) if target else Binding((name,), problem=DANGLING)
        inner: list[Binding] = []

        def part(piece: Any) -> str:
            if not (inner and inner[-1].problem):
                inner.append(self._value(piece, chosen, through))
            return inner[-1].value

        if isinstance(value, str):
            text = REFERENCE.sub(lambda match: part(match[0]), value)
            text, steps = computed(text), (value,) if inner else ()
        else:
            text, steps = spelt(value, part), ()
        if inner and inner[-1].problem:
            return inner[-1]
        return Binding(steps, text) if len(text) <= LONGEST_VALUE else Binding(steps, problem="too long")

    def _part(self, name: str, chosen: tuple[str, ...]) -> Token | None:
        """What a pointer into a value, such as `size.$value.unit`, points to."""
        owner, _, steps = name.partition(".$value.")
        with suppress(LookupError, TypeError, ValueError):
            piece = self.named[owner].value_in(chosen)[0]
            for step in steps.split("."):
                piece = piece[int(step) if isinstance(piece, list) else step]
            return self._parts.setdefault((name, chosen), Token(name, piece))
        return None

    def _modified(
        self, found: Binding, modifier: dict[str, Any], chosen: tuple[str, ...], through: tuple[Token, ...]
    ) -> Binding:
        amount = self._value(modifier.get("value", ""), chosen, through).value
        if modifier.get("type") == "alpha" and (faded := with_alpha(found.value, amount)):
            return replace(found, value=faded)
        return replace(found, problem=f"then {modifier.get('type')} {amount}, which is not computed")

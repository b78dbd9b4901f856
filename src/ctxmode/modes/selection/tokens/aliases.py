"""Design tokens, and following one through its aliases and modes to a value."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.modes.selection.elements.element import Binding
from ctxmode.modes.selection.sources import Json
from ctxmode.modes.selection.tokens.values import calculate, format_value, with_alpha

LONGEST_VALUE = 2000  # characters; aliases can double a value at each step
MOST_ALIASES = 100

DANGLING = "dangling"
CYCLE = "cycle"
UNRESOLVED = "unresolved"
TOO_LONG = "too long"
TOO_MANY = f"more than {MOST_ALIASES} aliases"

REFERENCE = re.compile(r"\{([^{}]+)\}")
_DOLLAR_REFERENCE = re.compile(r"\$([A-Za-z][\w.-]*)")
_VALUE_SUFFIX = re.compile(r"\.(\$root|\$?value)$")
_WORD = re.compile(r"[^\W_]+")
_INTO_VALUE = ".$value."

Modes = tuple[str, ...]
"""The modes to use. The first that a token has wins."""


class Token(Struct, eq=False):
    """A named value, which may differ by mode and may point to other tokens."""

    name: str
    default: Any
    default_mode: str = ""
    modes: dict[str, Any] = {}
    mode_ids: dict[str, str] = {}
    """The name of each `COLLECTION=MODE` of Figma's."""
    modifier: Json = {}

    def value_in(self, modes: Modes) -> tuple[Any, str]:
        """Its value, and the mode that gave it."""
        for choice in modes:
            wanted = self.mode_ids.get(choice, choice).casefold()
            for mode, value in self.modes.items():
                if mode.casefold() == wanted:
                    return value, mode
        return self.default, self.default_mode


def plain_name(name: str) -> str:
    """`Color/Primary`, `color.primary` and `--color-primary` are one name."""
    return "-".join(_WORD.findall(name.casefold()))


def pointer_steps(pointer: str) -> list[str]:
    return [unquote(step).replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def name_at(reference: str) -> str:
    """The token's name that a JSON pointer stands for. Any other reference is a name already."""
    if not reference.startswith("#"):
        return reference
    return ".".join(pointer_steps(reference)).removesuffix(".$value")


class Tokens:
    """The tokens of one file or design. In its methods, `through` is the tokens that led here."""

    def __init__(self) -> None:
        self.named: dict[str, Token] = {}
        self.by_id: dict[str, Token] = {}
        self.version = ""
        self._by_plain_name: dict[str, list[Token]] = {}
        self._parts: dict[tuple[str, Modes], Token] = {}
        self._resolved: dict[tuple[Token, Modes], Binding] = {}

    def add(self, token: Token) -> Token:
        self._by_plain_name.setdefault(plain_name(token.name), []).append(token)
        self.named.setdefault(token.name, token)
        return token

    def __iter__(self) -> Iterator[Token]:
        """Figma's collections may each have a variable of one name, so there can be more than `named`."""
        return chain.from_iterable(self._by_plain_name.values())

    def find(self, name: str = "", id: str = "") -> Token | None:
        """By id, by name, or by the one name that differs only in case and punctuation."""
        # A library's variable has the id `VariableID:KEY/LOCAL`.
        key = id.removeprefix("VariableID:").partition("/")[0]
        exact = self.by_id.get(id) or self.by_id.get(key) or self.named.get(name)
        if exact:
            return exact
        alike = self._by_plain_name.get(plain_name(name), [])
        return alike[0] if len(alike) == 1 else None

    def follow(self, token: Token, modes: Modes = ()) -> Binding:
        """Its chain and value in these modes, and its value in each mode where that differs."""
        binding = self._resolve(token, modes, ())
        other_modes = []
        for mode in self._modes_along(token, modes):
            other = self._resolve(token, (mode, *modes), ())
            if other.value != binding.value or other.problem != binding.problem:
                other_modes.append((mode, other.value or other.problem))
        return replace(binding, other_modes=tuple(other_modes))

    def _modes_along(self, token: Token | None, modes: Modes) -> list[str]:
        """The modes of a token and of those that it leads to."""
        offered: dict[str, Any] = {}
        for _ in range(MOST_ALIASES):
            if token is None:
                break
            if len(token.modes) > 1 or not token.default_mode:
                offered |= token.modes
            value, _ = token.value_in(modes)
            _, token = self._alias(value)
        return list(offered)

    def _alias(self, value: Any) -> tuple[str, Token | None]:
        """The name that a value only points to, if it does, and that token."""
        if isinstance(value, dict) and value.get("type") == "VARIABLE_ALIAS":
            return value["id"], self.find(id=value["id"])
        name = _referenced_name(value)
        if not name:
            return "", None
        token = self.named.get(name) or self.named.get(_VALUE_SUFFIX.sub("", name))
        if not token and self.by_id:  # exports from Figma respell their keys, but not their aliases
            token = self.find(name)
        return name, token

    def _resolve(self, token: Token, modes: Modes, through: tuple[Token, ...]) -> Binding:
        if token in through:
            return Binding((token.name,), problem=CYCLE)
        if len(through) > MOST_ALIASES:
            return Binding((token.name,), problem=TOO_MANY)
        if (token, modes) in self._resolved:
            return self._resolved[token, modes]
        through = (*through, token)
        value, mode = token.value_in(modes)
        binding = self._evaluate(value, modes, through)
        if len(token.modes) <= 1:
            mode = binding.mode or mode
        binding = replace(binding, chain=(token.name, *binding.chain), mode=mode)
        if token.modifier and binding.value:
            amount = self._evaluate(token.modifier.get("value", ""), modes, through).value
            binding = _modify(binding, token.modifier.get("type"), amount)
        if not binding.problem:  # where a cycle is reported depends on where it was entered
            self._resolved[token, modes] = binding
        return binding

    def _evaluate(self, value: Any, modes: Modes, through: tuple[Token, ...]) -> Binding:
        name, target = self._alias(value)
        if _INTO_VALUE in name:
            target = self._part(name, modes)
        if target:
            return self._resolve(target, modes, through)
        if name:
            return Binding((name,), problem=DANGLING)

        parts: list[Binding] = []

        def format_part(part: Any) -> str:
            if not (parts and parts[-1].problem):  # the first problem ends the work
                parts.append(self._evaluate(part, modes, through))
            return parts[-1].value

        steps: tuple[str, ...] = ()
        if isinstance(value, str):
            text = calculate(REFERENCE.sub(lambda match: format_part(match[0]), value))
            if parts:
                steps = (value,)
        else:
            text = format_value(value, format_part)
        if parts and parts[-1].problem:
            return parts[-1]
        if len(text) > LONGEST_VALUE:
            return Binding(steps, problem=TOO_LONG)
        return Binding(steps, text)

    def _part(self, name: str, modes: Modes) -> Token | None:
        """What a pointer into a value, such as `size.$value.unit`, points to."""
        owner, _, steps = name.partition(_INTO_VALUE)
        try:
            part, _ = self.named[owner].value_in(modes)
            for step in steps.split("."):
                part = part[int(step) if isinstance(part, list) else step]
        except (LookupError, TypeError, ValueError):
            return None
        return self._parts.setdefault((name, modes), Token(name, part))


def _referenced_name(value: Any) -> str:
    if isinstance(value, dict) and "$ref" in value:
        return name_at(value["$ref"])
    if not isinstance(value, str):
        return ""
    match = REFERENCE.fullmatch(value.strip()) or _DOLLAR_REFERENCE.fullmatch(value)
    return match[1] if match else ""


def _modify(binding: Binding, kind: str | None, amount: str) -> Binding:
    """Apply one of Tokens Studio's colour modifiers, or say that it was not applied."""
    faded = with_alpha(binding.value, amount) if kind == "alpha" else ""
    if faded:
        return replace(binding, value=faded)
    return replace(binding, problem=f"then {kind} {amount}, which is not computed")

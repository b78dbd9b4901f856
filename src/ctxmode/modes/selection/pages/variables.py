"""`var()` replaced by its value, with the chain of custom properties that gave it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.modes.selection.elements.element import Binding
from ctxmode.modes.selection.tokens.aliases import (
    CYCLE,
    DANGLING,
    LONGEST_VALUE,
    MOST_ALIASES,
    TOO_LONG,
    TOO_MANY,
)

FindToken = Callable[[str], Binding | None]
"""Looks in the design tokens for a custom property that the page does not declare."""

_VAR = re.compile(r"\bvar\(\s*(?P<name>--[^\s,()]+)\s*(?P<comma>,)?", re.IGNORECASE)
_EMPTY = " "  # a value that is set and empty, where "" is no value


class Value(NamedTuple):
    """A property's value, and the variables that went into it."""

    text: str
    bindings: list[Binding]


class Scope:
    """The custom properties that one element declares. Each is worked out where it is declared."""

    def __init__(self, declared: dict[str, str], outer: "Scope | None", find_token: FindToken) -> None:
        self._declared = declared
        self._outer = outer
        self._find_token = find_token
        self._resolved: dict[str, Binding] = {}

    def extended(self, declared: dict[str, str]) -> "Scope":
        return Scope(declared, self, self._find_token) if declared else self

    def substitute(self, value: str, through: tuple[str, ...] = ()) -> Value:
        """A `var()` that has no value is left as it is. `through` is the variables that led here."""
        text = ""
        bindings = []
        offset = 0
        while len(text) <= LONGEST_VALUE:
            call = _VAR.search(value, offset)
            if not call:
                break
            end = _closing_bracket(value, call.end())
            binding = self._follow(call["name"], through)
            if not binding.value and call["comma"]:
                fallback = self.substitute(value[call.end() : end].strip(), through)
                binding = _with_fallback(binding, fallback)
            bindings.append(binding)
            text += value[offset : call.start()]
            text += binding.value or value[call.start() : end + 1]
            offset = end + 1
        return Value((text + value[offset:]).strip(), bindings)

    def _follow(self, name: str, through: tuple[str, ...]) -> Binding:
        if self._declared.get(name, "inherit") in ("inherit", "unset"):
            if self._outer:
                return self._outer._follow(name, ())
            return self._find_token(name) or Binding((name,), problem=DANGLING)
        if name in through:
            return Binding((name,), problem=CYCLE)
        if len(through) > MOST_ALIASES:
            return Binding((name,), problem=TOO_MANY)
        if name not in self._resolved:
            self._resolved[name] = self._resolve(name, (*through, name))
        return self._resolved[name]

    def _resolve(self, name: str, through: tuple[str, ...]) -> Binding:
        declared = self._declared[name]
        if declared == "initial":
            return Binding((name,), problem="unset")
        text, bindings = self.substitute(declared, through)
        if not bindings:
            return Binding((name,), text or _EMPTY)
        if len(text) > LONGEST_VALUE:
            return Binding((name,), problem=TOO_LONG)
        is_alias = len(bindings) == 1 and text == bindings[0].value
        for binding in bindings:
            if is_alias or not binding.value:
                return replace(binding, chain=(name, *binding.chain))
        return Binding((name, declared), text or _EMPTY)


def _with_fallback(missing: Binding, fallback: Value) -> Binding:
    if not all(binding.value for binding in fallback.bindings):
        return missing
    chain = missing.chain
    if len(fallback.bindings) == 1:
        chain += fallback.bindings[0].chain
    return Binding(chain, fallback.text or _EMPTY, problem=f"{missing.problem}, so the fallback")


def _closing_bracket(text: str, start: int) -> int:
    depth = 0
    for index in range(start, len(text)):
        if text[index] == "(":
            depth += 1
        elif text[index] == ")":
            depth -= 1
        if depth < 0:
            return index
    return len(text)

"""`var()` replaced by its value, with the chain of custom properties that gave it."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from ctxmode.modes.selection.readers.element import Binding
from ctxmode.modes.selection.readers.tokens import CYCLE, DANGLING, LONGEST_VALUE, MOST_ALIASES, TOO_MANY

_VAR = re.compile(r"\bvar\(\s*(--[^\s,()]+)\s*,?", re.IGNORECASE)


class Scope:
    """The custom properties that one element declares. Each is worked out where it is declared."""

    def __init__(
        self, declared: dict[str, str], outer: "Scope | None", tokens: Callable[[str], Binding | None]
    ) -> None:
        self._declared, self._outer, self._tokens = declared, outer, tokens
        self._followed: dict[str, Binding] = {}

    def within(self, declared: dict[str, str]) -> "Scope":
        return Scope(declared, self, self._tokens) if declared else self

    def substitute(self, value: str, through: tuple[str, ...] = ()) -> tuple[str, list[Binding]]:
        """A `var()` that has no value is left as it is."""
        text, used, at = "", [], 0
        while (found := _VAR.search(value, at)) and len(text) <= LONGEST_VALUE:
            end = _closing(value, found.end())
            binding = self._follow(found[1], through)
            if not binding.value and found[0].endswith(","):
                fallback, inner = self.substitute(value[found.end() : end].strip(), through)
                names = inner[0].chain if len(inner) == 1 else ()
                if all(one.value for one in inner):
                    problem = f"{binding.problem}, so the fallback"
                    binding = Binding((*binding.chain, *names), fallback or " ", problem)
            used.append(binding)
            text += value[at : found.start()] + (binding.value or value[found.start() : end + 1])
            at = end + 1
        return (text + value[at:]).strip(), used

    def _follow(self, name: str, through: tuple[str, ...]) -> Binding:
        if self._declared.get(name, "inherit") in ("inherit", "unset"):
            if self._outer:
                return self._outer._follow(name, ())
            return self._tokens(name) or Binding((name,), problem=DANGLING)
        if name in through or len(through) > MOST_ALIASES:
            return Binding((name,), problem=CYCLE if name in through else TOO_MANY)
        if name not in self._followed:
            self._followed[name] = self._resolve(name, (*through, name))
        return self._followed[name]

    def _resolve(self, name: str, through: tuple[str, ...]) -> Binding:
        if (declared := self._declared[name]) == "initial":
            return Binding((name,), problem="unset")
        value, used = self.substitute(declared, through)
        if len(value) > LONGEST_VALUE and used:
            return Binding((name,), problem="too long")
        is_alias = len(used) == 1 and value == used[0].value
        if last := next((one for one in used if not one.value or is_alias), None):
            return replace(last, chain=(name, *last.chain))
        return Binding((name, declared) if used else (name,), value or " ")


def _closing(text: str, start: int) -> int:
    depth = 0
    for at in range(start, len(text)):
        if (depth := depth + (text[at] == "(") - (text[at] == ")")) < 0:
            return at
    return len(text)

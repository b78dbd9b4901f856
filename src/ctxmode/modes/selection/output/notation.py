"""How values, differences and changes are written."""

from collections.abc import Iterable
from itertools import groupby

from msgspec import json

from ctxmode.modes.selection.elements.differences import PRESENCE
from ctxmode.modes.selection.elements.element import Binding, Difference, Element
from ctxmode.modes.selection.schema import Change
from ctxmode.modes.selection.tokens.aliases import UNRESOLVED

LONGEST_LABEL = 80
LONGEST_NAME = 200
_MOST_PER_CHANGE = 6


def quoted(text: str, longest: int) -> str:
    literal = json.encode(text[:longest]).decode()
    if len(text) > longest:
        return f"{literal}[… {len(text) - longest} more characters]"
    return literal


def one_line(text: str, longest: int) -> str:
    line = " ".join(text[:longest].split())
    return f"{line}…" if len(text) > longest else line


class Notation:
    """Writes the values of one draft, and numbers each token as it is first used: `$1`."""

    def __init__(self, *, longest_value: int, shows_tokens: bool) -> None:
        self._longest_value = longest_value
        self._shows_tokens = shows_tokens
        self._marks: dict[Binding, str] = {}
        self._legend: dict[str, str] = {}  # each token's line, and its mark

    def legend(self) -> list[str]:
        if not self._legend:
            return []
        title = "tokens:"
        if any(binding.problem == UNRESOLVED for binding in self._marks):
            title = "tokens (a variable alone is unresolved; give its file as tokens=FILE):"
        return [title, *(f"{mark} {line}" for line, mark in self._legend.items())]

    def properties(self, element: Element) -> str:
        """`fill:#007bff$1; radius:4`"""
        values = element.properties
        if self._shows_tokens:
            for name in element.tokens:
                values.setdefault(name, "")
        entries = []
        for name, value in values.items():
            marks = self._marks_of(element.tokens.get(name, ()))
            entries.append(f"{name}:{one_line(value, self._longest_value)}{marks}")
        return "; ".join(entries)

    def differences(self, differences: Iterable[Difference], *, with_before: bool = False) -> str:
        """`fill:#000; "Label" text:"Save" 8,8 40x16`"""
        groups = []
        for label, group in groupby(differences, lambda difference: difference.element):
            words = [self._difference(difference, with_before) for difference in group]
            if label:
                words.insert(0, quoted(label, LONGEST_LABEL))
            groups.append(" ".join(words))
        return "; ".join(groups)

    def change(self, change: Change) -> str:
        """`2026-05-01T10:00:00Z design "Rounder": radius from 4 to 6`"""
        words = [change.at or f"after {change.after}", one_line(change.by, LONGEST_LABEL)]
        if change.description:
            words.append(quoted(change.description, LONGEST_NAME))
        text = " ".join(filter(None, words))
        if change.differences:
            text += ": " + self.differences(change.differences[:_MOST_PER_CHANGE], with_before=True)
        if len(change.differences) > _MOST_PER_CHANGE:
            text += f"; {len(change.differences) - _MOST_PER_CHANGE} more"
        return text

    def _marks_of(self, bindings: tuple[Binding, ...]) -> str:
        if not bindings or not self._shows_tokens:
            return ""
        for binding in bindings:
            if binding not in self._marks:
                text = binding.chain[0] if binding.problem == UNRESOLVED else str(binding)
                line = one_line(text, self._longest_value)
                self._marks[binding] = self._legend.setdefault(line, f"${len(self._legend) + 1}")
        return "".join(dict.fromkeys(self._marks[binding] for binding in bindings))

    def _value(self, name: str, value: str | None) -> str:
        if value is None:
            return "none"
        if name in ("text", "name"):
            return quoted(value, self._longest_value)
        return one_line(value, self._longest_value)

    def _difference(self, difference: Difference, with_before: bool) -> str:
        name = difference.property
        after = self._value(name, difference.after)
        if name == PRESENCE:
            return f"added: {after}" if difference.after else "removed"
        if with_before:
            before = self._value(name, difference.before)
            if before == after and difference.tokens:
                return f"{name} now uses {difference.tokens[0].chain[0]}"
            return f"{name} from {before} to {after}"
        if name in ("position", "size"):
            return after
        return f"{name}:{after}{self._marks_of(difference.tokens)}"

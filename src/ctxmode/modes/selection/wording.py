"""How elements, differences and changes are written."""

from collections.abc import Iterable
from itertools import groupby

from msgspec import json

from ctxmode.modes.selection.readers.differences import PRESENCE
from ctxmode.modes.selection.readers.element import Binding, Difference, Element
from ctxmode.modes.selection.readers.tokens import UNRESOLVED
from ctxmode.modes.selection.schema import Change

_MOST_PER_CHANGE = 6


def quoted(text: str, longest: int) -> str:
    rest = f"[… {len(text) - longest} more characters]" if len(text) > longest else ""
    return json.encode(text[:longest]).decode() + rest


def one_line(text: str, longest: int) -> str:
    return " ".join(text[:longest].split()) + "…" * (len(text) > longest)


class Wording:
    """Numbers each token as it is first used: `$1`."""

    def __init__(self, longest: int, has_tokens: bool) -> None:
        self.longest, self._has_tokens = longest, has_tokens
        self._marks: dict[Binding, str] = {}
        self._lines: dict[str, str] = {}

    def marks(self, used: Iterable[Binding]) -> str:
        marks = []
        for binding in used if self._has_tokens else ():
            if not (mark := self._marks.get(binding)):
                said = binding.chain[0] if binding.problem == UNRESOLVED else str(binding)
                line = one_line(said, self.longest)
                mark = self._marks[binding] = self._lines.setdefault(line, f"${len(self._lines) + 1}")
            marks.append(mark)
        return "".join(dict.fromkeys(marks))

    def legend(self) -> list[str]:
        lines = [f"{mark} {line}" for line, mark in self._lines.items()]
        is_short = any(binding.problem == UNRESOLVED for binding in self._marks)
        hint = " (a variable alone is unresolved; give its file as tokens=FILE)" if is_short else ""
        return [f"tokens{hint}:", *lines] if lines else []

    def properties(self, element: Element) -> str:
        values, tokens = element.properties, element.tokens if self._has_tokens else {}
        values |= {name: "" for name in tokens if name not in values}
        own = (
            f"{name}:{one_line(value, self.longest)}{self.marks(tokens[name]) if name in tokens else ''}"
            for name, value in values.items()
        )
        return "; ".join(own)

    def differences(self, found: Iterable[Difference], with_before: bool = False) -> str:
        """`fill:#000; Label: "Save" 8,8 40x16`"""
        groups = []
        for label, own in groupby(found, lambda one: one.element):
            words = " ".join(self._difference(one, with_before) for one in own)
            groups.append(f"{quoted(label, 80)} {words}" if label else words)
        return "; ".join(groups)

    def change(self, change: Change) -> str:
        when = change.at or f"after {change.after}"
        why = change.description and quoted(change.description, 200)
        about = " ".join(filter(None, (when, one_line(change.by, 80), why)))
        shown, rest = change.differences[:_MOST_PER_CHANGE], len(change.differences) - _MOST_PER_CHANGE
        what = self.differences(shown, with_before=True) + (f"; {rest} more" if rest > 0 else "")
        return f"{about}: {what}" if what else about

    def _value(self, name: str, value: str | None) -> str:
        if value is None:
            return "none"
        return quoted(value, self.longest) if name in ("text", "name") else one_line(value, self.longest)

    def _difference(self, one: Difference, with_before: bool) -> str:
        after = self._value(one.property, one.after)
        if one.property == PRESENCE:
            return f"added: {after}" if one.after else "removed"
        if not with_before:
            label = "" if one.property in ("position", "size") else f"{one.property}:"
            return label + after + self.marks(one.tokens)
        if (before := self._value(one.property, one.before)) == after and one.tokens:
            return f"{one.property} now uses {one.tokens[0].chain[0]}"
        return f"{one.property} from {before} to {after}"

"""An element narrowed to the properties asked for, with its tokens followed in a design system."""

import re
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from ctxmode.modes.selection.elements.differences import PRESENCE
from ctxmode.modes.selection.elements.element import Binding, Difference, Element
from ctxmode.modes.selection.elements.values import keyword
from ctxmode.modes.selection.tokens.design_system import DesignSystem

# These are of properties. Named alone, they are those of all.
_ASPECTS = frozenset({"states", "tokens", "history"})
_GROUPS = _ASPECTS | {"text", "box", "layout", "style", "attributes", "children"}
_GROUP_OF = {"text": "text", "position": "box", "size": "box"}
# What people and the tools' own files call properties, and what we do.
_SYNONYMS = {
    "fill fills background background-color": "fill background",
    "color colour colors": "fill background color stroke tint",
    "stroke strokes border borders": "stroke border",
    "radius corner-radius border-radius": "radius",
    "effects shadows box-shadow": "shadow blur",
    "typography font": (
        "font line-height letter-spacing text-align text-case text-transform text-decoration text-style runs"
    ),
    "spacing item-spacing": "gap padding margin",
    "characters content": "text",
    "size position width height boxes bounds absolute-bounding-box layout": "box",
    "styles": "style",
}
_MOST_OFFERED = 30
# Properties that change what a text means, with a pattern for the values that do. They go wherever it goes.
_QUALIFIERS = {
    "text-decoration": "strikethrough|line-through",
    "text-decoration-line": "line-through",
    "runs": "strikethrough|font-variant-position",
    "font-variant-position": "sub|sup",
    "vertical-align": "sub|super",
    "visibility": "hidden|collapse",
    "opacity": "^0$",
}


class PropertyFilter:
    """The `properties` parameter.

    A name stands for each property that has it as a word: `radius` is also `border-radius`.
    """

    def __init__(self, properties: str | list[str]) -> None:
        if not isinstance(properties, str):
            properties = " ".join(properties)
        self.given = [keyword(name) for name in re.findall(r"[\w.-]+", properties)]
        self._names = set(self.given)
        for synonyms, meanings in _SYNONYMS.items():
            if set(synonyms.split()).intersection(self.given):
                self._names.update(meanings.split())
        self._words = self._names - _GROUPS
        self.names_a_group = bool(self._names & _GROUPS)
        self.keeps = cache(self._keeps)

    def keeps_group(self, group: str) -> bool:
        if not self._names or group in self._names:
            return True
        return group in ("states", "tokens") and bool(self._words)

    def _keeps(self, name: str, group: str = "") -> bool:
        words = f"-{name.lstrip('.').lower()}-"
        return self.keeps_group(group) or any(f"-{word}-" in words for word in self._words)

    def among(self, differences: Iterable[Difference]) -> list[Difference]:
        if self._names <= _ASPECTS or self._names & {"layout", "style"}:
            return list(differences)
        return [difference for difference in differences if self._keeps_difference(difference.property)]

    def _keeps_difference(self, name: str) -> bool:
        return name == PRESENCE or self.keeps(name, _GROUP_OF.get(name, ""))


def narrow(element: Element, wanted: PropertyFilter, system: DesignSystem, notes: list[str]) -> Element:
    """The element as the request wants it. Adds to `notes` what the caller should know of it."""
    if not wanted.given and not system.is_given:
        return element
    narrowed = _narrow(element, wanted, system)
    notes += _unset_properties(element, wanted)
    if wanted.keeps_group("tokens"):
        notes += system.unbound_colours(narrowed)
    return narrowed


def _narrow(element: Element, wanted: PropertyFilter, system: DesignSystem) -> Element:
    def rebind(bindings: Iterable[Binding]) -> tuple[Binding, ...]:
        return tuple(map(system.rebind, bindings)) if wanted.keeps_group("tokens") else ()

    def kept(values: dict[str, str], group: str) -> dict[str, str]:
        return {name: value for name, value in values.items() if wanted.keeps(name, group)}

    narrowed = replace(
        element,
        layout=kept(element.layout, "layout"),
        style=kept(element.style, "style"),
        attributes=kept(element.attributes, "attributes"),
        tokens={},
        states={},
        children=[_narrow(child, wanted, system) for child in element.children],
    )
    if wanted.keeps_group("text"):
        narrowed.style |= {
            name: value for name, value in element.style.items() if _qualifies_text(name, value)
        }
    else:
        narrowed.text = ""
    if not wanted.keeps_group("box"):
        narrowed.box = narrowed.canvas = None
    if wanted.keeps_group("tokens"):
        for name, bindings in element.tokens.items():
            if "tokens" in wanted.given or wanted.keeps(name):
                narrowed.tokens[name] = rebind(bindings)
    if wanted.keeps_group("states"):
        for state, differences in element.states.items():
            changed = [
                replace(difference, tokens=rebind(difference.tokens))
                for difference in wanted.among(differences)
            ]
            if changed or not differences:
                narrowed.states[state] = changed
    return narrowed


def _qualifies_text(name: str, value: str) -> bool:
    return name in _QUALIFIERS and bool(re.search(_QUALIFIERS[name], value))


def _unset_properties(root: Element, wanted: PropertyFilter) -> list[str]:
    names: set[str] = set()
    for element in root.walk():
        names.update(element.properties, element.tokens)
    offered = ", ".join(sorted(names)[:_MOST_OFFERED])
    notes = []
    for given in wanted.given:
        alone = PropertyFilter(given)
        if not alone.names_a_group and not any(map(alone.keeps, names)):
            notes.append(f"Nothing here sets `{given}`. It has: {offered}.")
    return notes

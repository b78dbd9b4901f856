"""An element narrowed to some properties, with its tokens followed in a given design system."""

import re
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from ctxmode.modes.selection.design_system import DesignSystem
from ctxmode.modes.selection.readers.differences import PRESENCE
from ctxmode.modes.selection.readers.element import Binding, Difference, Element
from ctxmode.modes.selection.readers.values import keyword

_ALONGSIDE = frozenset({"states", "tokens", "history"})
_GROUPS = _ALONGSIDE | {"text", "box", "layout", "style", "attributes", "children"}
_TYPOGRAPHY = (
    "font line-height letter-spacing text-align text-case text-transform text-decoration text-style runs"
)
# What people and the tools' own files call them.
_SYNONYMS = {
    name: meant.split()
    for names, meant in {
        "color colour colors fill fills background background-color": "fill background",
        "color colour colors": "fill background color stroke tint",
        "stroke strokes border borders": "stroke border",
        "radius corner-radius border-radius": "radius",
        "effects shadows box-shadow": "shadow blur",
        "typography font": _TYPOGRAPHY,
        "spacing item-spacing": "gap padding margin",
        "characters content": "text",
        "size position width height boxes bounds absolute-bounding-box layout": "box",
        "styles": "style",
    }.items()
    for name in names.split()
}


class Wanted:
    """A name stands for each property that has it as a word: `radius` is also `border-radius`."""

    def __init__(self, properties: str | list[str]) -> None:
        given = re.findall(r"[\w.-]+", properties if isinstance(properties, str) else " ".join(properties))
        self.asked = [keyword(name) for name in given]
        self._names = {meant for name in self.asked for meant in (name, *_SYNONYMS.get(name, ()))}
        # States, tokens and history are of properties. Named alone, they are those of all.
        self._is_of_all = self._names <= _ALONGSIDE
        self._is_of_some = not self._names <= _GROUPS
        self.has = cache(self._has)
        self.names_a_group = bool(self._names & _GROUPS)

    def __contains__(self, group: str) -> bool:
        return not self._names or group in self._names or (group in ("states", "tokens") and self._is_of_some)

    def _has(self, name: str, group: str = "") -> bool:
        words = f"-{name.lstrip('.').lower()}-"
        return group in self or any(f"-{own}-" in words for own in self._names - _GROUPS)

    def among(self, found: Iterable[Difference]) -> list[Difference]:
        if self._is_of_all or self._names & {"layout", "style"}:
            return list(found)
        groups = {"text": "text", "position": "box", "size": "box"}
        return [
            d for d in found if d.property == PRESENCE or self.has(d.property, groups.get(d.property, ""))
        ]


def refined(element: Element, wanted: Wanted, system: DesignSystem, notes: list[str]) -> Element:
    if not (wanted.asked or system.is_given):
        return element

    def follow(bindings: Iterable[Binding]) -> tuple[Binding, ...]:
        return tuple(map(system.follow, bindings)) if "tokens" in wanted else ()

    def refine(own: Element) -> Element:
        groups = {
            group: {name: value for name, value in getattr(own, group).items() if wanted.has(name, group)}
            for group in ("layout", "style", "attributes")
        }
        group = "tokens" if "tokens" in wanted.asked else ""
        tokens = {name: follow(used) for name, used in own.tokens.items() if wanted.has(name, group)}
        states = {
            state: [replace(one, tokens=follow(one.tokens)) for one in kept]
            for state, found in own.states.items()
            if "states" in wanted and ((kept := wanted.among(found)) or not found)
        }
        return replace(
            own if "box" in wanted else replace(own, box=None, canvas=None),
            text=own.text if "text" in wanted else "",
            tokens={name: used for name, used in tokens.items() if used},
            states=states,
            children=[refine(child) for child in own.children],
            **groups,
        )

    narrowed = refine(element)
    if wanted.asked:
        names = {name for inner in element.walk() for name in (*inner.properties, *inner.tokens)}
        for asked in wanted.asked:
            if not (Wanted(asked).names_a_group or any(map(Wanted(asked).has, names))):
                notes.append(f"Nothing here sets `{asked}`. It has: {', '.join(sorted(names)[:30])}.")
    if system.is_given and "tokens" in wanted:
        notes += system.remarks(narrowed)
    return narrowed

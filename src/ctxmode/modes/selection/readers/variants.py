"""Which components are states of each other, going by their names."""

import re
from collections.abc import Container, Iterable

from ctxmode.modes.selection.readers.differences import differences
from ctxmode.modes.selection.readers.element import Difference, Element

DEFAULT = "default"
_WORDS = {
    DEFAULT: "default normal rest enabled idle 默认 正常 常规",
    "hover": "hover hovered hovering 悬停 悬浮 经过",
    "focus": "focus focused focussed 聚焦 焦点",
    "pressed": "press pressed pressing 按下 点击 按压",
    "active": "active 激活",
    "disabled": "disable disabled 禁用 不可用 失效",
}
_STATES = {word: state for state, words in _WORDS.items() for word in words.split()}
_STATE_KEYS = frozenset({"state", "states", "status", "interaction", "状态"})
_SWITCHES = {"true": True, "yes": True, "on": True, "是": True}
_SWITCHES |= {"false": False, "no": False, "off": False, "否": False}


def split_state(name: str) -> tuple[tuple[str, ...], str]:
    """What a component shares with its other states, and which state it is.

    Names are `Size=Small, State=Hover`, `Disabled=true` or `Button/Primary/Hover`.
    """
    rest, states = [], []
    is_variant = "=" in name
    for part in re.split("," if is_variant else r"/|:| [-–] ", name.casefold()):
        key, _, value = (word.strip() for word in part.rpartition("="))
        switch = _STATES.get(re.sub(r"^is[ _-]?|\?$", "", key))
        if switch and value in _SWITCHES:
            if switch == DEFAULT:
                states += [] if _SWITCHES[value] else ["disabled"]  # Enabled=false
            elif _SWITCHES[value]:
                states.append(switch)
        elif key in _STATE_KEYS or value in _STATES:
            states += [state] if (state := _STATES.get(value, value)) != DEFAULT else []
        else:
            rest.append(f"{key}={value}")
    return tuple(sorted(rest) if is_variant else rest), "+".join(states) or DEFAULT


class Families:
    """Components, each as its id, the set that it is in, and its name."""

    def __init__(self, components: Iterable[tuple[str, str, str]]) -> None:
        self.state: dict[str, str] = {}
        self._family: dict[str, dict[str, str]] = {}
        families: dict[object, dict[str, str]] = {}
        for id, group, name in components:
            rest, self.state[id] = split_state(name)
            self._family[id] = families.setdefault((group, rest), {})
            self._family[id].setdefault(self.state[id], id)

    def others(self, id: str) -> dict[str, str]:
        """The ids of a component's other states."""
        return {state: other for state, other in self._family.get(id, {}).items() if state != self.state[id]}


def state_differences(default: Element, state: Element, ignored: Container[str] = ()) -> list[Difference]:
    """Leaves out what only tells the two drawings apart: their names, places, and links to each other."""
    incidental = {"name", "type", "position", "constraints", "component", "component-id", "description"}
    return [
        found
        for found in differences(default, state)
        if found.property not in ignored
        and (found.element or not (found.property in incidental or found.property.startswith("on-")))
    ]

"""Which components are states of each other, going by their names."""

import re
from collections.abc import Container

from ctxmode.modes.selection.elements.differences import differences
from ctxmode.modes.selection.elements.element import Difference, Element

DEFAULT = "default"
_STATES = {
    **dict.fromkeys(("default", "normal", "rest", "enabled", "idle", "默认", "正常", "常规"), DEFAULT),
    **dict.fromkeys(("hover", "hovered", "hovering", "悬停", "悬浮", "经过"), "hover"),
    **dict.fromkeys(("focus", "focused", "focussed", "聚焦", "焦点"), "focus"),
    **dict.fromkeys(("press", "pressed", "pressing", "按下", "点击", "按压"), "pressed"),
    **dict.fromkeys(("active", "激活"), "active"),
    **dict.fromkeys(("disable", "disabled", "禁用", "不可用", "失效"), "disabled"),
}
_STATE_KEYS = frozenset({"state", "states", "status", "interaction", "状态"})
_ON = frozenset({"true", "yes", "on", "是"})
_OFF = frozenset({"false", "no", "off", "否"})
_PATH_SEPARATOR = re.compile(r"/|:| [-–] ")
_AROUND_SWITCH = re.compile(r"^is[ _-]?|\?$")  # as in `isDisabled` and `Disabled?`
_INCIDENTAL = frozenset(
    {"name", "type", "position", "constraints", "component", "component-id", "description"}
)


def split_state(name: str) -> tuple[tuple[str, ...], str]:
    """What a component shares with its other states, and which state it is.

    Names are `Size=Small, State=Hover`, `Disabled=true` or `Button/Primary/Hover`.
    """
    name = name.casefold()
    is_variant = "=" in name
    parts = name.split(",") if is_variant else _PATH_SEPARATOR.split(name)
    shared = []
    states = []
    for part in parts:
        key, _, value = map(str.strip, part.rpartition("="))
        state = _state_of(key, value)
        if state is None:
            shared.append(f"{key}={value}")
        elif state != DEFAULT:
            states.append(state)
    if is_variant:
        shared.sort()
    return tuple(shared), "+".join(states) or DEFAULT


def _state_of(key: str, value: str) -> str | None:
    """The state that one part of a name gives; None if it is not about states."""
    switch = _STATES.get(_AROUND_SWITCH.sub("", key))
    if switch and value in _ON:
        return switch
    if switch and value in _OFF:
        return "disabled" if switch == DEFAULT else DEFAULT  # the former is `Enabled=false`
    if key in _STATE_KEYS or value in _STATES:
        return _STATES.get(value, value)
    return None


class Families:
    """Components, grouped so that those of a group differ only in their state."""

    def __init__(self) -> None:
        self.states: dict[str, str] = {}
        self._by_shared_name: dict[object, dict[str, str]] = {}
        self._by_id: dict[str, dict[str, str]] = {}

    def add(self, id: str, name: str, component_set: str = "") -> None:
        shared, state = split_state(name)
        family = self._by_shared_name.setdefault((component_set, shared), {})
        family.setdefault(state, id)
        self._by_id[id] = family
        self.states[id] = state

    def other_states(self, id: str) -> dict[str, str]:
        """The component for each of this one's other states."""
        return {state: other for state, other in self._by_id.get(id, {}).items() if state != self.states[id]}


def state_differences(default: Element, state: Element, ignored: Container[str] = ()) -> list[Difference]:
    """Leaves out what only tells the two drawings apart: their names, places, and links to each other."""
    kept = []
    for difference in differences(default, state):
        name = difference.property
        is_incidental = not difference.element and (name in _INCIDENTAL or name.startswith("on-"))
        if name not in ignored and not is_incidental:
            kept.append(difference)
    return kept

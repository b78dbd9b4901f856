"""Says changes in words."""

import json
import re
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any, NamedTuple

from msgspec import field
from msgspec.structs import replace

from ctxmode.errors import BadInput
from ctxmode.modes.file_diff import vocabulary
from ctxmode.modes.file_diff.changes import UNKNOWN, Change, unescape
from ctxmode.modes.file_diff.items import id_of, name_of
from ctxmode.readers.chunks import shortened
from ctxmode.settings.files import Section, Settings
from ctxmode.text.terms import has_chinese

_LONGEST_VALUE = 100  # characters, as are the next three
_LONGEST_NAME = 60
_LONGEST_ID = 40
_LEAD_BEFORE_DIFFERENCE = 20
_MOST_KEYS_LOOKED_UP = 4
_MOST_KEYS_SHOWN = 8
_CHANNELS = (("r", "g", "b", "a"), ("red", "green", "blue", "alpha"))
_FULL_CHANNEL = 255
_SLOT = re.compile(r"\{(owner|property|old|new|from|to|path)\}")
_NEEDS_NO_QUOTES = re.compile(r"[\w#.%^~/@:-]{1,40}")
# Wrappers that say nothing once the property has a name of its own.
_WRAPPER = re.compile(r"(?:^|\.)(?:style|styles|props|textStyle|encodedAttributes)$")
_KINDS_IN_AN_OBJECT = {"add": "set", "remove": "unset", "move": "rename"}
_KINDS_WITHOUT_OLD_VALUES = {"add": "set", "replace": "set", "remove": "delete", "move": "rename"}


class DiffSettings(Section, frozen=True):
    """The [diff] table."""

    language: str = ""
    templates: dict[str, dict[str, str]] = field(default_factory=dict)
    """By language: a template for a kind of change, or for one property's, as `replace.price`."""
    properties: dict[str, dict[str, str]] = field(default_factory=dict)
    """By language: what to call a key, or the last keys of a path."""
    units: dict[str, str] = field(default_factory=dict)


class Sentence(NamedTuple):
    """A change, in words."""

    text: str
    change: Change


class Renderer:
    """Writes sentences in one language."""

    def __init__(self, settings: Settings, language: str = "", question: str | None = None) -> None:
        """The language is the one named, else the settings', else Chinese for a Chinese question."""
        custom = settings.section("diff", DiffSettings)
        language = language or custom.language
        if not language:
            language = "zh" if has_chinese(question or "") else "en"
        if language not in custom.templates:
            language = re.split("[-_]", language.lower())[0]  # zh-CN is zh
        known = sorted({*vocabulary.TEMPLATES, *custom.templates})
        if language not in known:
            raise BadInput(f"There are no templates for {language}. The languages are: {', '.join(known)}.")
        self._built_in = language if language in vocabulary.TEMPLATES else "en"
        self._templates = vocabulary.TEMPLATES[self._built_in] | custom.templates.get(language, {})
        self._properties = vocabulary.PROPERTIES[self._built_in] | custom.properties.get(language, {})
        self._units = vocabulary.UNITS | custom.units

    def sentences(self, changes: Iterable[Change]) -> list[Sentence]:
        """A sentence for each change, but one for all the channels of a colour."""
        sentences = []
        last_replaced = None
        for change in map(_as_colour_change, changes):
            replaced = change.path if change.op == "replace" else None
            if replaced is None or replaced != last_replaced:
                sentences.append(Sentence(self._sentence(change), change))
            last_replaced = replaced
        return sentences

    def _sentence(self, change: Change) -> str:
        kind, keys, slots = _classify(change)
        names = [key for key in keys if isinstance(key, str)][-_MOST_KEYS_LOOKED_UP:]
        endings = [".".join(names[start:]) for start in range(len(names))]  # the longest first
        known = next((ending for ending in endings if ending in self._properties), "")
        unit = next((self._units[ending] for ending in endings if ending in self._units), "")
        slots["owner"], slots["property"] = self._subject(change.owner, keys, known)
        slots["old"], slots["new"] = _render_values(change.old, change.value, unit)
        specific = (f"{kind}.{ending}" for ending in endings)
        template_name = next((name for name in specific if name in self._templates), kind)
        return _SLOT.sub(lambda slot: slots[slot[1]], self._templates[template_name])

    def _subject(self, owner: str, keys: list[str | int], known: str) -> tuple[str, str]:
        """Whose property it is, and its name: the words for the path's `known` end, after its lead."""
        name_indices = [index for index, key in enumerate(keys) if isinstance(key, str)]
        known_keys = 1 if known in keys else len(known.split("."))
        start = name_indices[-known_keys] if name_indices else 0
        lead = _dotted(keys[:start])
        name = _dotted(keys[start:])
        if known:
            name = self._properties[known]
            positions: list[str | int] = [key for key in keys[start:] if isinstance(key, int)]
            if positions not in ([], [0]) or isinstance(keys[-1], int):
                name += _dotted(positions)
        if not owner:
            return lead or vocabulary.WHOLE[self._built_in], name or vocabulary.CONTENT[self._built_in]
        if known:
            lead = _WRAPPER.sub("", lead)
        return shortened(owner, _LONGEST_NAME), f"{lead}.{name}" if lead else name


def _classify(change: Change) -> tuple[str, list[str | int], dict[str, str]]:
    """A change's kind of template, the keys of its property, and the slots that say where it went."""
    keys = list(change.keys)
    is_in_list = bool(keys) and type(keys[-1]) is int
    source_holder, _, source_step = change.source.rpartition("/")
    slots = {"path": change.path, "from": unescape(source_step), "to": ""}
    if change.old is UNKNOWN and not (change.op == "add" and is_in_list):
        if source_holder != change.path.rpartition("/")[0]:
            slots["from"] = change.source
        return _KINDS_WITHOUT_OLD_VALUES.get(change.op, change.op), keys, slots
    if change.old_owner:
        slots["from"] = shortened(change.old_owner, _LONGEST_NAME)
        return "transfer", keys[:-1], slots
    if change.op != "replace" and is_in_list:
        slots["from"] = str(int(source_step or 0) + 1)
        slots["to"] = str(int(keys[-1]) + 1)
        return change.op, keys[:-1], slots
    return _KINDS_IN_AN_OBJECT.get(change.op, change.op), keys, slots


def _dotted(keys: list[str | int]) -> str:
    text = ""
    for key in keys[-_MOST_KEYS_SHOWN:]:
        text += f"[{key}]" if isinstance(key, int) else f".{shortened(key, _LONGEST_NAME)}"
    return text.removeprefix(".")


def _render_values(old: Any, new: Any, unit: str) -> tuple[str, str]:
    """Two long strings are shown from where they part, and "1" beside 1 keeps its quotes."""
    if type(old) is str and type(new) is str:
        skipped = len(commonprefix([old, new])) - _LEAD_BEFORE_DIFFERENCE  # noqa: RUF071
        if skipped > 0 and max(len(old), len(new)) > _LONGEST_VALUE:
            old = "…" + old[skipped:]
            new = "…" + new[skipped:]
    elif type(old) is str and old == str(new).lower():
        return json.dumps(old), _render_value(new, unit)
    elif type(new) is str and new == str(old).lower():
        return _render_value(old, unit), json.dumps(new)
    return _render_value(old, unit), _render_value(new, unit)


def _render_value(value: Any, unit: str) -> str:
    if value is UNKNOWN:
        return ""
    if type(value) in (int, float):
        return str(value).removesuffix(".0") + unit
    if type(value) is str:
        if _NEEDS_NO_QUOTES.fullmatch(value):
            return value
        value = value[:_LONGEST_VALUE]
    text = _colour(value) or json.dumps(value, ensure_ascii=False)
    if len(text) <= _LONGEST_VALUE:
        return text
    name = name_of(value)
    item_id = id_of(value)
    if name and item_id:
        return f'"{shortened(name, _LONGEST_NAME)}" ({shortened(item_id, _LONGEST_ID)})'
    if name or item_id:
        return f'"{shortened(name or item_id, _LONGEST_NAME)}"'
    return text[:_LONGEST_VALUE] + "…"


def _colour(value: Any) -> str:
    """`#RRGGBB`, with its alpha if it has one, for an object of channels from 0 to 1; else ""."""
    if type(value) is not dict:
        return ""
    for *names, alpha_name in _CHANNELS:
        channels: list[Any] = [*(value.get(name) for name in names), value.get(alpha_name, 1)]
        if all(type(channel) in (int, float) and 0 <= channel <= 1 for channel in channels):
            if channels[-1] == 1:
                channels.pop()
            return "#" + bytes(round(_FULL_CHANNEL * channel) for channel in channels).hex().upper()
    return ""


def _as_colour_change(change: Change) -> Change:
    """A change of one channel, as a change of the colour, if that can be seen."""
    is_channel = len(change.keys) > 1 and any(change.keys[-1] in names for names in _CHANNELS)
    if change.op != "replace" or not is_channel:
        return change
    old, new = map(_colour, change.holders)
    if not old or not new or old == new:
        return change
    return replace(change, path=change.path.rpartition("/")[0], value=new, old=old, keys=change.keys[:-1])

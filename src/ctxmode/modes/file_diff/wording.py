"""Says changes in words."""

import json
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec import field

from ctxmode.errors import BadInput
from ctxmode.modes.file_diff import vocabulary
from ctxmode.modes.file_diff.changes import Change, id_of, name_of
from ctxmode.readers.chunks import shortened
from ctxmode.settings.files import Section, Settings
from ctxmode.text.terms import has_chinese

_LONGEST_VALUE = 100  # characters
_CHANNELS = (("r", "g", "b", "a"), ("red", "green", "blue", "alpha"))
_SLOT = re.compile(r"\{(owner|property|old|new|from|to|path)\}")
# Wrappers that say nothing once the property has a name of its own.
_SILENT = re.compile(r"(?:^|\.)(?:style|styles|props|textStyle|encodedAttributes)$")
UNKNOWN: Any = object()
"""The old value in a patch that comes without its document."""


class DiffSettings(Section, frozen=True):
    language: str = ""
    templates: dict[str, dict[str, str]] = field(default_factory=dict)
    """By language: a template for a kind of change, or for one property's, as `replace.price`."""
    properties: dict[str, dict[str, str]] = field(default_factory=dict)
    """By language: what to call a key, or the last keys of a path."""
    units: dict[str, str] = field(default_factory=dict)


class Said(NamedTuple):
    text: str
    change: Change


class Wording:
    def __init__(self, settings: Settings, language: str = "", question: str | None = None) -> None:
        """The language is the one named, else the settings', else Chinese for a Chinese question."""
        own = settings.section("diff", DiffSettings)
        language = language or own.language or ("zh" if has_chinese(question or "") else "en")
        language = language if language in own.templates else re.split("[-_]", language.lower())[0]
        if language not in (known := sorted({*vocabulary.TEMPLATES, *own.templates})):
            raise BadInput(f"There are no templates for {language}. The languages are: {', '.join(known)}.")
        self._base = language if language in vocabulary.TEMPLATES else "en"
        self._templates = vocabulary.TEMPLATES[self._base] | own.templates.get(language, {})
        self._properties = vocabulary.PROPERTIES[self._base] | own.properties.get(language, {})
        self._units = vocabulary.UNITS | own.units

    def say(self, changes: Iterable[Change]) -> list[Said]:
        """A sentence for each change, but one for all the channels of a colour."""
        said: list[Said] = []
        for change in map(_as_colour, changes):
            last = said[-1].change if said else None
            if not (last and change.op == last.op == "replace" and change.path == last.path):
                said.append(Said(self._sentence(change), change))
        return said

    def _sentence(self, change: Change) -> str:
        keys, kind = list(change.keys), change.op
        in_list = bool(keys) and type(keys[-1]) is int
        source = change.source.rpartition("/")[2].replace("~1", "/").replace("~0", "~")
        slots = {"path": change.path, "from": source, "to": ""}
        is_near = change.source.rpartition("/")[0] == change.path.rpartition("/")[0]
        if change.old is UNKNOWN and not (kind == "add" and in_list):
            kind = {"add": "set", "replace": "set", "remove": "delete", "move": "rename"}.get(kind, kind)
            slots["from"] = source if is_near else change.source
        elif change.left:
            kind, slots["from"] = "transfer", shortened(change.left, 60)
            keys.pop()
        elif kind != "replace" and in_list:
            position = keys.pop()
            slots |= {"from": str(int(source or 0) + 1), "to": str(int(position) + 1)}
        else:
            kind = {"add": "set", "remove": "unset", "move": "rename"}.get(kind, kind)
        names = [key for key in keys if isinstance(key, str)]
        tails = [".".join(names[-size:]) for size in range(min(len(names), 4), 0, -1)]
        known = next((tail for tail in tails if tail in self._properties), "")
        unit = next((self._units[tail] for tail in tails if tail in self._units), "")
        slots["owner"], slots["property"] = self._subject(change.owner, keys, known)
        slots["old"], slots["new"] = _pair(change.old, change.value, unit)
        own = (self._templates[name] for tail in tails if (name := f"{kind}.{tail}") in self._templates)
        return _SLOT.sub(lambda slot: slots[slot[1]], next(own, self._templates[kind]))

    def _subject(self, owner: str, keys: list[str | int], known: str) -> tuple[str, str]:
        """Whose property it is, and its name: the words for the path's end, after what leads there."""
        named = [at for at, key in enumerate(keys) if isinstance(key, str)]
        start = named[-(len(known.split(".")) if known and known not in keys else 1)] if named else 0
        lead, word = _dotted(keys[:start]), _dotted(keys[start:])
        if known:
            positions = [key for key in keys[start:] if isinstance(key, int)]
            is_plain = positions in ([], [0]) and isinstance(keys[-1], str)
            word = self._properties[known] + ("" if is_plain else _dotted(list(positions)))
            lead = _SILENT.sub("", lead) if owner else lead
        if not owner:
            return lead or vocabulary.WHOLE[self._base], word or vocabulary.CONTENT[self._base]
        return shortened(owner, 60), f"{lead}.{word}" if lead else word


def _dotted(keys: list[str | int]) -> str:
    parts = (f"[{key}]" if isinstance(key, int) else "." + shortened(key, 60) for key in keys[-8:])
    return "".join(parts).removeprefix(".")


def _pair(old: Any, new: Any, unit: str) -> tuple[str, str]:
    """Two long strings are shown from where they part."""
    if type(old) is str and type(new) is str and max(len(old), len(new)) > _LONGEST_VALUE:
        in_common = sum(takewhile(bool, map(str.__eq__, old, new)))
        skipped = max(in_common - 20, 0)
        old, new = ("…" * bool(skipped) + text[skipped:] for text in (old, new))
    if type(old) is str and type(new) is not str and old == str(new).lower():
        return json.dumps(old), _spelt(new, unit)
    if type(new) is str and type(old) is not str and new == str(old).lower():
        return _spelt(old, unit), json.dumps(new)
    return _spelt(old, unit), _spelt(new, unit)


def _spelt(value: Any, unit: str) -> str:
    if value is UNKNOWN:
        return ""
    if type(value) in (int, float):
        return str(value).removesuffix(".0") + unit
    if type(value) is str and re.fullmatch(r"[\w#.%^~/@:-]{1,40}", value):
        return value
    if colour := _colour(value):
        return colour
    spelt = json.dumps(value[: 2 * _LONGEST_VALUE] if type(value) is str else value, ensure_ascii=False)
    name, own_id = name_of(value), id_of(value)
    if len(spelt) > _LONGEST_VALUE and (name or own_id):
        return f'"{shortened(name or own_id, 60)}"' + f" ({shortened(own_id, 40)})" * bool(name and own_id)
    return spelt if len(spelt) <= _LONGEST_VALUE else spelt[:_LONGEST_VALUE] + "…"


def _colour(value: Any) -> str:
    for names in _CHANNELS if type(value) is dict else ():
        channels = [value.get(name, 1 if name == names[3] else None) for name in names]
        if all(type(channel) in (int, float) and 0 <= channel <= 1 for channel in channels):
            shown = channels if channels[3] < 1 else channels[:3]
            return "#" + bytes(round(255 * channel) for channel in shown).hex().upper()
    return ""


def _as_colour(change: Change) -> Change:
    """A change of one channel, as a change of the colour, if that can be seen."""
    if change.op != "replace" or len(change.keys) < 2 or not any(change.keys[-1] in own for own in _CHANNELS):
        return change
    old, new = map(_colour, change.holders)
    if not (old and new) or old == new:
        return change
    path = change.path.rpartition("/")[0]
    return Change("replace", path, new, old, "", change.owner, change.owner_id, change.keys[:-1])

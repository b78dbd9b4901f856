"""The numbers that Word puts before paragraphs, such as `第三章` or `4.2`. They are not in the text."""

import re
from string import ascii_lowercase
from xml.etree.ElementTree import Element

from ctxmode.readers.documents.office import number_of, value_of

BULLET = "- "

_PLACEHOLDER = re.compile(r"%([1-9])")  # a level's number in a template such as `%1.%2`
_LONGEST_TEMPLATE = 40
_CHINESE_FORMATS = ("chineseCounting", "japaneseCounting", "taiwaneseCounting")
_CHINESE_DIGITS = "零一二三四五六七八九"
_CHINESE_PLACES = ("百", "十", "")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_HIGHEST_CHINESE = 999
_HIGHEST_LETTER = 99
_HIGHEST_ROMAN = 39


class Numbering:
    """Counts a document's list paragraphs, in the order that they are read."""

    def __init__(self, part: Element) -> None:
        self._lists = {element.get("numId"): element for element in part.iter("num")}
        self._definitions = {element.get("abstractNumId"): element for element in part.iter("abstractNum")}
        self._counts: dict[str, dict[int, int]] = {}
        """Lists with one definition go on from each other: for each, the latest number at each level."""
        self._restarts_made: set[Element] = set()

    def next(self, list_id: str, level_id: str) -> str:
        """The marker of the list's next paragraph, with a space after it."""
        instance = self._lists.get(list_id)
        if instance is None:
            return ""
        definition_id = value_of(instance, "abstractNumId")
        definition = self._definitions.get(definition_id, instance)
        described = (*definition.iter("lvl"), *instance.iter("lvl"))
        levels = {number_of(element.get("ilvl", ""), 0): element for element in described}
        level = number_of(level_id, 0)

        earlier = self._counts.get(definition_id, {})
        counts = {depth: count for depth, count in earlier.items() if depth <= level}
        counts[level] = counts[level] + 1 if level in counts else _start(levels.get(level))
        for restart in instance.iterfind("lvlOverride[startOverride]"):
            if restart.get("ilvl") == str(level) and restart not in self._restarts_made:
                counts[level] = number_of(value_of(restart, "startOverride"), 1)
                self._restarts_made.add(restart)
        self._counts[definition_id] = counts

        if level not in levels or value_of(levels[level], "numFmt") == "bullet":
            return BULLET
        return _marker(levels, level, counts)


def _start(level: Element | None) -> int:
    return number_of(value_of(level, "start"), 1)


def _marker(levels: dict[int, Element], level: int, counts: dict[int, int]) -> str:
    is_all_decimal = levels[level].find("isLgl") is not None  # 1.1 under 第一章

    def fill(placeholder: re.Match[str]) -> str:
        depth = int(placeholder[1]) - 1
        number = counts.get(depth, _start(levels.get(depth)))
        return str(number) if is_all_decimal else spell(number, value_of(levels.get(depth), "numFmt"))

    template = value_of(levels[level], "lvlText")[:_LONGEST_TEMPLATE]
    marker = _PLACEHOLDER.sub(fill, template).strip()
    return f"{marker} " if marker else ""


def spell(number: int, format: str) -> str:
    """A number in one of Word's formats, such as `lowerLetter`. One that is not known gives digits."""
    if format == "none":
        return ""
    if format.startswith(_CHINESE_FORMATS) and 0 < number <= _HIGHEST_CHINESE:
        return _in_chinese(number)
    if format.endswith("Letter") and 0 < number <= _HIGHEST_LETTER:
        rounds, letter = divmod(number - 1, len(ascii_lowercase))
        text = ascii_lowercase[letter] * (rounds + 1)
    elif format.endswith("Roman") and 0 < number <= _HIGHEST_ROMAN:
        tens, units = divmod(number, 10)
        text = "x" * tens + _ROMAN_UNITS[units]
    else:
        return str(number)
    return text.upper() if format.startswith("upper") else text


def _in_chinese(number: int) -> str:
    text = ""
    for digit, place in zip(f"{number:03}", _CHINESE_PLACES, strict=True):
        text += _CHINESE_DIGITS[int(digit)]
        if digit != "0":
            text += place
    text = text.strip("零")
    return text.removeprefix("一") if text.startswith("一十") else text

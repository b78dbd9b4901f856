"""The numbers that Word puts before paragraphs, such as `第三章` or `4.2`. They are not in the text."""

import re
from xml.etree.ElementTree import Element

from ctxmode.readers.office import number_of, value_of

_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_CHINESE = "零一二三四五六七八九"


class Numbering:
    def __init__(self, part: Element) -> None:
        self._lists = {one.get("numId"): one for one in part.iter("num")}
        self._kinds = {one.get("abstractNumId"): one for one in part.iter("abstractNum")}
        self._counts: dict[str, dict[int, int]] = {}
        """Lists of one kind go on from each other: for each kind, the latest number at each level."""

    def next(self, list_id: str, level_id: str) -> str:
        """The marker of the list's next paragraph, with a space after it."""
        if (own := self._lists.get(list_id)) is None:
            return ""
        kind, level = value_of(own, "abstractNumId"), number_of(level_id, 0)
        defined = (*self._kinds.get(kind, own).iter("lvl"), *own.iter("lvl"))
        levels = {number_of(one.get("ilvl", ""), 0): one for one in defined}
        counts = self._counts[kind] = {at: n for at, n in self._counts.get(kind, {}).items() if at <= level}
        for override in own.iterfind("lvlOverride[startOverride]"):
            if override.get("ilvl") == str(level) and not override.get("is_used"):
                counts[level] = number_of(value_of(override, "startOverride"), 1) - 1
                override.set("is_used", "yes")

        def start(at: int) -> int:
            return number_of(value_of(levels.get(at), "start"), 1)

        def spelt(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            is_legal = levels[level].find("isLgl") is not None  # 1.1 under 第一章
            return _spelt(counts.get(at, start(at)), "" if is_legal else value_of(levels.get(at), "numFmt"))

        counts[level] = counts.get(level, start(level) - 1) + 1
        if value_of(levels.get(level), "numFmt") == "bullet" or level not in levels:
            return "- "
        marker = re.sub(r"%([1-9])", spelt, value_of(levels[level], "lvlText")[:40]).strip()
        return marker and marker + " "


def _spelt(number: int, format: str) -> str:
    if format == "none":
        return ""
    if format.startswith(("chineseCounting", "japaneseCounting", "taiwaneseCounting")) and 0 < number < 1000:
        digits = zip(f"{number:03}", ("百", "十", ""), strict=True)
        spelt = "".join(_CHINESE[int(digit)] + unit * (digit != "0") for digit, unit in digits).strip("零")
        return spelt.removeprefix("一") if 10 <= number < 20 else spelt
    if format.endswith("Letter") and 0 < number < 100:
        spelt = chr(97 + (number - 1) % 26) * ((number + 25) // 26)
    elif format.endswith("Roman") and 0 < number < 40:
        spelt = "x" * (number // 10) + _ROMAN[number % 10]
    else:
        return str(number)
    return spelt.upper() if format.startswith("upper") else spelt

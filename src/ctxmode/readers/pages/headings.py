"""Recognises the headings of Markdown, AsciiDoc, reStructuredText and plain text."""

import re
from typing import NamedTuple

from ctxmode.text.regexes import lazy_regex

MARKDOWN_HEADING = lazy_regex(r" {0,3}(?P<marks>#{1,6})[ \t]+(?P<name>\S.*)")
ASCIIDOC_HEADING = lazy_regex(r"(?P<marks>={1,6}) (?P<name>\S.*)")
UNDERLINE = lazy_regex(r"""(?=...|==|--)(?P<mark>[=~^*#"+-])(?P=mark)*\s*""")
_MARKDOWN_UNDERLINES = "=-"
_SHORTEST_UNDERLINE = 3
_NEVER_UNDERLINED = lazy_regex(r"[\s|<>]|[-*+] |```|~~~")
_DECORATION = lazy_regex(
    r"""
      (?P<code> `[^`]*` )  # stays as it is
    | \s\#+\s*$ | \{\#.*\} | <[^<>]*>  # closing marks, an id, a tag
    """,
    re.VERBOSE,
)
_LINK = lazy_regex(r"\[(?P<words>[^\[\]]*)\]\([^()]*\)")
_LONGEST_HEADING = 300  # characters, as is the next
_LONGEST_PLAIN_HEADING = 70

# These are slow to compile, so they stay strings until `re` needs them.
NUMERAL = "[0-9０-９一二三四五六七八九十百千零〇两兩]{1,8}"
_PART = rf"第{NUMERAL}(?:部分|[编編篇卷部])|(?:PART|Part|BOOK|Book) (?:[IVXL]+|\d+)\b"
_CHAPTER = rf"第{NUMERAL}[章回]|附[录錄则則]|(?:CHAPTER|Chapter) (?:[IVXLC]+|\d+)\b|Appendix [A-Z]\b"
_SECTION = rf"第{NUMERAL}[节節]"
_POINT = "[一二三四五六七八九十]{1,3}、"
_SUBPOINT = r"[（(][一二三四五六七八九十]{1,3}[）)]"
_TWO_NUMBERS = r"\d{1,2}\.\d{1,2}\.?\s+(?=[^\W\da-z])"
_THREE_NUMBERS = r"\d{1,2}\.\d{1,2}\.\d{1,2}\.?\s+(?=[^\W\da-z])"
_NO_SENTENCE = r"(?!.*(?:[。；，…]|\.\.\.|[,;]$))"
_PLAIN_LEVELS = (_PART, _CHAPTER, _SECTION, _POINT, _SUBPOINT, _TWO_NUMBERS, _THREE_NUMBERS)
_PLAIN_HEADING = "(?:" + "|".join(f"({start})" for start in _PLAIN_LEVELS) + ")" + _NO_SENTENCE
_SECTION_LEVEL = _PLAIN_LEVELS.index(_SECTION) + 1
_MARKED_LEVELS = 6
CHAPTER_START = rf"\s*(?:{_CHAPTER}|{_POINT})"


class Heading(NamedTuple):
    """A heading, and how many lines it takes."""

    level: int
    name: str
    lines: int = 1


class HeadingFinder:
    """Finds one document's headings, in order."""

    def __init__(self, marked: re.Pattern[str] | None) -> None:
        """`marked` is how the document marks a heading, if it does."""
        self._marked = marked
        self._underlines: list[str] = []  # in reStructuredText, their first use gives their level

    def find(self, line: str, following: str) -> Heading | None:
        if len(line) > _LONGEST_HEADING:
            return None
        match = self._marked and self._marked.match(line)
        if match:
            name = _DECORATION.sub(r"\g<code>", match["name"])
            name = _LINK.sub(r"\g<words>", name)
            return Heading(len(match["marks"]), name.strip("* "))
        level = self._underlined_level(line, following)
        if level:
            return Heading(level, line, lines=2)
        level = plain_level(line)
        if level and (level <= _SECTION_LEVEL or not self._marked):
            return Heading(_MARKED_LEVELS + level, line)
        return None

    def _underlined_level(self, line: str, following: str) -> int:
        underline = UNDERLINE.fullmatch(following)
        if not underline or self._marked is ASCIIDOC_HEADING:
            return 0
        if _NEVER_UNDERLINED.match(line) or UNDERLINE.fullmatch(line):
            return 0
        mark = underline["mark"]
        if self._marked:
            return _MARKDOWN_UNDERLINES.find(mark) + 1
        if len(following.rstrip()) < min(len(line), _SHORTEST_UNDERLINE):
            return 0
        if mark not in self._underlines:
            self._underlines.append(mark)
        return self._underlines.index(mark) + 1


def plain_level(line: str) -> int:
    """The level of a heading that only its number shows, such as `第三章` or `2.1 Title`, or else 0."""
    if len(line) > _LONGEST_PLAIN_HEADING:
        return 0
    match = re.match(_PLAIN_HEADING, line.strip())
    return (match.lastindex or 0) if match else 0

"""Markdown and plain prose: headings, and the paragraphs, code and table rows under them."""

import re

from ctxmode.readers.chunks import CHUNK_SIZE, Chunker
from ctxmode.readers.documents import FORMATS
from ctxmode.readers.pages.headings import (
    ASCIIDOC_HEADING,
    CHAPTER_START,
    MARKDOWN_HEADING,
    NUMERAL,
    UNDERLINE,
    Heading,
    HeadingFinder,
    plain_level,
)
from ctxmode.readers.pages.outline import Outline
from ctxmode.readers.reading import Reading
from ctxmode.readers.records import WHOLE_RECORD, fields_of
from ctxmode.readers.signs import extension, is_log_like, sample, share
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

# Telling prose from other text.
_SEARCHED_FOR_COLOUR = 20_000  # bytes
_PROMPT_LINES = 3
_OPENING_LINES = 15
_MARKDOWN_OPENING = lazy_regex("#+ |---$")
_TOP_HEADING = lazy_regex(r"#{1,4} \w")
_MARKUP = lazy_regex(r"#{2,4} \w|```|.*\]\(|\s*[-*] .*(?:\*\*|`)")
_LEAST_MARKUP_SHARE = 0.05  # of the lines
_FEWEST_HEADINGS = 2
_SENTENCE = lazy_regex(
    r"""
    .*? (?: [^\W\d_]{2} [，。；？！]   # Chinese words and their punctuation
          | (?: \ [a-z']{1,15} ,? ){6}  # six English words in a row
    )""",
    re.VERBOSE,
)
_LEAST_SENTENCE_SHARE = 0.65  # of the characters
_LINE_START = 12  # characters
_NUMBER = lazy_regex(r"\d+")
_LEAST_DISTINCT_SHARE = 0.5  # of the lines' starts

_FENCE = lazy_regex(
    r"""
    (?P<indent> \s*+ (?: (?:[-*+]|\d+[.)]) \ + )? )  # it may open a list item
    (?P<mark> `{3,}+ (?!.*`) | ~{3,} | <!-- | <(?:pre|script|style)\b )
    """,
    re.VERBOSE,
)
_CODE_INDENT = 4
_LONGEST_CODE = 2 * CHUNK_SIZE
_LONGEST_EMBEDDED = 200  # lines of front matter, a comment or a script
_CLAUSE = rf"\s*(?:第{NUMERAL}[条條]|[-*+] |\d+[.)、] ?)"
_SENTENCE_ENDS = ("。", "！", "？", "”", ".")
_CHINESE_CHUNK_SIZE = CHUNK_SIZE // 3
_TARGET = r"[(\[] [^)\]]* [)\]]"  # an address, or a reference to one
_ONLY_IMAGES_AND_TAGS = lazy_regex(
    rf"(?: \s* \[? !\[[^\]]*\] {_TARGET} (?: \] {_TARGET} )? | \s* <[^<>]*> )+ \s*", re.VERBOSE
)
_LONGEST_BADGES = 5000  # characters
_FRONT_MATTER_WEIGHT = 1.0
_BOILERPLATE_WEIGHT = 0.001

_TABLE_RULE = lazy_regex(r"(?=.*\|)(?=.*-)[\s|:-]+")
_CELL_BORDER = lazy_regex(r"(?<!\\)\|")
_LONGEST_PASSAGE_TABLE = 30  # rows
_HEADER_DIVISOR = 100  # a header comes with its rows, and hardly ever alone
_FIRST_ROW_DIVISOR = 1.2
_ROWS_PER_DIVISOR = 4

_PAGE = lazy_regex(r"## (?P<name>Page \d+)")
_PAGE_REFERENCE = lazy_regex(r"[^#]\S* .{0,80}\S[ .]\d+$")  # in a table of contents or a running head
_PAGE_LEVEL = 20  # below every heading, as chapters run across pages


def is_prose(source: Source) -> bool:
    """Whether text without a telling name is Markdown, or mostly sentences that do not repeat."""
    lines = sample(source)
    has_colour = b"\x1b[" in source.content[:_SEARCHED_FOR_COLOUR]
    has_prompt = any(line.startswith("$ ") for line in lines[:_PROMPT_LINES])
    if source.metadata.exit_code or has_colour or has_prompt or is_log_like(lines):
        return False
    chapters = {line for line in lines if re.match(CHAPTER_START, line)}
    return len(chapters) >= _FEWEST_HEADINGS or _is_markdown(lines) or _is_sentences(lines)


def _is_markdown(lines: list[str]) -> bool:
    return (
        sum(1 for line in lines if _TOP_HEADING.match(line)) >= _FEWEST_HEADINGS
        and share(_MARKUP, lines) > _LEAST_MARKUP_SHARE
        and any(map(_MARKDOWN_OPENING.match, lines[:_OPENING_LINES]))
    )


def _is_sentences(lines: list[str]) -> bool:
    in_sentences = sum(len(line) for line in lines if _SENTENCE.match(line))
    if in_sentences <= _LEAST_SENTENCE_SHARE * sum(map(len, lines)):
        return False
    # Lines that differ only in a counter are a program's, though each is a sentence.
    starts = {_NUMBER.sub("", line)[:_LINE_START] for line in lines}
    return len(starts) >= _LEAST_DISTINCT_SHARE * len(lines)


def read_prose(source: Source, with_fields: bool) -> Reading:
    """Any text can be read as prose."""
    return _ProseReader(source, with_fields).read()


class _ProseReader:
    """Reads block after block. Each `_take` method gets a block's first line, and returns the next's."""

    def __init__(self, source: Source, with_fields: bool) -> None:
        self._source = source
        self._lines = list(source.lines)
        self._with_fields = with_fields
        self._chunker = Chunker(source)
        self._outline = Outline()
        self._is_pdf = source.metadata.encoding == "pdf"
        marked = _heading_pattern(source, self._is_pdf)
        self._is_markdown = marked is MARKDOWN_HEADING and not self._is_pdf
        self._headings = HeadingFinder(marked)

    def read(self) -> Reading:
        index = _front_matter_end(self._lines)
        self._chunker.take_lines(index, _FRONT_MATTER_WEIGHT)
        while index < len(self._lines):
            index = self._take_block(index)
        self._chunker.take(len(self._source.text), _BOILERPLATE_WEIGHT)

        name = "Markdown" if self._is_markdown else "text"
        if self._source.metadata.encoding in FORMATS:
            name = self._source.metadata.encoding
        format = "markdown" if self._is_markdown else "prose"
        return Reading(format, self._chunker.units, self._outline.summary(name))

    def _take_block(self, start: int) -> int:
        lines = self._lines
        line = lines[start]
        if not line.strip():
            return start + 1
        heading = self._heading(line, following=lines[start + 1] if start + 1 < len(lines) else "")
        if heading:
            end = _after_blanks(lines, start + heading.lines)
            place = self._outline.enter(heading.level, heading.name, len(self._chunker.units))
            self._chunker.take_lines(end, place.weight, title=place.title, parent=place.parent)
            return end
        if _starts_table(lines, start):
            return self._take_table(start)
        return self._take_text(start)

    def _heading(self, line: str, following: str) -> Heading | None:
        if self._is_pdf:
            page = _PAGE.fullmatch(line)
            if page:
                return Heading(_PAGE_LEVEL, page["name"])
            if _PAGE_REFERENCE.match(line):
                return None
        return self._headings.find(line, following)

    def _take_text(self, start: int) -> int:
        lines = self._lines
        fence = _FENCE.match(lines[start])
        end = _fence_end(lines, start, fence) if fence else _paragraph_end(lines, start)
        end = _after_blanks(lines, end)
        if lines[start][0] in "[!<" and _are_badges(lines[start:end]):
            place = self._outline.place(_BOILERPLATE_WEIGHT)
        else:
            place = self._outline.next_block()
        longest = _LONGEST_CODE if fence else CHUNK_SIZE
        self._chunker.take_lines(end, place.weight, title=place.title, parent=place.parent, longest=longest)
        return end

    def _take_table(self, start: int) -> int:
        lines = self._lines
        take_lines = self._chunker.take_lines
        weight, title, parent = self._outline.next_block()
        first_row = start + 2
        header = take_lines(
            first_row, weight / _HEADER_DIVISOR, title=title, parent=parent, longest=WHOLE_RECORD
        )
        end = first_row
        while end < len(lines) and "|" in lines[end]:
            end += 1
        # A short table is one passage to a search, and the rows of a long one are records.
        with_fields = self._with_fields and end - first_row > _LONGEST_PASSAGE_TABLE
        names = _cells(lines[start])
        for row in range(first_row, end):
            fields = fields_of(zip(names, _cells(lines[row]), strict=False)) if with_fields else None
            last = _after_blanks(lines, end) if row + 1 == end else row + 1
            row_weight = weight / (_FIRST_ROW_DIVISOR + (row - first_row) / _ROWS_PER_DIVISOR)
            take_lines(last, row_weight, title=title, parent=header, fields=fields, longest=WHOLE_RECORD)
        return end


def _heading_pattern(source: Source, is_pdf: bool) -> re.Pattern[str] | None:
    dialect = extension(source)
    if dialect == "adoc":
        return ASCIIDOC_HEADING
    # In a PDF every page is marked, but only bookmarks make a top heading.
    marks = "^# " if is_pdf else "^#{1,6} "
    if dialect != "rst" and re.search(marks, source.text, re.MULTILINE):
        return MARKDOWN_HEADING
    return None


def _front_matter_end(lines: list[str]) -> int:
    if not lines or lines[0] not in ("---", "+++") or lines[0] not in lines[1:_LONGEST_EMBEDDED]:
        return 0
    starts_with_key = re.match(r"\w|# ", lines[1])
    return lines.index(lines[0], 1) + 1 if starts_with_key else 0


def _after_blanks(lines: list[str], index: int) -> int:
    while index < len(lines) and not lines[index].strip():
        index += 1
    return index


def _are_badges(lines: list[str]) -> bool:
    return bool(_ONLY_IMAGES_AND_TAGS.fullmatch(" ".join(lines)[:_LONGEST_BADGES]))


def _starts_table(lines: list[str], index: int) -> bool:
    return "|" in lines[index] and index + 1 < len(lines) and bool(_TABLE_RULE.fullmatch(lines[index + 1]))


def _fence_end(lines: list[str], start: int, fence: re.Match[str]) -> int:
    """Code, a comment or a script runs to its closing mark, blank lines and all."""
    mark = fence["mark"]
    if mark.startswith("<"):
        return _embedded_end(lines, start, closing="-->" if mark == "<!--" else f"</{mark[1:]}")
    fence_indent = len(fence["indent"].expandtabs(_CODE_INDENT))
    for index in range(start + 1, len(lines)):
        line = lines[index].expandtabs(_CODE_INDENT)
        indent = len(line) - len(line.lstrip())
        text = line.strip()
        if text.startswith(mark) and not text.strip(mark[0]) and indent < fence_indent + _CODE_INDENT:
            return index + 1
        leaves_list_item = fence_indent >= _CODE_INDENT and line and indent == 0 and not lines[index - 1]
        if leaves_list_item:
            return index
    return len(lines)


def _embedded_end(lines: list[str], start: int, closing: str) -> int:
    for index, line in enumerate(lines[start : start + _LONGEST_EMBEDDED], start):
        if closing in line:
            return index + 1
    return start + 1


def _paragraph_end(lines: list[str], start: int) -> int:
    """Long runs without a blank line, as Chinese text and lists have, end at a sentence or an item."""
    size = len(lines[start])
    for index in range(start + 1, len(lines)):
        line = lines[index]
        previous = lines[index - 1]
        if not line.strip() or MARKDOWN_HEADING.match(line) or _FENCE.match(line) or plain_level(line):
            return index
        if _starts_table(lines, index) or UNDERLINE.fullmatch(previous):
            return index
        size += len(line)
        is_long = size > (CHUNK_SIZE if line.isascii() else _CHINESE_CHUNK_SIZE)
        if is_long and (previous.endswith(_SENTENCE_ENDS) or re.match(_CLAUSE, line)):
            return index
    return len(lines)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _CELL_BORDER.split(line.strip().strip("|"))]

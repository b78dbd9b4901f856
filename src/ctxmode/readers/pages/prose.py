"""Markdown and plain prose: headings, and the paragraphs, code and table rows under them."""

import re

from ctxmode.readers.chunks import CHUNK_SIZE, Chunker
from ctxmode.readers.documents import FORMATS
from ctxmode.readers.pages.outline import Outline
from ctxmode.readers.reading import Reading
from ctxmode.readers.records import WHOLE_RECORD, fields_of
from ctxmode.readers.signs import extension, is_log_like, sample, share
from ctxmode.text.source import Source

_ATX = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FENCE = re.compile(r"(\s*+(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}+(?!.*`)|~{3,}|<!--|<(?:pre|script|style)\b)")
_UNDERLINE = re.compile(r"""(?=...|==|--)([=~^*#"+-])\1*\s*""")
_ASCIIDOC = re.compile(r"(={1,6}) (\S.*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_NUMERAL = "[0-9０-９一二三四五六七八九十百千零〇两兩]{1,8}"
_PLAIN_HEADINGS = (
    rf"第{_NUMERAL}(?:部分|[编編篇卷部])|(?:PART|Part|BOOK|Book) (?:[IVXL]+|\d+)\b",
    rf"第{_NUMERAL}[章回]|附[录錄则則]|(?:CHAPTER|Chapter) (?:[IVXLC]+|\d+)\b|Appendix [A-Z]\b",
    rf"第{_NUMERAL}[节節]",
    "[一二三四五六七八九十]{1,3}、",
    r"[（(][一二三四五六七八九十]{1,3}[）)]",
    r"\d{1,2}\.\d{1,2}\.?\s+(?=[^\W\da-z])",
    r"\d{1,2}\.\d{1,2}\.\d{1,2}\.?\s+(?=[^\W\da-z])",
)
# The Chinese patterns are slow to compile, so they wait until prose is read.
_PLAIN_HEADING = (
    "(?:" + "|".join(f"({start})" for start in _PLAIN_HEADINGS) + r")(?!.*(?:[。；，…]|\.\.\.|[,;]$))"
)
_PAGE_REFERENCE = re.compile(r"[^#]\S* .{0,80}\S[ .]\d+$")  # in a table of contents or a running head
_PAGE_LEVEL = 20  # below every heading, as chapters run across pages
_CHAPTER = re.compile(rf"\s*(?:{_PLAIN_HEADINGS[1]}|{_PLAIN_HEADINGS[3]})")
_CLAUSE = rf"\s*(?:第{_NUMERAL}[条條]|[-*+] |\d+[.)、] ?)"
_BADGES = re.compile(r"(?:\s*\[?!\[[^\]]*\][(\[][^)\]]*[)\]](?:\][(\[][^)\]]*[)\]])?|\s*<[^<>]*>)+\s*")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_SENTENCE = re.compile(r".*?(?:[^\W\d_]{2}[，。；？！]|(?: [a-z']{1,15},?){6})")
_MARKUP = re.compile(r"#{2,4} \w|```|.*\]\(|\s*[-*] .*(?:\*\*|`)")


def is_prose(source: Source) -> bool:
    """Whether text without a telling name is Markdown, or mostly sentences that do not repeat."""
    lines = sample(source)
    is_terminal = b"\x1b[" in source.content[:20_000] or any(line.startswith("$ ") for line in lines[:3])
    if source.metadata.exit_code or is_terminal or is_log_like(lines):
        return False
    headings = sum(bool(re.match(r"#{1,4} \w", line)) for line in lines)
    if (
        headings >= 2
        and share(_MARKUP, lines) > 0.05
        and any(re.match("#+ |---$", one) for one in lines[:15])
    ):
        return True
    if len({line for line in lines if _CHAPTER.match(line)}) >= 2:
        return True
    worded = sum(len(line) for line in lines if _SENTENCE.match(line))
    return worded > 0.65 * sum(map(len, lines)) and len({line[:12] for line in lines}) * 2 >= len(lines)


def read_prose(source: Source, with_fields: bool) -> Reading:
    lines, chunker, outline = source.lines, Chunker(source), Outline()
    is_paged = source.metadata.encoding == "pdf"
    dialect = extension(source)
    # In a PDF every page is marked, but only bookmarks make a top heading.
    has_marks = dialect not in ("rst", "adoc") and re.search(
        "(?m)^# " if is_paged else "(?m)^#{1,6} ", source.text
    )
    is_markdown = bool(has_marks) and not is_paged
    marked = _ASCIIDOC if dialect == "adoc" else _ATX if has_marks else None
    underlines: list[str] = []
    at = _front_matter(lines)
    chunker.take_lines(at, 1.0)
    while at < len(lines):
        line, start = lines[at], at
        following = lines[at + 1] if at + 1 < len(lines) else ""
        if not line.strip():
            at += 1
            continue
        if page := is_paged and re.fullmatch(r"## (Page \d+)", line):
            at = _after_blanks(lines, at + 1)
            chunker.take_lines(at, *outline.enter(_PAGE_LEVEL, page[1], len(chunker.units)))
        elif heading := not (is_paged and _PAGE_REFERENCE.match(line)) and _heading(
            line, following, marked, underlines
        ):
            level, name, size = heading
            at = _after_blanks(lines, at + size)
            chunker.take_lines(at, *outline.enter(level, name, len(chunker.units)))
        elif "|" in line and _TABLE_RULE.fullmatch(following):
            at = _table(lines, at, chunker, outline, with_fields)
        else:
            fence = _FENCE.match(line)
            at = _after_blanks(lines, _fence_end(lines, at, fence) if fence else _paragraph_end(lines, at))
            is_boilerplate = line[0] in "[!<" and _BADGES.fullmatch(" ".join(lines[start:at])[:5000])
            weight = 0.001 if is_boilerplate else outline.next_weight()
            chunker.take_lines(
                at, weight, outline.title, outline.parent, longest=2 * CHUNK_SIZE if fence else CHUNK_SIZE
            )
    chunker.take(len(source.text), 0.001)
    kind = source.metadata.encoding if source.metadata.encoding in FORMATS else ""
    summary = outline.summary(kind or ("Markdown" if is_markdown else "text"))
    return Reading("markdown" if is_markdown else "prose", chunker.units, summary)


def _front_matter(lines: list[str]) -> int:
    is_there = lines[:1] in (["---"], ["+++"]) and lines[0] in lines[1:200] and re.match(r"\w|# ", lines[1])
    return lines.index(lines[0], 1) + 1 if is_there else 0


def _heading(
    line: str, following: str, marked: re.Pattern[str] | None, underlines: list[str]
) -> tuple[int, str, int] | None:
    """Its level, its text and how many lines it takes. `marked` is how this dialect marks one, if it does."""
    if len(line) > 300:
        return None
    if found := marked and marked.match(line):
        name = _LINK.sub(r"\1", re.sub(r"(`[^`]*`)|\s#+\s*$|\{#.*\}|<[^<>]*>", r"\1", found[2]))
        return len(found[1]), name.strip("* "), 1
    rule = _UNDERLINE.fullmatch(following)
    if rule and marked is not _ASCIIDOC and _is_underlined(line, rule[0].rstrip(), bool(marked)):
        underlines += [] if rule[1] in underlines else [rule[1]]
        return ("=-".index(rule[1]) if marked else underlines.index(rule[1])) + 1, line, 2
    level = _plain_level(line)
    return (6 + level, line, 1) if level and (level <= 3 or not marked) else None


def _is_underlined(line: str, rule: str, is_markdown: bool) -> bool:
    is_rule = rule[0] in "=-" if is_markdown else len(rule) >= min(len(line), 3)
    return is_rule and not (re.match(r"[\s|<>]|[-*+] |```|~~~", line) or _UNDERLINE.fullmatch(line))


def _plain_level(line: str) -> int:
    found = len(line) <= 70 and re.match(_PLAIN_HEADING, line.strip())
    return found.lastindex or 0 if found else 0


def _after_blanks(lines: list[str], at: int) -> int:
    while at < len(lines) and not lines[at].strip():
        at += 1
    return at


def _fence_end(lines: list[str], at: int, fence: re.Match[str]) -> int:
    """Code, a comment or a script runs to its closing mark, blank lines and all."""
    mark, indent = fence[2], len(fence[1].expandtabs(4))
    if mark[0] == "<":
        closing = "-->" if mark == "<!--" else f"</{mark[1:]}"
        return next((end for end, line in enumerate(lines[at : at + 200], at) if closing in line), at) + 1
    for end in range(at + 1, len(lines)):
        line = lines[end].expandtabs(4)
        depth = len(line) - len(line.lstrip())
        if line.strip().startswith(mark) and not line.strip().strip(mark[0]) and depth < indent + 4:
            return end + 1
        if indent > 3 and depth == 0 and line and not lines[end - 1]:  # its list item has ended
            return end
    return len(lines)


def _paragraph_end(lines: list[str], at: int) -> int:
    """Long runs without a blank line, as Chinese text and lists have, end at a sentence or an item."""
    size = len(lines[at])
    for end in range(at + 1, len(lines)):
        line = lines[end]
        if not line.strip() or _ATX.match(line) or _FENCE.match(line) or _plain_level(line):
            return end
        if "|" in line and end + 1 < len(lines) and _TABLE_RULE.fullmatch(lines[end + 1]):
            return end
        ends_sentence = lines[end - 1].endswith(("。", "！", "？", "”", "."))
        is_long = size + len(line) > (CHUNK_SIZE if line.isascii() else CHUNK_SIZE // 3)
        if (is_long and (ends_sentence or re.match(_CLAUSE, line))) or _UNDERLINE.fullmatch(lines[end - 1]):
            return end
        size += len(line)
    return len(lines)


def _table(lines: list[str], at: int, chunker: Chunker, outline: Outline, with_fields: bool) -> int:
    names, weight = _cells(lines[at]), outline.next_weight()
    header = chunker.take_lines(at + 2, weight / 100, outline.title, outline.parent, longest=WHOLE_RECORD)
    end = at = at + 2
    while end < len(lines) and "|" in lines[end]:
        end += 1
    # A short table is one passage to a search, and the rows of a long one are records.
    with_fields = with_fields and end - at > 30
    for row in range(at, end):
        fields = fields_of(zip(names, _cells(lines[row]), strict=False)) if with_fields else None
        last = _after_blanks(lines, end) if row + 1 == end else row + 1
        chunker.take_lines(
            last, weight / (1.2 + (row - at) / 4), outline.title, header, "", fields, WHOLE_RECORD
        )
    return end


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]

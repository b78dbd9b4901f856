"""The text of a PDF, page by page."""

import re
import threading
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any
from unicodedata import normalize

from ctxmode.errors import MissingExtra, TooLarge, Unreadable
from ctxmode.readers.markdown import no_heading

MAX_PAGES = 5000
PDFIUM = threading.Lock()
"""PDFium is not safe for threads: hold this around every use of it."""
_MOST_TEXT = 64 << 20  # characters
_MOST_EMPTY_SHARE = 0.2  # of the pages, above which a first line speaks for them all
_NOT_READ = "Scans and images are not read."

# Fonts share one shape between a character and its radical, and many PDFs name the radical.
_RADICALS = str.maketrans(
    "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳⼾",
    "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟户",
)
_RADICAL_OR_LIGATURE = re.compile("[\u2e80-\u2fd5\ufb00-\ufb06]")
_SOFT_HYPHEN = re.compile("[\ufffe\x02]")  # as PDFium gives it

_MOST_BOOKMARKS = 10 * MAX_PAGES
_DEEPEST_HEADING = 6
_PAGE_BOOKMARK = re.compile(r"(Page\d+)?")
_HEADING_NUMBER = re.compile(r"(?:Appendix[A-Z]|[A-Z](?=\.))?[\d.]*|第.{1,5}[章节節]")

_CHINESE_COMMA = "，"
_CLAUSE_START = re.compile("第.{1,5}[章节節条條]|.{1,3}、")
_LINK_ADDRESS = re.compile(r"\]\([^()]*\)")
_NARROWEST_FULL_LINE = 30  # columns, of which a Chinese character takes two
_FULL_LINE_SHARE = 0.85  # of the widest
_COMMA_WITHIN = 200  # characters
_CHARACTERS_PER_SPACE = 8  # a table's row has fewer

_FEWEST_LINES = 4  # on a page that may have a running head
_FEWEST_REPEATS = 4
_LEAST_REPEAT_SHARE = 0.6  # of the pages


def pdf_text(content: bytes) -> str:
    """Each page's lines under `## Page N`.

    Raises:
        Unreadable: The PDF is damaged, or needs a password.
        TooLarge: It has too many pages, or too much text.
        MissingExtra: The `documents` extra is not installed.
    """
    pages = _read_pages(content)
    lines = []
    empty = pages.count([])
    is_scanned = empty > _MOST_EMPTY_SHARE * len(pages)
    if is_scanned:
        lines += [f"[No text on {empty:,} of {len(pages):,} pages. {_NOT_READ}]", ""]
    _drop_running_lines(pages, edge=0)
    _drop_running_lines(pages, edge=-1)
    for number, page in enumerate(pages, 1):
        lines += [f"## Page {number}", ""]
        if page:
            lines += [*_unwrapped(page), ""]
        elif not is_scanned:
            lines += [f"[No text on this page. {_NOT_READ}]", ""]
    return "".join(f"{line}\n" for line in lines)


def _read_pages(content: bytes) -> list[list[str]]:
    try:
        import pypdfium2
    except ImportError:
        raise MissingExtra("Reading a PDF", "documents") from None
    from ctxmode.readers.documents.pdf_page import page_text

    try:
        with PDFIUM, pypdfium2.PdfDocument(content) as document:
            count = len(document)
            if count > MAX_PAGES:
                raise TooLarge(f"The PDF has {count:,} pages, and the limit is {MAX_PAGES:,}. Split it.")
            document.init_forms()
            pages = []
            size = 0
            for number in range(count):
                text = page_text(document, number)
                size += len(text)
                if size > _MOST_TEXT:
                    raise TooLarge(f"The PDF holds more than {_MOST_TEXT >> 20} MB of text. Split it.")
                pages.append(_lines(text))
            with suppress(UnicodeError):  # a damaged bookmark spoils no text
                _mark_headings(document, pages)
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged or cut short"
        raise Unreadable(f"The PDF {cause}. Save a readable copy of it.") from None
    return pages


def _lines(text: str) -> list[str]:
    text = _SOFT_HYPHEN.sub("", text)
    text = _RADICAL_OR_LIGATURE.sub(lambda match: normalize("NFKC", match[0].translate(_RADICALS)), text)
    return no_heading("\n".join(text.strip().splitlines())).splitlines()


def _mark_headings(document: Any, pages: list[list[str]]) -> None:
    """A line is a heading when a bookmark to its page has its words, with or without its number."""
    for bookmark in islice(document.get_toc(), _MOST_BOOKMARKS):
        destination = bookmark.get_dest()
        title = _without_spaces(bookmark.get_title())
        if not destination or _PAGE_BOOKMARK.fullmatch(title):
            continue
        number = destination.get_index()
        if number is None or number >= len(pages):
            continue
        marks = "#" * min(bookmark.level + 1, _DEEPEST_HEADING)
        for index, line in enumerate(pages[number]):
            words = _without_spaces(line)
            if words.endswith(title) and _HEADING_NUMBER.fullmatch(words.removesuffix(title)):
                pages[number][index] = f"{marks} {line}"
                break


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _unwrapped(lines: list[str]) -> list[str]:
    """Chinese wraps inside words, which no search would then find: a full line is joined to the next."""
    if not any(_CHINESE_COMMA in line for line in lines):
        return lines
    widths = [len(_LINK_ADDRESS.sub("", line).encode("gb18030", "replace")) for line in lines]
    full_width = max(_NARROWEST_FULL_LINE, _FULL_LINE_SHARE * max(widths))
    joined: list[str] = []
    runs_on = False
    for line, width in zip(lines, widths, strict=True):
        if runs_on and _is_chinese(line[:1]) and not _CLAUSE_START.match(line):
            joined[-1] += line
        else:
            joined.append(line)
        has_comma = _CHINESE_COMMA in joined[-1][-_COMMA_WITHIN:]
        is_prose = has_comma and line.count(" ") * _CHARACTERS_PER_SPACE < len(line)
        runs_on = width >= full_width and is_prose and _is_chinese(line[-1:])
    return joined


def _is_chinese(character: str) -> bool:
    return "一" <= character <= "鿿"


def _drop_running_lines(pages: list[list[str]], edge: int) -> None:
    """Drop the first or last line where most pages repeat it, page numbers aside. The first one stays."""
    edge_lines = {}
    for number, page in enumerate(pages, 1):
        if len(page) >= _FEWEST_LINES:
            edge_lines[number] = re.sub(rf"(?<!\d){number}(?!\d)", "#", page[edge], count=1)
    if not edge_lines:
        return
    running, count = Counter(edge_lines.values()).most_common(1)[0]
    if count < max(_FEWEST_REPEATS, _LEAST_REPEAT_SHARE * len(pages)):
        return
    numbers = [number for number, line in edge_lines.items() if line == running]
    for number in numbers[1:]:
        del pages[number - 1][edge]

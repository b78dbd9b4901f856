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
# Fonts share one shape between a character and its radical, and many PDFs name the radical.
_RADICALS = str.maketrans(
    "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳⼾",
    "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟户",
)
_STAND_IN = re.compile("[\u2e80-\u2fd5\ufb00-\ufb06]")
_NUMBER = re.compile(r"(?:Appendix[A-Z]|[A-Z](?=\.))?[\d.]*|第.{1,5}[章节節]")
_HYPHENATED = re.compile("[\ufffe\x02]")


def pdf_text(content: bytes) -> str:
    try:
        import pypdfium2
    except ImportError:
        raise MissingExtra("Reading a PDF", "documents") from None
    try:
        with PDFIUM, pypdfium2.PdfDocument(content) as document:
            if len(document) > MAX_PAGES:
                raise TooLarge(
                    f"The PDF has {len(document):,} pages, and the limit is {MAX_PAGES:,}. Split it."
                )
            document.init_forms()
            pages = [_lines(document, number) for number in range(len(document))]
            with suppress(UnicodeError):  # a damaged bookmark spoils no text
                _mark_headings(document, pages)
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged or cut short"
        raise Unreadable(f"The PDF {cause}. Save a readable copy of it.") from None
    empty = pages.count([])
    note = f"[No text on {empty:,} of {len(pages):,} pages. Scans and images are not read.]\n\n"
    return note * (empty * 5 > len(pages)) + "".join(
        f"## Page {number}\n\n" + "".join(f"{line}\n" for line in _unwrapped(page)) + "\n" * bool(page)
        for number, page in enumerate(_without_running_heads(pages), 1)
    )


def _lines(document: Any, number: int) -> list[str]:
    page = document[number]
    if document.formenv:  # what was typed into a form is no text of the page until it is flattened
        page.flatten()
        page.close()
        page = document[number]
    text = _HYPHENATED.sub("", page.get_textpage().get_text_range())
    page.close()
    text = _STAND_IN.sub(lambda found: normalize("NFKC", found[0].translate(_RADICALS)), text)
    return no_heading("\n".join(text.strip().splitlines())).splitlines()


def _mark_headings(document: Any, pages: list[list[str]]) -> None:
    """A line is a heading when a bookmark to its page has its words, with or without its number."""
    for bookmark in islice(document.get_toc(), 10 * MAX_PAGES):
        place, title = bookmark.get_dest(), "".join(bookmark.get_title().split())
        number = place.get_index() if place and not re.fullmatch(r"(Page\d+)?", title) else None
        lines = pages[number] if number is not None and number < len(pages) else []
        for at, line in enumerate(lines):
            if (words := "".join(line.split())).endswith(title) and _NUMBER.fullmatch(words[: -len(title)]):
                lines[at] = f"{'#' * min(bookmark.level + 1, 6)} {line}"
                break


def _unwrapped(lines: list[str]) -> list[str]:
    """Chinese wraps inside words, which no search would then find: a full line is joined to the next."""
    if not any("，" in line for line in lines):
        return lines
    widths = [len(line.encode("gb18030", "replace")) for line in lines]
    full, joined, is_open = max(30, 0.85 * max(widths, default=0)), list[str](), False
    for line, width in zip(lines, widths, strict=True):
        if is_open and "一" <= line[:1] <= "鿿" and not re.match("第.{1,5}[章节節条條]|.{1,3}、", line):
            joined[-1] += line
        else:
            joined.append(line)
        is_prose = "，" in joined[-1][-200:] and line.count(" ") * 8 < len(line)
        is_open = width >= full and is_prose and "一" <= line[-1] <= "鿿"
    return joined


def _without_running_heads(pages: list[list[str]]) -> list[list[str]]:
    """Drop a first or last line that most pages repeat, or that is the page's number. The first one stays."""
    for edge in (0, -1):
        heads = [_numberless(page[edge], n) if len(page) > 3 else "" for n, page in enumerate(pages, 1)]
        head, count = Counter(heads).most_common(1)[0] if heads else ("", 0)
        if head and count >= max(4, 0.6 * len(pages)):
            for page in [page for page, own in zip(pages, heads, strict=True) if own == head][1:]:
                del page[edge]
    return pages


def _numberless(line: str, page: int) -> str:
    return re.sub(rf"(?<!\d){page}(?!\d)", "#", line, count=1)

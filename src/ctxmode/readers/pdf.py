"""The text of a PDF, page by page."""

import re
import threading
from collections import Counter

from ctxmode.errors import MissingExtra, TooLarge, Unreadable

MAX_PAGES = 5000
PDFIUM = threading.Lock()
"""PDFium is not safe for threads: hold this around every use of it."""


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
            pages = []
            for page in document:
                pages.append(page.get_textpage().get_text_range())
                page.close()
    except pypdfium2.PdfiumError as error:
        cause = "needs a password" if "password" in str(error).lower() else "is damaged or cut short"
        raise Unreadable(f"The PDF {cause}. Save a readable copy of it.") from None
    # PDFium marks a word that is hyphenated across two lines.
    lines = [re.sub("[\ufffe\x02]", "", page).strip().splitlines() for page in pages]
    return "".join(
        f"## Page {number}\n\n" + "".join(f"{line}\n" for line in page) + "\n" * bool(page)
        for number, page in enumerate(_without_running_heads(lines), 1)
    )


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

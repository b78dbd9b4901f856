"""Scanned pages as text, offline, in Chinese and English."""

import io
import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from ctxmode.errors import MissingExtra, TooLarge, Unreadable
from ctxmode.readers.documents.pdf import PDFIUM

_MOST_PIXELS = 50_000_000
_LONGER_SIDE = 2000  # pixels: about 170 dpi for A4


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports its use to Microsoft
    try:
        from rapidocr import RapidOCR
    except ImportError:
        raise MissingExtra("Reading a scan", "ocr") from None
    return RapidOCR(params={"Global.log_level": "critical"})


def _recognise(image: Any) -> str:
    result = _engine()(image.convert("RGB"))
    return "\n".join(result.txts or ())


def read_image(content: bytes, most_pages: int) -> tuple[list[str], int]:
    """The text of its first pages, and how many it has."""
    _engine()  # names the missing extra before an import can fail
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(content))
        count = getattr(image, "n_frames", 1)
        pages = []
        for number in range(min(count, most_pages)):
            image.seek(number)
            if image.width * image.height > _MOST_PIXELS:
                raise TooLarge(f"The image has more than {_MOST_PIXELS:,} pixels.")
            pages.append(_recognise(image))
    except TooLarge:
        raise
    except Exception as error:  # each image codec has errors of its own
        raise Unreadable(f"The image cannot be read ({type(error).__name__}).") from None
    return pages, count


def read_pages(pdf: bytes, numbers: list[int]) -> Iterator[str]:
    """The text of a PDF's pages with these numbers, counted from 0."""
    _engine()  # names the missing extra before an import can fail
    import pypdfium2

    for number in numbers:
        with PDFIUM, pypdfium2.PdfDocument(pdf) as document:
            page = document[number]
            scale = _LONGER_SIDE / max(*page.get_size(), 1)
            image = page.render(scale=scale).to_pil().copy()
        yield _recognise(image)

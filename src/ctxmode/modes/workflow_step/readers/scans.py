"""Scanned pages as text, offline, in Chinese and English."""

import io
import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from ctxmode.errors import MissingExtra, TooLarge, Unreadable
from ctxmode.readers.pdf import PDFIUM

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


def _read(image: Any) -> str:
    return "\n".join(_engine()(image.convert("RGB")).txts or ())


def read_image(content: bytes, most: int) -> tuple[list[str], int]:
    """The text of its first pages, and how many it has."""
    _engine()
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(content))
        count, pages = getattr(image, "n_frames", 1), []
        for number in range(min(count, most)):
            image.seek(number)
            if image.width * image.height > _MOST_PIXELS:
                raise TooLarge(f"The image has more than {_MOST_PIXELS:,} pixels.")
            pages.append(_read(image))
    except TooLarge:
        raise
    except Exception as error:  # each image codec has errors of its own
        raise Unreadable(f"The image cannot be read ({type(error).__name__}).") from None
    return pages, count


def read_pages(pdf: bytes, numbers: list[int]) -> Iterator[str]:
    _engine()
    import pypdfium2

    for number in numbers:
        with PDFIUM, pypdfium2.PdfDocument(pdf) as document:
            page = document[number]
            image = page.render(scale=_LONGER_SIDE / max(*page.get_size(), 1)).to_pil().copy()
        yield _read(image)

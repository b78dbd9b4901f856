"""Estimates what images and files cost, which only a provider can count."""

import re
import struct
import zlib
from base64 import b64decode
from contextlib import suppress
from math import ceil
from typing import NamedTuple

from ctxmode.chat.formats.messages import Counter
from ctxmode.errors import CtxmodeError

UNKNOWN_TOKENS = 1600  # for an image or a file that is not in the message, or cannot be read
_LOW_DETAIL_TOKENS = 85
_PAGE_IMAGE_TOKENS = 1600  # a provider shows the model a picture of each page, beside its text
_PAGE_TEXT_TOKENS = 1400  # of a dense page, for when its text cannot be read
_CHARACTERS_A_TOKEN = 40  # of any other file, in base64
_HEADER_CHARACTERS = 1 << 19  # of base64; a camera writes its own data before a JPEG's size
_JPEG_FRAME_MARKERS = (0xFFC0, 0xFFC1, 0xFFC2)
_WEBP_SIDE_BITS = 14
_PDF_IN_BASE64 = "JVBER"
_PDF_PAGE = re.compile(rb"/Type\s{0,4}/Page\b")
_PDF_OBJECT_STREAM = re.compile(rb"/ObjStm.{0,200}?stream\r?\n", re.DOTALL)
_LARGEST_OBJECT_STREAM = 1 << 20
_MOST_OBJECT_STREAMS = 200


class ImagePricing(NamedTuple):
    """A model covers an image with squares, and charges for each."""

    side: int
    """Of a square, in pixels."""
    tokens_each: float
    most_tokens: int
    """A larger image is scaled down to this."""
    base_tokens: int = 0


TILES = ImagePricing(side=512, tokens_each=170, most_tokens=1600, base_tokens=85)
_PATCHES = ImagePricing(side=28, tokens_each=1, most_tokens=4784)
_PRICING_BY_MODEL = (
    (re.compile(r"gpt-(?:5\.[5-9]|[6-9])"), ImagePricing(side=32, tokens_each=1.2, most_tokens=36_000)),
    (re.compile(r"gpt-(?:4|5(?!\.))|(?:^|/)o[1-9]\b"), TILES),
    (re.compile(r"claude-(?:3|[a-z]+-4[-.](?:[0-6]\b|\d{8}))"), _PATCHES._replace(most_tokens=1600)),
)


def image_pricing(model: str, format: str) -> ImagePricing:
    """How this model charges. With no model, the format stands for its provider's."""
    for names, pricing in _PRICING_BY_MODEL:
        if names.search(model):
            return pricing
    if model or format == "anthropic":
        return _PATCHES
    return TILES


def image_tokens(url: str, detail: str, pricing: ImagePricing) -> int:
    """The cost of an image at a `data:` URL, or a guess for any other."""
    if detail == "low":
        return _LOW_DETAIL_TOKENS
    start = url.find(",") + 1
    if not url[:start].endswith(";base64,"):
        return UNKNOWN_TOKENS
    try:
        width, height = _image_size(b64decode(url[start : start + _HEADER_CHARACTERS]))
    except (struct.error, ValueError):
        return UNKNOWN_TOKENS
    squares = ceil(width / pricing.side) * ceil(height / pricing.side)
    return min(pricing.base_tokens + ceil(squares * pricing.tokens_each), pricing.most_tokens)


def file_tokens(content: str, count: Counter) -> int:
    """The cost of a file, given as a URL or as base64."""
    header, _, encoded = content.rpartition(";base64,")
    with suppress(ValueError):
        if encoded.startswith(_PDF_IN_BASE64):
            return _pdf_tokens(b64decode(encoded), count)
        if header.startswith(("data:text/", "data:application/json")):
            return count(b64decode(encoded).decode("utf-8", "replace"))
    return max(UNKNOWN_TOKENS, len(content) // _CHARACTERS_A_TOKEN)


def _pdf_tokens(content: bytes, count: Counter) -> int:
    from ctxmode.readers.documents.pdf import pdf_text

    try:
        text = pdf_text(content)
    except CtxmodeError:  # such as when the `documents` extra is not installed
        return _count_pages(content) * (_PAGE_IMAGE_TOKENS + _PAGE_TEXT_TOKENS)
    pages = f"\n{text}".count("\n## Page ")
    return max(pages, 1) * _PAGE_IMAGE_TOKENS + count(text)


def _count_pages(content: bytes) -> int:
    """A PDF's page objects, which may be inside compressed streams."""
    pages = len(_PDF_PAGE.findall(content))
    streams = list(_PDF_OBJECT_STREAM.finditer(content))
    for stream in streams[:_MOST_OBJECT_STREAMS]:
        packed = content[stream.end() : stream.end() + _LARGEST_OBJECT_STREAM]
        with suppress(zlib.error):
            objects = zlib.decompressobj().decompress(packed, _LARGEST_OBJECT_STREAM)
            pages += len(_PDF_PAGE.findall(objects))
    return max(pages, 1)


def _image_size(data: bytes) -> tuple[int, ...]:
    """Width and height, from where each format's header has them."""
    if data.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", data, offset=16)
    if data.startswith(b"GIF8"):
        return struct.unpack_from("<HH", data, offset=6)
    if data.startswith(b"\xff\xd8"):
        return _jpeg_size(data)
    if data.startswith(b"WEBP", 8):
        return _webp_size(data)
    raise ValueError("not an image that providers take")


def _jpeg_size(data: bytes) -> tuple[int, int]:
    offset = 2
    while True:
        marker, length = struct.unpack_from(">HH", data, offset)
        if marker in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, offset + 5)
            return width, height
        offset += 2 + length


def _webp_size(data: bytes) -> tuple[int, int]:
    side_mask = (1 << _WEBP_SIDE_BITS) - 1
    variant = data[12:16]
    if variant == b"VP8X":  # extended
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    if variant == b"VP8L":  # lossless
        bits = int.from_bytes(data[21:25], "little")
        return (bits & side_mask) + 1, (bits >> _WEBP_SIDE_BITS & side_mask) + 1
    width, height = struct.unpack_from("<HH", data, offset=26)
    return width & side_mask, height & side_mask

"""An attachment's name, pages and text. Its bytes go no further."""

import base64
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from ctxmode.errors import CtxmodeError
from ctxmode.modes.workflow_step.readers.process import Attachment
from ctxmode.modes.workflow_step.readers.scans import read_image, read_pages
from ctxmode.readers.documents import extract
from ctxmode.text.decoding import decode

_MOST_SCANNED_PAGES = 20
_BYTES_KEYS = (
    "content",
    "data",
    "base64",
    "bytes",
    "content_base64",
    "contentBase64",
    "data_base64",
    "body",
    "file",
)
_BASE64 = re.compile(r"(?:data:[^,]{0,200};base64,)?([A-Za-z0-9+/_\r\n-]*+=*)\s*")
_IMAGES = {
    b"\x89PNG": "png",
    b"\xff\xd8\xff": "jpg",
    b"II*\0": "tif",
    b"MM\0*": "tif",
    b"GIF8": "gif",
    b"RIFF": "webp",
}
_PAGE = re.compile(r"^## Page \d+$", re.MULTILINE)


def read_attachment(given: Any, step: str = "") -> Attachment:
    if not isinstance(given, dict):
        given = {"content" if _is_inline(str(given)) else "url": str(given)}
    place = re.split("[?#]", str(given.get("url") or given.get("path") or "")[:500])[0].replace("\\", "/")
    place = "" if place.startswith("data:") else unquote(place.rpartition("/")[2])
    name = str(given.get("name") or given.get("filename") or place or "unnamed")
    text = next((given[key] for key in ("ocr_text", "text") if isinstance(given.get(key), str)), None)
    pages = str(given.get("page_count") or given.get("pages")).removesuffix(".0")
    kind = PurePosixPath(name).suffix[1:].lower() or str(given.get("type") or "").rpartition("/")[2]
    step = step or str(given.get("step") or given.get("step_id") or "")
    field, note = str(given.get("field") or ""), str(given.get("note") or "")
    count = int(pages) if re.fullmatch(r"[0-9]{1,9}", pages) else None
    found = Attachment(name, count, text, kind, step, field, note)
    if not text and (content := _content(given)):
        try:
            _read_into(found, content)
        except CtxmodeError as error:
            found.note = str(error)
    elif text is None:
        found.note = note or "Its content is not in the export."
    return found


def _is_inline(text: str) -> bool:
    return len(text) > 500 or text.startswith("data:")


def _content(given: dict[str, Any]) -> bytes:
    others = (value for value in given.values() if isinstance(value, str) and _is_inline(value))
    value = next(filter(None, (*map(given.get, _BYTES_KEYS), *others)), "")
    with suppress(ValueError, TypeError, KeyError):
        if not isinstance(value, str):
            return bytes(list(value["data"] if isinstance(value, dict) else value))  # a Node.js Buffer
        # A short word or number is valid base64 too, and is more likely to be the text itself.
        if (encoded := _BASE64.fullmatch(value)) and not value.isdigit():
            return base64.b64decode(encoded[1] + "==", altchars=b"-_")
    is_prose = isinstance(value, str) and not re.search(r"[A-Za-z0-9+/]{60}", value[:2000])
    return value.encode("utf-8", "replace") if is_prose else b"\0"


def _read_into(attachment: Attachment, content: bytes) -> None:
    if image := next((kind for magic, kind in _IMAGES.items() if content.startswith(magic)), ""):
        attachment.type, attachment.page_count = attachment.type or image, attachment.page_count or 1
        pages, attachment.page_count = read_image(content, _MOST_SCANNED_PAGES)
        attachment.ocr_text = "\n".join(pages)
        attachment.note = _unread(attachment.page_count)
    elif document := extract(content):
        attachment.ocr_text, attachment.type = document
        if attachment.type == "pdf":
            _read_pdf(attachment, content, [page.strip() for page in _PAGE.split(document[0])[1:]])
    else:
        text, encoding = decode(content)
        is_binary = encoding == "binary" or re.search(r"[\0-\x08]", text)
        if is_binary or content.startswith((b"%PDF", b"PK\x03\x04")):
            attachment.note = "It is not a document that can be read."
        else:
            attachment.ocr_text, attachment.page_count = text, attachment.page_count or text.count("\f") + 1


def _read_pdf(attachment: Attachment, content: bytes, pages: list[str]) -> None:
    attachment.page_count, attachment.ocr_text = len(pages), "\n\n".join(filter(None, pages))
    if scanned := [number for number, text in enumerate(pages) if not text]:
        for number, text in zip(scanned, read_pages(content, scanned[:_MOST_SCANNED_PAGES]), strict=False):
            pages[number] = text
        attachment.ocr_text, attachment.note = "\n\n".join(filter(None, pages)), _unread(len(scanned))


def _unread(scanned: int) -> str:
    note = f"Only {_MOST_SCANNED_PAGES} of {scanned} scanned pages were read."
    return note if scanned > _MOST_SCANNED_PAGES else ""

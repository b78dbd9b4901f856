"""An attachment's name, pages and text. Its bytes go no further."""

import base64
import re
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from ctxmode.errors import CtxmodeError
from ctxmode.modes.workflow_step.readers.ocr import read_image, read_pages
from ctxmode.modes.workflow_step.readers.process import Attachment
from ctxmode.readers.documents import extract
from ctxmode.text.decoding import decode

_MOST_SCANNED_PAGES = 20
_LONGEST_ADDRESS = 500  # characters: anything longer is the file itself
_SAMPLE_CHARACTERS = 2000
_UNREADABLE = b"\0"  # stands for content that is there and cannot be decoded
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
_IMAGE_MAGIC = {
    b"\x89PNG": "png",
    b"\xff\xd8\xff": "jpg",
    b"II*\0": "tif",
    b"MM\0*": "tif",
    b"GIF8": "gif",
    b"RIFF": "webp",
}
_PAGE_HEADING = re.compile(r"^## Page \d+$", re.MULTILINE)


def read_attachment(entry: Any, step: str = "") -> Attachment:
    """An attachment from its entry in an export: an object, an address or the content itself."""
    if not isinstance(entry, dict):
        key = "content" if _is_inline(str(entry)) else "url"
        entry = {key: str(entry)}
    name = str(entry.get("name") or entry.get("filename") or _name_in_address(entry) or "unnamed")
    media_subtype = str(entry.get("type") or "").rpartition("/")[2]
    texts = [entry[key] for key in ("ocr_text", "text") if isinstance(entry.get(key), str)]
    attachment = Attachment(
        name=name,
        page_count=_page_count(entry),
        ocr_text=texts[0] if texts else None,
        type=PurePosixPath(name).suffix[1:].lower() or media_subtype,
        step=step or str(entry.get("step") or entry.get("step_id") or ""),
        field=str(entry.get("field") or ""),
        note=str(entry.get("note") or ""),
    )
    if attachment.ocr_text:
        return attachment
    content = _content(entry)
    if content:
        try:
            _read_content(attachment, content)
        except CtxmodeError as error:
            attachment.note = str(error)
    elif attachment.ocr_text is None and not attachment.note:
        attachment.note = "Its content is not in the export."
    return attachment


def _name_in_address(entry: dict[str, Any]) -> str:
    address = str(entry.get("url") or entry.get("path") or "")[:_LONGEST_ADDRESS]
    if address.startswith("data:"):
        return ""
    path = re.split("[?#]", address)[0].replace("\\", "/")
    return unquote(path.rpartition("/")[2])


def _page_count(entry: dict[str, Any]) -> int | None:
    count = str(entry.get("page_count") or entry.get("pages")).removesuffix(".0")
    return int(count) if re.fullmatch(r"[0-9]{1,9}", count) else None


def _is_inline(text: str) -> bool:
    return len(text) > _LONGEST_ADDRESS or text.startswith("data:")


def _content(entry: dict[str, Any]) -> bytes:
    candidates = [entry.get(key) for key in _BYTES_KEYS]
    candidates += [value for value in entry.values() if isinstance(value, str) and _is_inline(value)]
    value: Any = next(filter(None, candidates), "")
    if isinstance(value, str):
        return _decode_string(value)
    try:
        numbers = value["data"] if isinstance(value, dict) else value  # a Node.js Buffer
        return bytes(list(numbers))
    except (ValueError, TypeError, KeyError):
        return _UNREADABLE


def _decode_string(value: str) -> bytes:
    encoded = _BASE64.fullmatch(value)
    # A number is valid base64 too, and is more likely to be the text itself.
    if encoded and not value.isdigit():
        with suppress(ValueError):
            return base64.b64decode(encoded[1] + "==", altchars=b"-_")
    is_broken_base64 = re.search(r"[A-Za-z0-9+/]{60}", value[:_SAMPLE_CHARACTERS])
    return _UNREADABLE if is_broken_base64 else value.encode("utf-8", "replace")


def _read_content(attachment: Attachment, content: bytes) -> None:
    for magic, kind in _IMAGE_MAGIC.items():
        if content.startswith(magic):
            attachment.type = attachment.type or kind
            _read_image(attachment, content)
            return
    document = extract(content)
    if not document:
        _read_text(attachment, content)
        return
    text, kind = document
    attachment.ocr_text = text
    attachment.type = kind
    if kind == "pdf":
        _read_pdf(attachment, content, pages=[page.strip() for page in _PAGE_HEADING.split(text)[1:]])


def _read_image(attachment: Attachment, content: bytes) -> None:
    attachment.page_count = attachment.page_count or 1  # stays if the scan cannot be read
    pages, count = read_image(content, _MOST_SCANNED_PAGES)
    attachment.page_count = count
    attachment.ocr_text = "\n".join(pages)
    attachment.note = _unread_note(count)


def _read_text(attachment: Attachment, content: bytes) -> None:
    text, encoding = decode(content)
    is_binary = encoding == "binary" or re.search(r"[\0-\x08]", text)
    if is_binary or content.startswith((b"%PDF", b"PK\x03\x04")):
        attachment.note = "It is not a document that can be read."
        return
    attachment.ocr_text = text
    attachment.page_count = attachment.page_count or text.count("\f") + 1


def _read_pdf(attachment: Attachment, content: bytes, pages: list[str]) -> None:
    attachment.page_count = len(pages)
    attachment.ocr_text = "\n\n".join(filter(None, pages))  # stays if the scans cannot be read
    scanned = [number for number, text in enumerate(pages) if not text]
    if not scanned:
        return
    for number, text in zip(scanned, read_pages(content, scanned[:_MOST_SCANNED_PAGES]), strict=False):
        pages[number] = text
    attachment.ocr_text = "\n\n".join(filter(None, pages))
    attachment.note = _unread_note(len(scanned))


def _unread_note(scanned: int) -> str:
    if scanned <= _MOST_SCANNED_PAGES:
        return ""
    return f"Only {_MOST_SCANNED_PAGES} of {scanned} scanned pages were read."

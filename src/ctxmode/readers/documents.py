"""PDF, docx and xlsx files, as Markdown-like text."""

import re
import zlib
from io import BytesIO
from typing import TYPE_CHECKING

from ctxmode.errors import TooLarge, Unreadable

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_UNPACKED = 256 << 20
_MOST_MEMBERS = 20_000


def extract(content: bytes) -> tuple[str, str] | None:
    """Return a document's text and its format, or None when the bytes are not a document."""
    if content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        from ctxmode.readers.pdf import pdf_text

        return pdf_text(content), "pdf"
    if content.startswith(b"\xd0\xcf\x11\xe0") and "EncryptedPackage".encode("utf-16-le") in content:
        raise Unreadable("The Office file needs a password. Save a copy without one.")
    # An archive names its members in the clear, so other archives are never opened.
    if content.startswith(b"PK\x03\x04") and (b"word/document" in content or b"xl/workbook.xml" in content):
        return _office(content)
    return None


def _office(content: bytes) -> tuple[str, str] | None:
    from xml.etree.ElementTree import ParseError
    from zipfile import BadZipFile

    from ctxmode.readers.docx import docx_blocks
    from ctxmode.readers.xlsx import xlsx_blocks

    archive = open_zip(content)
    names = archive.namelist()
    # Word on the web saves `document2.xml`.
    main = next((name for name in names if re.fullmatch(r"word/document\d*\.xml", name)), "")
    if not main and "xl/workbook.xml" not in names:
        return None
    kind, blocks = ("docx", docx_blocks(archive, main)) if main else ("xlsx", xlsx_blocks(archive, content))
    try:
        return "\n".join(f"{block}\n" for block in blocks), kind
    except (BadZipFile, ParseError, zlib.error, EOFError, RuntimeError, LookupError, UnicodeError) as error:
        raise Unreadable(f"The {kind} file is damaged: {error}. Save it again.") from None


def no_heading(text: str) -> str:
    """Text that only looks like a heading, as a comment in code does, is indented."""
    return re.sub(r"(?m)^(?=#+ )", "    ", text) if "# " in text else text


def open_zip(content: bytes) -> "ZipFile":
    """Open an archive, unless it would unpack to too much."""
    from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

    try:
        archive = ZipFile(BytesIO(content))
    except (BadZipFile, ValueError, NotImplementedError) as error:
        raise Unreadable(
            f"The archive is damaged or cut short: {error}. Save or download it again."
        ) from None
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if size > min(MAX_UNPACKED, max(200 * len(content), 16 << 20)) or len(members) > _MOST_MEMBERS:
        raise TooLarge(
            f"The archive would unpack from {len(content):,} bytes to {size:,} in {len(members):,} files, "
            "so it is refused as a possible zip bomb. Export a smaller part of it."
        )
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise Unreadable("The archive is not compressed with deflate, as documents are. Save it again.")
    return archive

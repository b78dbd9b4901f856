"""PDF, docx and xlsx files, as Markdown-like text."""

from io import BytesIO
from typing import TYPE_CHECKING

from ctxmode.errors import TooLarge, Unreadable

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_UNPACKED = 256 << 20
_MOST_MEMBERS = 20_000


def extract(content: bytes) -> tuple[str, str] | None:
    """Return a document's text and its format, or None when the bytes are not a document."""
    if content.startswith(b"%PDF-"):
        from ctxmode.readers.pdf import pdf_text

        return pdf_text(content), "pdf"
    if not content.startswith(b"PK\x03\x04"):
        return None
    # An archive names its members in the clear, so other archives are never opened.
    kind = "docx" if b"word/document.xml" in content else "xlsx" if b"xl/workbook.xml" in content else ""
    if not kind:
        return None
    from ctxmode.readers.office import office_text

    text = office_text(content, kind)
    return None if text is None else (text, kind)


def open_zip(content: bytes) -> "ZipFile":
    """Open an archive, unless it would unpack to too much. No member reads past the size that it states."""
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

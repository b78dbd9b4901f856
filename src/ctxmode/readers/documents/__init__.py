"""PDF, Word, Excel and PowerPoint files, as Markdown-like text."""

import zlib
from collections.abc import Iterable
from io import BytesIO
from typing import TYPE_CHECKING

from ctxmode.errors import CtxmodeError, TooLarge, Unreadable
from ctxmode.text.regexes import lazy_regex

if TYPE_CHECKING:
    from zipfile import ZipFile

FORMATS = ("pdf", "docx", "xlsx", "pptx")

_MOST_UNPACKED = 256 << 20
_ALWAYS_UNPACKED = 16 << 20  # bytes, whatever the ratio
_HIGHEST_RATIO = 200
_MOST_MEMBERS = 20_000
_PDF_SIGNATURE_WITHIN = 1024  # bytes
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MAIN_PARTS = (b"word/document", b"xl/workbook.xml", b"ppt/presentation.xml")
_WORD_PART = lazy_regex(r"word/document\d*\.xml")  # Word on the web saves `document2.xml`


def extract(content: bytes) -> tuple[str, str] | None:
    """Return a document's text and its format, or None when the bytes are not a document.

    Raises:
        Unreadable: The document is damaged, or needs a password.
        TooLarge: It is past a limit.
        MissingExtra: Its format needs the `documents` extra.
    """
    if content[:_PDF_SIGNATURE_WITHIN].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        from ctxmode.readers.documents.pdf import pdf_text

        return pdf_text(content), "pdf"
    if content.startswith(_OLE_SIGNATURE) and "EncryptedPackage".encode("utf-16-le") in content:
        raise Unreadable("The Office file needs a password. Save a copy without one.")
    # An archive names its members in the clear, so other archives are never opened.
    if content.startswith(_ZIP_SIGNATURE) and any(name in content for name in _MAIN_PARTS):
        return _extract_office(content)
    return None


def _extract_office(content: bytes) -> tuple[str, str] | None:
    from xml.etree.ElementTree import ParseError
    from zipfile import BadZipFile

    from ctxmode.readers.documents.docx import docx_blocks
    from ctxmode.readers.documents.pptx import pptx_blocks
    from ctxmode.readers.documents.xlsx import xlsx_blocks

    archive = open_zip(content)
    names = archive.namelist()
    word_part = next(filter(_WORD_PART.fullmatch, names), None)
    if word_part:
        kind = "docx"
        blocks = docx_blocks(archive, word_part)
    elif "xl/workbook.xml" in names:
        kind = "xlsx"
        blocks = xlsx_blocks(archive, content)
    elif "ppt/presentation.xml" in names:
        kind = "pptx"
        blocks = pptx_blocks(archive)
    else:
        return None
    try:
        return _joined(blocks), kind
    except CtxmodeError:
        raise
    except RecursionError:
        cause = "it is nested too deeply"
    except KeyError as error:
        cause = f"the part that it calls {error} is missing"
    except (BadZipFile, ParseError, zlib.error, EOFError, RuntimeError, LookupError, ValueError) as error:
        cause = str(error) or "it is cut short"
    raise Unreadable(f"The {kind} file is damaged: {cause}. Save it again.")


def _joined(blocks: Iterable[str]) -> str:
    """A part can be referred to many times, so a small archive may still spell a huge text."""
    texts = []
    size = 0
    for block in blocks:
        size += len(block)
        if size > _MOST_UNPACKED:
            raise TooLarge(f"The document holds more than {_MOST_UNPACKED >> 20} MB of text. Split it.")
        texts += [block, "\n\n"]
    return "".join([*texts[:-1], "\n"]) if texts else ""


def open_zip(content: bytes) -> "ZipFile":
    """Open an archive, unless it would unpack to too much."""
    from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

    try:
        archive = ZipFile(BytesIO(content))
    except (BadZipFile, ValueError, NotImplementedError) as error:
        message = f"The archive is damaged or cut short: {error}. Save or download it again."
        raise Unreadable(message) from None
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    limit = min(_MOST_UNPACKED, max(_HIGHEST_RATIO * len(content), _ALWAYS_UNPACKED))
    if size > limit or len(members) > _MOST_MEMBERS:
        raise TooLarge(
            f"The archive would unpack from {len(content):,} bytes to {size:,} in {len(members):,} files, "
            "so it is refused as a possible zip bomb. Export a smaller part of it."
        )
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise Unreadable("The archive is not compressed with deflate, as documents are. Save it again.")
    return archive

"""The links, strike-outs and comments that are laid over a PDF page."""

from ctypes import c_ushort, create_string_buffer
from typing import Any

from pypdfium2 import raw

from ctxmode.readers.documents.pdf_graphics import Box
from ctxmode.readers.markdown import one_line

_MOST_ANNOTATIONS = 2000  # on one page
_NO_COMMENTS = (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET)  # a comment's window, and a form's field
_UTF16_UNIT = 2  # bytes


class Annotations:
    """Those of one page that are not hidden."""

    def __init__(self, document: Any, page: Any) -> None:
        self.links: list[tuple[Box, str]] = []
        self.strike_outs: list[Box] = []
        self.comments: list[str] = []
        for index in range(min(raw.FPDFPage_GetAnnotCount(page), _MOST_ANNOTATIONS)):
            annotation = raw.FPDFPage_GetAnnot(page, index)
            try:
                self._add(document, annotation)
            finally:
                raw.FPDFPage_CloseAnnot(annotation)

    def _add(self, document: Any, annotation: Any) -> None:
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind in _NO_COMMENTS or raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            return
        if kind == raw.FPDF_ANNOT_LINK:
            address = _address(document, annotation)
            if address:
                self.links += [(box, address) for box in _boxes(annotation)]
            return
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            self.strike_outs += _boxes(annotation)
        comment = one_line(_contents(annotation))
        if comment:
            self.comments.append(comment)


def _boxes(annotation: Any) -> list[Box]:
    """One for each line of text that it covers, or else its rectangle."""
    boxes = []
    corners = raw.FS_QUADPOINTSF()
    for index in range(min(raw.FPDFAnnot_CountAttachmentPoints(annotation), _MOST_ANNOTATIONS)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, corners)
        xs = (corners.x1, corners.x2, corners.x3, corners.x4)
        ys = (corners.y1, corners.y2, corners.y3, corners.y4)
        boxes.append(_box_around(xs, ys))
    if boxes:
        return boxes
    sides = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, sides)
    return [_box_around((sides.left, sides.right), (sides.bottom, sides.top))]


def _box_around(xs: tuple[float, ...], ys: tuple[float, ...]) -> Box:
    return Box(min(xs), min(ys), max(xs), max(ys))


def _address(document: Any, annotation: Any) -> str:
    """Empty for a link within the document."""
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    size = raw.FPDFAction_GetURIPath(document, action, None, 0) if action else 0
    if not size:
        return ""
    address = create_string_buffer(size)
    raw.FPDFAction_GetURIPath(document, action, address, size)
    return one_line(address.value.decode("utf-8", "replace"))


def _contents(annotation: Any) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, b"Contents", None, 0)
    text = (c_ushort * (size // _UTF16_UNIT))()
    raw.FPDFAnnot_GetStringValue(annotation, b"Contents", text, size)
    return bytes(text).decode("utf-16-le", "replace").rstrip("\0")

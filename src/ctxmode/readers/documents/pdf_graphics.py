"""What a PDF page draws besides its text: the lines that may strike it, and what stands behind it."""

from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

_THICKEST_LINE = 3.0  # points
_DEEPEST_FORM = 8
_LEAST_WHITE = 250  # of 255
_MOST_COMPARISONS = 1_000_000  # of a text with a graphic, on one page


class Box(NamedTuple):
    """A rectangle on a page, in points from its lower left corner."""

    left: float
    bottom: float
    right: float
    top: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top


class Graphics:
    """One pass over a page's objects. It calls PDFium directly, as there may be one for every letter."""

    def __init__(self, page: Any) -> None:
        self.lines: list[Box] = []
        """The thin, level ones."""
        self._backdrops: list[Box] = []
        self._inkless_texts: list[tuple[Any, Box]] = []
        self._colour = [c_uint() for _ in "RGBA"]
        handle = page.raw
        count = raw.FPDFPage_CountObjects(handle)
        self._add((raw.FPDFPage_GetObject(handle, index) for index in range(count)), matrices=[])

    def drop_invisible_text(self) -> None:
        """Text that is white or not drawn stays where a graphic is behind it, as on a scan with OCR."""
        if len(self._inkless_texts) * len(self._backdrops) > _MOST_COMPARISONS:
            return
        for text, box in self._inkless_texts:
            x, y = box.centre
            if not any(backdrop.holds(x, y) for backdrop in self._backdrops):
                raw.FPDFPageObj_SetIsActive(text, False)

    def _add(self, objects: Iterator[Any], matrices: list[Any]) -> None:
        """`matrices` are those of the forms around the objects, from the innermost."""
        for drawn in objects:
            kind = raw.FPDFPageObj_GetType(drawn)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                if self._is_inkless_text(drawn):
                    self._inkless_texts.append((drawn, _bounds(drawn, matrices)))
            elif kind == raw.FPDF_PAGEOBJ_FORM and len(matrices) < _DEEPEST_FORM:
                self._add(_members(drawn), [_matrix(drawn), *matrices])
            elif kind != raw.FPDF_PAGEOBJ_PATH:
                self._backdrops.append(_bounds(drawn, matrices))
            elif not self._is_inkless_path(drawn):
                box = _bounds(drawn, matrices)
                is_line = box.height <= _THICKEST_LINE < box.width
                if is_line:
                    self.lines.append(box)
                else:
                    self._backdrops.append(box)

    def _is_inkless_text(self, text: Any) -> bool:
        mode = raw.FPDFTextObj_GetTextRenderMode(text)
        if mode == raw.FPDF_TEXTRENDERMODE_FILL:
            return self._has_blank_fill(text)
        return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)

    def _is_inkless_path(self, path: Any) -> bool:
        is_stroked = c_int()
        raw.FPDFPath_GetDrawMode(path, c_int(), is_stroked)
        return not is_stroked.value and self._has_blank_fill(path)

    def _has_blank_fill(self, drawn: Any) -> bool:
        red, green, blue, alpha = self._colour
        if not raw.FPDFPageObj_GetFillColor(drawn, red, green, blue, alpha):
            return False
        is_white = red.value >= _LEAST_WHITE and green.value >= _LEAST_WHITE and blue.value >= _LEAST_WHITE
        return is_white or alpha.value == 0


def _members(form: Any) -> Iterator[Any]:
    for index in range(raw.FPDFFormObj_CountObjects(form)):
        yield raw.FPDFFormObj_GetObject(form, index)


def _matrix(form: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(form, matrix)
    return pypdfium2.PdfMatrix.from_raw(matrix)


def _bounds(drawn: Any, matrices: list[Any]) -> Box:
    sides = [c_float() for _ in Box._fields]
    raw.FPDFPageObj_GetBounds(drawn, *sides)
    box = Box(*[side.value for side in sides])
    for matrix in matrices:
        box = Box(*matrix.on_rect(*box))
    return box

"""The text of one PDF page, with its formatting marked.

A PDF does not say that text is struck or raised: that is worked out from where things are drawn.
"""

import re
from collections.abc import Callable, Iterator
from ctypes import c_double
from math import hypot
from sys import maxunicode
from typing import Any

from pypdfium2 import raw

from ctxmode.readers import markdown
from ctxmode.readers.documents.pdf_annotations import Annotations
from ctxmode.readers.documents.pdf_graphics import Box, Graphics
from ctxmode.readers.markdown import PLAIN, Format
from ctxmode.text.decoding import valid

_SEARCH_DISTANCE = 6.0  # points around a box's centre, in which its first character is looked for
_MOST_LINES = 2000  # on one page
# Shares of a character's height, from its descender. An underline is below these.
_LOWEST_STRIKE = 0.3
_HIGHEST_STRIKE = 0.65
_LEAST_STRUCK = 0.7  # of a line's length; a chart's grid crosses a label and runs on

# Where a lost script changes the meaning: 10³, H₂O, 2ⁿ. PDFium may take a change of height for a new line.
_NUMBER = re.compile(r"[-+−–]?\d+(?:(?:\r\n)?[A-Za-z])?")
# Shares of the size of the character before.
_LARGEST_SCRIPT = 0.87
_LEAST_RISE = 0.15
_MOST_RISE = 0.7
_LEAST_DROP = 0.06
_MOST_DROP = 0.45
_WIDEST_GAP = 0.3
_SAME_BASELINE = 0.3  # points
_LINE_BREAK = "\r\n"


def page_text(document: Any, number: int) -> str:
    """The page's visible text, and then its comments."""
    page = document[number]
    annotations = Annotations(document, page)
    if document.formenv:  # what was typed into a form is no text of the page until it is flattened
        page.flatten()
        page.close()
        page = document[number]
    graphics = Graphics(page)
    graphics.drop_invisible_text()

    characters = _Characters(page.get_textpage())
    characters.mark_scripts()
    for line in graphics.lines[:_MOST_LINES]:
        characters.mark_if_crossed(line)
    for box in annotations.strike_outs:
        characters.mark(characters.inside(box), is_struck=True)
    for box, address in annotations.links:
        characters.mark_link(box, address)
    text = characters.marked_text().strip()
    page.close()
    return "\n".join([text, *(f"Comment: {comment}" for comment in annotations.comments)])


class _Characters:
    """A page's characters by their index. Few are ever measured, as each takes a call to PDFium."""

    def __init__(self, text_page: Any) -> None:
        self._text_page = text_page  # the handle is valid only while this is held
        self._handle = text_page.raw
        self._plain: str = text_page.get_text_range()
        self._text = self._plain
        count = text_page.count_chars()
        if len(self._plain) != count:  # it leaves out control characters, and joins surrogates
            codes = [raw.FPDFText_GetUnicode(self._handle, index) for index in range(count)]
            self._text = "".join(chr(code) if code <= maxunicode else "\0" for code in codes)
        self._formats: dict[int, Format] = {}
        self._false_breaks: set[int] = set()
        self._x = c_double()
        self._y = c_double()

    def marked_text(self) -> str:
        if not self._formats:
            return self._plain
        return valid(markdown.inline(self._spans())).replace("\0", "")

    def _spans(self) -> Iterator[markdown.Span]:
        done = 0
        for index in sorted(self._formats.keys() | self._false_breaks):
            yield self._text[done:index], PLAIN
            if index not in self._false_breaks:
                yield self._text[index], self._formats[index]
            done = index + 1
        yield self._text[done:], PLAIN

    def mark(self, indices: range, **change: Any) -> None:
        for index in indices:
            self._formats[index] = self._formats.get(index, PLAIN)._replace(**change)

    def mark_link(self, box: Box, address: str) -> None:
        indices = self.inside(box)
        is_spelt_out = self._text[indices.start : indices.stop].strip(".,") == address
        if not is_spelt_out:
            self.mark(indices, link=address)

    def mark_if_crossed(self, line: Box) -> None:
        _, y = line.centre

        def is_crossed(box: Box) -> bool:
            x, _ = box.centre
            is_level = _LOWEST_STRIKE * box.height <= y - box.bottom <= _HIGHEST_STRIKE * box.height
            return is_level and line.left <= x <= line.right

        indices = self._run_at(line, is_crossed)
        if indices:
            length = self._box(indices[-1]).right - self._box(indices[0]).left
            if length >= _LEAST_STRUCK * line.width:
                self.mark(indices, is_struck=True)

    def inside(self, area: Box) -> range:
        return self._run_at(area, lambda box: area.holds(*box.centre))

    def _run_at(self, area: Box, belongs: Callable[[Box], bool]) -> range:
        """The characters around the area's centre that belong, with the spaces between them."""
        distance = 2 * _SEARCH_DISTANCE
        middle = raw.FPDFText_GetCharIndexAtPos(self._handle, *area.centre, distance, distance)
        if middle < 0 or not belongs(self._box(middle)):
            return range(0)
        first = self._furthest(range(middle, -1, -1), belongs)
        last = self._furthest(range(middle, len(self._text)), belongs)
        return range(first, last + 1)

    def _furthest(self, indices: range, belongs: Callable[[Box], bool]) -> int:
        furthest = indices[0]
        for index in indices:
            if self._text[index].isspace():
                continue
            if not belongs(self._box(index)):
                break
            furthest = index
        return furthest

    def mark_scripts(self) -> None:
        for number in _NUMBER.finditer(self._text):
            start, end = number.span()
            base = start - 1
            if self._text.endswith(_LINE_BREAK, 0, start):
                base -= len(_LINE_BREAK)
            if base < 0 or self._text[base].isspace():
                base = start
                start += 1
            for index in range(start, end):
                if self._text[index].isspace():
                    continue
                if index in self._formats or self._mark_if_script(base, index):
                    break
                base = index

    def _mark_if_script(self, base: int, index: int) -> bool:
        """Mark the script that starts at `index`, if one does."""
        baseline = self._baseline(index)
        rise = baseline - self._baseline(base)
        if abs(rise) <= _SAME_BASELINE:
            return False
        size = self._size(base)
        is_raised = _LEAST_RISE * size <= rise <= _MOST_RISE * size
        is_lowered = _LEAST_DROP * size <= -rise <= _MOST_DROP * size
        if not (is_raised or is_lowered) or self._size(index) > _LARGEST_SCRIPT * size:
            return False
        if abs(self._box(index).left - self._box(base).right) > _WIDEST_GAP * size:
            return False

        def is_level(other: int) -> bool:
            return not self._text[other].isspace() and abs(self._baseline(other) - baseline) <= _SAME_BASELINE

        end = index + 1
        while end < len(self._text) and is_level(end):
            end += 1
        self.mark(range(index, end), script="^" if is_raised else "_")
        self._false_breaks.update(range(base + 1, index))
        after = end + len(_LINE_BREAK)
        if self._text.startswith(_LINE_BREAK, end) and after < len(self._text):
            is_same_line = abs(self._baseline(after) - self._baseline(base)) <= _SAME_BASELINE
            if is_same_line:
                self._false_breaks.update(range(end, after))
        return True

    def _baseline(self, index: int) -> float:
        raw.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        return self._y.value

    def _size(self, index: int) -> float:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._handle, index, matrix)
        return float(raw.FPDFText_GetFontSize(self._handle, index)) * hypot(matrix.c, matrix.d)

    def _box(self, index: int) -> Box:
        """From its font's descender to its ascender."""
        sides = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self._handle, index, sides)
        return Box(sides.left, sides.bottom, sides.right, sides.top)

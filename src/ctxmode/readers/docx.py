"""The text of a Word file, as it reads with tracked changes accepted."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from ctxmode.readers.documents import no_heading
from ctxmode.readers.numbering import Numbering
from ctxmode.readers.office import markdown_table, number_of, part, value_of

_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "txbxContent": "\n"}
# A text box is stored twice, and `rt` is the pronunciation above a word.
_UNREAD = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback", "rt"})


def docx_blocks(archive: ZipFile, main: str) -> Iterator[str]:
    reader = _Reader(part(archive, "word/styles.xml"), Numbering(part(archive, "word/numbering.xml")))
    margins = sorted(
        name for name in archive.namelist() if re.fullmatch(r"word/(header|footer)\d*\.xml", name)
    )
    yield from reader.blocks(part(archive, main))
    for kind in ("footnote", "endnote", "comment"):
        for note in part(archive, f"word/{kind}s.xml"):
            if text := "\n\n".join(reader.blocks(note)):
                yield f"[^{_label(kind, note)}]: {text}"
    running = (block for name in margins for block in reader.blocks(part(archive, name)))
    yield from dict.fromkeys(block for block in running if not block.isdigit())


class _Reader:
    def __init__(self, styles: Element, numbering: Numbering) -> None:
        self._numbering = numbering
        self._styles = {style.get("styleId", ""): style for style in styles.iter("style")}

    def blocks(self, element: Element) -> Iterator[str]:
        for block in _within(element, ("p", "tbl")):
            if block.tag == "tbl":
                yield from self._table(block)
            elif text := self._paragraph(block):
                yield text

    def _paragraph(self, paragraph: Element) -> str:
        # What a paragraph does not say itself comes from its style, then from the style that one is based on.
        sources, name = [paragraph], value_of(paragraph, "pPr/pStyle")
        while (style := self._styles.get(name)) is not None and len(sources) < 10:
            sources, name = [*sources, style], value_of(style, "basedOn")

        def said(path: str) -> str:
            return next(filter(None, (value_of(source, path) for source in sources)), "")

        text = _text(paragraph).strip()
        is_deleted = not text and paragraph.find("pPr/rPr/del") is not None
        marker = "" if is_deleted else self._numbering.next(said("pPr/numPr/numId"), said("pPr/numPr/ilvl"))
        named = re.fullmatch(r"heading ([1-6])|title", said("name").lower())
        level = int(named[1] or 1) if named else number_of(said("pPr/outlineLvl"), 9) + 1
        if text and level <= 6:
            return f"{'#' * level} {marker.removeprefix('- ')}{' '.join(text.split())}"
        return text and marker + no_heading(text)

    def _table(self, table: Element) -> Iterator[str]:
        rows = [row for row in _within(table, ("tr",)) if row.find("trPr/del") is None]
        cells = [list(_within(row, ("tc",))) for row in rows]
        if all(len(row) == 1 for row in cells):  # only a frame around text
            yield from (block for (cell,) in cells for block in self.blocks(cell))
            return
        grid: list[list[str]] = [[]]
        for row, own in zip(rows, cells, strict=True):
            above, texts = grid[-1], [""] * min(number_of(value_of(row, "trPr/gridBefore"), 0), 63)
            for cell in own:
                merge, text = cell.find("tcPr/vMerge"), " ".join(self.blocks(cell))
                is_continued = merge is not None and merge.get("val") != "restart" and len(texts) < len(above)
                texts.append(text or (above[len(texts)][:80] if is_continued else ""))
                texts += [""] * (min(number_of(value_of(cell, "tcPr/gridSpan"), 1), 63) - 1)
            grid.append(texts)
        yield from markdown_table(grid[1:])


def _within(element: Element, tags: tuple[str, ...]) -> Iterator[Element]:
    for child in element:
        if child.tag not in _UNREAD:
            yield from [child] if child.tag in tags else _within(child, tags)


def _text(element: Element) -> str:
    tag = element.tag
    if tag == "t":
        return element.text or ""
    if tag in _UNREAD:
        return ""
    if tag in ("footnoteReference", "endnoteReference", "commentReference"):
        return f"[^{_label(tag.removesuffix('Reference'), element)}]"
    text = _MARKS.get(tag, "") + "".join(map(_text, element))
    if tag == "r" and (format := element.find("rPr")) is not None:
        if (hidden := format.find("vanish")) is not None and hidden.get("val") not in ("0", "false"):
            return ""
        is_raised = (
            value_of(format, "vertAlign") == "superscript" or number_of(value_of(format, "position"), 0) > 5
        )
        return f"^{text}" if is_raised and text.isdigit() else text
    return text + "\n" * (tag == "p")


def _label(kind: str, note: Element) -> str:
    return ("" if kind == "footnote" else kind) + note.get("id", "")

"""The text of a PowerPoint file: each slide under its title, with its tables, charts, notes and comments."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from ctxmode.errors import Unreadable
from ctxmode.readers import markdown
from ctxmode.readers.documents.equations import equation_text
from ctxmode.readers.documents.numbering import BULLET, spell
from ctxmode.readers.documents.office import (
    address_of,
    is_on,
    number_of,
    outermost,
    part,
    relationships,
    targets,
)
from ctxmode.readers.markdown import PLAIN, Format, Span

_PRESENTATION = "ppt/presentation.xml"
_UNREAD = ("Fallback",)  # a picture of what stands beside it
_TITLES = ("title", "ctrTitle")
_BOILERPLATE = ("sldNum", "dt", "sldImg", "hdr")
_DEEPEST_LEVEL = 8
_NUMBER_FORMATS = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "ea1": "chineseCounting",
}


def pptx_blocks(archive: ZipFile) -> Iterator[str]:
    """The slides in the order that they are shown, which their parts' names do not tell."""
    related = relationships(archive, _PRESENTATION)
    names = [
        related[slide.get("r:id", "")].target for slide in part(archive, _PRESENTATION).iterfind("*/sldId")
    ]
    footers: set[str] = set()
    for number, name in enumerate(dict.fromkeys(names), 1):
        if name not in archive.NameToInfo:
            raise Unreadable(f"The pptx file is damaged: slide {number} is missing. Save it again.")
        yield from _Slide(archive, name).blocks(number, footers)


class _Slide:
    """Reads a slide, or the page of its notes."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self._archive = archive
        self._root = part(archive, name)
        self._related = relationships(archive, name)

    def blocks(self, number: int, footers: set[str]) -> Iterator[str]:
        """`footers` holds those of earlier slides, as each is kept once."""
        shapes = list(_shapes(self._root))
        title = next((shape for shape in shapes if _placeholder(shape) in _TITLES), None)
        name = "" if title is None else markdown.one_line(self._text(title))
        heading = f"## Slide {number}"
        if self._root.get("show") in ("0", "false"):
            heading += " (hidden)"
        yield f"{heading}: {name}" if name else heading

        for shape in shapes:
            if shape is title:
                continue
            if shape.tag == "graphicFrame":
                yield from self._frame(shape)
                continue
            text = self._text(shape)
            if _placeholder(shape) == "ftr":
                if text in footers:
                    continue
                footers.add(text)
            if text:
                link = address_of(shape.find("*/cNvPr/hlinkClick"), self._related)
                yield markdown.as_link(text, link) if link else markdown.no_heading(text)
        yield from self._remarks()

    def _remarks(self) -> Iterator[str]:
        for name in targets(self._related, "notesSlide"):
            page = _Slide(self._archive, name)
            texts = [page._text(shape) for shape in _shapes(page._root) if _placeholder(shape) != "ftr"]
            if any(texts):
                yield markdown.no_heading("Notes: " + "\n".join(filter(None, texts)))
        for name in targets(self._related, "comments"):
            for comment in outermost(part(self._archive, name), ("text", "txBody"), _UNREAD):
                yield "Comment: " + markdown.one_line(self._text(comment) or comment.text or "")

    def _frame(self, frame: Element) -> Iterator[str]:
        """A table, a chart's data or a diagram's words."""
        for table in frame.iter("tbl"):
            yield from markdown.table(self._rows(table))
        for chart in frame.iter("chart"):
            root = part(self._archive, self._related[chart.get("r:id", "")].target)
            title = root.find("chart/title")
            yield "Chart" if title is None else f"Chart: {markdown.one_line(self._text(title))}"
            yield from markdown.table(_chart_rows(root))
        for diagram in frame.iter("relIds"):
            text = self._text(part(self._archive, self._related[diagram.get("dm", "")].target))
            if text:
                yield markdown.no_heading(text)

    def _rows(self, table: Element) -> list[list[str]]:
        rows: list[list[str]] = []
        for row in table.iterfind("tr"):
            above = rows[-1] if rows else []
            texts: list[str] = []
            for column, cell in enumerate(row.iterfind("tc")):
                if is_on(cell.get("vMerge")) and column < len(above):
                    texts.append(above[column][: markdown.LONGEST_REPEAT])
                elif is_on(cell.get("hMerge")):
                    texts.append("")
                else:
                    texts.append(self._text(cell))
            rows.append(texts)
        return rows

    def _text(self, shape: Element) -> str:
        """A line for each paragraph, indented to its level and after its number."""
        lines = []
        counts: dict[int, int] = {}
        for paragraph in outermost(shape, ("p",), _UNREAD):
            text = markdown.inline(self._spans(paragraph)).strip()
            if text:
                lines.append(_marker(paragraph, counts) + text)
        return "\n".join(lines)

    def _spans(self, paragraph: Element) -> Iterator[Span]:
        for child in outermost(paragraph, ("r", "fld", "br", "oMath"), _UNREAD):
            if child.tag == "br":
                yield "\n", PLAIN
            elif child.tag == "oMath":
                yield equation_text(child), PLAIN
            else:
                yield child.findtext("t", ""), self._format(child.find("rPr"))

    def _format(self, settings: Element | None) -> Format:
        if settings is None:
            return PLAIN
        baseline = number_of(settings.get("baseline", "").removesuffix("%"), 0)
        script = ""
        if baseline:
            script = "^" if baseline > 0 else "_"
        return Format(
            is_struck=settings.get("strike", "noStrike") != "noStrike",
            script=script,
            link=address_of(settings.find("hlinkClick"), self._related),
        )


def _shapes(parent: Element) -> Iterator[Element]:
    """The shapes that are shown, in the slide's reading order, with groups opened."""
    for shape in outermost(parent, ("sp", "graphicFrame", "grpSp"), _UNREAD):
        identity = shape.find("*/cNvPr")
        if identity is not None and is_on(identity.get("hidden")):
            continue
        if shape.tag == "grpSp":
            yield from _shapes(shape)
        elif _placeholder(shape) not in _BOILERPLATE:
            yield shape


def _placeholder(shape: Element) -> str:
    placeholder = shape.find("*/nvPr/ph")
    return "" if placeholder is None else placeholder.get("type", "")


def _marker(paragraph: Element, counts: dict[int, int]) -> str:
    """A paragraph's indent, and its bullet or number. `counts` has the latest number at each level."""
    settings = paragraph.find("pPr")
    if settings is None:
        counts.clear()
        return ""
    level = min(number_of(settings.get("lvl", ""), 0), _DEEPEST_LEVEL)
    indent = "  " * level
    previous = counts.get(level)
    for depth in range(level, _DEEPEST_LEVEL + 1):
        counts.pop(depth, None)
    numbering = settings.find("buAutoNum")
    if numbering is None:
        return indent + BULLET if level or settings.find("buChar") is not None else ""
    counts[level] = previous + 1 if previous else number_of(numbering.get("startAt", ""), 1)
    scheme = numbering.get("type", "")
    format = next((format for start, format in _NUMBER_FORMATS.items() if scheme.startswith(start)), "")
    return f"{indent}{spell(counts[level], format)}. "


def _chart_rows(chart: Element) -> list[list[str]]:
    """The values that a chart was last drawn with: a row for each series, under the categories."""
    rows = []
    header = None
    for series in chart.iter("ser"):
        values = _points(series, ("val", "yVal"))
        categories = _points(series, ("cat", "xVal"))
        indices = list(categories | values)
        names = ["Series", *(categories.get(index, "") for index in indices)]
        if names != header:
            header = names
            rows.append(names)
        rows.append([series.findtext("tx//v", ""), *(values.get(index, "") for index in indices)])
    return rows


def _points(series: Element, tags: tuple[str, ...]) -> dict[str, str]:
    points: dict[str, str] = {}
    for tag in tags:
        for point in series.iterfind(f"{tag}//pt"):
            points.setdefault(point.get("idx", ""), point.findtext("v", ""))
    return points

"""Jupyter notebooks: each cell's source and text output, without the JSON around them or any image."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ctxmode.readers.chunks import Chunker, counted
from ctxmode.readers.pages.outline import Outline
from ctxmode.readers.reading import Reading
from ctxmode.readers.tree import Document, Node, edges_of, member_of
from ctxmode.text.decoding import visible
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import Unit

_LONGEST_UNIT = 300  # characters, unless one line is longer
_HEADING = lazy_regex(r"(?P<marks>#{1,6}) +(?P<name>\S.*)")
_ERROR_WEIGHT = 4.0  # above every heading
_OUTPUT_SHARE = 0.5  # of the weight that its place gives


def read_notebook(source: Source, document: Document) -> Reading | None:
    """None unless the document is a notebook of format 4."""
    root = document.root.value
    if type(root) is not dict or "nbformat" not in root or type(root.get("cells")) is not list:
        return None
    reader = _NotebookReader(source, document)
    reader.read()
    if not reader.units:
        return None
    kinds = Counter(str(cell.get("cell_type")) for cell in root["cells"] if type(cell) is dict)
    cells = ", ".join(counted(count, f"{kind} cell") for kind, count in kinds.most_common(3))
    return Reading("notebook", reader.units, f"notebook, {cells}")


class _NotebookReader:
    """A unit has the range of the JSON that holds it, and the text that this JSON spells."""

    def __init__(self, source: Source, document: Document) -> None:
        self.units: list[Unit] = []
        self._document = document
        self._chunker = Chunker(source)
        self._outline = Outline()

    def read(self) -> None:
        cells = dict(self._members(self._document.root)).get("cells")
        for index, cell in self._members(cells) if cells else ():
            if type(cell.value) is not dict:
                continue
            name = f"cell {index + 1}"
            members = dict(self._members(cell))
            for key, node in members.items():
                if key == "source":
                    self._read_text(node, name, is_markdown=cell.value.get("cell_type") == "markdown")
                elif key == "outputs":
                    self._read_outputs(node, f"{name} output")

    def _read_outputs(self, outputs: Node, label: str) -> None:
        for _, output in self._members(outputs):
            if type(output.value) is dict and output.value.get("output_type") == "error":
                error = f"{output.value.get('ename')}: {output.value.get('evalue')}"
                self._add(output.start, output.end, error, label)
                self.units[-1].weight = _ERROR_WEIGHT
                continue
            members = dict(self._members(output))
            if "data" in members:
                members = dict(self._members(members["data"]))
            text = members.get("text") or members.get("text/plain")
            if text:
                first = len(self.units)
                self._read_text(text, label, is_markdown=False)
                for unit in self.units[first:]:
                    unit.weight *= _OUTPUT_SHARE

    def _read_text(self, node: Node, label: str, *, is_markdown: bool) -> None:
        """Text is one string, or a list with a string for each line."""
        lines = [line for _, line in self._members(node)] or [node]
        run: list[Node] = []
        size = 0
        is_fenced = False
        for line in lines:
            if type(line.value) is not str:
                continue
            is_fenced ^= line.value.startswith("```")
            heading = _HEADING.match(line.value) if is_markdown and not is_fenced else None
            if heading or size + len(line.value) > _LONGEST_UNIT:
                self._add_run(run, label)
                run = []
                size = 0
            if heading:
                self._add(line.start, line.end, line.value, label="", heading=heading)
            else:
                run.append(line)
                size += len(line.value)
        self._add_run(run, label)

    def _add_run(self, run: list[Node], label: str) -> None:
        text = "".join(line.value for line in run)
        if text.strip():
            self._add(run[0].start, run[-1].end, text, label)

    def _add(self, start: int, end: int, text: str, label: str, heading: re.Match[str] | None = None) -> None:
        if heading:
            place = self._outline.enter(len(heading["marks"]), heading["name"], len(self.units))
        else:
            place = self._outline.next_block()
        chunker = self._chunker
        chunker.take(start, weight=0, longest=start)
        chunker.take(end, place.weight, title=place.title, parent=place.parent, label=label, longest=end)
        self.units.append(replace(chunker.units[-1], text=visible(text).strip("\n")))
        chunker.units.clear()

    def _members(self, node: Node) -> Iterator[tuple[Any, Node]]:
        """The keys or indices of an object or array, each with its node."""
        edges = edges_of(node, self._document.starts)
        if not edges:
            return
        members = node.value.items() if type(node.value) is dict else enumerate(node.value)
        for index, (key, value) in enumerate(members):
            yield key, member_of(node, value, edges, index)

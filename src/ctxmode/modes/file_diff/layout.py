"""Lays a patch out in a budget: a line for each file, and the most telling hunks beneath."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from ctxmode.modes.file_diff.change_list import WEIGHT_SCALE, row_of, weights_of
from ctxmode.modes.file_diff.files import hunk_weights, line_of, tally
from ctxmode.modes.file_diff.render import Sentence
from ctxmode.modes.file_diff.schema import FileData
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, fit
from ctxmode.readers.chunks import counted
from ctxmode.readers.headings import counts_of
from ctxmode.readers.patch import FilePatch, Hunk, Patch
from ctxmode.text.ranges import split
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

Address = Callable[[Unit], str]
"""Turns a gap in the patch into a range that the source's handle can give."""

_HUNK_PIECE = 700  # characters
_OTHER_PIECE = 350
_SENTENCE_WEIGHT = 3
_OTHER_WEIGHT = 8
_HUNK_DECAY = 0.5  # for each further piece
_OTHER_DECAY = 3
_CONTEXT_FACTOR = 0.1
_LISTING_SHARE = 0.6  # of the budget, up to which every file gets its own line
_FOLDERS_SHARE = 0.3
_DEEPEST_FOLDER = 7
_TYPICAL_GAP = " [… 100-200]"
_PAST_TENSES = {"add": "added", "remove": "deleted", "rename": "renamed"}
_CHANGED_LINE = re.compile("^[+-]", re.MULTILINE)
_CHANGED_COMMENT = re.compile(r"^[+-](?:.* )?# ", re.MULTILINE)


class Layout:
    """Rows are units with the patch's line numbers. A sentence stands for no line, and has line 0."""

    def __init__(self, patch: Patch) -> None:
        self._patch = patch
        self._rows: list[Unit] = []
        # Each of these holds indices of rows.
        self._files: dict[int, FileData] = {}
        self._last_lines: dict[int, int] = {}
        self._folded: set[int] = set()
        self._headings: set[int] = set()

    def add_file(self, file: FilePatch, data: FileData, sentences: list[Sentence]) -> None:
        """A file's line, with its sentences and hunks beneath."""
        file_row = len(self._rows)
        self._files[file_row] = data
        self._last_lines[file_row] = file.last
        line = line_of(data)
        if sentences:
            line += f", {counted(len(sentences), 'change')}"
        header_end = file.hunks[0].first - 1 if file.hunks else file.last
        self._rows.append(Unit(line, file.first, header_end, fields={"path": file.path}, weight=0))
        for sentence, weight in zip(sentences, weights_of(sentences), strict=True):
            row = Unit(row_of(sentence), first=0, last=0, fields={"added": sentence.text}, parent=file_row)
            row.weight = _SENTENCE_WEIGHT * weight
            self._rows.append(row)

        start = len(self._rows)
        for hunk, weight in zip(file.hunks, hunk_weights(self._patch, file), strict=True):
            self._add_hunk(hunk, path=file.path, weight=weight, parent=file_row)
        # Sentences say all that the hunks do, but for YAML's comments.
        is_all_said = sentences and not any(_CHANGED_COMMENT.search(row.text) for row in self._rows[start:])
        if data["folded"] or is_all_said:
            self._folded.update(range(start, len(self._rows)))

    def add_other(self, first: int, last: int) -> None:
        """Lines between files: a commit's message, a note of what is withheld, other output."""
        other = self._lines(first, last)
        if not other.text.strip():
            return
        for number, piece in enumerate(split(other, _OTHER_PIECE)):
            piece.weight = _OTHER_WEIGHT / (1 + _OTHER_DECAY * number)
            self._rows.append(piece)

    def cut(self, head: str, *, budget: int, ranking: Bm25, question: str | None, address: Address) -> Slice:
        """The rows that fit, and an account by folder of the files that have none."""
        order = self._best_first(ranking, question)
        room = budget - count_tokens(head)
        room_for_folders = max(int(room * _FOLDERS_SHARE), 0)
        file_rows = list(self._files)
        listing = "\n".join(self._rows[index].text + _TYPICAL_GAP for index in file_rows)
        if len(file_rows) <= 1 or count_within(listing, int(room * _LISTING_SHARE)) is not None:
            chosen = choose(self._rows, file_rows + order, room)
        else:
            hunks = choose(self._rows, order, room - room_for_folders)
            chosen = choose(self._rows, hunks + file_rows, room - room_for_folders)

        def render(shown: set[int]) -> tuple[str, list[str]]:
            lines, omitted = self._render(shown, address)
            unlisted = [file for index, file in self._files.items() if index not in shown]
            return "\n".join([head, *lines, *_by_folder(unlisted, room_for_folders)]), omitted

        return fit(chosen, budget, render, titles=self._headings)

    def _add_hunk(self, hunk: Hunk, *, path: str, weight: float, parent: int) -> None:
        heading_row = len(self._rows)
        self._headings.add(heading_row)
        heading = f"{counts_of(self._patch, hunk)} {hunk.heading}".rstrip()
        self._rows.append(Unit(heading, hunk.first, hunk.first, weight=0, parent=parent))
        for number, piece in enumerate(split(self._lines(hunk.first + 1, hunk.last), _HUNK_PIECE)):
            piece.title = hunk.heading
            piece.parent = heading_row
            piece.fields = {"path": path}
            piece.weight = weight / (1 + _HUNK_DECAY * number)
            if not _CHANGED_LINE.search(piece.text):
                piece.weight *= _CONTEXT_FACTOR
            self._rows.append(piece)

    def _lines(self, first: int, last: int) -> Unit:
        text = "\n".join(line.rstrip("\r") for line in self._patch.lines[first - 1 : last])
        return Unit(text, first, last)

    def _best_first(self, ranking: Bm25, question: str | None) -> list[int]:
        priors = [row.weight / WEIGHT_SCALE for row in self._rows]
        for index in self._folded:
            priors[index] = 0
        if not question:
            return best_first(priors)
        matches = ranking.score([_for_scoring(row) for row in self._rows], question)
        is_content = [row.weight > 0 for row in self._rows]
        return best_first(matches * is_content + priors)

    def _render(self, shown: set[int], address: Address) -> tuple[list[str], list[str]]:
        lines: list[str] = []
        omitted: list[str] = []
        gap: Unit | None = None
        bare_file_end = 0  # the last line of the file whose own line is the last that was written

        def mark(gap: Unit) -> None:
            omitted.append(address(gap))
            if gap.last == bare_file_end:
                lines[-1] += f" [… {omitted[-1]}]"
            else:
                lines.append(f"[… {omitted[-1]}]")

        for index, row in enumerate(self._rows):
            if index in shown:
                if gap and row.first:
                    mark(gap)
                    gap = None
                lines.append(row.text)
                bare_file_end = self._last_lines.get(index, 0)
            elif row.first:
                gap = gap or Unit("", row.first, column=row.column)
                gap.last = row.last
                gap.end_column = row.end_column
        if gap:
            mark(gap)
        return lines, omitted


def _for_scoring(row: Unit) -> Unit:
    """A piece of a hunk with its added, removed and unchanged lines apart, as each has its own weight."""
    if not row.first or row.parent < 0 or not row.weight:
        return row
    sides: dict[str, list[str]] = {"+": [], "-": [], " ": []}
    for line in row.text.split("\n"):
        sides.get(line[:1], sides[" "]).append(line)
    fields = {**(row.fields or {}), "added": "\n".join(sides["+"]), "removed": "\n".join(sides["-"])}
    return Unit("\n".join(sides[" "]), title=row.title, fields=fields)


def _by_folder(files: list[FileData], budget: int) -> list[str]:
    """Account for the files that have no line of their own, by the deepest folders that fit."""
    if not files:
        return []
    best = [_group_line("", files)]
    for depth in range(1, _DEEPEST_FOLDER + 1):
        groups: defaultdict[str, list[FileData]] = defaultdict(list)
        for file in files:
            folders = file["path"].split("/")[:-1]
            groups["/".join(folders[:depth]) or "."].append(file)
        lines = [_group_line(f" in {folder}/", group) for folder, group in groups.items()]
        if count_within("\n".join(lines), budget) is None:
            return best
        best = lines
    lines = [line_of(file) for file in files]
    return best if count_within("\n".join(lines), budget) is None else lines


def _group_line(where: str, files: list[FileData]) -> str:
    operations = Counter(file["operation"] for file in files)
    parts = [tally(files)]
    parts += [f"{operations[name]} {word}" for name, word in _PAST_TENSES.items() if operations[name]]
    summary = ", ".join(filter(None, parts)) or "no lines"
    return f"[{counted(len(files), 'more file')}{where}: {summary}]"

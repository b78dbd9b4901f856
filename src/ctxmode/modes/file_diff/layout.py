"""Lays a patch out in a budget: a line for each file, and the most telling hunks beneath."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from ctxmode.modes.file_diff.files import hunk_weights, line_of, tally
from ctxmode.modes.file_diff.schema import FileData
from ctxmode.modes.file_diff.sentences import row_of, weights_of
from ctxmode.modes.file_diff.wording import Said
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, fit
from ctxmode.readers.chunks import counted
from ctxmode.readers.headings import counts_of
from ctxmode.readers.patch import FilePatch, Patch
from ctxmode.text.ranges import split
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

_PIECE = 700  # characters
_GAP_TOKENS = 8
_LISTING = 0.6  # of the budget, up to which every file gets its own line
_FOLDERS = 0.3
_CHANGE = re.compile("^[+-]", re.M)
_COMMENT = re.compile(r"^[+-](?:.* )?# ", re.M)


class Layout:
    """Rows are units with the patch's line numbers. A sentence stands for no line, and has line 0."""

    def __init__(self, patch: Patch) -> None:
        self._patch = patch
        self._rows: list[Unit] = []
        self._files: dict[int, FileData] = {}
        self._ends: dict[int, int] = {}
        self._folded: set[int] = set()
        self._headings: set[int] = set()

    def add(self, file: FilePatch, data: FileData, said: list[Said]) -> None:
        patch, rows = self._patch, self._rows
        own = len(rows)
        self._files[own], self._ends[own] = data, file.last
        last = file.hunks[0].first - 1 if file.hunks else file.last
        line = line_of(data) + (f", {counted(len(said), 'change')}" if said else "")
        rows.append(Unit(line, file.first, last, fields={"path": file.path}, weight=0))
        for one, weight in zip(said, weights_of(said), strict=True):
            rows.append(Unit(row_of(one), 0, 0, fields={"added": one.text}, weight=3 * weight, parent=own))
        start = len(rows)
        for hunk, weight in zip(file.hunks, hunk_weights(patch, file), strict=True):
            heading = len(rows)
            self._headings.add(heading)
            counts = f"{counts_of(patch, hunk)} {hunk.heading}".rstrip()
            rows.append(Unit(counts, hunk.first, hunk.first, weight=0, parent=own))
            for number, piece in enumerate(split(self._lines(hunk.first + 1, hunk.last), _PIECE)):
                piece.title, piece.parent, piece.fields = hunk.heading, heading, {"path": file.path}
                piece.weight = weight / (1 + number / 2) * (1 if _CHANGE.search(piece.text) else 0.1)
                rows.append(piece)
        # Sentences say all that the hunks do, but for YAML's comments.
        if data["folded"] or (said and not any(_COMMENT.search(row.text) for row in rows[start:])):
            self._folded.update(range(start, len(rows)))

    def add_other(self, first: int, last: int) -> None:
        """Lines between files: a commit's message, a note of what is withheld, other output."""
        other = self._lines(first, last)
        for number, piece in enumerate(split(other, _PIECE // 2) if other.text.strip() else ()):
            piece.weight = 8 / (1 + 3 * number)
            self._rows.append(piece)

    def cut(
        self, head: str, budget: int, ranking: Bm25, question: str | None, address: Callable[[Unit], str]
    ) -> Slice:
        """`address` turns a gap in the patch into a range that the source's handle can give."""
        rows, files = self._rows, list(self._files)
        weights = [0 if at in self._folded else row.weight / 1000 for at, row in enumerate(rows)]
        asked = ranking.score([_scored(row) for row in rows], question) if question else None
        order = best_first(weights if asked is None else asked * [row.weight > 0 for row in rows] + weights)
        room = budget - count_tokens(head)
        listing = "\n".join(rows[at].text + " [… 100-200]" for at in files)
        folders = max(int(room * _FOLDERS), 0)
        if len(files) < 2 or count_within(listing, int(room * _LISTING)) is not None:
            chosen = choose(rows, files + order, room, gap_tokens=_GAP_TOKENS)
        else:
            chosen = choose(rows, order, room - folders, gap_tokens=_GAP_TOKENS)
            chosen = choose(rows, chosen + files, room - folders, gap_tokens=_GAP_TOKENS)

        def render(shown: set[int]) -> tuple[str, list[str]]:
            lines, omitted = self._render(shown, address)
            unlisted = [file for at, file in self._files.items() if at not in shown]
            return "\n".join([head, *lines, *_by_folder(unlisted, folders)]), omitted

        return fit(chosen, budget, render, self._headings)

    def _lines(self, first: int, last: int) -> Unit:
        return Unit("\n".join(line.rstrip("\r") for line in self._patch.lines[first - 1 : last]), first, last)

    def _render(self, shown: set[int], address: Callable[[Unit], str]) -> tuple[list[str], list[str]]:
        lines: list[str] = []
        omitted: list[str] = []
        gap: Unit | None = None
        file_end = 0
        for at, row in enumerate([*self._rows, Unit("")]):
            if at in shown or at == len(self._rows):
                if gap and (row.first or at == len(self._rows)):
                    omitted.append(address(gap))
                    own = lines.pop() + " " if gap.last == file_end else ""
                    lines.append(f"{own}[… {omitted[-1]}]")
                    gap = None
                lines.append(row.text)
                file_end = self._ends.get(at, 0)
            elif row.first:
                gap = gap or Unit("", row.first, column=row.column)
                gap.last, gap.end_column = row.last, row.end_column
        return lines[:-1], omitted


def _scored(row: Unit) -> Unit:
    """A row with its added, removed and unchanged lines apart, so that each has its own weight."""
    if not row.first or row.parent < 0 or not row.weight:
        return row
    sides = defaultdict[str, list[str]](list)
    for line in row.text.split("\n"):
        sides[line[:1] if line[:1] in ("+", "-") else " "].append(line)
    fields = {"added": "\n".join(sides["+"]), "removed": "\n".join(sides["-"])}
    return Unit("\n".join(sides[" "]), title=row.title, fields=(row.fields or {}) | fields)


def _by_folder(files: list[FileData], budget: int) -> list[str]:
    """Account for the files that have no line of their own, by the deepest folders that fit."""
    if not files:
        return []
    best = [_group_line("", files)]
    for depth in range(1, 8):
        groups = defaultdict[str, list[FileData]](list)
        for file in files:
            groups["/".join(file["path"].split("/")[:-1][:depth]) or "."].append(file)
        lines = [_group_line(f" in {folder}/", own) for folder, own in groups.items()]
        if count_within("\n".join(lines), budget) is None:
            return best
        best = lines
    lines = [line_of(file) for file in files]
    return best if count_within("\n".join(lines), budget) is None else lines


def _group_line(where: str, files: list[FileData]) -> str:
    kinds = Counter(file["operation"] for file in files)
    words = {"add": "added", "remove": "deleted", "rename": "renamed"}
    parts = [
        tally(sum(file["added"] for file in files), sum(file["removed"] for file in files)),
        *(f"{kinds[kind]} {word}" for kind, word in words.items() if kinds[kind]),
    ]
    return f"[{counted(len(files), 'more file')}{where}: {', '.join(filter(None, parts)) or 'no lines'}]"

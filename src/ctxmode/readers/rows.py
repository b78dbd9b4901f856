"""An output's lines as rows in a few arrays, with no object for a row until it is quoted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from msgspec.structs import replace

from ctxmode.readers.patterns import BATCH, Marks, Numbers, firsts_of, numbering, shapes
from ctxmode.text.ranges import split
from ctxmode.types import Unit

WHOLE_END = 2 * BATCH
"""The last lines of a source, which are never skimmed."""

_LONGEST_ROW = 320  # characters
_CONTEXT = 100  # the rows that a skim keeps on either side of a new shape


def _no_numbers() -> Numbers:
    return np.zeros(0, np.intp)


@dataclass
class Rows:
    """The lines that are not blank, long ones in pieces."""

    texts: list[str] = field(default_factory=list)
    lines: Numbers = field(default_factory=_no_numbers)
    """Each row's line, counted from 1."""
    is_rest: Marks = field(default_factory=lambda: np.zeros(0, bool))
    """Whether a row carries on a long line."""
    shapes: Numbers = field(default_factory=_no_numbers)
    """The same for rows that differ only in numbers. It is an index into the four fields below."""
    distinct_shapes: list[bytes] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    shape_counts: Numbers = field(default_factory=_no_numbers)
    """How many lines have each shape, skimmed ones included."""
    shape_ends: Numbers = field(default_factory=_no_numbers)
    """The last line that has each shape."""
    pieces: dict[int, Unit] = field(default_factory=dict)
    """The rows that are pieces of a line, with their columns."""

    def units(self, indices: Numbers) -> list[Unit]:
        units = []
        for index, line in zip(indices.tolist(), self.lines[indices].tolist(), strict=True):
            if index in self.pieces:
                units.append(replace(self.pieces[index]))
            else:
                units.append(Unit(self.texts[index], line, line))
        return units


def read_rows(lines: Sequence[str], *, skim: bool = False) -> Rows:
    """Read lines a batch at a time.

    Args:
        lines: A source's lines.
        skim: Keeps only the rows around the first of each shape, and the end. The others are counted.
    """
    table = Rows()
    shape_numbers = numbering()
    columns = [(table.lines, table.is_rest, table.shapes)]
    follows_new = False
    for start in range(0, len(lines), BATCH):
        batch = _batch(lines, start)
        known = len(shape_numbers)
        batch.shapes = np.fromiter(map(shape_numbers.__getitem__, shapes(batch.texts)), np.intp)
        firsts = firsts_of(batch.shapes, known)
        table.examples += [batch.texts[first] for first in firsts]
        _tally(table, batch)

        if skim and start + BATCH <= len(lines) - WHOLE_END:
            batch = _around(batch, [0, *firsts] if follows_new else firsts)
        follows_new = bool(firsts)
        table.pieces |= {len(table.texts) + index: piece for index, piece in batch.pieces.items()}
        table.texts += batch.texts
        columns.append((batch.lines, batch.is_rest, batch.shapes))
    table.lines, table.is_rest, table.shapes = map(np.concatenate, zip(*columns, strict=True))
    table.distinct_shapes = list(shape_numbers)
    return table


def _batch(lines: Sequence[str], start: int) -> Rows:
    """The rows of one batch of lines, without their shapes."""
    lines = lines[start : start + BATCH]
    lengths = np.fromiter(map(len, lines), np.intp, len(lines))
    is_said = (lengths > 0) & ~np.fromiter(map(str.isspace, lines), bool, len(lines))
    row_counts = is_said.astype(np.intp)
    batch = Rows()
    done = 0
    for index in np.flatnonzero(is_said & (lengths > _LONGEST_ROW)).tolist():
        batch.texts += _said(lines[done:index], is_said[done:index])
        number = start + index + 1
        pieces = list(split(Unit(lines[index], number, number), _LONGEST_ROW))
        batch.pieces.update(enumerate(pieces, len(batch.texts)))
        batch.texts += [piece.text for piece in pieces]
        row_counts[index] = len(pieces)
        done = index + 1
    batch.texts += _said(lines[done:], is_said[done:])
    batch.lines = np.arange(start + 1, start + 1 + len(lines)).repeat(row_counts)
    batch.is_rest = np.diff(batch.lines, prepend=0) == 0
    return batch


def _said(lines: Sequence[str], is_said: Marks) -> Iterator[str]:
    return compress(lines, is_said.tolist())


def _tally(table: Rows, batch: Rows) -> None:
    added = len(table.examples) - len(table.shape_counts)
    zeros = np.zeros(added, np.intp)
    table.shape_counts = np.concatenate([table.shape_counts, zeros])
    table.shape_counts += np.bincount(batch.shapes[~batch.is_rest], minlength=len(table.examples))
    table.shape_ends = np.concatenate([table.shape_ends, zeros])
    table.shape_ends[batch.shapes] = batch.lines


def _around(batch: Rows, centres: list[int]) -> Rows:
    """The rows of a batch that are near any of these."""
    is_kept = np.zeros(len(batch.texts), bool)
    for centre in centres:
        is_kept[max(centre - _CONTEXT, 0) : centre + _CONTEXT] = True
    new_indices = is_kept.cumsum() - 1
    return Rows(
        texts=list(compress(batch.texts, is_kept.tolist())),
        lines=batch.lines[is_kept],
        is_rest=batch.is_rest[is_kept],
        shapes=batch.shapes[is_kept],
        pieces={int(new_indices[index]): piece for index, piece in batch.pieces.items() if is_kept[index]},
    )

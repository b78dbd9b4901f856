"""An output's lines as rows in a few arrays, with no object for a row until it is quoted."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from msgspec.structs import replace

from ctxmode.readers.patterns import Marks, Numbers, firsts_of, numbering, shapes
from ctxmode.readers.skim import LONGEST_ROW, Skim
from ctxmode.text.ranges import split
from ctxmode.types import Unit


@dataclass(kw_only=True)
class Rows:
    """The lines that are not blank, long ones in pieces."""

    texts: list[str]
    lines: Numbers
    """Each row's line, counted from 1."""
    is_rest: Marks
    """Whether a row carries on a long line."""
    counts: Numbers
    """How many lines of the source a row stands for, skimmed ones included."""
    ends: Numbers
    """The last of those lines."""
    is_complete: bool
    """Whether the rows stand for every line."""
    shapes: Numbers
    """The same for rows that differ only in numbers. It is an index into the two fields below."""
    distinct_shapes: list[bytes]
    examples: list[str]
    pieces: dict[int, Unit]
    """The rows that are pieces of a line, with their columns."""

    def units(self, indices: Numbers) -> list[Unit]:
        units = []
        for index, line in zip(indices.tolist(), self.lines[indices].tolist(), strict=True):
            if index in self.pieces:
                units.append(replace(self.pieces[index]))
            else:
                units.append(Unit(self.texts[index], line, line))
        return units


def read_rows(skim: Skim) -> Rows:
    """Drop the blank lines, cut the long ones, and find each row's shape."""
    texts, pieces, row_counts = _cut(skim)
    lines = skim.lines.repeat(row_counts)
    is_rest = np.diff(lines, prepend=0) == 0
    shape_numbers = numbering()
    row_shapes = np.fromiter(map(shape_numbers.__getitem__, shapes(texts)), np.intp, len(texts))
    return Rows(
        texts=texts,
        lines=lines,
        is_rest=is_rest,
        counts=skim.counts.repeat(row_counts) * ~is_rest,
        ends=skim.ends.repeat(row_counts),
        is_complete=skim.is_complete,
        shapes=row_shapes,
        distinct_shapes=list(shape_numbers),
        examples=[texts[first] for first in firsts_of(row_shapes)],
        pieces=pieces,
    )


def _cut(skim: Skim) -> tuple[list[str], dict[int, Unit], Numbers]:
    """The rows' texts, those that are pieces, and how many rows each stretch gives."""
    stretches = skim.texts
    lengths = np.fromiter(map(len, stretches), np.intp, len(stretches))
    is_said = (lengths > 0) & ~np.fromiter(map(str.isspace, stretches), bool, len(stretches))
    is_in_pieces = lengths > LONGEST_ROW
    is_in_pieces[list(skim.parts)] = True
    row_counts = is_said.astype(np.intp)
    texts: list[str] = []
    pieces: dict[int, Unit] = {}
    done = 0
    for index in np.flatnonzero(is_said & is_in_pieces).tolist():
        texts += compress(stretches[done:index], is_said[done:index].tolist())
        line = int(skim.lines[index])
        stretch = skim.parts.get(index) or Unit(stretches[index], line, line)
        its_pieces = list(split(stretch, LONGEST_ROW))
        pieces.update(enumerate(its_pieces, len(texts)))
        texts += [piece.text for piece in its_pieces]
        row_counts[index] = len(its_pieces)
        done = index + 1
    texts += compress(stretches[done:], is_said[done:].tolist())
    return texts, pieces, row_counts

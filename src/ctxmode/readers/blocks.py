"""A large text as blocks of stretches. A stretch is a line, or a part of a very long one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ctxmode.readers.patterns import Numbers
from ctxmode.text.pieces import break_near, pieces_of
from ctxmode.text.source import Source

_LONGEST_STRETCH = 1 << 13  # bytes


class Block(NamedTuple):
    """Stretches that follow each other."""

    text: bytes
    """In UTF-8, with a line break between each two."""
    first: int
    """How many stretches of the text come before them."""
    starts: Numbers
    """Each one's offset in `text`, and that of one more."""
    lines: Numbers
    """Each one's line, counted from 1."""
    columns: dict[int, int]
    """Where those start that carry on a line, by their index. The next block's first is included."""

    def texts(self, indices: Numbers) -> list[str]:
        """The stretches with these indices."""
        spans = zip(self.starts[indices].tolist(), self.starts[indices + 1].tolist(), strict=True)
        return [self.text[start : end - 1].decode("utf-8", "replace") for start, end in spans]


def blocks_of(source: Source) -> Iterator[Block]:
    """A source's blocks, which are the same each time."""
    first = 0
    line = 1
    column = 1
    for offset, piece in pieces_of(source.buffer):
        is_last = offset + len(piece) == len(source.buffer)
        runs = _runs(piece.replace(b"\r", b""))
        text = b"\n".join(runs).removesuffix(b"\n")
        line_breaks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
        starts = np.concatenate([[0], line_breaks + 1, [len(text) + 1]])
        columns = _columns(runs, column, ends_line=is_last or piece.endswith(b"\n"))
        starts_line = np.ones(len(starts), np.intp)
        starts_line[[0, *columns]] = 0
        lines = line + starts_line.cumsum()
        yield Block(text, first, starts, lines[:-1], columns)
        first += len(line_breaks) + 1
        line = int(lines[-1])
        column = columns.get(len(line_breaks) + 1, 1)


def _runs(piece: bytes) -> list[bytes]:
    """The piece, cut inside each of its long lines."""
    runs = []
    start = 0
    position = 0
    while len(piece) - position > _LONGEST_STRETCH:
        line_end = piece.rfind(b"\n", position, position + _LONGEST_STRETCH + 1)
        if line_end >= 0:
            position = line_end + 1
        else:
            position = break_near(piece, position + _LONGEST_STRETCH)
            runs.append(piece[start:position])
            start = position
    return [*runs, piece[start:]]


def _columns(runs: list[bytes], column: int, *, ends_line: bool) -> dict[int, int]:
    """As `Block.columns`, for runs that start at this column."""
    columns = {0: column} if column > 1 else {}
    index = 0
    for run in runs[:-1] if ends_line else runs:
        _, line_break, last_line = run.rpartition(b"\n")
        if line_break:
            column = 1
        column += len(last_line.decode("utf-8", "replace"))
        index += run.count(b"\n") + 1
        columns[index] = column
    return columns

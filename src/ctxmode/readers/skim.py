"""Chooses which lines of a large output are read closely. The rest are only counted.

They are the first line of each shape, the lines around those, and the end. Each of these has an allowance, so
that the close reading costs no more for a larger source.
"""

import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, islice, repeat

import numpy as np

from ctxmode.readers.blocks import Block, blocks_of
from ctxmode.readers.patterns import SERVER_ERROR, Numbers, numbered, occurrence, shapes_of_lines
from ctxmode.text.literals import find_literals
from ctxmode.text.source import Source
from ctxmode.types import Unit

LONGEST_ROW = 320
"""Characters. A longer line is read as several rows."""

# Up to both of these, a source is read whole.
_WHOLE_BYTES = 8 << 20
_WHOLE_LINES = 100_000

# Allowances, in rows.
_NEW_ROWS = 30_000  # half at once, and half spread over the source, so that its start cannot use them up
_CONTEXT_ROWS = 20_000
_END_ROWS = 10_000

_CONTEXT = 50  # lines on either side
_STDERR_LINES = 200  # its first, and again its last
_UNKNOWN = -1
_ALARM_WORDS = (
    *("error", "fail", "fatal", "exception", "panic", "traceback", "critical", "severe", "crash", "killed"),
    *("denied", "refused", "timeout", "timed out", "segmentation", "错误", "失败", "异常", "超时"),
    SERVER_ERROR.decode(),
)
_ALARM_WORTH = 8  # times that of another line
_LEAST_WORTH = 1 / 100  # below it, a line is only one more of a common kind
_LETTERS = string.ascii_letters.encode() + bytes(range(0x80, 0x100))


@dataclass
class Skim:
    """The stretches that are read closely, in order. Each array has an item for each."""

    texts: list[str]
    lines: Numbers
    counts: Numbers
    """How many lines of the source it stands for: none, if an earlier one stands for it."""
    ends: Numbers
    """The last of those lines."""
    parts: dict[int, Unit] = field(default_factory=dict)
    """Those that are parts of a line, with their columns."""
    is_complete: bool = True
    """Whether every line is stood for. If not, the counts are the least that they can be."""


def is_read_whole(source: Source) -> bool:
    return len(source.buffer) <= _WHOLE_BYTES and len(source.lines) <= _WHOLE_LINES


def skim(source: Source, *, wanted: Iterable[int] = (), leading: Iterable[int] = ()) -> Skim:
    """What is worth reading of a source: all of it, unless it is large.

    Args:
        source: An output.
        wanted: More stretches to read, by their indices among all those of `blocks_of`.
        leading: Those of them to read the surroundings of, the best first.
    """
    if is_read_whole(source):
        lines = np.arange(1, len(source.lines) + 1)
        return Skim(list(source.lines), lines, counts=np.ones_like(lines), ends=lines)
    survey = source.derive(_Survey)
    chosen = {*survey.firsts, *survey.on_stderr, *survey.end(), *wanted}
    chosen |= survey.around(survey.best_firsts())
    chosen |= survey.around(leading)
    indices = np.array(sorted(chosen))

    skimmed = _read(source, indices)
    examples = indices.searchsorted(survey.firsts)
    skimmed.counts[examples] = survey.counts
    skimmed.ends[examples] = survey.ends
    skimmed.is_complete = survey.is_complete
    return skimmed


class _Survey:
    """One pass over a source, which finds its shapes and counts them."""

    def __init__(self, source: Source) -> None:
        # Each of these four has an item for each shape that there was room for.
        self.firsts: list[int] = []
        self.counts: Numbers = np.zeros(0, np.intp)
        self.ends: Numbers = np.zeros(0, np.intp)
        self._worths: list[float] = []
        self.is_complete = True
        self.on_stderr: list[int] = []

        self._stderr = _edges_of(source.metadata.stderr)
        self._numbers: dict[bytes, int] = {}
        self._kinds = Counter[bytes]()
        self._allowance = _NEW_ROWS / 2
        self._block_ends = [0]
        self._block_costs: list[float] = []
        for block in blocks_of(source):
            self._allowance += _NEW_ROWS / 2 * len(block.text) / len(source.buffer)
            self._add(block)

    def best_firsts(self) -> list[int]:
        """The first lines of the shapes that are worth their surroundings, the best first."""
        worths = np.array(self._worths)
        order = np.argsort(-worths, kind="stable")
        return [self.firsts[number] for number in order[worths[order] >= _LEAST_WORTH]]

    def end(self) -> range:
        """The last stretches."""
        count = self._block_ends[-1]
        start = count
        allowance = float(_END_ROWS)
        for block_start, cost in zip(self._block_ends[-2::-1], self._block_costs[::-1], strict=True):
            taken = min(start - block_start, int(allowance / cost))
            allowance -= taken * cost
            start -= taken
            if start > block_start:
                break
        return range(start, count)

    def around(self, centres: Iterable[int]) -> set[int]:
        """The stretches around as many of these as the allowance lasts for."""
        block_ends = np.array(self._block_ends[1:])
        found: set[int] = set()
        allowance = float(_CONTEXT_ROWS)
        for centre in centres:
            cost = self._block_costs[block_ends.searchsorted(centre, "right")]
            reach = max(round(_CONTEXT / cost), 1)
            before = len(found)
            found.update(range(max(centre - reach, 0), min(centre + reach + 1, self._block_ends[-1])))
            allowance -= (len(found) - before) * cost
            if allowance < 0:
                break
        return found

    def _add(self, block: Block) -> None:
        shapes = shapes_of_lines(block.text)
        self._block_ends.append(block.first + len(shapes))
        self._block_costs.append(max(len(block.text) / len(shapes) / LONGEST_ROW, 1))
        if len(self._stderr):
            self.on_stderr += (block.first + np.flatnonzero(np.isin(block.lines, self._stderr))).tolist()
            del self.on_stderr[_STDERR_LINES:-_STDERR_LINES]

        numbers = self._numbers_of(shapes)
        if numbers.min() == _UNKNOWN:
            self._admit(block, shapes, np.flatnonzero(numbers == _UNKNOWN).tolist())
            numbers = self._numbers_of(shapes)
        is_known = numbers != _UNKNOWN
        self.is_complete &= bool(is_known.all())
        np.add.at(self.counts, numbers[is_known], 1)
        self.ends[numbers[is_known]] = block.lines[is_known]

    def _numbers_of(self, shapes: list[bytes]) -> Numbers:
        return np.fromiter(map(self._numbers.get, shapes, repeat(_UNKNOWN)), np.intp, len(shapes))

    def _admit(self, block: Block, shapes: list[bytes], unknown: list[int]) -> None:
        """Number a block's new shapes while the allowance lasts: alarms first, and rare kinds of line."""
        firsts = {shapes[index]: index for index in reversed(unknown)}
        new_shapes = sorted(firsts, key=firsts.__getitem__)
        kinds, is_alarm = _kinds_of(new_shapes)
        repeats = np.fromiter(map(self._kinds.get, kinds, repeat(0)), np.intp) + occurrence(numbered(kinds))
        worths = np.where(is_alarm, _ALARM_WORTH, 1) / (1 + repeats)
        for place in np.argsort(-worths, kind="stable").tolist():
            # A line of a common kind only serves to keep the counts exact.
            if self._allowance < 1 or (worths[place] < _LEAST_WORTH and not self.is_complete):
                break
            shape = new_shapes[place]
            self._allowance -= max(len(shape) / LONGEST_ROW, self._block_costs[-1])
            self._numbers[shape] = len(self.firsts)
            self._kinds[kinds[place]] += 1
            self.firsts.append(block.first + firsts[shape])
            self._worths.append(worths[place])
        added = (0, len(self.firsts) - len(self.counts))
        self.counts = np.pad(self.counts, added)
        self.ends = np.pad(self.ends, added)


def _kinds_of(shapes: list[bytes]) -> tuple[list[bytes], list[bool]]:
    """Each one's spaces, punctuation and words of alarm, which names leave alone; and whether it has any."""
    text = b"\n".join(shapes).lower()
    kinds = text.translate(None, _LETTERS).split(b"\n")
    is_alarm = [False] * len(shapes)
    ends = (np.fromiter(map(len, shapes), np.intp) + 1).cumsum()
    alarms = find_literals(text, _ALARM_WORDS)
    holders = ends.searchsorted([start for _, start, _ in alarms], "right").tolist()
    for (_, start, end), holder in zip(alarms, holders, strict=True):
        kinds[holder] += text[start:end]
        is_alarm[holder] = True
    return kinds, is_alarm


def _edges_of(ranges: tuple[tuple[int, int], ...]) -> Numbers:
    """The first and the last few lines of these ranges."""
    forward = chain.from_iterable(range(first, last + 1) for first, last in ranges)
    backward = chain.from_iterable(range(last, first - 1, -1) for first, last in reversed(ranges))
    return np.array([*islice(forward, _STDERR_LINES), *islice(backward, _STDERR_LINES)], np.intp)


def _read(source: Source, indices: Numbers) -> Skim:
    """The stretches with these indices, which are in order. None stands for any line yet."""
    texts: list[str] = []
    lines = []
    parts = {}
    for block in blocks_of(source):
        start, stop = indices.searchsorted([block.first, block.first + len(block.lines)])
        if start == stop:
            continue
        inside = indices[start:stop] - block.first
        texts += block.texts(inside)
        lines.append(block.lines[inside])
        for place, index in enumerate(inside.tolist() if block.columns else (), start):
            if index in block.columns or index + 1 in block.columns:
                parts[place] = _part(block, index, texts[place])
    numbers = np.concatenate(lines)
    return Skim(texts, numbers, counts=np.zeros_like(numbers), ends=numbers.copy(), parts=parts)


def _part(block: Block, index: int, text: str) -> Unit:
    line = int(block.lines[index])
    column = block.columns.get(index, 1)
    end_column = block.columns.get(index + 1, 1) - 1
    return Unit(text, first=line, last=line, column=column, end_column=end_column)

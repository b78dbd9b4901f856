"""The lines of a large text, with no object for a line until it is asked for."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import overload

_BLOCK_SIZE = 1 << 15  # bytes


class BufferedLines(Sequence[str]):
    """Lines that stay in their buffer of UTF-8, and end in LF or CRLF. Only each block's offset is kept."""

    def __init__(self, buffer: bytes) -> None:
        self._buffer = buffer
        # Each has an item for each block, and one for the end.
        self._offsets = [0]
        self._first_lines = [0]
        self._last_read: tuple[int, list[str]] = (0, [])
        start = 0
        while start < len(buffer):
            end = buffer.find(b"\n", start + _BLOCK_SIZE) + 1 or len(buffer)
            self._offsets.append(end)
            self._first_lines.append(self._first_lines[-1] + buffer.count(b"\n", start, end - 1) + 1)
            start = end

    def __len__(self) -> int:
        return self._first_lines[-1]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(self._read, range(len(self._offsets) - 1)))

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> list[str]: ...

    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        first, lines = self._last_read
        if 0 <= index - first < len(lines):
            return lines[index - first]
        index = range(len(self))[index]  # as a list does, for one that is negative or out of range
        block = bisect_right(self._first_lines, index) - 1
        first = self._first_lines[block]
        lines = self._read(block)
        self._last_read = (first, lines)
        return lines[index - first]

    def _read(self, block: int) -> list[str]:
        start = self._offsets[block]
        end = self._offsets[block + 1]
        if self._buffer.endswith(b"\n", start, end):
            end -= 1
        return str(memoryview(self._buffer)[start:end], "utf-8", "replace").replace("\r", "").split("\n")

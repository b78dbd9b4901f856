"""Postings as pages of a few kilobytes, so that reading one term reads little else.

A page is little-endian: its count of lists (u64), their keys (u64), where each ends (u32), then the
postings (u32), each the step from the list's previous unit above 8 bits of count.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.postings import FIELD_BITS, Matches, Postings

_PAGE_BYTES = 7168
_FIELD_MASK = (1 << FIELD_BITS) - 1


def paginate(postings: Postings) -> Iterator[tuple[int, bytes]]:
    """Yield each page with its first term. A term's lists are never parted."""
    keys, sizes, units, counts = postings
    if not len(keys):
        return
    ends = sizes.cumsum()
    starts = ends - sizes
    steps = np.diff(units, prepend=np.uint32(0))
    steps[starts] = units[starts]
    coded = (steps << np.uint32(8) | counts).astype("<u4", copy=False)
    terms = keys >> np.uint64(FIELD_BITS)
    # A page ends before the list that crosses a boundary, and after it too when that list is long.
    crosses = np.diff((4 * ends + 12 * np.arange(len(keys))) // _PAGE_BYTES, prepend=-1) > 0
    crosses[1:] |= sizes[:-1] * 4 > _PAGE_BYTES
    edges = [*np.unique(terms.searchsorted(terms[crosses])).tolist(), len(keys)]
    for (low, high), term, start in zip(
        pairwise(edges), terms[edges[:-1]].tolist(), starts[edges[:-1]].tolist(), strict=True
    ):
        own_ends = (ends[low:high] - start).astype("<u4")
        parts = (keys[low:high], own_ends, coded[start : start + int(own_ends[-1])])
        yield term, (high - low).to_bytes(8, "little") + b"".join(part.data for part in parts)


def _undo_steps(
    coded: NDArray[np.uint32], sizes: NDArray[np.intp], bases: NDArray[np.intp] | int
) -> NDArray[np.intp]:
    units = (coded >> 8).cumsum(dtype=np.intp)
    starts = sizes.cumsum() - sizes
    units += (bases + (coded[starts] >> 8) - units[starts]).repeat(sizes)
    return units


def whole(pages: Sequence[bytes]) -> Postings:
    """Everything in consecutive pages."""
    key_parts, end_parts, coded_parts, list_counts = [], [], [], []
    for page in pages:
        lists = int.from_bytes(page[:8], "little")
        key_parts.append(page[8 : 8 + 8 * lists])
        end_parts.append(page[8 + 8 * lists : 8 + 12 * lists])
        coded_parts.append(page[8 + 12 * lists :])
        list_counts.append(lists)
    ends = np.frombuffer(b"".join(end_parts), "<u4").astype(np.intp)
    sizes = np.diff(ends, prepend=0)
    firsts = np.cumsum([0, *list_counts], dtype=np.intp)[:-1]
    sizes[firsts] = ends[firsts]
    coded = np.frombuffer(b"".join(coded_parts), "<u4")
    units = _undo_steps(coded, sizes, 0).astype(np.uint32)
    return Postings(np.frombuffer(b"".join(key_parts), "<u8"), sizes, units, coded.astype(np.uint8))


def find(wanted: Sequence[tuple[int, int, bytes, int]]) -> Matches:
    """Read terms out of pages. Each item is a term's index, the term, its page, and its units' offset."""
    found: list[int] = []
    parts = []
    for number, term, page, base in wanted:
        view = memoryview(page)
        lists = int.from_bytes(page[:8], "little")
        keys, ends = view[8 : 8 + 8 * lists].cast("Q"), view[8 + 8 * lists :].cast("I")
        at = bisect_left(keys, term << FIELD_BITS)
        while at < lists and keys[at] >> FIELD_BITS == term:
            start, end = ends[at - 1] if at else 0, ends[at]
            found += number, keys[at] & _FIELD_MASK, end - start, base
            parts.append(ends[lists + start : lists + end])
            at += 1
    numbers, fields, sizes, bases = np.array(found, np.intp).reshape(-1, 4).T
    coded = np.frombuffer(b"".join(parts), "<u4")
    return Matches(numbers, fields, sizes, _undo_steps(coded, sizes, bases), coded.astype(np.uint8))

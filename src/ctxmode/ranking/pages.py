"""Postings as pages of a few kilobytes, so that reading one term reads little else.

A page is little-endian: its count of lists (u64), their keys (u64), where each ends (u32), then the
postings (u32), each the step from the list's previous unit above 8 bits of count.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ctxmode.ranking.postings import FIELD_BITS, FIELD_MASK, Matches, Postings

_PAGE_BYTES = 7168
_HEADER_BYTES = 8
_KEY_BYTES = 8
_END_BYTES = 4
_POSTING_BYTES = 4
_COUNT_BITS = 8


def paginate(postings: Postings) -> Iterator[tuple[int, bytes]]:
    """Yield each page with its first term. A term's lists are never parted."""
    keys, sizes, units, counts = postings
    if not len(keys):
        return
    ends = sizes.cumsum()
    starts = ends - sizes
    steps = np.diff(units, prepend=np.uint32(0))
    steps[starts] = units[starts]
    coded = (steps << np.uint32(_COUNT_BITS) | counts).astype("<u4", copy=False)
    terms = keys >> np.uint64(FIELD_BITS)

    # A page ends before the list that crosses a boundary, and after it too when that list is long.
    bytes_so_far = _POSTING_BYTES * ends + (_KEY_BYTES + _END_BYTES) * np.arange(len(keys))
    opens_page = np.diff(bytes_so_far // _PAGE_BYTES, prepend=-1) > 0
    opens_page[1:] |= sizes[:-1] * _POSTING_BYTES > _PAGE_BYTES
    first_lists = np.unique(terms.searchsorted(terms[opens_page])).tolist()

    bounds = pairwise([*first_lists, len(keys)])
    first_terms = terms[first_lists].tolist()
    first_postings = starts[first_lists].tolist()
    for (low, high), term, start in zip(bounds, first_terms, first_postings, strict=True):
        page_ends = (ends[low:high] - start).astype("<u4")
        page_postings = coded[start : start + int(page_ends[-1])]
        header = (high - low).to_bytes(_HEADER_BYTES, "little")
        yield term, b"".join([header, keys[low:high].data, page_ends.data, page_postings.data])


def whole(pages: Sequence[bytes]) -> Postings:
    """Everything in consecutive pages."""
    sections = [_sections(page) for page in pages]
    keys = np.frombuffer(b"".join(keys for keys, _, _ in sections), "<u8")
    ends = np.frombuffer(b"".join(ends for _, ends, _ in sections), "<u4").astype(np.intp)
    coded = np.frombuffer(b"".join(coded for _, _, coded in sections), "<u4")
    sizes = np.diff(ends, prepend=0)
    list_counts = [len(keys) for keys, _, _ in sections]
    first_lists = np.cumsum([0, *list_counts], dtype=np.intp)[:-1]
    sizes[first_lists] = ends[first_lists]  # each page counts its ends from 0
    units = _decode_units(coded, sizes, bases=0).astype(np.uint32)
    return Postings(keys, sizes, units, coded.astype(np.uint8))


def find(wanted: Sequence[tuple[int, int, bytes, int]]) -> Matches:
    """Read terms out of pages. Each item is a term's index, the term, its page, and its units' offset."""
    lists = []
    parts = []
    for term_number, term, page, base in wanted:
        keys, ends, postings = _sections(page)
        index = bisect_left(keys, term << FIELD_BITS)
        while index < len(keys) and keys[index] >> FIELD_BITS == term:
            start = ends[index - 1] if index else 0
            lists.append((term_number, keys[index] & FIELD_MASK, ends[index] - start, base))
            parts.append(postings[start : ends[index]])
            index += 1
    term_numbers, fields, sizes, bases = np.array(lists, np.intp).reshape(-1, 4).T
    coded = np.frombuffer(b"".join(parts), "<u4")
    return Matches(term_numbers, fields, sizes, _decode_units(coded, sizes, bases), coded.astype(np.uint8))


def _sections(page: bytes) -> tuple[memoryview, memoryview, memoryview]:
    """A page's keys, ends and postings, without a copy."""
    list_count = int.from_bytes(page[:_HEADER_BYTES], "little")
    keys_end = _HEADER_BYTES + _KEY_BYTES * list_count
    view = memoryview(page)
    numbers = view[keys_end:].cast("I")
    return view[_HEADER_BYTES:keys_end].cast("Q"), numbers[:list_count], numbers[list_count:]


def _decode_units(
    coded: NDArray[np.uint32], sizes: NDArray[np.intp], bases: NDArray[np.intp] | int
) -> NDArray[np.intp]:
    """Add up each list's steps, from its base."""
    units = (coded >> _COUNT_BITS).cumsum(dtype=np.intp)
    starts = sizes.cumsum() - sizes
    first_units = bases + (coded[starts] >> _COUNT_BITS)
    units += (first_units - units[starts]).repeat(sizes)
    return units

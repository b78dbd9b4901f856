"""Posting lists: for each term and field, the units that hold it and how often."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.text.regexes import lazy_regex
from ctxmode.text.terms import TERM_BITS, analyse, fold, hashed, spans
from ctxmode.types import FieldValue, Unit

# A term, a field and a unit share one 64-bit code, so that one sort inverts a batch.
FIELD_BITS = 8
FIELD_MASK = (1 << FIELD_BITS) - 1
_UNIT_BITS = 64 - TERM_BITS - FIELD_BITS
_TERM_SHIFT = FIELD_BITS + _UNIT_BITS
MAX_UNITS = 1 << _UNIT_BITS
_MAX_COUNT = 255
_LONGEST_FILTER = 300
_HEX_PADDING = lazy_regex(r"^0x0+(?=[0-9a-f]+$)")


class Matches(NamedTuple):
    """The postings of some terms, list after list."""

    terms: NDArray[np.intp]
    """For each list, the index of its term among those asked for."""
    fields: NDArray[np.intp]
    sizes: NDArray[np.intp]
    units: NDArray[np.intp]
    counts: NDArray[np.uint8]


class Postings(NamedTuple):
    """Lists laid end to end. Each has a key and a size, and each of its postings a unit and a count."""

    keys: NDArray[np.uint64]
    """Sorted; each is a term followed by a field's number."""
    sizes: NDArray[np.intp]
    units: NDArray[np.uint32]
    counts: NDArray[np.uint8]

    def find(self, terms: Sequence[int]) -> Matches:
        """The lists of these terms, in every field."""
        lowest_keys = np.array(terms, np.uint64) << np.uint64(FIELD_BITS)
        first_lists = self.keys.searchsorted(lowest_keys)
        list_counts = self.keys.searchsorted(lowest_keys + np.uint64(1 << FIELD_BITS)) - first_lists
        lists = spans(first_lists, list_counts)
        sizes = self.sizes[lists]
        positions = spans(self.sizes.cumsum()[lists] - sizes, sizes)
        return Matches(
            terms=np.arange(len(terms)).repeat(list_counts),
            fields=(self.keys[lists] & np.uint64(FIELD_MASK)).astype(np.intp),
            sizes=sizes,
            units=self.units[positions].astype(np.intp),
            counts=self.counts[positions],
        )


@lru_cache(maxsize=4096)
def filter_term(name: str, value: str) -> int:
    """The term that stands for a field's exact value. `0x00ff` and `0xff` are the same one."""
    value = _HEX_PADDING.sub("0x", fold(value[:_LONGEST_FILTER]))
    return hashed(f"{fold(name)}\0{value}")


def values_of(value: FieldValue) -> list[str]:
    """A field's value or values, as a list."""
    return [value] if isinstance(value, str) else value


def invert(
    units: Sequence[Unit], field_number: Callable[[str], int], filters: Sequence[Sequence[int]] = ()
) -> tuple[Postings, NDArray[np.uint32]]:
    """Return the postings and lengths of up to MAX_UNITS units. `filters` has each unit's exact terms."""
    texts = [unit.text for unit in units]
    owners = list(range(len(units)))
    fields = [field_number("text")] * len(units)
    for number, unit in enumerate(units):
        for name, value in (("title", unit.title), *(unit.fields or {}).items()):
            if value:
                texts.append(" ".join(values_of(value)))
                owners.append(number)
                fields.append(field_number(name))

    codes, run_sizes, run_texts = analyse(texts)
    text_lengths = np.bincount(run_texts, run_sizes, len(texts))
    lengths = np.bincount(owners, text_lengths).astype(np.uint32)

    # In place where it can be: a batch's codes are the largest thing that indexing holds.
    places = np.array(fields, np.uint64) << np.uint64(_UNIT_BITS) | np.array(owners, np.uint64)
    codes <<= np.uint64(_TERM_SHIFT)
    codes |= places[run_texts].repeat(run_sizes)
    filter_codes = [term << _TERM_SHIFT | number for number, terms in enumerate(filters) for term in terms]
    codes = np.concatenate([codes, np.array(filter_codes, np.uint64)])
    codes.sort()
    codes, counts = _distinct(codes)
    unit_numbers = codes.astype(np.uint32) & np.uint32(MAX_UNITS - 1)
    codes >>= np.uint64(_UNIT_BITS)
    keys, sizes = _distinct(codes)
    return Postings(keys, sizes, unit_numbers, counts.clip(max=_MAX_COUNT).astype(np.uint8)), lengths


def combine(parts: Sequence[Postings]) -> Postings:
    """Join postings whose units are already numbered apart, the lowest numbers first."""
    keys, sizes, units, counts = map(np.concatenate, zip(*parts, strict=True))
    order = keys.argsort(kind="stable")
    starts = sizes.cumsum() - sizes
    positions = spans(starts[order], sizes[order])
    joined_keys, list_counts = _distinct(keys[order])
    joined_sizes = np.add.reduceat(sizes[order], list_counts.cumsum() - list_counts)
    return Postings(joined_keys, joined_sizes, units[positions], counts[positions])


def _distinct(ordered: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Each distinct value of a sorted array, and how often it stands there."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    return ordered[edges[:-1]], np.diff(edges)

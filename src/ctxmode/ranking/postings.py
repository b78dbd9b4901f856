"""Posting lists: for each term and field, the units that hold it and how often."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.text.terms import TERM_BITS, analyse, fold, hashed, spans
from ctxmode.types import FieldValue, Unit

FIELD_BITS = 8
_UNIT_BITS = 64 - TERM_BITS - FIELD_BITS
MAX_UNITS = 1 << _UNIT_BITS
MAX_COUNT = 255
_LONGEST_FILTER = 300
_HEX_PADDING = re.compile(r"^0x0+(?=[0-9a-f]+$)")


class Matches(NamedTuple):
    """The postings of some terms, list after list."""

    terms: NDArray[np.intp]
    """For each list, the index of its term among those asked for."""
    fields: NDArray[np.intp]
    sizes: NDArray[np.intp]
    units: NDArray[np.intp]
    counts: NDArray[np.uint8]


class Postings(NamedTuple):
    keys: NDArray[np.uint64]
    """Sorted; each is a term followed by a field's number."""
    sizes: NDArray[np.intp]
    units: NDArray[np.uint32]
    counts: NDArray[np.uint8]

    def find(self, terms: Sequence[int]) -> Matches:
        wanted = np.array(terms, np.uint64) << np.uint64(FIELD_BITS)
        low = self.keys.searchsorted(wanted)
        found = self.keys.searchsorted(wanted + np.uint64(1 << FIELD_BITS)) - low
        lists = spans(low, found)
        sizes = self.sizes[lists]
        at = spans(self.sizes.cumsum()[lists] - sizes, sizes)
        fields = (self.keys[lists] & np.uint64((1 << FIELD_BITS) - 1)).astype(np.intp)
        numbers = np.arange(len(terms)).repeat(found)
        return Matches(numbers, fields, sizes, self.units[at].astype(np.intp), self.counts[at])


@lru_cache(maxsize=4096)
def filter_term(name: str, value: str) -> int:
    return hashed(f"{fold(name)}\0{_HEX_PADDING.sub('0x', fold(value[:_LONGEST_FILTER]))}")


def values_of(value: FieldValue) -> list[str]:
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
    terms, run_sizes, run_texts = analyse(texts)
    lengths = np.bincount(owners, np.bincount(run_texts, run_sizes, len(texts))).astype(np.uint32)
    places = np.array(fields, np.uint64) << np.uint64(_UNIT_BITS) | np.array(owners, np.uint64)
    shift = FIELD_BITS + _UNIT_BITS
    exact = [term << shift | number for number, own in enumerate(filters) for term in own]
    terms <<= np.uint64(shift)
    terms |= places[run_texts].repeat(run_sizes)
    codes = np.concatenate([terms, np.array(exact, np.uint64)])
    del terms
    codes.sort()
    codes, counts = runs(codes)
    numbers = codes.astype(np.uint32) & np.uint32(MAX_UNITS - 1)
    codes >>= np.uint64(_UNIT_BITS)
    keys, sizes = runs(codes)
    return Postings(keys, sizes, numbers, counts.clip(max=MAX_COUNT).astype(np.uint8)), lengths


def runs(ordered: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Each distinct value of a sorted array, and how often it stands there."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    return ordered[edges[:-1]], np.diff(edges)


def combine(parts: Sequence[Postings]) -> Postings:
    """Join postings whose units are already numbered apart, the lowest numbers first."""
    keys, sizes, units, counts = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = keys.argsort(kind="stable")
    at = spans((sizes.cumsum() - sizes)[order], sizes[order])
    keys, lists = runs(keys[order])
    return Postings(keys, np.add.reduceat(sizes[order], lists.cumsum() - lists), units[at], counts[at])

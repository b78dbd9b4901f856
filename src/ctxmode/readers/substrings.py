"""Which of many texts hold each of many short strings, in about the time that looking for one takes."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from ctxmode.readers.patterns import BATCH, Numbers

_PAST_THE_END = b"\xff\xff"  # no text has this byte, so a comparison ends there
_HASHED = 3  # bytes
_HASH_BASE = np.uint16(41)
_HASHES = 1 << 16


def holders(texts: list[str], needles: Collection[str]) -> dict[str, Numbers]:
    """For each needle, in lower case, the texts that hold it in any case. A text may be named twice."""
    found = {needle: [np.zeros(0, np.intp)] for needle in needles}
    for start in range(0, len(texts), BATCH):
        batch = [text.encode("utf-8", "replace") for text in texts[start : start + BATCH]]
        ends = (np.fromiter(map(len, batch), np.intp, len(batch)) + 1).cumsum()
        for needle, places in places_of(b"\n".join(batch).lower(), needles):
            found[needle].append(start + ends.searchsorted(places, "right"))
    return {needle: np.concatenate(parts) for needle, parts in found.items()}


def places_of(text: bytes, needles: Collection[str]) -> Iterator[tuple[str, Numbers]]:
    """Places whose first three bytes could start any needle are found at once, and only those are read."""
    encoded = {needle: needle.encode("utf-8", "replace") for needle in needles if needle}
    openings = b"".join(wanted[:_HASHED].ljust(_HASHED) for wanted in encoded.values())
    opening_hashes = _hashes(np.frombuffer(openings, np.uint8))[::_HASHED]
    could_open = np.zeros(_HASHES, bool)
    could_open[opening_hashes] = True

    codes = np.frombuffer(text + _PAST_THE_END, np.uint8)
    hashes = _hashes(codes)
    candidates = np.flatnonzero(could_open.take(hashes))
    hashes = hashes[candidates]
    for (needle, wanted), opening_hash in zip(encoded.items(), opening_hashes, strict=True):
        if len(wanted) < _HASHED:
            places = np.flatnonzero(codes == wanted[0])
        else:
            places = candidates[hashes == opening_hash]
        for offset, byte in enumerate(wanted):
            places = places[codes[places + offset] == byte]
            if not len(places):
                break
        yield needle, places


def _hashes(codes: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """A hash of the three bytes at each place."""
    wide = codes.astype(np.uint16)
    return (wide[:-2] * _HASH_BASE + wide[1:-1]) * _HASH_BASE + wide[2:]

"""Which of many texts hold each of many short strings, in about the time that looking for one takes."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from ctxmode.readers.patterns import BATCH, Numbers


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
    codes = np.frombuffer(text + b"\xff\xff", np.uint8)  # no text has this byte, so a comparison ends there
    starts = _triples(np.frombuffer(b"".join(own[:3].ljust(3) for own in encoded.values()), np.uint8))[::3]
    could_start = np.zeros(1 << 16, bool)
    could_start[starts] = True
    triples = _triples(codes)
    places = np.flatnonzero(could_start.take(triples))
    triples = triples[places]
    for (needle, own), start in zip(encoded.items(), starts, strict=True):
        at = places[triples == start] if len(own) > 2 else np.flatnonzero(codes == own[0])
        for step, byte in enumerate(own):
            if not len(at := at[codes[at + step] == byte]):
                break
        yield needle, at


def _triples(codes: NDArray[np.uint8]) -> NDArray[np.uint16]:
    wide = codes.astype(np.uint16)
    return (wide[:-2] * np.uint16(41) + wide[1:-1]) * np.uint16(41) + wide[2:]

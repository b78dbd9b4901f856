"""The instructions around an address, from any disassembler."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

EACH_SIDE = 5
LOOK_BACK = 96  # bytes: more than five of the longest instructions


def around(
    decode: Callable[[int], tuple[int, str] | None], address: int, anchor: int | None = None
) -> list[tuple[int, int, str]]:
    """Each instruction's address, length and text. `decode` gives the last two for an address.

    x86 cannot be decoded backwards. Without `anchor`, a known start such as the function's, take the
    earliest start that lands on the address: a wrong start falls into step within a few instructions.
    """
    decoded = lru_cache(None)(decode)

    def run(at: int, stop: int, most: int) -> list[tuple[int, int, str]]:
        found: list[tuple[int, int, str]] = []
        while at < stop and len(found) < most:
            one = decoded(at)
            if not one or one[0] < 1:
                break
            found.append((at, *one))
            at += one[0]
        return found

    after = run(address, address + 256, EACH_SIDE + 1)
    starts = [anchor] if anchor is not None and 0 < address - anchor <= 2048 else []
    before: list[tuple[int, int, str]] = []
    for start in [*starts, *range(max(address - LOOK_BACK, 0), address)] if after else ():
        found = run(start, address, 4096)
        if found and found[-1][0] + found[-1][1] == address:
            if len(found) > len(before) and (not before or before[0] in found):
                before = found
            if len(before) >= EACH_SIDE:
                break
    return before[-EACH_SIDE:] + after

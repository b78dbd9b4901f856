"""Looks for a few fixed strings at once, several times quicker than `in` looks for one."""

from collections.abc import Iterator
from functools import lru_cache

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from ctxmode.text.pieces import pieces_of

Match = tuple[int, int, int]
"""A literal's index, and its start and end in the text."""

_CACHED_FINDERS = 128


def find_literals(text: bytes, literals: tuple[str, ...]) -> list[Match]:
    """The matches in a piece of UTF-8. Of those that overlap, the leftmost wins, and then the longest."""
    return _finder(literals, overlapping=False).find_matches_as_indexes(text)


def find_overlapping(text: bytes, literals: tuple[str, ...]) -> list[Match]:
    """Every match in a piece of UTF-8, which takes ten times as long as `find_literals`."""
    return _finder(literals, overlapping=True).find_matches_as_indexes(text, overlapping=True)


def holds(content: bytes, *literals: str) -> bool:
    """Whether UTF-8 of any size holds one of these. None may have a line break."""
    return any(find_literals(piece, literals) for _, piece in pieces_of(content))


def lines_holding(content: bytes, *literals: str, any_case: bool = False) -> Iterator[tuple[int, int]]:
    """The start and end of each line that holds one of these. `any_case` is for ASCII in lower case."""
    end = 0
    for offset, piece in pieces_of(content):
        for _, position, _ in find_literals(piece.lower() if any_case else piece, literals):
            if offset + position >= end:
                start, end = line_at(content, offset + position)
                yield start, end


def line_at(content: bytes, offset: int) -> tuple[int, int]:
    """The start and end of the line at an offset, with its line break."""
    return content.rfind(b"\n", 0, offset) + 1, content.find(b"\n", offset) + 1 or len(content)


@lru_cache(_CACHED_FINDERS)
def _finder(literals: tuple[str, ...], *, overlapping: bool) -> BytesAhoCorasick:
    """Only leftmost matches are sought with vector instructions."""
    encoded = [literal.encode("utf-8", "replace") for literal in literals]
    kind = MatchKind.Standard if overlapping else MatchKind.LeftmostLongest
    return BytesAhoCorasick(encoded, matchkind=kind, implementation=Implementation.DFA)

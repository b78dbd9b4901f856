"""The general digest of any source, in which a hint takes only a share, and lines keep their titles."""

from dataclasses import replace
from typing import Any

from ctxmode.modes.digest.digester import cut
from ctxmode.modes.digest.quotes import Quotes, take_apart
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.readers import recognise
from ctxmode.readers.findings import LONGEST_OUTPUT
from ctxmode.readers.findings.headings import Headings
from ctxmode.readers.findings.scanning import Lines
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice

LEAST_BUDGET = 100
"""The tokens below which a digest is little more than its header."""
_HINT_SHARE = 1 / 2
_HINT_SHARE_OF_FAILURE = 1 / 4


def general_digest(source: Source, request: Request[Any], ranking: Bm25) -> Slice:
    """The digest of a source, or of what its findings leave, chosen by `digester`."""
    digest = _with_hint(source, request, ranking)
    if digest.data["format"] != "log" or len(source.buffer) > LONGEST_OUTPUT:
        return digest
    head, quotes = _under_titles(source, digest)
    if not quotes:
        return digest
    excess = count_tokens(head) + quotes.tokens() - request.budget
    if excess > 0:
        budget = max(request.budget - excess, request.budget // 2)
        if budget < LEAST_BUDGET:
            return digest
        digest = _with_hint(source, replace(request, budget=budget), ranking)
        head, quotes = _under_titles(source, digest)
    return _repacked(digest, quotes.pack(head, request.budget)) if quotes else digest


def headings_of(source: Source) -> Headings:
    return Headings(Lines(source.text, list(source.lines)))


def _under_titles(source: Source, digest: Slice) -> tuple[str, Quotes | None]:
    """A digest's head, and its lines with the titles that they lack. None if they lack none."""
    head, units = take_apart(source, digest)
    shown = [unit.first for unit in units]
    titles = source.derive(headings_of).needed(shown)
    if set(titles.values()) <= set(shown):
        return head, None
    quotes = Quotes(source)
    for unit in units:
        quotes.add_unit(unit, [titles.get(unit.first, 0)])
    return head, quotes


def _with_hint(source: Source, request: Request[Any], ranking: Bm25) -> Slice:
    """What matches a hint is shown beside the digest for no question, and never in its place."""
    if not request.is_hint or not request.question:
        return cut(source, request, ranking)
    from ctxmode.ranking.question import parse

    unasked = replace(request, question=None)
    has_failed = source.metadata.exit_code or source.metadata.is_error
    budget = int(request.budget * (_HINT_SHARE_OF_FAILURE if has_failed else _HINT_SHARE))
    # A long request, and any request about a listing, is mixed in already.
    is_mixed = parse(request.question).is_rambling or source.derive(recognise).format == "listing"
    if not is_mixed and budget < LEAST_BUDGET:
        return cut(source, unasked, ranking)
    hinted = cut(source, request if is_mixed else replace(request, budget=budget), ranking)
    if not hinted.data["matched"]:  # nobody asked, so do not report that nothing matches
        return cut(source, unasked, ranking)
    if is_mixed:
        return hinted

    hinted_head, matches = take_apart(source, hinted)
    left = request.budget - hinted.tokens + count_tokens(hinted_head)
    head, units = take_apart(source, cut(source, replace(unasked, budget=left), ranking))
    quotes = Quotes(source)
    for unit in units + matches:
        quotes.add_unit(unit)
    return _repacked(hinted, quotes.pack(head, request.budget))


def _repacked(digest: Slice, packed: Slice) -> Slice:
    packed.data = digest.data | packed.data
    return packed

"""Packs relevant hits into one cited slice."""

from msgspec.structs import replace

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, too_small
from ctxmode.search.settings import SearchSettings
from ctxmode.text.ranges import split
from ctxmode.text.terms import has_chinese
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Hit, Slice, Unit

NOTHING = "Nothing relevant was found."
NOTHING_IN_CHINESE = "没有找到相关内容。"
_PIECE = 240  # characters


def citation(hit: Hit) -> str:
    """`《使用手册》第三章 · docs/manual.md · lines 12-30 · HANDLE`."""
    document, _, section = hit.title[:200].partition(" > ")
    title = f"《{document}》{section}" if has_chinese(hit.title) else hit.title[:200]
    parts = (title, hit.id[-120:] if hit.id != hit.handle else "", f"lines {hit.lines}", hit.handle)
    return " ".join(" · ".join(filter(None, parts)).split())


def retrieved(hits: list[Hit], question: str, budget: int, settings: SearchSettings) -> Slice:
    relevant = [hit for hit in hits if hit.relevance >= settings.threshold]
    return replace(pack_hits(relevant, question, budget, settings, best_at_ends=True), mode="retrieve")


def pack_hits(hits: list[Hit], question: str, budget: int, ranking: Bm25, *, best_at_ends: bool) -> Slice:
    """Quote the hits, best first, while they fit. One that is too long gives the part that matches."""
    if not hits:
        text = NOTHING_IN_CHINESE if has_chinese(question) else NOTHING
        if (tokens := count_within(text, budget)) is None:
            raise too_small(budget, text)
        return Slice(text, tokens, data={"hits": []})
    shown: list[Hit] = []
    blocks: list[str] = []
    left = budget
    for hit in hits:
        head = f"[{len(shown) + 1}] {citation(hit)}\n"
        room = left - count_tokens(head) - 2
        # A listing shares its budget, so that every hit is seen.
        share = room if best_at_ends else min(room, max(left // (len(hits) - hits.index(hit)), 120))
        if body := _excerpt(hit, question, share, ranking):
            shown.append(hit)
            blocks.append(head + body)
            left -= count_tokens(blocks[-1]) + 2
    while blocks:
        # Models heed the start and the end of their context most.
        text = "\n\n".join(blocks[::2] + blocks[1::2][::-1] if best_at_ends else blocks)
        if (tokens := count_within(text, budget)) is not None:
            omitted = [f"{hit.handle} {hit.lines}" for hit in hits if hit not in shown]
            return Slice(text, tokens, shown[0].handle, data={"hits": hits}, omitted=omitted, hits=shown)
        del blocks[-1], shown[-1]
    raise too_small(budget, f"[1] {citation(hits[0])}\n{hits[0].text[:_PIECE]}\n[…]")


def _excerpt(hit: Hit, question: str, budget: int, ranking: Bm25) -> str:
    if count_within(hit.text, budget) is not None:
        return hit.text or hit.title
    if budget < 20:
        return ""
    start, _, end = hit.lines.partition("-")
    (first, _, column), (last, _, end_column) = start.partition(":"), end.partition(":")
    whole = Unit(hit.text, int(first), int(last), int(column or 0), int(end_column or 0))
    pieces = list(split(whole, min(_PIECE, budget)))
    order = best_first(ranking.score(pieces, question) + 1e-9)
    chosen = set(choose(pieces, order, budget - 10, gap_tokens=10))
    parts, gap = [], None
    for number, piece in enumerate(pieces):
        if number not in chosen:
            gap = replace(gap, last=piece.last, end_column=piece.end_column) if gap else piece
            continue
        parts.append((f"[… {gap.lines}]\n" if gap else "") + piece.text)
        ends_run = number + 1 not in chosen
        parts.append("\n" if ends_run or not piece.end_column else "")
        gap = None
    return ("".join(parts) + (f"[… {gap.lines}]" if gap else "")).rstrip("\n") if chosen else ""

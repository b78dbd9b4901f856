"""Packs relevant hits into one cited slice."""

from itertools import groupby

from msgspec.structs import replace

from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, fill, fit, too_small
from ctxmode.search.grading import Graded
from ctxmode.text.ranges import split
from ctxmode.text.terms import has_chinese
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Hit, Slice, Unit, format_range

NOTHING = "Nothing relevant was found."
NOTHING_IN_CHINESE = "没有找到相关内容。"
_DOUBT = "(possibly relevant) "
_DOUBT_IN_CHINESE = "（可能相关）"

# In characters.
_LONGEST_TITLE = 200
_LONGEST_ID = 120
_LONGEST_PIECE = 240
_LONGEST_BARE_CELL = 24  # a longer one speaks for itself
# In tokens.
_SEPARATOR_TOKENS = 2
_GAP_TOKENS = 10
_SMALLEST_EXCERPT = 20
_SMALLEST_SHARE = 120

_UNMATCHED = 1e-9  # the score of a piece that only fills what room is left


def retrieved(graded: Graded, budget: int, ranking: Bm25) -> Slice:
    """The relevant hits and then the weak ones, as a model's context."""
    cut = pack_hits(graded.hits + graded.weak, graded.question, budget, ranking, weak_from=len(graded.hits))
    hits = [hit for hit in cut.hits if hit in graded.hits]
    data = {"hits": graded.hits, "weak": graded.weak, "matched": bool(hits)}
    return replace(cut, mode="retrieve", data=data, hits=hits, weak=cut.hits[len(hits) :])


def pack_hits(
    hits: list[Hit], question: str, budget: int, ranking: Bm25, *, weak_from: int | None = None
) -> Slice:
    """Quote the hits, best first, while they fit. One that is too long gives the part that matches.

    A listing keeps their order, and they share the budget so that every one is seen. In a retrieval, which
    gives the index `weak_from`, the best take what room they need and stand where models heed them most.
    """
    best_at_ends = weak_from is not None
    doubt = _DOUBT_IN_CHINESE if has_chinese(question) else _DOUBT
    if not hits:
        nothing = NOTHING_IN_CHINESE if has_chinese(question) else NOTHING
        return replace(fit([], budget, lambda _: (nothing, [])), data={"hits": []})
    blocks: dict[int, str] = {}

    def add(index: int, room: int) -> int | None:
        is_weak = weak_from is not None and index >= weak_from
        head = f"[{len(blocks) + 1}] {doubt if is_weak else ''}{citation(hits[index])}\n"
        if best_at_ends:
            head += _column_names(hits[index], room)
        share = room - count_tokens(head) - _SEPARATOR_TOKENS
        if not best_at_ends:
            share = min(share, max(room // (len(hits) - index), _SMALLEST_SHARE))
        body = _excerpt(hits[index], question, share, ranking)
        if not body:
            return None
        blocks[index] = head + body
        return count_tokens(blocks[index]) + _SEPARATOR_TOKENS

    def render(shown: set[int]) -> tuple[str, list[str]]:
        texts = [blocks[index] for index in sorted(shown)]
        if best_at_ends:
            texts = [*texts[::2], *reversed(texts[1::2])]
        omitted = [f"{hit.handle} {hit.lines}" for index, hit in enumerate(hits) if index not in shown]
        return "\n\n".join(texts), omitted

    chosen = fill(range(len(hits)), budget, add)
    cut = fit(chosen, budget, render)
    if not chosen:
        raise too_small(budget, f"[1] {citation(hits[0])}\n{hits[0].text[:_LONGEST_PIECE]}\n[…]")
    shown = [hits[index] for index in chosen]
    return replace(cut, handle=shown[0].handle, data={"hits": hits}, hits=shown)


def citation(hit: Hit) -> str:
    """The document first: `manual.md · Returns > Fees · lines 12-30 · HANDLE`."""
    title = hit.title[:_LONGEST_TITLE]
    name = hit.id[-_LONGEST_ID:]
    if hit.name:
        parts = [name, title]
    else:  # a text's title starts with its document's, while a file's may start with a chapter
        if has_chinese(title):
            document, _, section = title.partition(" > ")
            title = f"《{document}》{section}"
        parts = [title, "" if hit.id == hit.handle else name]
    parts += [f"lines {hit.lines}", "" if hit.handle == hit.name else hit.handle]
    return " ".join(" · ".join(filter(None, parts)).split())


def _column_names(hit: Hit, room: int) -> str:
    """A line that says what a table row's cells are, as its header is not in the passage."""
    if not hit.name:  # a text's fields are its caller's filters
        return ""
    cells = {}
    for name, value in hit.fields.items():
        if isinstance(value, str) and len(value) <= _LONGEST_BARE_CELL and value in hit.text:
            cells[name] = value
    if all(name.rpartition(".")[2] in hit.text for name in cells):  # a record that has its own keys
        return ""
    pairs = "; ".join(f"{name}={value}" for name, value in cells.items())
    line = f"[{' '.join(pairs.split())}]\n"
    return line if count_tokens(line) <= room // 2 else ""


def _excerpt(hit: Hit, question: str, budget: int, ranking: Bm25) -> str:
    """The hit's text, or its best pieces with each gap marked. Empty if none fits."""
    if count_within(hit.text, budget) is not None:
        return hit.text or hit.title
    if budget < _SMALLEST_EXCERPT:
        return ""
    pieces = list(split(_as_unit(hit), _piece_length(hit.text, budget)))
    order = best_first(ranking.score(pieces, question) + _UNMATCHED)
    chosen = set(choose(pieces, order, budget - _GAP_TOKENS, gap_tokens=_GAP_TOKENS))
    if not chosen:
        return ""
    lines = []
    for is_shown, indices in groupby(range(len(pieces)), key=chosen.__contains__):
        run = [pieces[index] for index in indices]
        if is_shown:
            texts = [piece.text if piece.end_column else piece.text + "\n" for piece in run[:-1]]
            lines.append("".join(texts) + run[-1].text)
        else:
            lines.append(f"[… {format_range(run[0].first, run[0].column, run[-1].last, run[-1].end_column)}]")
    return "\n".join(lines).rstrip("\n")


def _piece_length(text: str, budget: int) -> int:
    """Short enough for several to be shown, but not so short as to cut a line that fits between two gaps."""
    if budget >= _LONGEST_PIECE:
        return _LONGEST_PIECE
    room = budget - 2 * _GAP_TOKENS
    fitting = [len(line) + 1 for line in text.split("\n") if count_within(line, room) is not None]
    return min(max([budget, *fitting]), _LONGEST_PIECE)


def _as_unit(hit: Hit) -> Unit:
    start, _, end = hit.lines.partition("-")
    first, _, column = start.partition(":")
    last, _, end_column = end.partition(":")
    return Unit(hit.text, int(first), int(last), column=int(column or 0), end_column=int(end_column or 0))

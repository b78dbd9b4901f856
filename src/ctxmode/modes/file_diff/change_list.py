"""The slice of the changes between two documents: a sentence for each."""

from collections import Counter

from ctxmode.modes.file_diff.changes import Change
from ctxmode.modes.file_diff.originals import nothing_else
from ctxmode.modes.file_diff.render import Renderer, Sentence
from ctxmode.modes.file_diff.schema import DiffData, DiffParams
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, fit, header
from ctxmode.readers.chunks import counted, shortened
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice, Unit

WEIGHT_SCALE = 1000
"""Weights are divided by this, so that any match with the question comes first."""

# What a design tool works out from other properties, or changes at every save.
_DERIVED_KEYS = ("absoluteRenderBounds", "fillGeometry", "strokeGeometry", "lastModified", "thumbnailUrl")
_DERIVED_WEIGHT = 0.001
_WEIGHT_BY_OPERATION = {"remove": 0.6, "move": 0.6}
_LONGEST_POINTER = 120
_MOST_SUGGESTIONS = 2


def cut_changes(
    source: Source, changes: list[Change], request: Request[DiffParams], *, note: str, ranking: Bm25
) -> Slice:
    """The sentences that fit, under a header with this note."""
    everything = Renderer(request.settings, request.params.language, request.question).sentences(changes)
    under = request.params.path.rstrip("/")
    sentences = [sentence for sentence in everything if f"{sentence.change.path}/".startswith(f"{under}/")]
    count = counted(len(sentences), "change") if sentences else nothing_else(note)
    if under:
        count += f" under {under}"
    head = header(source, "HANDLE", note, count)

    rows = [Unit(row_of(sentence)) for sentence in sentences]
    matches = ranking.score([_for_scoring(sentence) for sentence in sentences], request.query)
    priors = [weight / WEIGHT_SCALE for weight in weights_of(sentences)]
    chosen = choose(rows, best_first(matches + priors), request.budget - count_tokens(head), gap_tokens=0)

    def render(shown: set[int]) -> tuple[str, list[str]]:
        lines = [head, *(rows[index].text for index in sorted(shown))]
        omitted = [sentence.change.path for index, sentence in enumerate(sentences) if index not in shown]
        if omitted:
            lines.append(f"[… {len(omitted):,} more; narrow with {_suggest_paths(omitted)}]")
        return "\n".join(lines), omitted

    cut = fit(chosen, request.budget, render)
    cut.data = DiffData(
        files=[],
        patch=None,
        patch_encoding="utf-8",
        operations=[change.operation() for change in changes],
        changes=[sentence.text for sentence in everything],
    )
    return cut


def row_of(sentence: Sentence) -> str:
    """Many objects share a name, so the sentence is followed by the owner's id, or else the pointer."""
    change = sentence.change
    where = change.owner_id or change.path
    if not change.owner or not where or where == change.owner:
        return sentence.text
    return f"{sentence.text} [{shortened(where, _LONGEST_POINTER)}]"


def weights_of(sentences: list[Sentence]) -> list[float]:
    """Each owner's first change comes before any owner's second, and derived values come last."""
    seen: Counter[str] = Counter()
    weights = []
    for _, change in sentences:
        if any(key in _DERIVED_KEYS for key in change.keys):
            weights.append(_DERIVED_WEIGHT)
            continue
        owner = change.owner_id or change.owner or change.path.rpartition("/")[0]
        seen[owner] += 1
        weights.append(_WEIGHT_BY_OPERATION.get(change.op, 1) / seen[owner])
    return weights


def _for_scoring(sentence: Sentence) -> Unit:
    side = "removed" if sentence.change.op == "remove" else "added"
    return Unit("", fields={side: sentence.text, "path": sentence.change.path})


def _suggest_paths(pointers: list[str]) -> str:
    """The largest groups of pointers, at the depth where they part."""
    depth = 1
    for first, last in zip(min(pointers).split("/"), max(pointers).split("/"), strict=False):
        if first != last:
            break
        depth += 1
    groups = Counter("/".join(pointer.split("/", depth)[:depth]) for pointer in pointers)
    largest = groups.most_common(_MOST_SUGGESTIONS)
    return ", ".join(f"path={shortened(path, _LONGEST_POINTER)} ({size:,})" for path, size in largest)

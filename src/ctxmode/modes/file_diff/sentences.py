"""The slice of the changes between two documents: a sentence for each."""

from collections import Counter
from typing import Any

from ctxmode.modes.file_diff.changes import Change
from ctxmode.modes.file_diff.schema import DiffData, DiffParams
from ctxmode.modes.file_diff.wording import UNKNOWN, Said, Wording
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, fit, header
from ctxmode.readers.chunks import counted, shortened
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice, Unit

# What a design tool works out from other properties, or changes at every save.
_DERIVED = ("absoluteRenderBounds", "fillGeometry", "strokeGeometry", "lastModified", "thumbnailUrl")


def changes_of(operations: list[dict[str, Any]]) -> list[Change]:
    """The changes that an RFC 6902 patch makes, as far as it tells them without its document."""
    changes = []
    for one in operations:
        steps = [step.replace("~1", "/").replace("~0", "~") for step in one["path"].split("/")[1:]]
        keys = tuple(int(s) if s.isdecimal() and len(s) < 10 else -1 if s == "-" else s for s in steps)
        source = one["from"] if one["op"] in ("move", "copy") else ""
        if one["op"] != "test":
            changes.append(Change(one["op"], one["path"], one.get("value"), UNKNOWN, source, keys=keys))
    return changes


def row_of(said: Said) -> str:
    """Many objects share a name, so the sentence is followed by the owner's id, or else the pointer."""
    change = said.change
    where = change.owner_id or (change.path if change.owner else "")
    return said.text + (f" [{shortened(where, 120)}]" if where and where != change.owner else "")


def weights_of(said: list[Said]) -> list[float]:
    """Each owner's first change comes before any owner's second, and derived values come last."""
    seen: Counter[str] = Counter()
    weights = []
    for _, change in said:
        owner = change.owner_id or change.owner or change.path.rpartition("/")[0]
        is_derived = any(key in _DERIVED for key in change.keys)
        seen[owner] += not is_derived
        weights.append(0.001 if is_derived else (0.6 if change.op in ("remove", "move") else 1) / seen[owner])
    return weights


def cut_changes(
    source: Source, changes: list[Change], note: str, request: Request[DiffParams], ranking: Bm25
) -> Slice:
    everything = Wording(request.settings, request.params.language, request.question).say(changes)
    under = request.params.path.rstrip("/")
    said = [one for one in everything if f"{one.change.path}/".startswith(f"{under}/")]
    rows = [Unit(row_of(one)) for one in said]
    scored = [Unit("", fields={_side(one): one.text, "path": one.change.path}) for one in said]
    scores = ranking.score(scored, request.question) + [weight / 1000 for weight in weights_of(said)]
    count = (counted(len(said), "change") if said else "no changes") + f" under {under}" * bool(under)
    head = header(source, "HANDLE", note, count)
    chosen = choose(rows, best_first(scores), request.budget - count_tokens(head), gap_tokens=0)

    def render(shown: set[int]) -> tuple[str, list[str]]:
        omitted = [one.change.path for at, one in enumerate(said) if at not in shown]
        tail = [f"[… {len(omitted):,} more; narrow with {_narrower(omitted)}]"] if omitted else []
        return "\n".join([head, *(rows[at].text for at in sorted(shown)), *tail]), omitted

    cut = fit(chosen, request.budget, render)
    operations = [change.operation() for change in changes]
    cut.data = DiffData(files=[], patch=None, operations=operations, changes=[one.text for one in everything])
    return cut


def _side(said: Said) -> str:
    return "removed" if said.change.op == "remove" else "added"


def _narrower(pointers: list[str]) -> str:
    """The largest groups of pointers, at the depth where they part."""
    low, high = min(pointers).split("/"), max(pointers).split("/")
    depth = next((at for at, (a, b) in enumerate(zip(low, high, strict=False)) if a != b), len(low))
    groups = Counter("/".join(pointer.split("/", depth + 1)[: depth + 1]) for pointer in pointers)
    return ", ".join(f"path={shortened(path, 120)} ({size:,})" for path, size in groups.most_common(2))

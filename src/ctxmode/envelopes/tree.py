"""The branches around an envelope."""

from msgspec import Struct

from ctxmode.envelopes.signing import now_ms
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.stored import StoredEnvelope

_MAX_BRANCHES = 1000


class Branch(Struct):
    """One living envelope of a family."""

    id: str
    parent_id: str | None
    children: list[str]
    types: list[str]
    expires_at: int
    abandoned: bool


class Tree(Struct):
    """The living envelopes of a family, parents first. `root` is the oldest living ancestor."""

    root: str
    branches: list[Branch]


def tree(envelopes: Envelopes, id: str) -> Tree:
    """An envelope's living ancestors, and all their branches."""
    lineage = _lineage(envelopes, id)
    family = {stored.id: stored for stored in reversed(lineage)}
    generation = lineage
    while generation:
        unseen: list[str] = []
        for stored in generation:
            unseen += [child for child in stored.children if child not in family]
        room = max(_MAX_BRANCHES - len(family), 0)
        generation = envelopes.load_many(unseen[:room])
        family |= {stored.id: stored for stored in generation}

    now = now_ms()
    branches = [
        Branch(
            id=stored.id,
            parent_id=stored.parent_id,
            children=[child for child in stored.children if child in family],
            types=list(stored.live(now)),
            expires_at=stored.expires_at,
            abandoned=stored.abandoned,
        )
        for stored in family.values()
    ]
    return Tree(root=lineage[-1].id, branches=branches)


def _lineage(envelopes: Envelopes, id: str) -> list[StoredEnvelope]:
    """The envelope, and then its living ancestors, nearest first."""
    lineage = [envelopes.load(id)]
    while len(lineage) < _MAX_BRANCHES:
        older = envelopes.load_many(lineage[-1].ancestors)
        if not older:
            break
        lineage += older
    return lineage

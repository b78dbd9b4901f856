"""The branches around an envelope."""

from msgspec import Struct

from ctxmode.envelopes.signing import now_ms
from ctxmode.envelopes.store import Envelopes

_MAX_BRANCHES = 1000


class Branch(Struct):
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
    line = [envelopes.load(id)]
    while len(line) < _MAX_BRANCHES and (older := envelopes.load_many(line[-1].ancestors)):
        line += older
    found = {stored.id: stored for stored in reversed(line)}
    level = line
    while level:
        unseen = [child for stored in level for child in stored.children if child not in found]
        level = envelopes.load_many(unseen[: max(_MAX_BRANCHES - len(found), 0)])
        found |= {stored.id: stored for stored in level}
    branches = [
        Branch(
            stored.id,
            stored.ancestors[0] if stored.ancestors else None,
            [child for child in stored.children if child in found],
            list(stored.live(now_ms())),
            stored.expires_at,
            stored.abandoned,
        )
        for stored in found.values()
    ]
    return Tree(line[-1].id, branches)

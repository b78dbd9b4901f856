"""The Envelopes view: which are alive, and one's tree and blame. It needs an extra, so its imports wait."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from ctxmode.errors import BadInput, NotFound
from ctxmode.server.inspector.listings import Item, Listing
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.store.records import NO_LIMIT
from ctxmode.workspace import Workspace

if TYPE_CHECKING:
    from ctxmode.envelopes.store import Envelopes

_ID_PREFIX = "mcx-"
_SHORT_ID = 12  # characters
_MILLISECONDS = 1000


class LivingEnvelopes(Listing):
    """The envelopes that have not expired."""

    def items(self, viewer: Viewer) -> Iterator[Item]:
        items = [
            Item(
                title=stored.id[:_SHORT_ID],
                details=[", ".join(stored.entities) or "no entities"],
                at=(stored.expires_at - stored.ttl_ms) / _MILLISECONDS,
                state={"id": stored.id},
            )
            for stored in _envelopes(viewer.workspace, viewer.tenant).living(NO_LIMIT)
        ]
        return iter(sorted(items, key=lambda item: -item.at))


class Family(Struct):
    """The envelope whose id starts so, in this tenant or else in any that the viewer may see."""

    id: Annotated[str, Meta(min_length=1, max_length=100)]

    def answer(self, viewer: Viewer) -> object:
        start = _ID_PREFIX + self.id.strip().lower().removeprefix(_ID_PREFIX)
        for tenant, workspace in _tenants(viewer):
            envelopes = _envelopes(workspace, tenant)
            ids = envelopes.ids_starting(start, limit=2)
            if len(ids) > 1:
                raise BadInput(f"More than one envelope starts with {start}. Give more of its id.")
            with suppress(NotFound):
                return _family(envelopes, ids[0] if ids else start)
        raise NotFound(f"No envelope starts with {start}. It may have expired.")


def _family(envelopes: "Envelopes", id: str) -> object:
    from ctxmode.envelopes.blame import blame
    from ctxmode.envelopes.tree import tree

    fields = blame(envelopes, id)
    branches = None if fields.expired else tree(envelopes, id)
    return {"id": id, "tenant": envelopes.tenant, "tree": branches, "blame": fields}


def _tenants(viewer: Viewer) -> Iterator[tuple[str, Workspace]]:
    """The viewer's own first."""
    own = viewer.workspace
    yield viewer.tenant, own
    if not viewer.is_owner:
        return
    with Workspace(own.location, settings=own.settings) as root:
        names = ["", *root.store.tenants()]
    for name in names:
        if name != viewer.tenant:
            with Workspace(own.location, settings=own.settings, tenant=name) as other:
                yield name, other


def _envelopes(workspace: Workspace, tenant: str) -> "Envelopes":
    from ctxmode.envelopes.store import Envelopes

    return Envelopes(workspace, tenant)

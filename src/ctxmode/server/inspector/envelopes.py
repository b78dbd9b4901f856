"""Envelopes: which are alive, and one's tree and blame."""

from typing import TYPE_CHECKING

from msgspec import Struct

from ctxmode.server.inspector.viewer import Viewer

if TYPE_CHECKING:
    from ctxmode.envelopes.store import Envelopes

_LISTED = 200


class Living(Struct):
    def answer(self, viewer: Viewer) -> object:
        envelopes = _envelopes(viewer)
        ids = [record.key for record in viewer.workspace.store.envelopes.scan("envelopes", limit=_LISTED)]
        return [
            {"id": one.id, "types": list(one.entities), "expires_at": one.expires_at}
            for one in sorted(envelopes.load_many(ids), key=lambda one: -one.expires_at)
        ]


class Family(Struct):
    id: str

    def answer(self, viewer: Viewer) -> object:
        envelopes = _envelopes(viewer)
        from ctxmode.envelopes.blame import blame
        from ctxmode.envelopes.tree import tree

        return {"tree": tree(envelopes, self.id), "blame": blame(envelopes, self.id)}


def _envelopes(viewer: Viewer) -> "Envelopes":
    from ctxmode.envelopes.store import Envelopes  # needs an extra

    return Envelopes(viewer.workspace, viewer.tenant)

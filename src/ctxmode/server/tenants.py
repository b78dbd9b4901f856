"""A tenant's workspace and envelopes, as the event loop uses them."""

import asyncio
import threading
from collections import OrderedDict

from ctxmode.envelopes.store import Envelopes
from ctxmode.server.batching import Batcher
from ctxmode.workspace import Workspace

_OPEN_TENANTS = 256


class Tenant:
    def __init__(self, name: str, workspace: Workspace) -> None:
        self.name, self.workspace = name, workspace
        self.envelopes = Envelopes(workspace, name)
        self.commit = Batcher(self.envelopes.commit)
        self.indexing = asyncio.Lock()
        self.uploads = 0
        """How many large sources are being stored."""
        # An embedded read takes less time than handing it to a thread does.
        self._read = Batcher(self.envelopes.read_many, on_loop=workspace.store.envelopes_are_local)
        self.envelopes.ring.current()  # so that no read has to make the keys

    def read(self, id: str, types: list[str] | None = None) -> asyncio.Future[bytes]:
        return self._read((id, types))


class Tenants:
    """The tenant named "" is the workspace that the command line uses."""

    def __init__(self, root: Workspace) -> None:
        self._root = root
        self._open: OrderedDict[str, Tenant] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, name: str) -> Tenant:
        """It may open a store, so it is called in a thread."""
        root = self._root
        tenant = self._open.get(name) or Tenant(
            name, Workspace(root.location, settings=root.settings, tenant=name) if name else root
        )
        with self._lock:
            tenant = self._open.setdefault(name, tenant)
            self._open.move_to_end(name)
            if len(self._open) > _OPEN_TENANTS:
                self._open.popitem(last=False)  # its requests may still be under way, so it is not closed
        return tenant

    def opened(self) -> list[Tenant]:
        with self._lock:
            return list(self._open.values())

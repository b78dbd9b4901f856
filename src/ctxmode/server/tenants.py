"""A tenant's workspace and envelopes, as the event loop uses them."""

import asyncio
import threading

from cachetools import LRUCache

from ctxmode.envelopes.store import Envelopes
from ctxmode.server.batching import Batcher
from ctxmode.workspace import Workspace

_OPEN_TENANTS = 256


class Tenant:
    """An open workspace, whose envelopes are read and written in batches."""

    def __init__(self, name: str, workspace: Workspace, *, trace_days: float) -> None:
        self.name = name
        self.workspace = workspace
        self.envelopes = Envelopes(workspace, name, trace_days=trace_days)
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

    def __init__(self, root: Workspace, *, trace_days: float) -> None:
        self._root = root
        self._trace_days = trace_days
        # One that drops out is not closed, since its requests may still be under way.
        self._open: LRUCache[str, Tenant] = LRUCache(_OPEN_TENANTS)
        self._lock = threading.Lock()

    def get(self, name: str) -> Tenant:
        """It may open a store, so it is called in a thread."""
        with self._lock:
            tenant = self._open.get(name)
        if tenant:
            return tenant
        root = self._root
        workspace = Workspace(root.location, settings=root.settings, tenant=name) if name else root
        tenant = Tenant(name, workspace, trace_days=self._trace_days)
        with self._lock:
            return self._open.setdefault(name, tenant)

    def opened(self) -> list[Tenant]:
        with self._lock:
            return list(self._open.values())

"""Who is looking."""

from typing import NamedTuple

from ctxmode.workspace import Workspace


class Viewer(NamedTuple):
    workspace: Workspace
    """Its tenant's, with its access."""
    tenant: str = ""
    is_owner: bool = True
    """Whether it may look into every tenant."""
    modes: list[str] | None = None
    """The modes on offer, when that is not all of them."""

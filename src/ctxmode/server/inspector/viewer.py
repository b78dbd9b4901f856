"""Who is looking."""

from typing import NamedTuple

from ctxmode.masking.secrets import mask_secrets
from ctxmode.workspace import Workspace


class Viewer(NamedTuple):
    """Someone with the page open."""

    workspace: Workspace
    """Its tenant's, with its access."""
    tenant: str = ""
    is_owner: bool = True
    """Whether it may look into every tenant."""
    modes: list[str] | None = None
    """The modes on offer, when that is not all of them."""

    @property
    def masks_secrets(self) -> bool:
        return self.workspace.library.sent.masks_secrets

    def masked(self, text: str) -> str:
        """A conversation's text as the page shows it. Unlike a source's, it is stored as it was said."""
        return mask_secrets(text) if self.masks_secrets else text

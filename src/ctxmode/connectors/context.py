"""What a connector is given."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ctxmode.connectors.access import Access
from ctxmode.errors import TooLarge
from ctxmode.settings.files import Settings
from ctxmode.store.opening import Store

MAX_SOURCE_BYTES = 256 << 20


class Context(NamedTuple):
    """On whose behalf a connector fetches, and from where."""

    settings: Settings
    access: Access
    store: Store
    folder: Path
    """Where relative paths start."""
    params: Mapping[str, Any] = {}
    """The request's mode parameters, unchecked."""
    unchanged: Callable[[str, str], str | None] = lambda origin, stamp: None
    """The handle under which an origin with this stamp is stored, if that can be relied on."""
    why_no_diff: Callable[[bytes], str] = lambda content: ""
    """Why changes to a data file with this content cannot be shown line by line, if a mode knows."""

    def path_of(self, ref: str) -> Path:
        """A reference as a path that is safe to look up. It is not yet checked for reading."""
        path = self.folder / os.path.expanduser(ref)
        self.access.check_share(path)
        return path


def check_size(size: int, name: str) -> None:
    """Refuse a source that is over the limit."""
    if size > MAX_SOURCE_BYTES:
        raise TooLarge(
            f"{name or 'The input'} is larger than the {MAX_SOURCE_BYTES >> 20} MB limit. Split it."
        )

"""What installed packages publish for ctxmode, its own capabilities included.

It reads their entry points itself: importing `importlib.metadata` is a twentieth of a cold slice.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec


def is_built_in(handler: str) -> bool:
    return handler.startswith("ctxmode.")


@cache
def published(group: str) -> dict[str, str]:
    """A group of entry points: each one's `module:name`, by name. One of ours that is deleted is no more."""
    handlers = {}
    for listing in _listings():
        for name, handler in _entries(listing, group):
            if not is_built_in(handler) or find_spec(handler.partition(":")[0]):
                handlers[name] = handler
    return handlers


def _listings() -> Iterator[str]:
    """Each package's entry_points.txt. Of a package that is installed twice, the first on the path counts."""
    seen = set()
    for folder in sys.path:
        for name in _metadata_folders(folder):
            package = os.path.splitext(name)[0].partition("-")[0].lower().replace(".", "_")
            if package not in seen:
                seen.add(package)
                with suppress(OSError), open(f"{folder or '.'}/{name}/entry_points.txt", "rb") as file:
                    yield file.read().decode(errors="replace")


def _metadata_folders(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder or ".") if name.endswith((".dist-info", ".egg-info"))]
    except OSError:
        return []


def _entries(listing: str, group: str) -> Iterator[tuple[str, str]]:
    """The `name = handler` lines under a group's heading."""
    for line in map(str.strip, listing.partition(f"[{group}]")[2].splitlines()):
        if line.startswith("["):
            return
        name, equals, handler = line.partition("=")
        if equals and not line.startswith(("#", ";")):
            yield name.strip(), handler.strip()

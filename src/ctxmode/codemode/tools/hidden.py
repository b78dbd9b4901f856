"""Finds what a confined shell must not see. Unlike a search's walk, this one enters ignored folders too."""

import os
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from ctxmode.codemode.tools.tool import Caller
from ctxmode.connectors.access import Access, is_secret
from ctxmode.errors import TooLarge

_MOST_HIDDEN = 2500  # bubblewrap takes 9,000 arguments
_SETTLED_NS = 2_000_000_000  # a folder can change twice within one tick of its clock


class Entry(NamedTuple):
    path: str
    is_folder: bool


class _Listing(NamedTuple):
    changed: int
    folders: list[str]
    hidden: list[Entry]


@lru_cache(maxsize=1 << 16)
def _is_secret_name(name: str) -> bool:
    return is_secret(PurePath(name))


class Hidden:
    """A folder is listed again only when it has changed."""

    def __init__(self, access: Access, system: list[str]) -> None:
        self._access = access
        self._listings: dict[str, _Listing] = {}
        # System folders are walked only where a deny rule points into them.
        starts = (os.path.dirname(re.split(r"[*?[]", glob)[0]) for glob in access.deny)
        denied = [start for start in starts if any(PurePath(start).is_relative_to(one) for one in system)]
        self._tops = [*map(str, access.roots), *map(os.path.realpath, denied)]

    def find(self, caller: Caller) -> list[Entry]:
        found = sorted(set(self._walk(caller)))
        if len(found) > _MOST_HIDDEN:
            raise TooLarge(
                f"bash cannot hide {len(found):,} secret or denied files; its limit is {_MOST_HIDDEN:,}. "
                "The user can deny their folders instead, under [access] in config.toml."
            )
        return found

    def _walk(self, caller: Caller) -> Iterator[Entry]:
        waiting = [top for top in self._tops if os.path.isdir(top)]
        while waiting:
            caller.check()
            folder = waiting.pop()
            try:
                listing = self._list(folder)
            except FileNotFoundError:
                continue
            except OSError:
                yield Entry(folder, True)  # what cannot be listed may still hold a readable secret
                continue
            waiting += listing.folders
            yield from listing.hidden

    def _list(self, folder: str) -> _Listing:
        changed = os.stat(folder).st_ctime_ns
        if (known := self._listings.get(folder)) and known.changed == changed:
            return known
        listing = _Listing(changed, [], [])
        if is_secret(PurePath(folder, "any")) or self._access.denies(PurePath(folder)):
            listing.hidden.append(Entry(folder, True))
        else:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        continue  # its target is judged where it lies
                    if entry.is_dir():
                        listing.folders.append(entry.path)
                    elif self._is_hidden(entry):
                        listing.hidden.append(Entry(entry.path, False))
        if time.time_ns() - changed > _SETTLED_NS:
            self._listings[folder] = listing
        return listing

    def _is_hidden(self, file: os.DirEntry[str]) -> bool:
        """A socket or pipe leads out even on a read-only mount."""
        return not file.is_file() or _is_secret_name(file.name) or self._access.denies(PurePath(file.path))

"""Finds what a confined shell must not see. Unlike a search's walk, this one enters ignored folders too."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath
from typing import NamedTuple

from ctxmode.codemode.tools.tool import Caller
from ctxmode.connectors.access import Access, is_secret
from ctxmode.errors import TooLarge

_MOST_HIDDEN = 2500  # bubblewrap takes 9,000 arguments
_SETTLED_NS = 2_000_000_000  # a folder can change twice within one tick of its clock
_CACHED_NAMES = 65_536
_WILDCARD = re.compile(r"[*?[]")

_Inode = tuple[int, int]  # the device, and the number on it


class HiddenPath(NamedTuple):
    """A file or folder to cover."""

    path: str
    is_folder: bool


@dataclass
class _Listing:
    """What one folder held when it last changed."""

    changed_ns: int = 0
    subfolders: list[str] = field(default_factory=list)
    hidden: list[HiddenPath] = field(default_factory=list)
    visible: dict[str, _Inode] = field(default_factory=dict)


class HiddenPaths:
    """The secret and denied paths that a caller could reach. A folder is listed again only if it changed."""

    def __init__(self, access: Access, system_paths: list[str]) -> None:
        self._access = access
        self._listings: dict[str, _Listing] = {}
        self._tops = [str(root) for root in access.roots]
        # System folders are walked only where a deny rule points into them.
        for glob in access.deny:
            folder = os.path.dirname(_WILDCARD.split(glob)[0])
            if any(map(PurePath(folder).is_relative_to, system_paths)):
                self._tops.append(os.path.realpath(folder))

    def find(self, caller: Caller) -> list[HiddenPath]:
        """All of them as they are now, in order."""
        listings = list(self._walk(caller))
        found: set[HiddenPath] = set()
        for listing in listings:
            found.update(listing.hidden)
        found |= _other_names(found, listings)
        if len(found) > _MOST_HIDDEN:
            raise TooLarge(
                f"bash cannot hide {len(found):,} secret or denied files; its limit is {_MOST_HIDDEN:,}. "
                "The user can deny their folders instead, under [access] in config.toml."
            )
        return sorted(found)

    def _walk(self, caller: Caller) -> Iterator[_Listing]:
        waiting = [top for top in self._tops if os.path.isdir(top)]
        while waiting:
            caller.check()
            folder = waiting.pop()
            try:
                listing = self._listing(folder)
            except FileNotFoundError:
                continue
            except OSError:  # what cannot be listed may still hold a readable secret
                listing = _Listing(hidden=[HiddenPath(folder, is_folder=True)])
            waiting += listing.subfolders
            yield listing

    def _listing(self, folder: str) -> _Listing:
        changed_ns = os.stat(folder).st_ctime_ns
        known = self._listings.get(folder)
        if known and known.changed_ns == changed_ns:
            return known

        listing = _Listing(changed_ns)
        if is_secret(PurePath(folder, "any")) or self._access.denies(PurePath(folder)):
            listing.hidden.append(HiddenPath(folder, is_folder=True))
        else:
            with os.scandir(folder) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        self._add(entry, listing)
        if time.time_ns() - changed_ns > _SETTLED_NS:
            self._listings[folder] = listing
        return listing

    def _add(self, entry: os.DirEntry[str], listing: _Listing) -> None:
        if entry.is_symlink():
            return  # its target is judged where it lies
        if entry.is_dir():
            listing.subfolders.append(entry.path)
        elif self._must_hide(entry):
            listing.hidden.append(HiddenPath(entry.path, is_folder=False))
        else:
            listing.visible[entry.path] = _inode(entry.stat())

    def _must_hide(self, file: os.DirEntry[str]) -> bool:
        if not file.is_file():
            return True  # a socket or pipe leads out even on a read-only mount
        if _is_secret_name(file.name) or self._access.denies(PurePath(file.path)):
            return True
        return file.stat().st_nlink > 1 and self._access.is_linked_to_secret(Path(file.path))


def _other_names(hidden: set[HiddenPath], listings: list[_Listing]) -> set[HiddenPath]:
    """Hard links to hidden files. A file can gain a secret name while its own folder stays unchanged."""
    inodes = set()
    for path, is_folder in hidden:
        with suppress(OSError):
            status = os.stat(path)
            if not is_folder and status.st_nlink > 1:
                inodes.add(_inode(status))
    if not inodes:
        return set()
    paths = []
    for listing in listings:
        paths += [path for path, inode in listing.visible.items() if inode in inodes]
    return {HiddenPath(path, is_folder=False) for path in paths}


def _inode(status: os.stat_result) -> _Inode:
    return status.st_dev, status.st_ino


@lru_cache(maxsize=_CACHED_NAMES)
def _is_secret_name(name: str) -> bool:
    return is_secret(PurePath(name))

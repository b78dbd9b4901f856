"""The project's files as they are now, in a store and an index of their own.

It is a cache: nothing is kept here that is not on the disk, and no export or tenant ever sees it.
"""

import os
import shutil
import stat
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from ctxmode.connectors import files
from ctxmode.connectors.access import Access
from ctxmode.connectors.context import Context
from ctxmode.errors import CtxmodeError
from ctxmode.settings import places
from ctxmode.settings.files import Settings
from ctxmode.sources.library import Library
from ctxmode.sources.modes import Modes
from ctxmode.store.blobs import digest_of
from ctxmode.store.opening import Store
from ctxmode.store.sources import Incoming
from ctxmode.types import Capture, Metadata

if TYPE_CHECKING:
    from ctxmode.search.searcher import Searcher

MOST_FILES = 200_000
_LARGEST_FILE = 1 << 20  # a larger one is generated, or data
_BATCH_BYTES = 400_000  # are stored and indexed at a time, so that a search soon has something
_BATCH_FILES = 500
_RULES_DIGEST_BYTES = 4
_IGNORE_FILES = (".gitignore", ".ignore")


class WorkingTree:
    """Holds what a model may read of a project, masked. A file that it may not is held as an empty one."""

    def __init__(self, settings: Settings, modes: Modes) -> None:
        self.root = settings.project
        self._settings = _tree_settings(settings)
        self._access = Access.for_model(settings)
        self._folder = places.tree_folder(str(self.root))
        self.store = Store(self._folder, self._settings)
        self.library = Library(self._settings, self.store, modes, "")
        self._layout = _Layout(self.root)
        self._worker = ThreadPoolExecutor(1)
        self._is_closing = threading.Event()

    @property
    def is_project(self) -> bool:
        """Outside a project, as in the home folder, nothing is indexed."""
        return self.root in self._access.roots and places.is_project(str(self.root))

    @property
    def is_too_large(self) -> bool:
        return len(self._layout.paths) >= MOST_FILES

    @cached_property
    def searcher(self) -> "Searcher":
        from ctxmode.search.searcher import Searcher

        return Searcher(self._settings, self.store, self.library)

    def catch_up(self, seconds: float | None = None) -> bool:
        """Index what has changed, and return whether that is done. After `seconds` it goes on unwatched.

        Raises:
            Unavailable: Its store cannot be written.
        """
        work = self._worker.submit(self._catch_up)
        if wait([work], seconds).not_done:
            return False
        work.result()
        return True

    def holds(self, origin: str) -> bool:
        """Whether it has a file's text."""
        handle = self.store.sources.listing.handle_of(origin)
        return handle is not None and self.store.sources.size(handle) > 0

    def is_current(self, origin: str) -> bool:
        """Whether what it has of a file is what the disk has."""
        stamp = self._stamp(origin.removeprefix("file:"))
        return bool(stamp and self.store.sources.listing.handle_of(origin, stamp))

    def erase(self, origins: list[str]) -> None:
        """Leave no trace of these files. Those that are still on the disk are read at the next catch-up."""
        if os.path.isdir(self._folder) and self._delete(origins):
            self.searcher.purge()
            self.store.reclaim()

    def clear(self) -> None:
        """Delete all of it."""
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        if os.path.isdir(self._folder):  # Windows deletes no file that another process holds open
            self.erase(list(self.store.sources.listing.stamps()))

    def close(self) -> None:
        """Stop after the batch in hand. The next catch-up goes on from there."""
        self._is_closing.set()
        self._worker.submit(self.store.close).result()
        self._is_closing.clear()

    def _catch_up(self) -> None:
        stamps = self.store.sources.listing.stamps()
        batch = []
        size = 0
        for path, origin in self._layout.files():
            if self._is_closing.is_set():
                return
            stamp = self._stamp(path)
            if not stamp or stamps.pop(origin, None) == stamp:
                continue
            batch.append(self._read(Path(path), origin, stamp))
            size += len(batch[-1].original)
            if size > _BATCH_BYTES or len(batch) == _BATCH_FILES:
                self._replace(batch)
                batch = []
                size = 0
        self._delete(list(stamps))
        self._replace(batch)

    def _stamp(self, path: str) -> str:
        """It changes with the file, and with the rules for reading it. "" for what is not a regular file."""
        try:
            status = os.lstat(path)
        except OSError:
            return ""
        if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
            return ""
        return files.stamp_of(status) + self._rules

    @cached_property
    def _rules(self) -> str:
        masking, _ = self.library.ingest.identify(Capture(b""))
        rules = msgspec.msgpack.encode((masking, self._access.deny))
        return f" {digest_of(rules)[:_RULES_DIGEST_BYTES].hex()}"

    def _read(self, path: Path, origin: str, stamp: str) -> Incoming:
        context = Context(settings=self._settings, access=self._access, store=self.store, folder=self.root)
        with suppress(CtxmodeError):
            capture = files.fetch(str(path), context)
            if isinstance(capture, Capture) and capture.metadata.origin == origin:
                incoming = self.library.prepare(replace(capture, keep=True, stamp=stamp))
                if incoming.key:
                    return incoming
        # Its stamp is kept, so that it is not tried again.
        return self.library.prepare(Capture(b"", Metadata(origin=origin), keep=True, stamp=stamp))

    def _replace(self, batch: list[Incoming]) -> None:
        sources = self.store.sources
        if batch:
            old = {handle for incoming in batch for handle in sources.handles(incoming.key)}
            with sources.database.writing():
                sources.put(batch)
                sources.delete(list(old - {incoming.source.handle for incoming in batch}))
        self.searcher.catch_up()

    def _delete(self, origins: list[str]) -> int:
        sources = self.store.sources
        return sources.delete([handle for origin in origins for handle in sources.handles(origin)])


class _Layout:
    """The files that git would not ignore. Walking is slow, so it waits for a name or rule to change."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.paths: list[tuple[str, str]] = []
        self._listings: dict[str, object] = {}

    def files(self) -> Iterator[tuple[str, str]]:
        """Each file's path and origin. They come as they are found, so that work on a huge tree can start."""
        if self._listings and all(_listing(folder) == seen for folder, seen in self._listings.items()):
            yield from self.paths
            return
        self._listings = {}
        self.paths = []
        rules_folder = str(self._root / ".git" / "info")
        listings = {rules_folder: _listing(rules_folder)}
        for path in islice(self._walk(listings), MOST_FILES):
            self.paths.append((str(path), files.origin_of(path)))
            yield self.paths[-1]
        self._listings = listings

    def _walk(self, listings: dict[str, object]) -> Iterator[Path]:
        for path in files.not_ignored(self._root):
            if os.path.isdir(path):
                listings[str(path)] = _listing(str(path))
            else:
                yield path


def _listing(folder: str) -> object:
    """All that a walk takes from a folder: its names, and its ignore rules."""
    try:
        names = set(os.listdir(folder))
        rule_files = sorted(names.intersection((*_IGNORE_FILES, "exclude")))
        return names, [files.stamp_of(os.stat(os.path.join(folder, name))) for name in rule_files]
    except OSError:
        return None


def _tree_settings(settings: Settings) -> Settings:
    """The tree is always on the local disk, and is searched by words alone: meaning adds nothing for code."""
    values = {name: value for name, value in settings.values.items() if name not in ("archive", "store")}
    values["search"] = {**values.get("search", {}), "semantic": False}
    return Settings(values, settings.project)

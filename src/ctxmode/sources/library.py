"""The sources of a workspace: captured, opened by reference, cached, and let go when retention ends."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from ctxmode.connectors import files, rows
from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, CtxmodeError, Denied, Expired, MissingExtra, NotFound
from ctxmode.settings.files import Section, Settings
from ctxmode.sources.cache import SourceCache
from ctxmode.sources.ingest import HANDLE, Ingest
from ctxmode.sources.modes import Modes
from ctxmode.sources.sent import SentSlices
from ctxmode.store import inbox
from ctxmode.store.blobs import compress, digest_of
from ctxmode.store.opening import Store
from ctxmode.store.sources import Incoming
from ctxmode.text.decoding import is_utf8, valid
from ctxmode.text.pieces import expect_many_pieces
from ctxmode.text.source import Source
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.types import Capture, Metadata

_MEGABYTE = 1 << 20
_WORTH_NOT_READING = _MEGABYTE  # a smaller file is read again, however unchanged it looks
_WORTH_A_THREAD = 16 * _MEGABYTE
_SWEEP_SECONDS = 300
_SWEEP_SHARE = 1 / 16  # of the room for captures: so much more since the last sweep starts the next
_TOUCH_SHARE = 1 / 100  # of the time until archiving: a use is noted at most so often
_LONGEST_QUOTED = 80


class Retention(Section, frozen=True):
    """How long captured output lasts. What was added never expires."""

    days: Annotated[float, Meta(ge=0)] = 30
    max_mb: Annotated[float, Meta(ge=0)] = 1024


class Choices(NamedTuple):
    """How the owner wants a document read. What is left out stays as it was for its last version."""

    mask: bool | None = None
    encoding: str = ""


def run_metadata(
    folder: str, command: str, exit_code: int | None, stderr: Iterable[tuple[int, int]] = ()
) -> Metadata:
    """Describe a command's output. Its origin is a digest, as a command line can hold a secret."""
    digest = digest_of(f"{folder}\0{command}".encode("utf-8", "replace"))
    return Metadata(valid(command), f"run:{digest.hex()}", exit_code=exit_code, stderr=tuple(stderr))


class Library:
    """A workspace's sources. `inbox_folder` is where other processes leave captures for it, if anywhere."""

    def __init__(self, settings: Settings, store: Store, modes: Modes, inbox_folder: str) -> None:
        self._settings = settings
        self._store = store
        self.inbox_folder = inbox_folder
        self._retention = settings.section("retention", Retention)
        self.modes = modes
        self.ingest = Ingest(settings, store, modes)
        self.cache = SourceCache()
        self.sent = SentSlices(settings, store, lifetime=self._retention.days * SECONDS_A_DAY)
        self._captured_here: set[str] = set()
        self._next_sweep = 0.0
        self._unswept_bytes = 0

    def capture(self, capture: Capture) -> Source:
        """Store a capture, and return what may be shown of it."""
        self.take_inbox()  # what waits there came first
        incoming = self._prepare_one(capture)
        self._store.sources.put([incoming])
        if capture.stamp and len(capture.content) > _WORTH_NOT_READING:
            self._captured_here.add(incoming.source.handle)
        self._unswept_bytes += len(capture.content)
        if self._is_sweep_due():
            self.expire()
        return self.cache.keep(incoming.source)

    def prepare(self, capture: Capture) -> Incoming:
        """A capture as the store takes it, for callers that store many at once."""
        handle, digest = self.ingest.identify(capture)
        return self.ingest.prepare(capture, handle, digest)

    def with_choices(self, capture: Capture, choices: Choices) -> Capture:
        """A fetched document, marked to be read as its owner asks now, or asked before."""
        metadata = capture.metadata
        last = self._store.sources.listing.metadata_of(metadata.origin) or metadata
        is_unmasked = last.is_unmasked if choices.mask is None else not choices.mask
        encoding = choices.encoding
        if not encoding and last.given_encoding and not is_utf8(capture.content):  # it may be saved anew
            encoding = last.given_encoding
        return replace(capture, metadata=replace(metadata, is_unmasked=is_unmasked, given_encoding=encoding))

    def get(self, handles: Sequence[str], *, or_skip: bool = False) -> dict[str, Source]:
        """Stored sources, and databases' rows as they are now. What is gone is left out.

        With `or_skip`, so are the rows of a database that cannot be reached.
        """
        found = self._store.sources.get(handles)
        stubs = {source.metadata.origin: handle for handle, source in found.items() if source.metadata.is_row}
        if not stubs:
            return found
        for handle in stubs.values():
            del found[handle]
        for row in rows.current(self._settings, list(stubs), or_skip=or_skip):
            if row.metadata.origin in stubs:
                handle = stubs[row.metadata.origin]
                found[handle] = self.ingest.shown(row, handle)
        return found

    def touch(self, handles: Sequence[str]) -> None:
        """Note a use, which puts off archiving."""
        archiving = self._store.archiving
        if archiving and not self._store.is_read_only:
            self._store.sources.touch(handles, archiving.days * SECONDS_A_DAY * _TOUCH_SHARE)

    def open(self, ref: str, context: Context, *, mode: str = "", encoding: str = "") -> Source:
        """The source that a handle, path, URL or live system stands for. `mode` is the one asked for."""
        if ref.startswith("ctx:"):
            return self._open_handle(ref, context)
        if not encoding:
            context = context._replace(unchanged=self._unchanged)
        fetched = self.modes.fetch(ref, context, mode)
        if isinstance(fetched, Capture):
            return self.capture(self.with_choices(fetched, Choices(encoding=encoding)))
        return self._open_handle(fetched, context)

    def named(self, name: str) -> list[str]:
        """Every version's handle of what an id, handle, file, folder, URL or row's name stands for."""
        sources = self._store.sources
        if not name or "\0" in name:
            return []
        if sources.has(name):
            return [name]
        texts = sources.handles(f"text:{name}")
        if texts:
            return texts
        file = files.origin_of(Path(name).expanduser().resolve())
        handles = []
        for origin in (name, f"upload:{name}", file, *rows.origins_named(name)):
            handles += sources.handles(origin)
        return handles + sources.handles(f"{file}/", prefix=True)

    def missing(self, handle: str) -> CtxmodeError:
        """The error for a handle that has no source: it is damaged, it expired, or it never was."""
        if handle in self._store.sources.damaged():
            return self._store.sources.damage_error(handle)
        metadata = self._store.sources.expired(handle) if HANDLE.fullmatch(handle) else None
        if metadata is None:
            return NotFound(
                f"No source {handle[:_LONGEST_QUOTED]} in this workspace. Check the handle and the project "
                "folder. A handle from a conversation opens with its `read_back`."
            )
        if metadata.origin.startswith("run:"):
            again = f"Run the command again: {metadata.name}"
        elif metadata.name:
            again = f"Slice its source again: {metadata.name}"
        else:
            again = "Capture it again."
        limits = f"{self._retention.days:g} days, up to {self._retention.max_mb:g} MB"
        return Expired(f"{handle} has expired and will not come back (captures last {limits}). {again}")

    def expire(self) -> int:
        """Delete the captures that are past their retention. Returns how many."""
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        self._unswept_bytes = 0
        seconds = self._retention.days * SECONDS_A_DAY
        return self._store.sources.expire(seconds, self._retention.max_mb * _MEGABYTE)

    def take_inbox(self) -> None:
        """Store what wrapped commands and live systems have left in the workspace's folder."""
        if not self.inbox_folder:
            return
        runs = inbox.waiting(self.inbox_folder)
        if runs:
            printed: dict[str, Source] = {}
            self._store.sources.put_all(self._readable(runs, printed))
            for name, source in printed.items():
                self.sent.record_whole("run", source, entry_id=name)
        for file, *_ in runs:
            with suppress(FileNotFoundError):
                os.unlink(file)
        self.modes.take_pushed(self.inbox_folder, self._store_all)

    def _prepare_one(self, capture: Capture) -> Incoming:
        """A large capture that is new is compressed on another core while it is masked."""
        handle, digest = self.ingest.identify(capture)
        known = self._stored(handle)
        if known or len(capture.content) < _WORTH_A_THREAD:
            return self.ingest.prepare(capture, handle, digest, known=known)

        from concurrent.futures import ThreadPoolExecutor

        expect_many_pieces()
        with ThreadPoolExecutor(max_workers=1) as thread:
            compressing = thread.submit(compress, capture.content)
            incoming = self.ingest.prepare(capture, handle, digest)
            return incoming._replace(compressed=compressing.result())

    def _store_all(self, captures: Iterable[Capture]) -> None:
        self._store.sources.put_all(map(self.prepare, captures))

    def _readable(self, runs: Iterable[inbox.WaitingRun], printed: dict[str, Source]) -> Iterator[Incoming]:
        """The runs as the store takes them. Those that `run` printed are noted in `printed`, by name.

        One that no reader takes, such as half a PDF, has been shown already and must not jam the inbox.
        """
        for file, folder, command, exit_code, output in runs:
            with suppress(BadInput, MissingExtra):
                incoming = self.prepare(Capture(output, run_metadata(folder, command, exit_code)))
                if inbox.is_from_run(file):
                    printed[Path(file).stem] = incoming.source
                yield incoming

    def _is_sweep_due(self) -> bool:
        room = self._retention.max_mb * _MEGABYTE
        return time.monotonic() > self._next_sweep or self._unswept_bytes > room * _SWEEP_SHARE

    def _open_handle(self, handle: str, context: Context) -> Source:
        source = self._stored(handle) if HANDLE.fullmatch(handle) else None
        if source is None:
            raise self.missing(handle)
        if not context.access.may_show(source.metadata):
            raise Denied(f"{handle} holds a file that may not be read on a model's behalf.")
        self.touch([handle])
        if not source.metadata.is_row:  # a row is read anew each time
            self.cache.keep(source)
        return source

    def _unchanged(self, origin: str, stamp: str) -> str | None:
        """The handle of what is listed for an origin, if it has this stamp and was masked by our settings."""
        handle = self._store.sources.listing.handle_of(origin, stamp)
        return handle if handle in self._captured_here else None

    def _stored(self, handle: str) -> Source | None:
        cached = self.cache.get(handle)
        # Another process may have deleted what is still cached here.
        if cached and self._store.sources.has(handle):
            return cached
        return self.get([handle]).get(handle)

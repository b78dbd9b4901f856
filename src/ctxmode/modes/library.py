"""The sources of a workspace: captured, opened by reference, kept warm, and let go when retention ends."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ctxmode import connectors
from ctxmode.connectors import files, rows
from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, CtxmodeError, Denied, Expired, MissingExtra, NotFound
from ctxmode.modes.intake import HANDLE, Intake
from ctxmode.modes.registry import Registry
from ctxmode.modes.warm import Warm
from ctxmode.settings.files import Section, Settings
from ctxmode.store import inbox
from ctxmode.store.blobs import digest_of
from ctxmode.store.opening import Store
from ctxmode.store.sources import Incoming
from ctxmode.text.decoding import valid
from ctxmode.text.source import Source
from ctxmode.types import About, Capture

_WORTH_NOT_READING = 1 << 20
_SWEEP_SECONDS = 300


class Retention(Section, frozen=True):
    """How long captured output lasts. What was added never expires."""

    days: Annotated[float, Meta(ge=0)] = 30
    max_mb: Annotated[float, Meta(ge=0)] = 1024


def run_about(
    folder: str, command: str, exit_code: int | None, stderr: Iterable[tuple[int, int]] = ()
) -> About:
    """Describe a command's output. Its origin is a digest, as a command line can hold a secret."""
    origin = "run:" + digest_of(f"{folder}\0{command}".encode("utf-8", "replace")).hex()
    return About(valid(command), origin, exit_code=exit_code, stderr=tuple(stderr))


class Library:
    def __init__(self, settings: Settings, store: Store, modes: Registry, inbox_folder: str) -> None:
        self._settings, self._store, self._inbox_folder = settings, store, inbox_folder
        self.intake = Intake(settings, store, modes)
        self._retention = settings.section("retention", Retention)
        self.warm = Warm()
        self._captured_here: set[str] = set()
        self._next_sweep, self._unswept_bytes = 0.0, 0

    def capture(self, capture: Capture) -> Source:
        self.take_inbox()  # what waits there came first
        handle, digest = self.intake.identify(capture)
        incoming = self.intake.prepare(capture, handle, digest, self._stored(handle))
        self._store.sources.put([incoming])
        if capture.stamp and len(capture.content) > _WORTH_NOT_READING:
            self._captured_here.add(handle)
        self._unswept_bytes += len(capture.content)
        if time.monotonic() > self._next_sweep or self._unswept_bytes > self._retention.max_mb * 2**20 / 16:
            self.expire()
        return self.warm.keep(incoming.source)

    def prepare(self, capture: Capture) -> Incoming:
        return self.intake.prepare(capture, *self.intake.identify(capture))

    def get(self, handles: Sequence[str], *, or_skip: bool = False) -> dict[str, Source]:
        """Stored sources, and databases' rows as they are now. What is gone is left out."""
        found = self._store.sources.get(handles)
        stubs = {source.about.origin: handle for handle, source in found.items() if source.about.is_row}
        for handle in stubs.values():
            del found[handle]
        for row in rows.current(self._settings, list(stubs), or_skip=or_skip) if stubs else ():
            if handle := stubs.get(row.about.origin, ""):
                found[handle] = self.intake.shown(row, handle)
        return found

    def touch(self, handles: Sequence[str]) -> None:
        """Note a use, which puts off archiving."""
        if (archiving := self._store.archiving) and not self._store.is_read_only:
            self._store.sources.touch(handles, archiving.days * 86400 / 100)

    def open(self, ref: str, context: Context, mode: str = "") -> Source:
        fetched = (
            ref
            if ref.startswith("ctx:")
            else connectors.fetch(ref, context._replace(unchanged=self.unchanged), mode)
        )
        if isinstance(fetched, Capture):
            return self.capture(fetched)
        source = self._stored(fetched) if HANDLE.fullmatch(fetched) else None
        if source is None:
            raise self.missing(fetched)
        if not context.access.may_show(source.about):
            raise Denied(f"{fetched} holds a file that may not be read on a model's behalf.")
        self.touch([fetched])
        return source if source.about.is_row else self.warm.keep(source)

    def named(self, name: str) -> list[str]:
        """Every version's handle of what an id, handle, file, folder, URL or row's name stands for."""
        sources = self._store.sources
        if not name or "\0" in name:
            return []
        if found := [name] if sources.has(name) else sources.handles(f"text:{name}"):
            return found
        file = files.origin_of(Path(name).expanduser().resolve())
        origins = (name, file, *rows.origins_named(name))
        return [h for origin in origins for h in sources.handles(origin)] + sources.handles(
            file + "/", prefix=True
        )

    def unchanged(self, origin: str, stamp: str) -> str | None:
        """The handle of what is listed for an origin, if it has this stamp and was masked by our settings."""
        handle = self._store.sources.listing.handle_of(origin, stamp)
        return handle if handle in self._captured_here else None

    def missing(self, handle: str) -> CtxmodeError:
        about = self._store.sources.expired(handle) if HANDLE.fullmatch(handle) else None
        if about is None:
            return NotFound(
                f"No source {handle[:80]} in this workspace. Check the handle and the project folder. "
                "A handle from a conversation opens with its `read_back`."
            )
        if about.origin.startswith("run:"):
            again = f"Run the command again: {about.name}"
        else:
            again = f"Slice its source again: {about.name}" if about.name else "Capture it again."
        limits = f"{self._retention.days:g} days, up to {self._retention.max_mb:g} MB"
        return Expired(f"{handle} has expired and will not come back (captures last {limits}). {again}")

    def expire(self) -> int:
        self._next_sweep, self._unswept_bytes = time.monotonic() + _SWEEP_SECONDS, 0
        return self._store.sources.expire(self._retention.days * 86400, self._retention.max_mb * 2**20)

    def take_inbox(self) -> None:
        if self._inbox_folder and (waiting := inbox.waiting(self._inbox_folder)):
            runs = (Capture(run[4], run_about(*run[1:4])) for run in waiting)
            self._store.sources.put_all(self._readable(runs))
            for file, *_ in waiting:
                with suppress(FileNotFoundError):
                    os.unlink(file)
        if self._inbox_folder and os.path.isdir(pushed := os.path.join(self._inbox_folder, "debuggers")):
            from ctxmode.connectors.debuggers import take_pushed

            take_pushed(pushed, lambda found: self._store.sources.put_all(map(self.prepare, found)))

    def _readable(self, captures: Iterable[Capture]) -> Iterator[Incoming]:
        """One that no reader takes, such as half a PDF, has been shown already and must not jam the inbox."""
        for capture in captures:
            with suppress(BadInput, MissingExtra):
                yield self.prepare(capture)

    def _stored(self, handle: str) -> Source | None:
        # Another process may have deleted what is still warm here.
        if (warm := self.warm.get(handle)) and self._store.sources.has(handle):
            return warm
        return self.get([handle]).get(handle)

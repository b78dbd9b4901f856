"""Adds documents for good: files, folders, URLs and texts."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ctxmode.connectors import files
from ctxmode.connectors.access import is_secret
from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, CtxmodeError, Denied
from ctxmode.settings import places
from ctxmode.sources.library import Choices, Library
from ctxmode.store.blobs import digest_of
from ctxmode.store.records import Write
from ctxmode.store.sources import Incoming
from ctxmode.text.decoding import valid
from ctxmode.types import Capture, Metadata, as_field

Progress = Callable[[int, int, str], None]
"""Told how many files are done, how many there are, and the name of the next."""
_NAMED_FILES = "named-files"  # the space that notes each file that was added by its own name
_LONGEST_ID = 1000  # bytes


class Added(msgspec.Struct):
    """What an `add` or a `sync` did."""

    added: int = 0
    """Files that were new or had changed."""
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = msgspec.field(default_factory=dict)
    """Each file that was left out, and why."""


class Text(msgspec.Struct, forbid_unknown_fields=True):
    """One of the texts that `add_texts` takes."""

    id: str | int
    text: str
    title: str | None = None
    fields: dict[str, Any] | None = None
    kind: str = "docs"


def text_captures(texts: Iterable[Mapping[str, Any]], *, mask: bool = True) -> Iterator[Capture]:
    """Check each text, and make it a capture that is kept."""
    for number, given in enumerate(texts):
        try:
            yield _text_capture(msgspec.convert(given, Text), mask)
        except (msgspec.ValidationError, ValueError) as error:
            raise BadInput(
                f"Text {number} cannot be added: {error}. Give id and text, and optionally title and fields."
            ) from None


def _text_capture(text: Text, mask: bool) -> Capture:
    text_id = str(text.id)
    if "\0" in text_id or not 0 < len(text_id.encode()) <= _LONGEST_ID:
        raise ValueError(f"an id has 1 to {_LONGEST_ID:,} bytes, and no NUL")
    fields = {name: as_field(value) for name, value in (text.fields or {}).items() if value is not None}
    metadata = Metadata(
        origin=f"text:{text_id}",
        kind=text.kind,
        title=valid(text.title or ""),
        fields=fields,
        is_unmasked=not mask,
    )
    msgspec.msgpack.encode(metadata)  # refuses a field that is not valid Unicode
    return Capture(text.text.encode("utf-8", "replace"), metadata, keep=True)


@dataclass(kw_only=True)
class Adder:
    """One call of `add`."""

    library: Library
    context: Context
    choices: Choices = field(default_factory=Choices)
    progress: Progress | None = None
    report: Added = field(default_factory=Added)

    def add(self, ref: str) -> None:
        """Add a file, a folder, a URL, or whatever else can be fetched."""
        path = self.context.path_of(ref)
        if "\0" in ref or not os.path.exists(path):
            self._add_fetched(ref)
            return
        path = self.context.access.check_path(path)
        if is_secret(path) or self.context.access.is_linked_to_secret(path):
            raise Denied(f"{path} may hold secrets, so it is never indexed.")
        if path.is_dir():
            self._add_folder(path)
        else:
            self._add_file(path)

    def refresh(self) -> None:
        """Read again the added files that have changed. One that is gone, or archived, stays as it is."""
        stamps = self.context.store.sources.listing.kept_stamps("file:")
        changed = [origin for origin, stamp in stamps.items() if stamp and _has_changed(origin, stamp)]
        if changed:
            self._update([Path(origin.removeprefix("file:")) for origin in changed], {}, skip_errors=True)

    def was_named(self, origin: str) -> bool:
        """Whether a file was added by its own name, and not only with its folder."""
        return self.context.store.records.get(_NAMED_FILES, _named_key(origin)) is not None

    def _add_fetched(self, ref: str) -> None:
        sources = self.context.store.sources
        fetched = self.library.modes.fetch(ref, self.context)
        if isinstance(fetched, str):
            source = self.library.open(fetched, self.context)
            fetched = Capture(sources.original(fetched) or b"", source.metadata)
        incoming = self._prepare(fetched)
        if incoming.key:
            self.report.added += len(sources.put_all([incoming]))
        else:
            self.report.skipped[ref] = "binary"

    def _add_file(self, path: Path) -> None:
        origin = files.origin_of(path)
        stamps = self.context.store.sources.listing.kept_stamps(origin)
        stamps = {key: stamp for key, stamp in stamps.items() if key == origin}
        self._update([path], stamps, skip_errors=False)
        self.context.store.records.put(Write(_NAMED_FILES, _named_key(origin), b""))

    def _add_folder(self, folder: Path) -> None:
        our_folders = [Path(places.data_folder())]
        if self.context.store.folder:
            our_folders.append(self.context.store.folder)
        found = files.walk(folder, self.context.access, self.report.skipped)
        paths = sorted(path for path in found if not any(map(path.is_relative_to, our_folders)))
        prefix = files.origin_of(folder).rstrip("/") + "/"
        self._update(paths, self.context.store.sources.listing.kept_stamps(prefix), skip_errors=True)

    def _update(self, paths: list[Path], stamps: dict[str, str], *, skip_errors: bool) -> None:
        """Store those of the files that changed, and delete what has a stamp and is no longer among them."""
        sources = self.context.store.sources
        unseen = set(stamps)

        def changed() -> Iterator[Incoming]:
            for done, path in enumerate(paths):
                if self.progress:
                    self.progress(done, len(paths), path.name)
                origin = files.origin_of(path)
                try:
                    incoming = self._read_if_changed(path, stamps.get(origin))
                except (CtxmodeError, OSError) as error:
                    if not skip_errors:
                        raise
                    self.report.skipped[str(path)] = str(error)  # what was stored of it stays
                    incoming = None
                if incoming and not incoming.key:
                    self.report.skipped[incoming.source.name] = "binary"
                    continue
                unseen.discard(origin)
                if incoming:
                    yield incoming

        self.report.added += len(sources.put_all(changed()))
        gone = [origin for origin in unseen if not self._stays(origin)]
        sources.delete([handle for origin in gone for handle in sources.handles(origin)])
        self.report.removed += len(gone)

    def _read_if_changed(self, path: Path, stamp: str | None) -> Incoming | None:
        if self.choices == Choices() and stamp == files.stamp_of(path.stat()):
            self.report.unchanged += 1
            return None
        capture = files.fetch(str(path), self.context)
        assert isinstance(capture, Capture)
        return self._prepare(capture)

    def _prepare(self, capture: Capture) -> Incoming:
        capture = self.library.with_choices(capture, self.choices)
        return self.library.prepare(replace(capture, keep=True))

    def _stays(self, origin: str) -> bool:
        """Whether a file that a folder's walk did not find is only out of reach, or was added by its name."""
        path = Path(origin.removeprefix("file:"))
        try:
            path.stat()
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        if self.context.access.denies(path) or not os.access(path.parent, os.R_OK):
            return True
        return self.was_named(origin)


def _has_changed(origin: str, stamp: str) -> bool:
    path = origin.removeprefix("file:")
    try:
        status = os.stat(path)
    except OSError:
        return False
    # A link put in its place would have some other file added in the owner's name.
    return (
        files.stamp_of(status) != stamp
        and stat.S_ISREG(status.st_mode)
        and Path(path).resolve() == Path(path)
    )


def _named_key(origin: str) -> str:
    """A digest, so that no file's name outlasts its removal."""
    return digest_of(origin.encode()).hex()

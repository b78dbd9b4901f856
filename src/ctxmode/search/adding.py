"""Adds documents for good: files, folders, URLs and texts."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ctxmode.connectors import files
from ctxmode.connectors.access import is_secret
from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, CtxmodeError, Denied
from ctxmode.settings import places
from ctxmode.sources.library import Library
from ctxmode.store.blobs import digest_of
from ctxmode.store.records import Write
from ctxmode.store.sources import Incoming
from ctxmode.text.decoding import valid
from ctxmode.types import Capture, Metadata, as_field

_NAMED = "named-files"
Progress = Callable[[int, int, str], None]
"""Told how many files are done, how many there are, and the name of the next."""


class Added(msgspec.Struct):
    added: int = 0
    """Files that were new or had changed."""
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = msgspec.field(default_factory=dict)
    """Each file that was left out, and why."""


class Text(msgspec.Struct, forbid_unknown_fields=True):
    id: str | int
    text: str
    title: str | None = None
    fields: dict[str, Any] | None = None
    kind: str = "docs"


def text_captures(texts: Iterable[Mapping[str, Any]]) -> Iterator[Capture]:
    for number, given in enumerate(texts):
        try:
            text = msgspec.convert(given, Text)
            if "\0" in str(text.id) or not 0 < len(str(text.id).encode()) <= 1000:
                raise ValueError("an id has 1 to 1,000 bytes, and no NUL")
            fields = {
                name: as_field(value) for name, value in (text.fields or {}).items() if value is not None
            }
            metadata = Metadata("", f"text:{text.id}", text.kind, valid(text.title or ""), fields)
            msgspec.msgpack.encode(metadata)  # refuses a field that is not valid Unicode
            yield Capture(text.text.encode("utf-8", "replace"), metadata, keep=True)
        except (msgspec.ValidationError, ValueError) as error:
            raise BadInput(
                f"Text {number} cannot be added: {error}. Give id and text, and optionally title and fields."
            ) from None


def add(ref: str, library: Library, context: Context, progress: Progress | None, report: Added) -> None:
    path = context.folder / os.path.expanduser(ref)
    if "\0" not in ref and os.path.exists(path):
        return _add_files(context.access.check_path(path), library, context, progress, report)
    fetched = library.modes.fetch(ref, context)
    if isinstance(fetched, str):
        source = library.open(fetched, context)
        fetched = Capture(context.store.sources.original(fetched) or b"", source.metadata)
    fetched.keep = True
    if (incoming := library.prepare(fetched)).key:
        report.added += len(context.store.sources.put_all(iter([incoming])))
    else:
        report.skipped[ref] = "binary"


def _add_files(
    root: Path, library: Library, context: Context, progress: Progress | None, report: Added
) -> None:
    if is_secret(root):
        raise Denied(f"{root} may hold secrets, so it is never indexed.")
    sources, origin = context.store.sources, files.origin_of(root)
    if root.is_dir():
        ours = (Path(places.data_folder()), context.store.folder or Path(places.data_folder()))
        paths = sorted(
            p
            for p in files.walk(root, context.access, report.skipped)
            if not any(map(p.is_relative_to, ours))
        )
        before = sources.listing.kept_stamps(origin.rstrip("/") + "/")
    else:
        paths, before = (
            [root],
            {key: stamp for key, stamp in sources.listing.kept_stamps(origin).items() if key == origin},
        )

    def changed() -> Iterator[Incoming]:
        for done, path in enumerate(paths):
            if progress:
                progress(done, len(paths), path.name)
            stamp = before.pop(files.origin_of(path), None)
            try:
                if stamp == files.stamp_of(path.stat()):
                    report.unchanged += 1
                    continue
                capture = files.fetch(str(path), context)
                assert isinstance(capture, Capture)
                capture.keep = True
                if (incoming := library.prepare(capture)).key:
                    yield incoming
                    continue
                report.skipped[capture.metadata.name] = "binary"
                if stamp is not None:
                    before[files.origin_of(path)] = stamp  # it was text
            except (CtxmodeError, OSError) as error:
                if path == root:
                    raise
                report.skipped[str(path)] = str(error)  # what was stored of it stays

    stored = sources.put_all(changed())
    report.added += len(stored)
    gone = [origin for origin in before if not _stays(origin, context)]
    sources.delete([handle for origin in gone for handle in sources.handles(origin)])
    report.removed += len(gone)
    if not root.is_dir():
        context.store.records.put(Write(_NAMED, _named_key(origin), b""))


def _named_key(origin: str) -> str:
    """A digest, so that no file's name outlasts its removal."""
    return digest_of(origin.encode()).hex()


def _stays(origin: str, context: Context) -> bool:
    """Whether a file that a folder's walk did not find is only out of reach, or was added by its name."""
    path = Path(origin.removeprefix("file:"))
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    is_hidden = context.access.denies(path) or not os.access(path.parent, os.R_OK)
    return is_hidden or context.store.records.get(_NAMED, _named_key(origin)) is not None

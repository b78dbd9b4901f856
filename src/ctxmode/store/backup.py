"""A workspace as one file that any backend can load.

The file is a Zstandard stream: the line `ctxmode export 1`, then MessagePack frames, each after its
length (4 bytes, big-endian). The last frame is `End`.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path

import msgspec
import zstandard

from ctxmode.errors import Conflict, Unavailable, Unreadable
from ctxmode.store.blobs import digest_of
from ctxmode.store.opening import Store
from ctxmode.store.records import Record, Records
from ctxmode.store.sources import Incoming
from ctxmode.text.source import Source
from ctxmode.types import Metadata

_FIRST_LINE = b"ctxmode export 1\n"
_LONGEST_FRAME = 1 << 30
_PAGE = 500
ENVELOPE_SPACES = ("envelope",)
"""What the spaces that `Store.envelopes` holds start with."""
OpenStore = Callable[[str], AbstractContextManager[Store]]
"""Opens a tenant's store; "" is the workspace's own."""


class SourceFrame(msgspec.Struct, tag="source", omit_defaults=True):
    tenant: str
    handle: str
    metadata: Metadata = msgspec.field(name="about")
    original: bytes
    captured: float
    keep: bool
    key: str = ""
    stamp: str = ""
    shown: bytes | None = None


class RecordFrame(msgspec.Struct, tag="record"):
    tenant: str
    space: str
    record: Record


class End(msgspec.Struct, tag="end"):
    sources: int = 0
    records: int = 0


def write_backup(file: Path, open_store: OpenStore, tenants: list[str]) -> End:
    """Each tenant's sources are one snapshot, and so are its records. Writers are not held up."""
    end, partial = End(), file.with_name(f"{file.name}.{os.getpid()}.part")
    try:
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as raw:
            with zstandard.ZstdCompressor(write_checksum=True).stream_writer(raw, closefd=False) as stream:

                def write(frame: msgspec.Struct) -> None:
                    data = msgspec.msgpack.encode(frame)
                    stream.write(len(data).to_bytes(4) + data)

                stream.write(_FIRST_LINE)
                for tenant in tenants:
                    with open_store(tenant) as store:
                        for frame in _frames_of(store, tenant):
                            write(frame)
                            end.sources += isinstance(frame, SourceFrame)
                            end.records += isinstance(frame, RecordFrame)
                write(end)
            raw.flush()
            os.fsync(raw.fileno())
        partial.replace(file)
    except OSError as error:
        raise Unavailable(f"Cannot write {file}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)
    return end


def _frames_of(store: Store, tenant: str) -> Iterator[SourceFrame | RecordFrame]:
    # Records name handles, so they go first: whatever they name is then in the later snapshot.
    with store.records.database.reading():
        homes: list[Records] = [store.records, store.redis] if store.redis else [store.records]
        for records in homes:
            for space in records.spaces():
                after, size = "", _PAGE if records is store.records else 1 << 30
                while page := records.scan(space, after=after, limit=size):
                    # Where the archive is belongs to this workspace alone.
                    yield from (
                        RecordFrame(tenant, space, r)
                        for r in page
                        if not f"{space}/{r.key}".startswith("keys/archive")
                    )
                    if not (after := page[-1].key) or len(page) < size:
                        break
    with store.sources.database.reading():
        for source, original, _, key, keep, stamp, captured in store.sources.everything():
            shown = None if source.content == original else source.content
            yield SourceFrame(
                tenant, source.handle, source.metadata, original, captured, keep, key, stamp, shown
            )


def _read(file: Path) -> Iterator[SourceFrame | RecordFrame]:
    decode = msgspec.msgpack.Decoder(SourceFrame | RecordFrame | End).decode
    try:
        with file.open("rb") as raw, zstandard.ZstdDecompressor().stream_reader(raw) as stream:
            if (first := stream.read(len(_FIRST_LINE))) != _FIRST_LINE:
                is_newer = first.startswith(_FIRST_LINE[:-2])
                raise ValueError("a newer ctxmode wrote it; upgrade" if is_newer else "it is not an export")
            while not isinstance(
                frame := decode(stream.read(min(int.from_bytes(stream.read(4)), _LONGEST_FRAME))), End
            ):
                yield frame
            stream.read(1)  # reaching the end checks the checksum
    except (ValueError, msgspec.DecodeError, zstandard.ZstdError) as error:
        raise Unreadable(f"{file} cannot be imported, as it is damaged or foreign: {error}.") from None


def read_backup(file: Path, open_store: OpenStore, *, replace: bool = False) -> End:
    """Load a backup. All of it is checked first, and loading it again does no harm."""
    for tenant, frames in groupby(_read(file), lambda frame: frame.tenant):
        with open_store(tenant) as store:
            for frame in frames:
                if not replace and (own := _clash(store, frame)):
                    raise Conflict(
                        f"This workspace has its own {own}, so nothing was imported. "
                        "Import into an empty workspace, or pass --replace."
                    )
    end = End()
    for (tenant, space), run in groupby(
        _read(file), lambda frame: (frame.tenant, getattr(frame, "space", None))
    ):
        with open_store(tenant) as store:
            if space is None:
                end.sources += len(
                    store.sources.put_all(_incoming(f) for f in run if isinstance(f, SourceFrame))
                )
            else:
                end.records += _home(store, space).restore(
                    space, (f.record for f in run if isinstance(f, RecordFrame))
                )
    return end


def _clash(store: Store, frame: SourceFrame | RecordFrame) -> str | None:
    if isinstance(frame, SourceFrame):
        is_other = store.sources.listing.handle_of(frame.key) not in (None, frame.handle)
        return f"version of {frame.key}" if is_other else None
    there = _home(store, frame.space).get(frame.space, frame.record.key)
    return (
        f"{frame.space} record {frame.record.key!r}" if there and there.value != frame.record.value else None
    )


def _home(store: Store, space: str) -> Records:
    return store.envelopes if space.startswith(ENVELOPE_SPACES) else store.records


def _incoming(frame: SourceFrame) -> Incoming:
    source = Source(frame.original if frame.shown is None else frame.shown, frame.metadata, frame.handle)
    return Incoming(
        source, frame.original, digest_of(frame.original), frame.key, frame.keep, frame.stamp, frame.captured
    )

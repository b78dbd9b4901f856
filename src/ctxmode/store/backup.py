"""A workspace as one file that any backend can load.

The file is a Zstandard stream: the line `ctxmode export 1`, then MessagePack frames, each after its
length (4 bytes, big-endian). The last frame is `End`.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import msgspec
import zstandard

from ctxmode.errors import Conflict, Unavailable, Unreadable
from ctxmode.settings.places import open_private
from ctxmode.store.blobs import digest_of
from ctxmode.store.opening import Store
from ctxmode.store.records import NO_LIMIT, Record, Records
from ctxmode.store.sources import Incoming
from ctxmode.text.source import Source
from ctxmode.types import Metadata

_SIGNATURE = b"ctxmode export "
_FIRST_LINE = _SIGNATURE + b"1\n"
_LENGTH_BYTES = 4
_LONGEST_FRAME = 1 << 30
_RECORDS_AT_ONCE = 500
ENVELOPE_SPACES = ("envelope",)
"""What the spaces that `Store.envelopes` holds start with."""
OpenStore = Callable[[str], AbstractContextManager[Store]]
"""Opens a tenant's store; "" is the workspace's own."""


class SourceFrame(msgspec.Struct, tag="source", omit_defaults=True):
    """One source. `shown` is left out where it equals `original`."""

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
    """One record."""

    tenant: str
    space: str
    record: Record


class End(msgspec.Struct, tag="end"):
    """How many sources and records an export holds."""

    sources: int = 0
    records: int = 0


Frame = SourceFrame | RecordFrame


def write_backup(file: Path, open_store: OpenStore, tenants: list[str]) -> End:
    """Each tenant's sources are one snapshot, and so are its records. Writers are not held up."""
    partial = file.with_name(f"{file.name}.{os.getpid()}.part")
    compressor = zstandard.ZstdCompressor(write_checksum=True)
    try:
        with open(partial, "xb", opener=open_private) as raw:
            with compressor.stream_writer(raw, closefd=False) as stream:
                end = _write_frames(stream, _all_frames(open_store, tenants))
            raw.flush()
            os.fsync(raw.fileno())
        partial.replace(file)
    except OSError as error:
        raise Unavailable(f"Cannot write {file}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)
    return end


def read_backup(file: Path, open_store: OpenStore, *, replace: bool = False) -> End:
    """Load a backup. All of it is checked first, and loading it again does no harm."""
    for tenant, frames in groupby(_read_frames(file), lambda frame: frame.tenant):
        with open_store(tenant) as store:
            for frame in frames:
                if not replace:
                    _check_no_clash(store, frame)
    end = End()
    for (tenant, space), frames in groupby(_read_frames(file), _destination):
        with open_store(tenant) as store:
            if space is None:
                sources = (_incoming(frame) for frame in frames if isinstance(frame, SourceFrame))
                end.sources += len(store.sources.put_all(sources))
            else:
                records = (frame.record for frame in frames if isinstance(frame, RecordFrame))
                end.records += _home(store, space).restore(space, records)
    return end


def _write_frames(stream: BinaryIO, frames: Iterator[Frame]) -> End:
    def write(frame: Frame | End) -> None:
        data = msgspec.msgpack.encode(frame)
        stream.write(len(data).to_bytes(_LENGTH_BYTES) + data)

    end = End()
    stream.write(_FIRST_LINE)
    for frame in frames:
        write(frame)
        if isinstance(frame, SourceFrame):
            end.sources += 1
        else:
            end.records += 1
    write(end)
    return end


def _all_frames(open_store: OpenStore, tenants: list[str]) -> Iterator[Frame]:
    for tenant in tenants:
        with open_store(tenant) as store:
            # Records name handles, so they go first: whatever they name is then in the later snapshot.
            with store.records.database.reading():
                yield from _record_frames(store.records, tenant, page_size=_RECORDS_AT_ONCE)
            if store.redis:  # it lists all its keys for any page
                yield from _record_frames(store.redis, tenant, page_size=NO_LIMIT)
            with store.sources.database.reading():
                for incoming in store.sources.everything():
                    yield _source_frame(incoming, tenant)


def _record_frames(records: Records, tenant: str, page_size: int) -> Iterator[RecordFrame]:
    for space in records.spaces():
        after = ""
        while True:
            page = records.scan(space, after=after, limit=page_size)
            for record in page:
                # Where the archive is belongs to this workspace alone.
                if not (space == "keys" and record.key.startswith("archive")):
                    yield RecordFrame(tenant, space, record)
            if len(page) < page_size:
                break
            after = page[-1].key


def _source_frame(incoming: Incoming, tenant: str) -> SourceFrame:
    source = incoming.source
    return SourceFrame(
        tenant=tenant,
        handle=source.handle,
        metadata=source.metadata,
        original=incoming.original,
        captured=incoming.captured,
        keep=incoming.keep,
        key=incoming.key,
        stamp=incoming.stamp,
        shown=None if source.content == incoming.original else source.content,
    )


def _read_frames(file: Path) -> Iterator[Frame]:
    decode = msgspec.msgpack.Decoder(Frame | End).decode
    try:
        with file.open("rb") as raw, zstandard.ZstdDecompressor().stream_reader(raw) as stream:
            first_line = stream.read(len(_FIRST_LINE))
            if not first_line.startswith(_SIGNATURE):
                raise ValueError("it is not an export")
            if first_line != _FIRST_LINE:
                raise ValueError("a newer ctxmode wrote it; upgrade")
            while True:
                length = int.from_bytes(stream.read(_LENGTH_BYTES))
                frame = decode(stream.read(min(length, _LONGEST_FRAME)))
                if isinstance(frame, End):
                    break
                yield frame
            stream.read(1)  # reaching the end checks the checksum
    except (ValueError, msgspec.DecodeError, zstandard.ZstdError) as error:
        raise Unreadable(f"{file} cannot be imported, as it is damaged or foreign: {error}.") from None


def _destination(frame: Frame) -> tuple[str, str | None]:
    """Its tenant, and its space if it is a record."""
    return frame.tenant, frame.space if isinstance(frame, RecordFrame) else None


def _check_no_clash(store: Store, frame: Frame) -> None:
    if isinstance(frame, SourceFrame):
        clashes = store.sources.listing.handle_of(frame.key) not in (None, frame.handle)
        what = f"version of {frame.key}"
    else:
        there = _home(store, frame.space).get(frame.space, frame.record.key)
        clashes = there is not None and there.value != frame.record.value
        what = f"{frame.space} record {frame.record.key!r}"
    if clashes:
        raise Conflict(
            f"This workspace has its own {what}, so nothing was imported. "
            "Import into an empty workspace, or pass --replace."
        )


def _home(store: Store, space: str) -> Records:
    return store.envelopes if space.startswith(ENVELOPE_SPACES) else store.records


def _incoming(frame: SourceFrame) -> Incoming:
    shown = frame.original if frame.shown is None else frame.shown
    return Incoming(
        source=Source(shown, frame.metadata, frame.handle),
        original=frame.original,
        digest=digest_of(frame.original),
        key=frame.key,
        keep=frame.keep,
        stamp=frame.stamp,
        captured=frame.captured,
    )

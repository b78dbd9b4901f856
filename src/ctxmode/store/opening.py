"""Opens a workspace's parts. They are apart so that indexing never makes a write wait."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from ctxmode.errors import BadInput, Unavailable
from ctxmode.settings.files import Section, Settings
from ctxmode.settings.places import checked_name
from ctxmode.store.blobs import ARCHIVE, Blobs
from ctxmode.store.database import Backend, Database
from ctxmode.store.records import Records, SqlRecords, Write
from ctxmode.store.sent import SentLog
from ctxmode.store.sources import Sources
from ctxmode.store.sqlite import SqliteBackend, SqliteDatabase

if TYPE_CHECKING:
    from ctxmode.store.redis import RedisRecords

_TENANTS = "tenants"
_PARTITIONS = "shelves"  # as stored workspaces name their folder
_KEY_BYTES = 32
_ARCHIVE_NAME_BYTES = 8


class ArchiveSettings(Section, frozen=True):
    """The [archive] table. Nothing is archived unless the settings have it."""

    days: Annotated[float, Meta(ge=0)] = 30
    location: str = ""
    """A folder, which can be on another disk. Left out, the archive is inside the workspace."""


class StoreSettings(Section, frozen=True):
    """The [store] table."""

    heavy_modes: tuple[str, ...] = ("debug-context",)
    """Modes whose sources have a file of their own."""
    redis: str = ""
    """A Redis or Valkey URL, to hold the envelopes."""
    redis_cluster: bool = False
    redis_prefix: str = "ctxmode"


class Store:
    """A workspace's or a tenant's sources, records and index. Nothing is opened until it is used."""

    def __init__(self, location: str, settings: Settings, tenant: str = "") -> None:
        store_settings = settings.section("store", StoreSettings)
        self.archiving: ArchiveSettings | None = None
        if "archive" in settings.values:
            self.archiving = settings.section("archive", ArchiveSettings)
        self._backend = _backend(location)
        if tenant:
            self._backend = self._backend.inner(_TENANTS, checked_name(tenant, "tenant"))
        self.folder = self._backend.folder if isinstance(self._backend, SqliteBackend) else None
        self._opened: dict[tuple[str, str], Database] = {}

        blobs = Blobs(self.part("sources"), lambda partition: self.part("blobs", partition))
        heavy_modes = [checked_name(mode, "mode") for mode in store_settings.heavy_modes]
        self.records = SqlRecords(self.part("records"))
        self.sent = SentLog(self.records)
        self.sources = Sources(self.part("sources"), blobs, heavy_modes, on_delete=self.sent.forget)
        self.redis = _redis(store_settings, tenant)
        self.envelopes: Records = self.redis or self.records
        self.envelopes_are_local = self.folder is not None and not self.redis

    def part(self, name: str, partition: str = "") -> Database:
        """The database `sources`, `index` or `records`; or a partition's `blobs` or `index`."""
        if partition == ARCHIVE:
            self._check_archive()
        if (name, partition) not in self._opened:
            database = self._place(partition).database(name)
            self._opened.setdefault((name, partition), database)  # another thread may have been first
        return self._opened[name, partition]

    @property
    def is_missing(self) -> bool:
        """Whether its folder holds no workspace yet. Asking this creates nothing, as reading would."""
        return self.folder is not None and not (self.folder / "sources.db").exists()

    def tenants(self) -> list[str]:
        """The names of the tenants that have stored anything."""
        return self._backend.names(_TENANTS)

    def partitions(self) -> list[str]:
        """The places that hold bytes apart from the rest: the archive, and each heavy mode's."""
        names = set(self._backend.names(_PARTITIONS))
        if self.archiving:
            names.add(ARCHIVE)
        return sorted(names)

    def key(self, name: str) -> bytes:
        """A random key that is made on first use, and is then the same for every process."""
        while True:
            record = self.records.get("keys", name)
            if record:
                return record.value
            self.records.put(Write("keys", name, os.urandom(_KEY_BYTES), expect=0))

    @property
    def is_read_only(self) -> bool:
        """As it is inside a coding agent's sandbox."""
        return self.folder is not None and self.folder.exists() and not os.access(self.folder, os.W_OK)

    def reclaim(self, *, files_only: bool = False) -> None:
        """Give back what was deleted. That is quick on a file; a server also does it by itself."""
        for database in list(self._opened.values()):
            if isinstance(database, SqliteDatabase) or not files_only:
                database.reclaim()

    def close(self) -> None:
        for database in list(self._opened.values()):
            database.close()

    def _check_archive(self) -> None:
        """An archive is made once. Making it again, while its disk is away, would strand what moved there."""
        place = self._place(ARCHIVE)
        if not isinstance(place, SqliteBackend) or (place.folder / "blobs.db").exists():
            return
        if self.records.get("keys", "archive-made"):
            raise Unavailable(f"The archive is not at {place.folder}. Mount its disk, or mend [archive].")
        blobs = self._opened.setdefault(("blobs", ARCHIVE), place.database("blobs"))
        blobs.execute("SELECT 1")  # makes the file
        self.records.put(Write("keys", "archive-made", b""))

    def _place(self, partition: str) -> Backend:
        if not partition:
            return self._backend
        if partition == ARCHIVE and self.archiving and self.archiving.location:
            # Many workspaces may be given the same folder.
            name = self.key("archive")[:_ARCHIVE_NAME_BYTES].hex()
            return _backend(self.archiving.location).inner("workspaces", name)
        return self._backend.inner(_PARTITIONS, partition)


def _backend(location: str) -> Backend:
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return SqliteBackend(Path(location))
    if scheme not in ("postgresql", "postgres"):
        raise BadInput(f"A workspace is a folder or a postgresql:// URL, not {scheme}://.")
    from ctxmode.store.postgres import PostgresBackend

    return PostgresBackend(location)


def _redis(settings: StoreSettings, tenant: str) -> "RedisRecords | None":
    if not settings.redis:
        return None
    from ctxmode.store.redis import RedisRecords

    prefix = f"{settings.redis_prefix}:{tenant}:"
    return RedisRecords(settings.redis, cluster=settings.redis_cluster, prefix=prefix)

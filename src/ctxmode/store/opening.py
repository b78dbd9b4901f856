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
from ctxmode.store.sources import Sources
from ctxmode.store.sqlite import SqliteBackend, SqliteDatabase

if TYPE_CHECKING:
    from ctxmode.store.redis import RedisRecords


class ArchiveSettings(Section, frozen=True):
    """Nothing is archived unless the settings have this table."""

    days: Annotated[float, Meta(ge=0)] = 30
    location: str = ""
    """A folder, which can be on another disk. Left out, the archive is inside the workspace."""


class StoreSettings(Section, frozen=True):
    heavy_modes: tuple[str, ...] = ("debug-context",)
    """Modes whose sources have a file of their own."""
    redis: str = ""
    """A Redis or Valkey URL, to hold the envelopes."""
    redis_cluster: bool = False
    redis_prefix: str = "ctxmode"


def _backend(location: str) -> Backend:
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return SqliteBackend(Path(location))
    if scheme not in ("postgresql", "postgres"):
        raise BadInput(f"A workspace is a folder or a postgresql:// URL, not {scheme}://.")
    from ctxmode.store.postgres import PostgresBackend

    return PostgresBackend(location)


class Store:
    """Nothing is opened until it is used. Each tenant has parts of its own."""

    def __init__(self, location: str, settings: Settings, tenant: str = "") -> None:
        own = settings.section("store", StoreSettings)
        self.archiving = (
            settings.section("archive", ArchiveSettings) if "archive" in settings.values else None
        )
        self._backend = _backend(location)
        if tenant:
            self._backend = self._backend.inner("tenants", checked_name(tenant, "tenant"))
        self.folder = self._backend.folder if isinstance(self._backend, SqliteBackend) else None
        self._opened: dict[tuple[str, str], Database] = {}
        blobs = Blobs(self.part("sources"), lambda shelf: self.part("blobs", shelf))
        self.sources = Sources(
            self.part("sources"), blobs, [checked_name(m, "mode") for m in own.heavy_modes]
        )
        self.records = SqlRecords(self.part("records"))
        self.redis: RedisRecords | None = None
        if own.redis:
            from ctxmode.store import redis

            self.redis = redis.RedisRecords(
                own.redis, cluster=own.redis_cluster, prefix=f"{own.redis_prefix}:{tenant}:"
            )
        self.envelopes: Records = self.redis or self.records
        self.envelopes_are_local = self.folder is not None and not self.redis

    def part(self, name: str, shelf: str = "") -> Database:
        if shelf == ARCHIVE:
            self._check_archive()
        if (name, shelf) not in self._opened:
            self._opened.setdefault((name, shelf), self._place(shelf).database(name))
        return self._opened[name, shelf]

    def _check_archive(self) -> None:
        """An archive is made once. Making it again, while its disk is away, would strand what moved there."""
        place = self._place(ARCHIVE)
        if isinstance(place, SqliteBackend) and not (place.folder / "blobs.db").exists():
            if self.records.get("keys", "archive-made"):
                raise Unavailable(f"The archive is not at {place.folder}. Mount its disk, or mend [archive].")
            self._opened.setdefault(("blobs", ARCHIVE), place.database("blobs")).execute("SELECT 1")
            self.records.put(Write("keys", "archive-made", b""))

    def _place(self, shelf: str) -> Backend:
        if shelf == ARCHIVE and self.archiving and self.archiving.location:
            # Many workspaces may be given the same folder.
            return _backend(self.archiving.location).inner("workspaces", self.key("archive")[:8].hex())
        return self._backend.inner("shelves", shelf) if shelf else self._backend

    def tenants(self) -> list[str]:
        return self._backend.names("tenants")

    def shelves(self) -> list[str]:
        return sorted({*self._backend.names("shelves"), *([ARCHIVE] if self.archiving else [])})

    def key(self, name: str) -> bytes:
        """A random key that is made on first use, and is then the same for every process."""
        while not (record := self.records.get("keys", name)):
            self.records.put(Write("keys", name, os.urandom(32), expect=0))
        return record.value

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

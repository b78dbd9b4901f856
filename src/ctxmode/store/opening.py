"""Opens a workspace's three parts. They are apart so that indexing never makes a write wait."""

import secrets
from pathlib import Path

from ctxmode.settings.files import Settings
from ctxmode.settings.places import checked_name
from ctxmode.store.database import Database
from ctxmode.store.records import Records, SqlRecords, Write
from ctxmode.store.sources import Sources
from ctxmode.store.sqlite import SqliteDatabase


class Store:
    """Nothing is opened until it is used. Each tenant has parts of its own."""

    def __init__(self, location: str, settings: Settings, tenant: str = "") -> None:
        self.folder: Path | None = Path(location).expanduser().absolute()
        if tenant:
            # Upper case is spelt out, as some file systems do not tell it from lower case.
            name = "".join(f"+{c.lower()}" if c.isupper() else c for c in checked_name(tenant, "tenant"))
            self.folder = self.folder / "tenants" / name
        self.parts: dict[str, Database] = {
            part: SqliteDatabase(self.folder / f"{part}.db", part) for part in ("sources", "index", "records")
        }
        self.sources = Sources(self.parts["sources"])
        self.records = SqlRecords(self.parts["records"])
        self.envelopes: Records = self.records
        self.envelopes_are_local = True
        self._keys: dict[str, bytes] = {}

    def key(self, name: str) -> bytes:
        """A random key that is made on first use, and is then the same for every process."""
        while name not in self._keys:
            if record := self.records.get("keys", name):
                self._keys[name] = record.value
            else:
                self.records.put(Write("keys", name, secrets.token_bytes(32), expect=0))
        return self._keys[name]

    def close(self) -> None:
        for part in self.parts.values():
            part.close()

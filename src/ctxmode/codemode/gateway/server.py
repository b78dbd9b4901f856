"""An upstream server's tools: their names, the user's rules for them, and their cached catalogue."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.codemode.tools import loop
from ctxmode.codemode.tools.tool import Caller, Tool
from ctxmode.errors import Denied
from ctxmode.store.records import Records, Write
from ctxmode.text.tokens import count_within, fitting_length

if TYPE_CHECKING:
    from ctxmode.codemode.gateway.connection import Connection

_CACHE_SECONDS = 7 * 86400
_LINE_TOKENS = 23
LOOP, PREFIX = "gateway", "mcp__"


def identifiers(names: Iterable[str], unsafe: str = r"\W") -> dict[str, str]:
    """A distinct identifier for each name. Where two would collide, one that had to change gains a digest."""
    plain = {name: re.sub(unsafe, "_", name) for name in names}
    counts = Counter(plain.values())
    return {
        name: own if own == name or counts[own] == 1 else f"{own}_{_digest(name.encode())[:6]}"
        for name, own in plain.items()
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Server:
    def __init__(self, name: str, namespace: str, settings: ServerSettings, records: Records) -> None:
        self.name, self.namespace, self.settings = name, namespace, settings
        self.tools: dict[str, Tool] | None = None
        """By identifier, without those that are denied; None until a catalogue is known."""
        self.connection: Connection | None = None
        """None until it is first needed, as the SDK is slow to import."""
        self._records = records
        launch = (settings.command, settings.args, settings.env, settings.cwd, settings.url, settings.headers)
        self._key = _digest(msgspec.json.encode(launch))
        self._catalogue: list[dict[str, Any]] | None = None
        self._by_any_name: dict[str, Tool | None] = {}
        """By identifier, and as the server spells it. A denied tool is None."""
        if cached := records.get("catalogues", self._key):
            self._adopt(msgspec.json.decode(cached.value))

    @property
    def is_current(self) -> bool:
        return bool(self.connection and self.connection.is_current)

    @property
    def has_changed(self) -> bool:
        return bool(self.connection and self.connection.has_changed)

    def line(self) -> str:
        """What the model is told of it before it looks."""
        line = PREFIX + self.namespace + (f" ({len(self.tools)})" if self.tools else "")
        for number, word in enumerate(self.settings.description.split() or self.tools or ()):
            longer = f"{line}{' ' if number else ': '}{word}"
            if count_within(longer, _LINE_TOKENS) is None:
                # Chinese has no spaces to cut at.
                return line if word.isascii() else longer[: fitting_length(longer, _LINE_TOKENS)]
            line = longer
        return line

    def find(self, name: str, caller: Caller, *, live: bool) -> Tool | None:
        is_known = name in self._by_any_name
        if not is_known or self.has_changed or (live and self._by_any_name[name] and not self.is_current):
            loop.wait(LOOP, self.refresh(), caller)
        if name in self._by_any_name and self._by_any_name[name] is None:
            raise Denied(f"The user's rules deny {name}: see `deny` and `only` under [servers.{self.name}].")
        return self._by_any_name.get(name)

    async def refresh(self) -> None:
        from ctxmode.codemode.gateway.connection import Connection

        self.connection = self.connection or Connection(self.name, self.settings, self._keep)
        await self.connection.refresh()

    def _keep(self, catalogue: list[dict[str, Any]]) -> None:
        if catalogue != self._catalogue:
            self._adopt(catalogue)
            expires = time.time() + _CACHE_SECONDS
            self._records.put(Write("catalogues", self._key, msgspec.json.encode(catalogue), expires=expires))

    def _adopt(self, catalogue: list[dict[str, Any]]) -> None:
        own_names = identifiers(listed["name"] for listed in catalogue)
        tools, by_any_name = dict[str, Tool](), dict[str, Tool | None]()
        for listed in catalogue:
            original, own = listed["name"], own_names[listed["name"]]
            full = f"{PREFIX}{self.namespace}__{own}"
            read_only = listed.get("annotations", {}).get("readOnlyHint") is True
            if not self.settings.denies(original, own, full):
                tools[own] = Tool(
                    full,
                    listed.get("description") or listed.get("title", ""),
                    partial(self._call, original),
                    listed.get("inputSchema", {}),
                    listed.get("outputSchema") or {"type": "string"},
                    read_only,
                    needs_approval=not (read_only or self.settings.allows(original, full)),
                    namespace=self.name,
                    aliases=(f"{PREFIX}{self.name}__{original}", f"{PREFIX}{self.namespace}__{original}"),
                )
            by_any_name[original] = by_any_name[own] = tools.get(own)
        self._catalogue, self.tools, self._by_any_name = catalogue, tools, by_any_name

    def _call(self, name: str, arguments: dict[str, Any], caller: Caller) -> Any:
        assert self.connection  # the gate has found the tool live
        return loop.wait(LOOP, self.connection.call(name, arguments), caller)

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
from ctxmode.codemode.tools.event_loop import BackgroundLoop
from ctxmode.codemode.tools.tool import Caller, Tool
from ctxmode.errors import Denied
from ctxmode.store.records import Records, Write
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.text.tokens import fitting_length

if TYPE_CHECKING:
    from ctxmode.codemode.gateway.connection import Catalogue, Connection

PREFIX = "mcp__"
LOOP = BackgroundLoop("gateway")

_SPACE = "catalogues"
_CACHE_SECONDS = 7 * SECONDS_A_DAY
_SUMMARY_TOKENS = 23
_SUFFIX_LENGTH = 6


class Server:
    """One configured server. It is started only when its cached catalogue will not do."""

    def __init__(self, name: str, *, namespace: str, settings: ServerSettings, records: Records) -> None:
        self.name = name
        self.namespace = namespace
        self.settings = settings
        self.tools: dict[str, Tool] | None = None
        """By identifier, without those that are denied; None until a catalogue is known."""
        self.connection: Connection | None = None
        """None until it is first needed, as the SDK is slow to import."""
        self._records = records
        self._catalogue: Catalogue | None = None
        self._by_spelling: dict[str, Tool | None] = {}
        """By identifier, and as the server spells it. A denied tool is None."""

        launch = (settings.command, settings.args, settings.env, settings.cwd, settings.url, settings.headers)
        self._cache_key = _digest(msgspec.json.encode(launch))
        cached = records.get(_SPACE, self._cache_key)
        if cached:
            self._adopt(msgspec.json.decode(cached.value))

    @property
    def listed_tools(self) -> list[Tool]:
        """The tools that are known so far."""
        return list((self.tools or {}).values())

    @property
    def is_current(self) -> bool:
        """Whether it runs, and `tools` is what it last listed."""
        return self.connection is not None and self.connection.is_current

    @property
    def needs_listing(self) -> bool:
        """Whether its tools are unknown, or have changed."""
        return self.tools is None or (self.connection is not None and self.connection.has_changed)

    def summary(self) -> str:
        """The line that the model is told of it before it looks."""
        title = PREFIX + self.namespace
        if self.tools:
            title += f" ({len(self.tools)})"
        words = self.settings.description.split() or list(self.tools or ())
        if not words:
            return title
        line = f"{title}: {' '.join(words)}"
        length = fitting_length(line, _SUMMARY_TOKENS)
        if length < len(line) and line[length].isascii():  # Chinese has no spaces to cut at
            length = line.rfind(" ", 0, length + 1)
        return line[: max(length, len(title))].removesuffix(":")

    def find(self, name: str, caller: Caller, *, live: bool) -> Tool | None:
        """A tool by either spelling. With `live`, the server is running when this returns one."""
        is_unknown = name not in self._by_spelling
        must_start = live and self._by_spelling.get(name) is not None and not self.is_current
        if is_unknown or must_start or self.needs_listing:
            LOOP.run(self.refresh(), caller)
        if name not in self._by_spelling:
            return None
        tool = self._by_spelling[name]
        if tool is None:
            raise Denied(f"The user's rules deny {name}: see `deny` and `only` under [servers.{self.name}].")
        return tool

    async def refresh(self) -> None:
        """Start it if need be, and list its tools."""
        from ctxmode.codemode.gateway.connection import Connection

        if self.connection is None:
            self.connection = Connection(self.name, self.settings, self._adopt_and_cache)
        await self.connection.refresh()

    def _adopt_and_cache(self, catalogue: "Catalogue") -> None:
        if catalogue == self._catalogue:
            return
        self._adopt(catalogue)
        content = msgspec.json.encode(catalogue)
        self._records.put(Write(_SPACE, self._cache_key, content, expires=time.time() + _CACHE_SECONDS))

    def _adopt(self, catalogue: "Catalogue") -> None:
        identifier_of = identifiers(entry["name"] for entry in catalogue)
        tools: dict[str, Tool] = {}
        by_spelling: dict[str, Tool | None] = {}
        for entry in catalogue:
            name = entry["name"]
            identifier = identifier_of[name]
            tool = self._make_tool(entry, identifier)
            if not self.settings.denies(name, identifier, tool.name):
                tools[identifier] = tool
            by_spelling[name] = tools.get(identifier)
            by_spelling[identifier] = tools.get(identifier)
        self._catalogue = catalogue
        self._by_spelling = by_spelling
        self.tools = tools

    def _make_tool(self, entry: dict[str, Any], identifier: str) -> Tool:
        name = entry["name"]
        full_name = f"{PREFIX}{self.namespace}__{identifier}"
        read_only = entry.get("annotations", {}).get("readOnlyHint") is True
        return Tool(
            name=full_name,
            description=entry.get("description") or entry.get("title", ""),
            call=partial(self._call, name),
            input_schema=entry.get("inputSchema", {}),
            output_schema=entry.get("outputSchema") or {"type": "string"},
            read_only=read_only,
            needs_approval=not (read_only or self.settings.allows(name, full_name)),
            namespace=self.name,
            aliases=(f"{PREFIX}{self.name}__{name}", f"{PREFIX}{self.namespace}__{name}"),
        )

    def _call(self, name: str, arguments: dict[str, Any], caller: Caller) -> Any:
        assert self.connection  # the gate has found the tool live
        return LOOP.run(self.connection.call(name, arguments), caller)


def identifiers(names: Iterable[str], unsafe: str = r"\W") -> dict[str, str]:
    """A distinct identifier for each name. Where two would collide, one that had to change gains a digest."""
    identifier_of = {name: re.sub(unsafe, "_", name) for name in names}
    uses = Counter(identifier_of.values())
    for name, identifier in identifier_of.items():
        if identifier != name and uses[identifier] > 1:
            identifier_of[name] = f"{identifier}_{_digest(name.encode())[:_SUFFIX_LENGTH]}"
    return identifier_of


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

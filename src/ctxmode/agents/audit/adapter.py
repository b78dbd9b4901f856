"""What an audit needs to know of a host."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ctxmode.agents.audit.parts import Json, Kind, Part, Server
from ctxmode.agents.audit.replica import Replica
from ctxmode.agents.hosts.host import Host
from ctxmode.agents.install.plan import Entry
from ctxmode.agents.install.values import list_at, parse_settings
from ctxmode.errors import Denied
from ctxmode.text.decoding import decode

PROMPT = "Hello"
DUMMY_KEY = "not-a-key"


class Launch(NamedTuple):
    """How to start the host in a replica."""

    arguments: list[str]
    environment: dict[str, str]


class Adapter(ABC):
    """One host, as it is set up for the working folder."""

    host: Host
    package: str
    """Its name on npm."""
    offers_mark: bytes
    """What a transcript holds if it records all that was on offer."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.cwd = Path.cwd()
        self.folder = self.host.folder().absolute()
        self._sources: dict[tuple[Kind, str], Path] = {}

    @abstractmethod
    def check_managed_settings(self) -> None:
        """An administrator's settings hold in a replica too, so they must be known to be harmless.

        Raises:
            Denied: They are not.
        """

    @abstractmethod
    def servers(self) -> list[Server]:
        """The MCP servers that it would start."""

    @abstractmethod
    def stage(self, replica: Replica, servers: list[Server]) -> Launch:
        """Fill the replica with what shapes the prompt, and nothing else. Each server has a catalogue."""

    @abstractmethod
    def split(self, request: Json, servers: list[Server]) -> tuple[int, list[Part]]:
        """A request's tokens, and the parts that can be named."""

    @abstractmethod
    def switch_off(self, part: Part) -> list[Entry]:
        """The settings that keep a part from the model. There are none for a part that must stay."""

    @abstractmethod
    def obstacle_to_gateway(self, server: Server) -> str:
        """Why a server would not work behind the gateway, or would have more rights there. Else ""."""

    def _part(self, kind: Kind, name: str, tokens: int) -> Part:
        """A skill or an agent, with the file that `stage` found it in."""
        source = self._sources.get((kind, name))
        part = Part(kind, name, tokens, source=source)
        if source and not any(map(source.is_relative_to, (self.folder, Path.home() / ".agents"))):
            part.project = self.project
        return part

    def _refusal(self, cause: str) -> Denied:
        return Denied(
            f"{self.host.name} was not started: {cause}, which no run can leave out, and which could send "
            "a request elsewhere or use a key. Nothing was changed. Run the audit on a machine without it."
        )

    def _read_managed(self, file: Path) -> Json:
        """Unlike `read_settings`, this does not take a broken file for an empty one."""
        text, _ = decode(file.read_bytes())
        return parse_settings(file, text)

    def _refuse_device_profiles(self, domain: str) -> None:
        for profile in Path("/Library/Managed Preferences").glob(f"**/{domain}.plist"):
            raise self._refusal(f"it is managed by {profile}")


def only(values: Json, keys: Iterable[str]) -> Json:
    """The values under these keys."""
    return {key: values[key] for key in keys if key in values}


def front_matter_name(file: Path) -> str:
    """The name that a skill's or an agent's file gives itself, or ""."""
    text, _ = decode(file.read_bytes())
    line = re.search(r"^name:(.*)", text, re.MULTILINE)
    return line[1].strip().strip("\"'") if line else ""


def is_watched(tools: list[str], settings: Iterable[Json]) -> bool:
    """Whether a hook may judge a call of one of these tools."""
    for values in settings:
        for group in list_at(values, "hooks.PreToolUse"):
            matcher = str(group.get("matcher") or "*") if isinstance(group, dict) else "*"
            try:
                if any(re.search(matcher, tool) for tool in tools):
                    return True
            except re.error:  # such as `*`, which matches every tool
                return True
    return False

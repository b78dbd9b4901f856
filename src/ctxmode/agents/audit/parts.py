"""The pieces of a first request, and the MCP servers that a host is set to start."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from ctxmode.text.tokens import count_tokens

Json = dict[str, Any]
Kind = Literal["system", "tool", "server", "ctxmode", "skill", "agent", "instructions"]

OUR_SERVER = "ctxmode"
_LIST_ITEM = re.compile(r"^- (?P<name>\S+?)(?: \(.*?\))?(?:: |:?$)", re.MULTILINE)


class Part(Struct):
    """Something that the host sends with every request."""

    kind: Kind
    name: str
    tokens: int | None
    """In o200k. None for a server whose tools could not be listed."""
    is_deferred: bool = False
    """Only names are sent, until the model asks for a definition."""
    members: tuple[str, ...] = ()
    """The tools that it stands for, if they come and go together."""
    source: Path | None = None
    """The file that brings it, where that file's time says since when."""
    project: Path | None = None
    """The project that it belongs to, unless it is offered everywhere."""
    last_used: float | None = None
    unused_in: int = 0
    """How many sessions are known to have had it on offer, if none used it."""
    note: str = ""


class Catalogue(Struct):
    """What an MCP server tells a host."""

    tools: list[Json]
    instructions: str = ""


class Server(Struct):
    """An MCP server, as the host's settings give it."""

    name: str
    entry: Json
    file: Path
    project: Path | None = None
    catalogue: Catalogue | None = None
    problem: str = ""
    """Why there is no catalogue."""


class Measurement(Struct):
    """One first request."""

    version: str
    model: str
    tokens: int
    is_sandboxed: bool
    parts: list[Part] = field(default_factory=list)
    servers: dict[str, Server] = field(default_factory=dict)


def tokens_of(definition: Json) -> int:
    """A tool's definition, counted as compact JSON."""
    return count_tokens(json.dumps(definition, ensure_ascii=False, separators=(",", ":")))


def texts_of(content: str | list[Json] | None) -> list[str]:
    """The texts of a message's content."""
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or () if "text" in block]


def list_items(listing: str) -> dict[str, str]:
    """Each item of a list of `- name: description`, by name. The last ends at a blank line."""
    starts = list(_LIST_ITEM.finditer(listing))
    items = {}
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        if following:
            items[start["name"]] = listing[start.start() : following.start()]
        else:
            items[start["name"]] = listing[start.start() :].partition("\n\n")[0]
    return items


def tool_prefix(server: str) -> str:
    """What a server's tools begin with, in `plain` spelling."""
    return plain(f"mcp__{server}__")


def plain(name: str) -> str:
    """A name as an identifier, since hosts differ in which other characters they keep."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)

"""When each part was last used, and how many sessions had it on offer and left it alone."""

import re
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ctxmode.agents import transcripts
from ctxmode.agents.audit.adapter import Adapter
from ctxmode.agents.audit.parts import Measurement, Part, plain, tool_prefix

RECENT_DAYS = 90
_DAY_SECONDS = 86_400
_OFFERS_BYTES = 2 << 20  # a transcript records the offers with its first request

_MCP_NAME = re.compile(r"mcp__[\w-]+")
_SKILL_FILE = re.compile(r"([^/\\\s\"']+)[/\\]+SKILL\.md")
_SLASH_COMMAND = re.compile(r"<command-name>/?([^<]+)</command-name>|<skill>\s*<name>([^<]+)</name>")
_SCRIPT_CALL = re.compile(r"\btools\.(\w+)")
_SCRIPT_TOOLS = ("exec", "mcp__ctxmode__codemode")
_SKILL_TOOLS = ("Skill", "SlashCommand")


class _Session(NamedTuple):
    """A main agent's transcript."""

    path: Path
    version: tuple[int, ...]
    project: Path
    written_at: float


class Usage:
    """A host's recent transcripts, of every project. A subagent's uses count, but it is no session."""

    def __init__(self, adapter: Adapter) -> None:
        self._offers_mark = adapter.offers_mark
        self._last_uses: dict[tuple[str, str], float] = {}
        self.sessions: list[_Session] = []
        since = time.time() - RECENT_DAYS * _DAY_SECONDS
        for transcript in transcripts.read(transcripts.find(hosts=[adapter.host.name], since=since)):
            written_at = transcript.path.stat().st_mtime
            for request in transcript.requests:
                for use in _uses(request):
                    self._last_uses[use] = max(request.at or written_at, self._last_uses.get(use, 0))
            if not transcript.subagent and any(not request.is_repeat for request in transcript.requests):
                version = _version(transcript.version)
                self.sessions.append(_Session(transcript.path, version, Path(transcript.project), written_at))

    def annotate(self, measurement: Measurement) -> None:
        """Fill in each part's `last_used`, or else its `unused_in`."""
        for part in measurement.parts:
            part.last_used = self._last_use(part)
        unused = [part for part in measurement.parts if not part.last_used and _marks(part)]
        version = _version(measurement.version)
        for session in self.sessions:
            with session.path.open("rb") as file:
                start = file.read(_OFFERS_BYTES)
            has_offers = self._offers_mark in start
            for part in unused:
                if part.project and not session.project.is_relative_to(part.project):
                    continue
                if has_offers:
                    part.unused_in += any(mark.encode() in start for mark in _marks(part))
                elif part.source:
                    part.unused_in += part.source.stat().st_mtime <= session.written_at
                elif version:  # an older version may have lacked it
                    part.unused_in += session.version >= version

    def _last_use(self, part: Part) -> float | None:
        names = {part.name, *part.members}
        if part.kind == "skill" and part.source and part.source.name == "SKILL.md":
            names.add(part.source.parent.name)
        times = []
        for (kind, name), at in self._last_uses.items():
            if part.kind in ("server", "ctxmode"):
                is_use = kind == "tool" and plain(name).startswith(tool_prefix(part.name))
            else:
                # Codex puts a namespace before a tool's name.
                is_use = kind == part.kind and not names.isdisjoint({name, *name.split("__", 1)})
            if is_use:
                times.append(at)
        return max(times, default=None)


def _uses(request: transcripts.Request) -> Iterator[tuple[str, str]]:
    """The kind and name of all that a request used. In doubt it is a use, which only keeps a part on."""
    for prompt in request.prompts:
        for command in _SLASH_COMMAND.finditer(prompt):
            name = command[1] or command[2]
            yield "skill", name
            yield "tool", name  # a server's prompt
    for call in request.calls:
        yield "tool", call.name
        texts = {key: value for key, value in call.input.items() if isinstance(value, str)}
        if call.name in _SKILL_TOOLS:
            command_line = texts.get("skill") or texts.get("command", "")
            yield "skill", command_line.removeprefix("/").partition(" ")[0]
        if "server" in texts:  # its resources
            yield "tool", tool_prefix(texts["server"])
        yield "agent", texts.get("subagent_type") or texts.get("agent_type", "")
        arguments = str(call.input)
        if "SKILL.md" in arguments:
            yield from (("skill", name) for name in _SKILL_FILE.findall(arguments))
        if call.name in _SCRIPT_TOOLS:
            yield from (
                ("tool", name) for name in _SCRIPT_CALL.findall(arguments) + _MCP_NAME.findall(arguments)
            )


def _marks(part: Part) -> list[str]:
    """How a transcript that records its offers would spell this one."""
    if part.kind == "tool":
        spellings = ('"name":"{}"', "\\n{}\\n", "\\n- {}: ")  # loaded, and in each host's deferred list
        return [spelling.format(name) for spelling, name in product(spellings, (part.name, *part.members))]
    if part.kind in ("server", "ctxmode"):
        with_hyphens = "-".join(map(plain, part.name.split("-")))
        return [f"mcp__{with_hyphens}__", *(f"mcp__{plain(part.name)}{end}" for end in ':"')]
    if part.kind in ("skill", "agent"):
        return [f"- {part.name}{end}" for end in (":", " (", "\\n")]
    return []


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text.partition("-")[0])))

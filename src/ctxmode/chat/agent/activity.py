"""Follows what the agent is working on: which files, and which of the long texts it copies from."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ctxmode.chat.agent.names import key_names, names_in
from ctxmode.chat.agent.tools import Call, Kind, file_name

LONG_AGO = -1000
"""The request in which something happened that never did."""

_SHARE_FOR_NAMES = 0.125  # of a retired body's tokens
_SHORTEST_LINE = 12  # characters. A shorter one, such as a closing bracket, could be from anywhere
_MARGIN = re.compile(r"^ *\d+[→\t:-]", re.MULTILINE)
_PATCHED_FILE = re.compile(r"^\*\*\* \w+ File: (.+)", re.MULTILINE)  # in Codex's patches
_FILE_NAME = re.compile(r"[\w-]+\.[a-z]+", re.ASCII)


@dataclass(eq=False, slots=True, kw_only=True)
class Body:
    """A long text that may be retired: a tool's output, or one argument of a call."""

    kind: Kind
    call: Call
    text: str
    position: int
    """Of its message."""
    index: int
    """Of its part in that message."""
    tokens: int
    """What it costs as it is shown."""
    notes: str = ""
    """What the host added to it, which stays."""
    base: "Body | None" = None
    """The earlier result that it is shown as a difference from."""
    is_retired: bool = False
    # `Activity` keeps the rest.
    entered: int = 0
    turn: int = 0
    used: int = LONG_AGO
    files: list[str] = field(default_factory=list)
    line_count: int = 0
    lines: set[str] = field(default_factory=set)
    """The lines that no later text repeats."""
    names: set[str] = field(default_factory=set)
    """Likewise, its identifiers, file names and hashes."""


@dataclass(slots=True)
class FileActivity:
    """The last requests in which a file was named by a call, edited, and spoken of."""

    called: int = LONG_AGO
    edited: int = LONG_AGO
    mentioned: int = LONG_AGO


class Activity:
    """One conversation's, up to its latest message. Time is counted in requests."""

    def __init__(self) -> None:
        self.request = 0
        self.turn = 0
        self.turn_began = 0
        self.files: defaultdict[str, FileActivity] = defaultdict(FileActivity)
        self._holders: dict[str, Body] = {}  # the latest body with each line or name
        self._staying: set[str] = set()  # the names in text that is never retired

    def begin_turn(self) -> None:
        """The user has spoken."""
        self.turn += 1
        self.turn_began = self.request

    def copied_by(self, call: Call) -> set[Body]:
        """The bodies that were the last to show a line or a name in this call's arguments."""
        copied: set[str] = set()
        for _, text in call.texts:
            copied |= names_in(text) | _lines(text)
        return {self._holders[held] for held in copied if held in self._holders}

    def note_call(self, call: Call) -> None:
        """A call uses the bodies that it copies from, and works on the files that it names."""
        for body in self.copied_by(call):
            body.used = self.request
        for name in _files(call):
            self.files[name].called = self.request
            if call.is_edit:
                self.files[name].edited = self.request

    def note_staying(self, text: str) -> None:
        """Text that is never retired keeps its names in view."""
        names = names_in(text)
        self._staying |= names
        self._mention(names)
        for name in names:
            holder = self._holders.pop(name, None)
            if holder:
                holder.names.discard(name)
                holder.lines.discard(name)  # a line may be one name

    def add(self, body: Body, shown: str) -> None:
        """A body enters, and takes over the lines and names that it repeats."""
        names = names_in(shown)
        if body.kind == "command":  # as a compiler names the file to mend
            self._mention(names)
        body.entered = self.request
        body.turn = self.turn
        body.files = _files(body.call)
        body.names = names - self._staying
        body.lines = _lines(shown)
        body.line_count = len(body.lines)
        for held in body.names | body.lines:
            holder = self._holders.get(held)
            if holder:
                holder.names.discard(held)
                holder.lines.discard(held)
            self._holders[held] = body

    def remove(self, body: Body) -> list[str]:
        """A body is retired. Returns the names that should stay in its place."""
        staying = key_names(body.text, body.names, body.tokens * _SHARE_FOR_NAMES)
        self._staying.update(staying)
        for held in body.names | body.lines:
            del self._holders[held]
        body.names.clear()
        body.lines.clear()
        return staying

    def _mention(self, names: set[str]) -> None:
        for name in names & self.files.keys():
            self.files[name].mentioned = self.request


def _lines(text: str) -> set[str]:
    lines = map(str.strip, _MARGIN.sub("", text).split("\n"))
    return {line for line in lines if len(line) >= _SHORTEST_LINE}


def _files(call: Call) -> list[str]:
    """The names of the files that a call is about, without their folders."""
    if call.path:
        return [file_name(call.path)]
    headers = _PATCHED_FILE.findall("\n".join(text for _, text in call.texts))
    about = " ".join(headers) or call.command.partition("\n")[0]
    return sorted(filter(_FILE_NAME.fullmatch, names_in(about)))

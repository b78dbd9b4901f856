"""Tokens that the host would have sent, less all that ctxmode made it send. Each token counts once."""

import os
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Literal

from msgspec import Struct, json

from ctxmode.errors import Unavailable
from ctxmode.sources.ingest import HANDLE
from ctxmode.store.records import Write
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.text.tokens import count_tokens
from ctxmode.workspace import Workspace

_ENTRY_SPACE = "ledger"
_HANDLE_SPACE = "ledger-handles"
_HANDLE_SECONDS = 366 * SECONDS_A_DAY
_REMOVED_NAME = "(removed)"
_MOST_HANDLES = 20  # looked up for one answer

Grouping = Literal["day", "tool", "command", "host", "model"]


class Entry(Struct, omit_defaults=True):
    """One slice, read-back or standing cost, in tokens. It is stored, so fields are only ever added."""

    tool: str
    command: str = ""
    """The program and its subcommand, never its arguments."""
    host: str = ""
    model: str = ""
    would_send: int = 0
    """What the host would have sent without ctxmode, after its own cuts."""
    sent: int = 0
    read_back: int = 0
    standing: int = 0
    """Tool definitions, briefs and pinned memories."""
    day: str = ""


class Total(Struct):
    """The sum of some entries."""

    name: str
    slices: int = 0
    would_send: int = 0
    sent: int = 0
    read_back: int = 0
    standing: int = 0
    saved: int = 0

    def add(self, entry: Entry) -> None:
        if entry.sent:
            self.slices += 1
        self.would_send += entry.would_send
        self.sent += entry.sent
        self.read_back += entry.read_back
        self.standing += entry.standing
        self.saved = self.would_send - self.sent - self.read_back - self.standing


def record(workspace: Workspace, entry: Entry, handle: str = "") -> None:
    """Add an entry. Later reads of the handle are charged to the same tool and command."""
    entry.day = date.today().isoformat()
    key = f"{entry.day}/{time.time_ns()}-{os.urandom(4).hex()}"
    value = json.encode(entry)
    writes = [Write(_ENTRY_SPACE, key, value)]
    if handle:
        writes.append(Write(_HANDLE_SPACE, handle, value, expires=time.time() + _HANDLE_SECONDS))
    workspace.store.records.put(*writes)


def read_back(workspace: Workspace, request: str, answer: str | bytes) -> None:
    """Charge an answer, if it or its request names a handle whose slice was counted as a saving.

    The answer is about to be written to standard output. Where no model can see that, it is free.
    """
    if _is_output_diverted():
        return
    if isinstance(answer, bytes):
        answer = answer.decode("utf-8", "replace")
    handles = HANDLE.findall(request) + HANDLE.findall(answer)
    with suppress(Unavailable):  # a store that cannot be written must still answer
        credited = _first_credited(workspace, handles)
        if credited is None:
            return
        entry = Entry(
            tool=credited.tool,
            command=credited.command,
            host=credited.host,
            model=credited.model,
            read_back=count_tokens(request) + count_tokens(answer),
        )
        record(workspace, entry)


def standing(workspace: Workspace, what: str, text: str, host: str = "", model: str = "") -> None:
    """Charge text that is in the model's context only because ctxmode is installed."""
    entry = Entry(tool="ctxmode", command=what, host=host, model=model, standing=count_tokens(text))
    with suppress(Unavailable):
        record(workspace, entry)


def forget(workspace: Workspace, handles: Iterable[str]) -> None:
    """Drop these handles. A command's name goes with the last of its handles, and its counts stay."""
    records = workspace.store.records
    names = set()
    for row in filter(None, records.get_many(_HANDLE_SPACE, list(handles))):
        names.add(json.decode(row.value, type=Entry).command)
        records.delete(_HANDLE_SPACE, row.key)
    if names:
        names -= {json.decode(row.value, type=Entry).command for row in records.scan(_HANDLE_SPACE)}
    if not names:
        return
    writes = []
    for row in records.scan(_ENTRY_SPACE):
        entry = json.decode(row.value, type=Entry)
        if entry.command in names:
            entry.command = _REMOVED_NAME
            writes.append(Write(_ENTRY_SPACE, row.key, json.encode(entry)))
    records.put(*writes)


def entries(workspace: Workspace, since: str = "") -> list[Entry]:
    """Every entry from the day `since` (as 2026-01-31) on, oldest first."""
    decoder = json.Decoder(Entry)
    stored = workspace.store.records.scan(_ENTRY_SPACE, after=since)
    return [decoder.decode(row.value) for row in stored]


def totals(entries: Iterable[Entry], by: Grouping | None = None) -> list[Total]:
    """Sums by day, in order; by anything else, largest saving first; by nothing, one row."""
    rows = {} if by else {"total": Total("total")}
    for entry in entries:
        name = getattr(entry, by) if by else "total"
        rows.setdefault(name, Total(name)).add(entry)
    if by == "day":
        return sorted(rows.values(), key=lambda row: row.name)
    return sorted(rows.values(), key=lambda row: (-row.saved, row.name))


def _is_output_diverted() -> bool:
    """Whether standard output is thrown away, or saved to a file."""
    try:
        output = os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(output.st_mode):
            return not _is_hosts_file(output)
        return stat.S_ISCHR(output.st_mode) and os.path.samestat(output, os.stat(os.devnull))
    except (OSError, ValueError):  # it is not a file of the system's
        return False


def _is_hosts_file(output: os.stat_result) -> bool:
    """Claude Code collects a command's output in a file too: one for both streams, opened to append."""
    if not os.path.samestat(output, os.fstat(sys.stderr.fileno())):
        return False
    if sys.platform == "win32":
        return True
    import fcntl

    return bool(fcntl.fcntl(sys.stdout, fcntl.F_GETFL) & os.O_APPEND)


def _first_credited(workspace: Workspace, handles: list[str]) -> Entry | None:
    distinct = list(dict.fromkeys(handles))
    for handle in distinct[:_MOST_HANDLES]:
        row = workspace.store.records.get(_HANDLE_SPACE, handle)
        if row:
            return json.decode(row.value, type=Entry)
    return None

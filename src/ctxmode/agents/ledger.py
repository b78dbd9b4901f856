"""Tokens that the host would have sent, less all that ctxmode made it send. Each token counts once."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Literal

from msgspec import Struct, json

from ctxmode.errors import Unavailable
from ctxmode.sources.ingest import HANDLE
from ctxmode.store.records import Write
from ctxmode.text.tokens import count_tokens
from ctxmode.workspace import Workspace

_ENTRIES, _CREDITED = "ledger", "ledger-handles"
_CREDITED_SECONDS = 366 * 86400
_MOST_HANDLES = 20

Grouping = Literal["day", "tool", "command", "host", "model"]


class Entry(Struct, omit_defaults=True):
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
    name: str
    slices: int = 0
    would_send: int = 0
    sent: int = 0
    read_back: int = 0
    standing: int = 0
    saved: int = 0


def record(workspace: Workspace, entry: Entry, handle: str = "") -> None:
    """Add an entry. Later reads of the handle are charged to the same tool and command."""
    entry.day = date.today().isoformat()
    value = json.encode(entry)
    writes = [Write(_ENTRIES, f"{entry.day}/{time.time_ns()}-{os.urandom(4).hex()}", value)]
    if handle:
        writes.append(Write(_CREDITED, handle, value, expires=time.time() + _CREDITED_SECONDS))
    workspace.store.records.put(*writes)


def read_back(workspace: Workspace, asked: str, answer: str | bytes) -> None:
    """Charge an answer, if it or its request names a handle whose slice was counted as a saving."""
    text = answer if isinstance(answer, str) else answer.decode("utf-8", "replace")
    handles = list(dict.fromkeys(HANDLE.findall(asked) + HANDLE.findall(text)))[:_MOST_HANDLES]
    with suppress(Unavailable):  # a store that cannot be written must still answer
        for handle in handles:
            if credited := workspace.store.records.get(_CREDITED, handle):
                cut = json.decode(credited.value, type=Entry)
                cost = count_tokens(asked) + count_tokens(text)
                return record(workspace, Entry(cut.tool, cut.command, cut.host, cut.model, read_back=cost))


def standing(workspace: Workspace, what: str, text: str, host: str = "", model: str = "") -> None:
    """Charge text that is in the model's context only because ctxmode is installed."""
    with suppress(Unavailable):
        record(workspace, Entry("ctxmode", what, host, model, standing=count_tokens(text)))


def entries(workspace: Workspace, since: str = "") -> list[Entry]:
    """Every entry from the day `since` (as 2026-01-31) on, oldest first."""
    decode = json.Decoder(Entry).decode
    return [decode(found.value) for found in workspace.store.records.scan(_ENTRIES, after=since)]


def totals(listed: Iterable[Entry], by: Grouping | None = None) -> list[Total]:
    """Sums by day, in order; by anything else, largest saving first; by nothing, one row."""
    rows = {} if by else {"total": Total("total")}
    for entry in listed:
        name = getattr(entry, by) if by else "total"
        row = rows.setdefault(name, Total(name))
        row.slices += entry.sent > 0
        row.would_send += entry.would_send
        row.sent += entry.sent
        row.read_back += entry.read_back
        row.standing += entry.standing
        row.saved = row.would_send - row.sent - row.read_back - row.standing
    return sorted(rows.values(), key=lambda row: (0 if by == "day" else -row.saved, row.name))

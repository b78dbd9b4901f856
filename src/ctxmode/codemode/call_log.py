"""The record of each script's calls."""

import secrets
import time
from collections.abc import Callable

import msgspec

from ctxmode.codemode.gate import Call
from ctxmode.store.records import Records, Write
from ctxmode.text.times import SECONDS_A_DAY

_SPACE = "script-calls"
_KEPT_SECONDS = 30 * SECONDS_A_DAY
_LONGEST_ARGUMENTS = 300


class LogEntry(msgspec.Struct):
    """One script's calls, with its time and the session that it ran in."""

    at: float
    session: str
    calls: list[Call]


def append(records: Records, session: str, calls: list[Call], *, mask: Callable[[str], str]) -> None:
    """Log the calls. Their arguments are masked in place, and only then cut: half a secret is not found."""
    # All at once is quicker. JSON holds no line break, and masking keeps lines apart.
    masked = mask("\n".join(call.arguments for call in calls))
    for call, arguments in zip(calls, masked.split("\n"), strict=True):
        call.arguments = arguments[:_LONGEST_ARGUMENTS]
        if len(arguments) > _LONGEST_ARGUMENTS:
            call.arguments += "…"

    entry = LogEntry(time.time(), session, calls)
    key = f"{time.time_ns():020}-{secrets.token_hex(4)}"
    records.put(Write(_SPACE, key, msgspec.json.encode(entry), expires=entry.at + _KEPT_SECONDS))


def latest(records: Records, limit: int) -> list[LogEntry]:
    """The last entries, oldest first."""
    newest_first = records.scan(_SPACE, limit=limit, reverse=True)
    return [msgspec.json.decode(record.value, type=LogEntry) for record in reversed(newest_first)]


def all_arguments(records: Records) -> set[str]:
    """The arguments of every logged call."""
    arguments: set[str] = set()
    for record in records.scan(_SPACE):
        entry = msgspec.json.decode(record.value, type=LogEntry)
        arguments.update(call.arguments for call in entry.calls)
    return arguments


def erase_arguments(records: Records, arguments: set[str]) -> None:
    """Wherever a call has these arguments, keep the call and drop them."""
    if not arguments:
        return
    writes = []
    for record in records.scan(_SPACE):
        entry = msgspec.json.decode(record.value, type=LogEntry)
        calls = [call for call in entry.calls if call.arguments in arguments]
        for call in calls:
            call.arguments = "[removed]"
        if calls:
            writes.append(Write(_SPACE, record.key, msgspec.json.encode(entry), expires=record.expires))
    records.put(*writes)

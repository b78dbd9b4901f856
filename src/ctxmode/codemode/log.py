"""The record of each script's calls."""

import os
import time
from collections.abc import Callable

import msgspec

from ctxmode.codemode.tools.gate import Call
from ctxmode.store.records import Records, Write

_SPACE = "script-calls"
_KEPT_SECONDS = 30 * 86400
_LONGEST_ARGUMENTS = 300


class Logged(msgspec.Struct):
    at: float
    session: str
    calls: list[Call]


def keep(records: Records, session: str, calls: list[Call], mask: Callable[[str], str]) -> None:
    """Their arguments are masked, and only then cut, as half a secret is not recognised."""
    # All at once is quicker. JSON holds no line break, and masking keeps lines apart.
    masked = mask("\n".join([call.arguments for call in calls])).split("\n")
    for call, own in zip(calls, masked, strict=True):
        call.arguments = own if len(own) <= _LONGEST_ARGUMENTS else f"{own[:_LONGEST_ARGUMENTS]}…"
    key, now = f"{time.time_ns():020}-{os.urandom(4).hex()}", time.time()
    records.put(
        Write(_SPACE, key, msgspec.json.encode(Logged(now, session, calls)), expires=now + _KEPT_SECONDS)
    )


def latest(records: Records, limit: int) -> list[Logged]:
    found = records.scan(_SPACE, limit=limit, reverse=True)
    return [msgspec.json.decode(record.value, type=Logged) for record in reversed(found)]

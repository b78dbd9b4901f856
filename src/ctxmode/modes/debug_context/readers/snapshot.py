"""The one snapshot format. Numbers may be strings in hex; what is unknown is null or absent."""

import re
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct

from ctxmode.errors import Unreadable

Number = int | str
_AROUND = re.compile(r"^(?:```|//).*", re.MULTILINE)  # a pasted fence, or a comment
_JSON = msgspec.json.Decoder()


class Instruction(Struct):
    address: Number
    text: str
    size: int | None = None


class Region(Struct):
    address: Number
    hex: str | None = None


class Module(Struct):
    name: str
    base: Number
    size: Number


class Frame(Struct):
    address: Number
    symbol: str = ""
    source: str = ""
    guessed: bool = False
    """It was found by scanning the stack, and may be a stale return address."""


class Fault(Struct):
    name: str = ""
    code: Number | None = None
    address: Number | None = None
    parameters: list[Number] = []
    accessed: Number | None = None


class Snapshot(Struct):
    registers: dict[str, Number | None]
    bits: Literal[32, 64] | None = None
    debugger: str = ""
    program: str = ""
    os: str = ""
    process: Number | None = None
    thread: Number | None = None
    stop: int | None = None
    taken: float | str | None = None
    """Seconds since the epoch, or ISO 8601."""
    status: str = "paused"
    reason: str = ""
    exception: Fault | None = None
    instructions: list[Instruction] = []
    memory: list[Region] = []
    modules: list[Module] = []
    symbols: dict[str, str] = {}
    frames: list[Frame] = []
    previous: "Snapshot | None" = None


def number(given: Number) -> int:
    try:
        return given if isinstance(given, int) else int(given.replace("`", ""), 16)
    except ValueError:
        raise Unreadable(f"The snapshot has {str(given)[:40]!r} where a number in hex belongs.") from None


def read_json(text: str, name: str) -> list[tuple[Any, int, int]]:
    """One snapshot, a list of them or one on each line, each with its first and last line."""
    lines = (text := _AROUND.sub("", text)).split("\n")
    try:
        if re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text):
            return [(_JSON.decode(line), at, at) for at, line in enumerate(lines, 1) if line.strip()]
        whole = _JSON.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"{name} is not a whole snapshot or a minidump: {error}. Save it again.") from None
    snapshots = whole if isinstance(whole, list) and whole else [whole]
    return [(one, 1, len(lines) - (not lines[-1])) for one in snapshots]


def checked(value: Any, name: str) -> Snapshot:
    try:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(value, Snapshot, strict=False)
        return msgspec.convert(_without_nulls(value), Snapshot, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise Unreadable(f"{name} is not a debugger's snapshot: {error}.") from None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(one) for key, one in value.items() if one is not None}
    return [_without_nulls(one) for one in value] if isinstance(value, list) else value

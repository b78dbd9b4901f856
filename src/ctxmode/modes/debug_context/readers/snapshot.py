"""The one snapshot format. Numbers may be strings in hex; what is unknown is null or absent."""

import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from ctxmode.errors import Unreadable

Number = int | str
_FENCE_OR_COMMENT = re.compile(r"^(?:```|//).*", re.MULTILINE)
_JSON_LINES = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")  # a whole object on a line, and then another
_LONGEST_QUOTED = 40
_JSON = msgspec.json.Decoder()


class Instruction(Struct):
    """One line of the disassembly."""

    address: Number
    text: str
    size: int | None = None


class Region(Struct):
    """Memory at an address, two digits to a byte."""

    address: Number
    hex: str | None = None


class Module(Struct):
    """A program or a library, where it is loaded."""

    name: str
    base: Number
    size: Number


class Frame(Struct):
    """A call on the stack."""

    address: Number
    symbol: str = ""
    source: str = ""
    guessed: bool = False
    """It was found by scanning the stack, and may be a stale return address."""


class Fault(Struct):
    """The exception or signal that stopped the program."""

    name: str = ""
    code: Number | None = None
    address: Number | None = None
    parameters: list[Number] = []
    accessed: Number | None = None


class Snapshot(Struct):
    """A paused program. docs/debug-context.md describes each key."""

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


class Entry(NamedTuple):
    """A snapshot, and its lines in the file."""

    snapshot: Snapshot
    first: int
    last: int


def number(given: Number) -> int:
    """A string is in hex, and may have WinDbg's backtick between its halves."""
    if isinstance(given, int):
        return given
    try:
        return int(given.replace("`", ""), 16)
    except ValueError:
        quoted = given[:_LONGEST_QUOTED]
        raise Unreadable(f"The snapshot has {quoted!r} where a number in hex belongs.") from None


def read_snapshots(text: str, name: str) -> list[Entry]:
    """One snapshot, a list of them or one on each line.

    Raises:
        Unreadable: The text is not JSON, or not of this format.
    """
    text = _FENCE_OR_COMMENT.sub("", text)
    lines = text.removesuffix("\n").split("\n")
    if _JSON_LINES.match(text):
        values = {index: _decode(line, name) for index, line in enumerate(lines, 1) if line.strip()}
        return [Entry(_convert(value, name), index, index) for index, value in values.items()]
    whole = _decode(text, name)
    items = whole if isinstance(whole, list) and whole else [whole]
    return [Entry(_convert(item, name), 1, len(lines)) for item in items]


def _decode(text: str, name: str) -> Any:
    try:
        return _JSON.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"{name} is not a whole snapshot or a minidump: {error}. Save it again.") from None


def _convert(value: Any, name: str) -> Snapshot:
    """A null stands for an absent key. Few snapshots have one, so the quick way is tried first."""
    try:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(value, Snapshot, strict=False)
        return msgspec.convert(_without_nulls(value), Snapshot, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise Unreadable(f"{name} is not a debugger's snapshot: {error}.") from None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value

"""The published shape of a slice's `data`. Numbers are in hex, and what is unavailable is null."""

from typing import TypedDict


class InstructionEntry(TypedDict):
    address: str
    text: str
    current: bool


class Value(TypedDict):
    value: str | None
    meaning: str


class StackEntry(Value):
    offset: int


class FrameEntry(TypedDict):
    address: str
    place: str
    guessed: bool


class MemoryEntry(TypedDict):
    address: str | None
    hex: str
    """Two digits for each byte, or `??`."""
    ascii: str


class Change(TypedDict):
    what: str
    """A register's name or an address."""
    before: str | None
    after: str | None


class StopData(TypedDict):
    debugger: str
    program: str
    bits: int
    thread: str | int | None
    stop: int | None
    status: str
    reason: str
    exception: str | None
    age_seconds: float | None
    instructions: list[InstructionEntry]
    registers: dict[str, Value]
    memory: MemoryEntry
    stack: list[StackEntry]
    frames: list[FrameEntry]
    changed: list[Change] | None
    unavailable: dict[str, str]
    """Each part that is missing, and why."""

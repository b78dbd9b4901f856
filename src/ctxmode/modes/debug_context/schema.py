"""The mode's parameters, and its slices' `data`, where numbers are in hex and what is unavailable is null."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from ctxmode.settings.files import Section

Strategy = Literal["push", "pull", "hybrid"]


class StopParams(Section, frozen=True):
    """Which stop to show, and which of its memory."""

    address: Annotated[
        str | int | None,
        Meta(description="Where the 256 bytes start: 0x… or a register. By default, the stack."),
    ] = None
    stop: Annotated[int | None, Meta(description="Which snapshot of a file. By default, the last.")] = None
    thread: Annotated[
        int | None, Meta(description="Which thread of a minidump. By default, the one that crashed.")
    ] = None
    previous: Annotated[str, Meta(description="A snapshot to compare with. By default, the one before.")] = ""
    strategy: Annotated[
        Strategy | None,
        Meta(
            description="For a live debugger: `push` gives its last pause, even after it has gone; `pull` "
            "asks now; `hybrid` gives the last if under five seconds old, else a pull, else the last."
        ),
    ] = None


class InstructionEntry(TypedDict):
    """An instruction at or near the instruction pointer."""

    address: str
    text: str
    current: bool


class Value(TypedDict):
    """A register's or a word's value, and what it points to or stands for."""

    value: str | None
    meaning: str


class StackEntry(Value):
    """A word of the stack, by its distance from the stack pointer."""

    offset: int


class FrameEntry(TypedDict):
    """A call on the stack. A guessed one was found by scanning."""

    address: str
    place: str
    guessed: bool


class MemoryEntry(TypedDict):
    """The 256 bytes that were asked for."""

    address: str | None
    hex: str
    """Two digits for each byte, or `??`."""
    ascii: str


class Change(TypedDict):
    """A value that differs from the last stop's."""

    what: str
    """A register's name or an address."""
    before: str | None
    after: str | None


class StopData(TypedDict):
    """Where a program stopped."""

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

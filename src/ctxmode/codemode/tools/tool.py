"""What a tool is, and what it may know of the script that calls it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from msgspec import Struct

from ctxmode.errors import CtxmodeError
from ctxmode.settings.files import Section

T = TypeVar("T")
Schema = dict[str, Any]

KB = 1024
MB = 1024 * KB
LONGEST_TIMEOUT = 1e6  # seconds
LONGEST_NAME = 200  # characters of a name from a script that are recorded or quoted


class ToolError(CtxmodeError):
    """A tool ran, and reported a failure."""


class Caller:
    """One running script. Whatever a tool started for it must end when it does."""

    def __init__(self) -> None:
        self.has_ended = False
        self.notes: set[str] = set()
        """What the model should know beside the script's output."""
        self._stops: set[Callable[[], object]] = set()
        self._lock = threading.RLock()

    def check(self) -> None:
        """Call this now and then in long work.

        Raises:
            ToolError: The script has ended.
        """
        if self.has_ended:
            raise ToolError("The script has ended.")

    @contextmanager
    def stopping(self, stop: Callable[[], object]) -> Iterator[None]:
        """Guard a block of work.

        Args:
            stop: Called, from another thread, if the script ends during the block.
        """
        with self._lock:
            self._stops.add(stop)
            if self.has_ended:
                stop()
        try:
            yield
        finally:
            with self._lock:
                self._stops.discard(stop)

    @contextmanager
    def running(self, start: Callable[[], T], stop: Callable[[T], object]) -> Iterator[T]:
        """Like `stopping`, but an ending waits for the start, so that the two cannot miss each other.

        Args:
            start: Starts something, such as a process, which the block is given.
            stop: Ends it.

        Raises:
            ToolError: The script has already ended.
        """
        with ExitStack() as stack:
            with self._lock:
                self.check()
                started = start()
                stack.enter_context(self.stopping(lambda: stop(started)))
            yield started

    def end(self) -> None:
        """Mark the script as ended, and stop all that runs for it."""
        with self._lock:
            self.has_ended = True
            for stop in self._stops:
                stop()


class Tool(Struct, frozen=True):
    """Something that a script can call. `tool` makes one from a function."""

    name: str
    """What scripts call it: a JavaScript identifier."""
    description: str
    call: Callable[[dict[str, Any], Caller], Any]
    input_schema: Schema = {}
    output_schema: Schema = {}
    read_only: bool = False
    needs_approval: bool = False
    namespace: str = ""
    """The upstream server that it belongs to."""
    aliases: tuple[str, ...] = ()
    """Other names by which the user's lists may know it."""

    @property
    def names(self) -> tuple[str, ...]:
        """Its name and its aliases."""
        return self.name, *self.aliases

    @property
    def parameters(self) -> Schema:
        """The schema of each argument, by name."""
        properties = self.input_schema.get("properties")
        return properties if isinstance(properties, dict) else {}


class Rules(Section, frozen=True):
    """Lists of tool names, in which `*` matches anything."""

    allow: tuple[str, ...] = ()
    """Tools that run without approval although they are not read-only."""
    deny: tuple[str, ...] = ()
    """Tools that never run. This list wins."""
    only: tuple[str, ...] = ("*",)
    """Every other tool is denied."""

    def allows(self, *names: str) -> bool:
        """Whether the tool with these names runs without approval."""
        return any(_is_listed(name, self.allow) for name in names)

    def denies(self, *names: str) -> bool:
        """Whether the tool with these names never runs."""
        if any(_is_listed(name, self.deny) for name in names):
            return True
        return not any(_is_listed(name, self.only) for name in names)


def _is_listed(name: str, globs: Iterable[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)

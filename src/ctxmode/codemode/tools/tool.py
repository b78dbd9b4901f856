"""What a tool is, and what it may know of the script that calls it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from msgspec import Struct

from ctxmode.errors import CtxmodeError
from ctxmode.settings.files import Section

T = TypeVar("T")
Schema = dict[str, Any]


class ToolError(CtxmodeError):
    """A tool ran, and reported a failure."""


class Caller:
    """One running script. Whatever a tool started for it must end when it does."""

    def __init__(self) -> None:
        self.has_ended = False
        self._stops: set[Callable[[], object]] = set()
        self._lock = threading.RLock()

    def check(self) -> None:
        if self.has_ended:
            raise ToolError("The script has ended.")

    @contextmanager
    def stopping(self, stop: Callable[[], object]) -> Iterator[None]:
        """Call `stop` if the script ends during this block."""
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
        """Like `stopping`, but an ending waits for the start, so that the two cannot miss each other."""
        with ExitStack() as stack:
            with self._lock:
                self.check()
                started = start()
                stack.enter_context(self.stopping(lambda: stop(started)))
            yield started

    def end(self) -> None:
        with self._lock:
            self.has_ended = True
            for stop in self._stops:
                stop()


class Tool(Struct, frozen=True):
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
    def parameters(self) -> Schema:
        found = self.input_schema.get("properties")
        return found if isinstance(found, dict) else {}


class Rules(Section, frozen=True):
    """Lists of tool names, in which `*` matches anything."""

    allow: tuple[str, ...] = ()
    """Tools that run without approval although they are not read-only."""
    deny: tuple[str, ...] = ()
    """Tools that never run. This list wins."""
    only: tuple[str, ...] = ("*",)
    """Every other tool is denied."""

    def allows(self, *names: str) -> bool:
        return _any_match(names, self.allow)

    def denies(self, *names: str) -> bool:
        return _any_match(names, self.deny) or not _any_match(names, self.only)


def _any_match(names: tuple[str, ...], globs: tuple[str, ...]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for name in names for glob in globs)

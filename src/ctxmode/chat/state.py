"""One conversation's history, kept in step with its journal when it has one."""

import threading
from collections.abc import Callable, Sequence

from ctxmode.chat.events import Event, Rewound, Said
from ctxmode.chat.history import History
from ctxmode.chat.journal import Journal
from ctxmode.errors import Conflict


class State:
    def __init__(
        self, empty: Callable[[], History], journal: Journal | None, start: History | None = None
    ) -> None:
        self._empty, self._journal = empty, journal
        self._history = start or empty()
        self._is_unsaved = start is not None  # a branch is stored with its first change
        self.lock = threading.RLock()

    def current(self) -> History:
        """The history with every other writer's changes. Hold `lock` while using it."""
        if self._journal and not self._is_unsaved:
            is_gone, events = self._journal.read()
            if is_gone:
                self._history = self._empty()
            for event in events:
                self._history.apply(event)
        return self._history

    def change(self, decide: Callable[[History], Sequence[Event]]) -> bool:
        """Apply what `decide` returns, asking again if another process wrote first. False if it is nothing."""
        with self.lock:
            while events := decide(self.current()):
                if self.attempt(events):
                    return True
            return False

    def attempt(self, events: Sequence[Event]) -> bool:
        """Apply events that were decided from `current`, unless another process has written since."""
        history = self._history
        if self._journal:
            length = len(history.messages)
            for event in events:
                length = event.length if isinstance(event, Rewound) else length + isinstance(event, Said)
            if not self._journal.append(
                [*history.as_events(), *events] if self._is_unsaved else events, length
            ):
                if self._is_unsaved:
                    raise Conflict("That session already exists. Give the branch another name.")
                return False
            self._is_unsaved = False
        for event in events:
            history.apply(event)
        return True

    def delete(self) -> None:
        with self.lock:
            if self._journal:
                self._journal.delete()
            self._history, self._is_unsaved = self._empty(), False

"""One conversation's history, kept in step with its journal when it has one."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from ctxmode.chat.log.events import Event, Rewound, Said
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import Journal
from ctxmode.errors import Conflict


class State:
    def __init__(self, empty: Callable[[], History], journal: Journal | None, start: History | None) -> None:
        """`start` is a branch's first state."""
        self._empty, self._journal = empty, journal
        self._history = start or empty()
        self._unapplied: deque[Event] = deque()
        self.lock = threading.RLock()
        if start and journal and not journal.append(start.as_events(), len(start.messages)):
            raise Conflict("That session already exists. Give the branch another name.")

    def current(self) -> History:
        """The history with every other writer's changes. Hold `lock` while using it."""
        if self._journal:
            is_gone, events = self._journal.read()
            if is_gone:
                self._history, self._unapplied = self._empty(), deque()
            self._apply(events)
        return self._history

    def _apply(self, events: Sequence[Event]) -> None:
        """The app's counter may fail. What is stored is then applied later, and not skipped."""
        pending = self._unapplied if self._journal else deque()
        pending += events
        while pending:
            self._history.apply(pending[0])
            pending.popleft()

    def change(self, decide: Callable[[History], Sequence[Event]]) -> bool:
        """Apply what `decide` returns, if anything, asking again when another process wrote first."""
        with self.lock:
            while events := decide(self.current()):
                if self.attempt(events):
                    return True
            return False

    def attempt(self, events: Sequence[Event]) -> bool:
        """Apply events that were decided from `current`, unless another process has written since."""
        if self._journal:
            length = len(self._history.messages)
            for event in events:
                length = event.length if isinstance(event, Rewound) else length + isinstance(event, Said)
            if not self._journal.append(events, length):
                return False
        self._apply(events)
        return True

    def delete(self) -> None:
        with self.lock:
            if self._journal:
                self._journal.delete()
            self._history, self._unapplied = self._empty(), deque()

"""One conversation's history, kept in step with its journal when it has one."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from ctxmode.chat.log.events import Event, Rewound, Said
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import Journal
from ctxmode.errors import Conflict


class State:
    """The only way to read or change a history, among threads and processes.

    Args:
        new_history: Makes an empty history.
        journal: Where events are stored, if anywhere.
        start: A branch's first state.

    Raises:
        Conflict: A branch's journal is already in use.
    """

    def __init__(
        self, new_history: Callable[[], History], journal: Journal | None, start: History | None
    ) -> None:
        self._new_history = new_history
        self._journal = journal
        self._history = start or new_history()
        self._unapplied: deque[Event] = deque()
        self.lock = threading.RLock()
        if start and journal and not journal.append(start.as_events(), len(start.messages)):
            raise Conflict("That session already exists. Give the branch another name.")

    def current(self) -> History:
        """The history with every other writer's changes. Hold `lock` while using it."""
        if self._journal:
            is_gone, events = self._journal.read()
            if is_gone:
                self._forget()
            self._apply(events)
        return self._history

    def change(self, decide: Callable[[History], Sequence[Event]]) -> bool:
        """Apply what `decide` returns, asking again when another process wrote first. False for nothing."""
        with self.lock:
            while True:
                events = decide(self.current())
                if not events:
                    return False
                if self.attempt(events):
                    return True

    def attempt(self, events: Sequence[Event]) -> bool:
        """Apply events that were decided from `current`, unless another process has written since."""
        if self._journal and not self._journal.append(events, self._length_after(events)):
            return False
        self._apply(events)
        return True

    def delete(self) -> None:
        """Empty the history, and delete what is stored of it."""
        with self.lock:
            if self._journal:
                self._journal.delete()
            self._forget()

    def _length_after(self, events: Sequence[Event]) -> int:
        length = len(self._history.messages)
        for event in events:
            if isinstance(event, Rewound):
                length = event.length
            elif isinstance(event, Said):
                length += 1
        return length

    def _apply(self, events: Sequence[Event]) -> None:
        """The app's counter may fail. What is stored is then applied later, and not skipped."""
        pending = self._unapplied if self._journal else deque()
        pending += events
        while pending:
            self._history.apply(pending[0])
            pending.popleft()

    def _forget(self) -> None:
        self._history = self._new_history()
        self._unapplied.clear()

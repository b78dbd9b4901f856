"""When each request was first seen, and the mark of its window.

An app that resends its history does not send these, and the `agent` mode's windows depend on them. They are
stored without a word of the conversation, so that a restart changes no window.
"""

import time
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ctxmode.chat.log.events import Said
from ctxmode.store.records import Records, Write

_SPACE = "chat-requests"


class _Request(msgspec.Struct):
    """What is stored of one request."""

    at: str
    mark: str


class Timeline:
    """Requests by their tips.

    Args:
        records: Where they are stored.
        lifetime: Seconds until one expires. None is for ever.
    """

    def __init__(self, records: Records, lifetime: float | None) -> None:
        self._records = records
        self._lifetime = lifetime

    def note(self, tip: str, *, at: str, mark: str) -> None:
        """Remember a request."""
        expires = time.time() + self._lifetime if self._lifetime else None
        self._records.put(Write(_SPACE, tip, msgspec.json.encode(_Request(at, mark)), expires=expires))

    def restored(self, messages: Sequence[Said], tips: Sequence[str]) -> list[Said]:
        """Messages with the time and the mark that they had when they were first seen, if they were.

        Args:
            messages: The last of a history.
            tips: The tip before each of them, and that after the last.
        """
        records = self._records.get_many(_SPACE, tips)
        requests = [record and msgspec.json.decode(record.value, type=_Request) for record in records]
        restored = []
        first_sent = None
        for index in reversed(range(len(messages))):
            message = messages[index]
            first_sent = requests[index + 1] or first_sent
            answered = requests[index]
            at = first_sent.at if first_sent else message.at
            restored.append(replace(message, at=at, seen=answered.mark if answered else ""))
        return restored[::-1]

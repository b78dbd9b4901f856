"""The Conversations view: the windows that were sent, a page at a time, and what-ifs of one of them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any

from msgspec import Meta, Struct

from ctxmode.chat import sent
from ctxmode.chat.formats.reading import read
from ctxmode.chat.log.events import Said
from ctxmode.chat.log.journal import LOGS, Conversation, conversations, decode_events
from ctxmode.chat.what_if import Changes, what_if
from ctxmode.errors import NotFound
from ctxmode.server.inspector.listings import Item, Listing, title_of
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.server.inspector.windows import WindowPane, compare_with_previous, summary_of

PAGE = 60  # requests
_OPENING_ENTRIES = 4  # of a log, among which its first question is looked for
_OPENING_CHARACTERS = 4000

_Count = Annotated[int, Meta(ge=1)]


class Conversations(Listing):
    """The stored conversations, each under its first question: its user and session may be only hashes."""

    def items(self, viewer: Viewer) -> Iterator[Item]:
        for head in conversations(viewer.workspace):
            yield Item(
                title=_opening(viewer, head) or head.session,
                details=[f"{head.messages:,} messages", head.session, head.user],
                at=head.updated,
                state={"user": head.user, "session": head.session},
            )


class _OneRequest(Struct, kw_only=True):
    """Request number `turn` of a conversation, or else its last."""

    session: Annotated[str, Meta(min_length=1)]
    user: str = ""
    turn: _Count | None = None
    model: str = ""
    """Whose prices to use, in place of those of the model that it was built for."""
    find: str = ""

    def head(self, viewer: Viewer) -> Conversation:
        for head in conversations(viewer.workspace, self.user):
            if head.session == self.session:
                return head
        raise NotFound(f"There is no conversation {self.session!r} for this user. Choose one from the list.")


class Turns(_OneRequest):
    """A request as it was sent, and the page of requests that holds it."""

    def answer(self, viewer: Viewer) -> object:
        prefix = sent.prefix_of(self.head(viewer))
        records = list(sent.recorded(viewer.workspace.store.records, prefix))
        count = len(records)
        if not count:
            return {"count": 0, "turns": []}
        number = min(self.turn or count, count)
        # Pages are counted back from the end, so that the latest is full.
        end = count - (count - number) // PAGE * PAGE
        first = max(end - PAGE, 0) + 1
        windows = {record.number: record.window() for record in records[max(first - 2, 0) : end]}
        for previous, window in pairwise(windows.values()):
            compare_with_previous(window, previous)

        previous_start = windows[number - 1].explanation.start if number > 1 else None
        pane = WindowPane(viewer, records[number - 1].said, find=self.find, model=self.model)
        return {
            "count": count,
            "turns": [summary_of(windows[shown]) for shown in range(first, end + 1)],
            "chosen": pane.shown(windows[number], previous_start),
        }


class WindowWhatIf(_OneRequest):
    """A request as it would be with other settings. What is left out stays as it was."""

    mode: str = ""
    budget: _Count | None = None
    system: str = ""

    def answer(self, viewer: Viewer) -> dict[str, Any]:
        changes = Changes(mode=self.mode, budget=self.budget, system_prompt=self.system)
        window, said = what_if(viewer.workspace, self.head(viewer), self.turn, changes)
        return WindowPane(viewer, said, find=self.find, model=self.model).shown(window, None)


def _opening(viewer: Viewer, head: Conversation) -> str:
    entries = viewer.workspace.store.records.scan(LOGS, sent.prefix_of(head), limit=_OPENING_ENTRIES)
    for entry in entries:
        for event in decode_events(entry.value):
            if isinstance(event, Said) and event.message.get("role") == "user":
                text = read(event.message, event.format).text
                return title_of(viewer.masked(text[:_OPENING_CHARACTERS]))
    return ""

"""When a source or a conversation is deleted, so is what recorded windows copied from it.

A conversation's own messages are its user's, and stay until the conversation is deleted.
"""

from collections.abc import Sequence
from functools import partial

from ctxmode.chat import sent
from ctxmode.chat.formats.material import with_frames_emptied
from ctxmode.chat.log.journal import key_of
from ctxmode.sources import copies
from ctxmode.workspace import Workspace

_RECALLED_FRAME = "earlier turns, oldest first"


def forget(workspace: Workspace, handles: Sequence[str]) -> None:
    """The entry point of `ctxmode.traces`. The sources can still be read."""
    records = workspace.store.records
    prefixes = sent.stored_prefixes(records)
    if not prefixes:
        return
    for batch in copies.batches(copies.read(workspace.store, handles)):
        finder = copies.CopyFinder(batch)
        for prefix in prefixes:
            lines = {line for text in sent.own_texts(records, prefix) for line in text.split("\n")}
            copied = finder.copied_lines(lines)
            if copied:
                sent.rewrite(records, prefix, partial(copies.blanked, copied))


def forget_session(workspace: Workspace, user: str, session: str) -> None:
    """Empty the recalled turns of this user's windows that quoted one of the user's conversations."""
    records = workspace.store.records
    emptied = partial(with_frames_emptied, kind=_RECALLED_FRAME, mark=copies.REMOVED)
    for prefix in sent.stored_prefixes(records, key_of(user)):
        quoting = {
            window.number
            for window in sent.recorded(records, prefix)
            if any(quote.session == session for quote in window.explanation.recalled)
        }
        if quoting:
            sent.rewrite(records, prefix, emptied, quoting)

"""When a source is removed, deletes its text from recorded windows, where it was knowledge or in a prompt.

A conversation's own messages are its user's, and stay until the conversation is deleted.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from ctxmode.chat import sent
from ctxmode.sources import copies
from ctxmode.text.source import Source
from ctxmode.workspace import Workspace

REMOVED = "[removed]"


def forget(workspace: Workspace, handles: Sequence[str]) -> None:
    """The entry point of `ctxmode.traces`. The sources can still be read."""
    prefixes = sent.stored_prefixes(workspace.store.records)
    if prefixes:
        scrub(workspace, prefixes, copies.read(workspace.store, handles))


def scrub(workspace: Workspace, prefixes: Sequence[str], removed: Iterable[Source]) -> None:
    """Put a mark in place of each line that these conversations' recorded windows copied from `removed`."""
    records = workspace.store.records
    for batch in copies.batches(removed):
        finder = copies.CopyFinder(batch)
        for prefix in prefixes:
            lines = {line for text in sent.own_texts(records, prefix) for line in text.split("\n")}
            copied = finder.copied_lines(lines)
            if copied:
                sent.rewrite(records, prefix, partial(_without, copied))


def _without(copied: set[str], text: str) -> str:
    return "\n".join(REMOVED if line in copied else line for line in text.split("\n"))

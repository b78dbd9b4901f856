"""The conversations in a workspace."""

from typing import TYPE_CHECKING

from ctxmode.chat.journal import HEADS, LOGS, TIPS, Conversation, decode_head, key_of
from ctxmode.chat.options import checked_name

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace


def conversations(workspace: "Workspace", user: str | None = None) -> list[Conversation]:
    """Everyone's, or one user's; the latest first."""
    records = workspace.store.records.scan(HEADS, "" if user is None else key_of(str(user)))
    return sorted((decode_head(record.value) for record in records), key=lambda one: -one.updated)


def delete_user(workspace: "Workspace", user: str) -> int:
    """Erase a user's conversations, branches, summaries and tool results. Returns how many conversations."""
    records, key = workspace.store.records, key_of(checked_name("user", user))
    deleted = records.delete(HEADS, key, prefix=True)
    for space in (LOGS, TIPS):
        records.delete(space, key, prefix=True)
    workspace.store.part("records").reclaim()
    return deleted

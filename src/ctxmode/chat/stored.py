"""The conversations in a workspace."""

import os
from typing import TYPE_CHECKING, TypeAlias

from ctxmode.chat.journal import HEADS, LOGS, TIPS, Conversation, decode_head, key_of
from ctxmode.chat.options import checked_name
from ctxmode.errors import BadInput

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

Location: TypeAlias = "Workspace | str | os.PathLike[str]"


def opened(workspace: Location) -> "Workspace":
    from ctxmode.workspace import Workspace

    if not isinstance(workspace, Workspace | str | os.PathLike):
        raise BadInput(f"`workspace` is a Workspace, a folder or a URL, not {type(workspace).__name__}.")
    return workspace if isinstance(workspace, Workspace) else Workspace(workspace)


def conversations(workspace: Location, user: str | None = None) -> list[Conversation]:
    """Everyone's, or one user's; the latest first."""
    records = opened(workspace).store.records.scan(HEADS, "" if user is None else key_of(str(user)))
    return sorted((decode_head(record.value) for record in records), key=lambda one: -one.updated)


def delete_user(workspace: Location, user: str) -> int:
    """Erase a user's conversations, branches, summaries and tool results. Returns how many conversations."""
    workspace = opened(workspace)
    records, key = workspace.store.records, key_of(checked_name("user", user))
    deleted = records.delete(HEADS, key, prefix=True)
    for space in (LOGS, TIPS):
        records.delete(space, key, prefix=True)
    workspace.store.part("records").reclaim()
    return deleted

"""When a source is removed, so is whatever a capability has copied from it.

A capability that keeps such copies publishes `forget(workspace, handles)` under the entry point
`ctxmode.traces`: ours are `agents.traces`, `codemode.traces` and `chat.traces`.
It is called while the sources can still be read, and may erase sources of its own.
"""

from collections.abc import Sequence
from pkgutil import resolve_name

from ctxmode.settings.plugins import published


def forget(workspace: object, handles: Sequence[str]) -> None:
    """Have every capability delete its traces of these sources."""
    for handler in published("ctxmode.traces").values():
        resolve_name(handler)(workspace, handles)

"""When a source is removed, so is whatever a capability has copied from it.

A capability that keeps such copies publishes a module under the entry point `ctxmode.traces`. Its
`forget(workspace, handles)` is called while the sources can still be read, and may erase sources of its own.
If it keeps files outside the store, it also has `forget_all(workspace)`.
"""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from ctxmode.settings.plugins import published


def forget(workspace: object, handles: Sequence[str]) -> None:
    """Have every capability delete its traces of these sources."""
    for module in _modules():
        module.forget(workspace, handles)


def forget_all(workspace: object) -> None:
    """Have every capability delete all its files for this workspace."""
    for module in _modules():
        if hasattr(module, "forget_all"):
            module.forget_all(workspace)


def _modules() -> list[ModuleType]:
    return [import_module(name) for name in published("ctxmode.traces").values()]

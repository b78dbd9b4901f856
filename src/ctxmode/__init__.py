"""Keep everything, send only what matters."""

TYPE_CHECKING = False  # importing `typing` would double the start-up of a wrapped command
if TYPE_CHECKING:
    from ctxmode.chat import ContextManager
    from ctxmode.codemode import Codemode
    from ctxmode.errors import CtxmodeError
    from ctxmode.modes import Mode, Request
    from ctxmode.ranking.bm25 import Bm25
    from ctxmode.text.source import Source
    from ctxmode.types import Hit, Slice, Unit
    from ctxmode.workspace import Workspace

__version__ = "0.2.0"
__all__ = [
    "Bm25",
    "Codemode",
    "ContextManager",
    "CtxmodeError",
    "Hit",
    "Mode",
    "Request",
    "Slice",
    "Source",
    "Unit",
    "Workspace",
]

_HOMES = {
    "Bm25": "ranking.bm25",
    "Codemode": "codemode",
    "ContextManager": "chat",
    "CtxmodeError": "errors",
    "Hit": "types",
    "Mode": "modes",
    "Request": "modes",
    "Slice": "types",
    "Source": "text.source",
    "Unit": "types",
    "Workspace": "workspace",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'ctxmode' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"ctxmode.{_HOMES[name]}"), name)

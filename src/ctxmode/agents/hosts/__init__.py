"""Coding agents. Each host is one module: what to install, how to read its hooks, and what it denies."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.hosts.host import Host
    from ctxmode.connectors.access import Access

# Each host, with a variable that it sets for the commands it runs.
_MARKS = {
    "claude-code": "CLAUDECODE",
    "codex": "CODEX_THREAD_ID",
    "gemini-cli": "GEMINI_CLI",
    "cursor": "CURSOR_AGENT",
    "opencode": "OPENCODE",
}
NAMES = tuple(_MARKS)


def load(name: str) -> "Host":
    module = __import__(f"{__name__}.{name.replace('-', '_')}", fromlist=["HOST"])
    host: Host = module.HOST
    return host


def is_off() -> bool:
    return os.environ.get("CTXMODE_OFF", "0") not in ("", "0")


def running() -> str:
    """The host that started this process, or ""."""
    named = os.environ.get("CTXMODE_HOST", "")
    marked = (name for name, mark in _MARKS.items() if os.environ.get(mark))
    return named if named in NAMES else next(marked, "")


def restricted(access: "Access", project: "Path") -> "Access":
    """The access, less what the rules of the host that started this process deny just now."""
    from msgspec.structs import replace

    denied = load(name).denied(project) if (name := running()) else []
    return replace(access, deny=(*access.deny, *denied))

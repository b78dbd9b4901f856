"""Coding agents. Each host is one module: what to install, how to read its hooks, and what it denies."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.hosts.host import Host
    from ctxmode.connectors.access import Access
    from ctxmode.workspace import Workspace

# Each host, with a variable that it sets for the commands it runs.
_VARIABLES = {
    "claude-code": "CLAUDECODE",
    "codex": "CODEX_THREAD_ID",
    "gemini-cli": "GEMINI_CLI",
    "cursor": "CURSOR_AGENT",
    "opencode": "OPENCODE",
    "pi": "PI_CODING_AGENT",
}
NAMES = tuple(_VARIABLES)
_SHELL_RECALL = "more: ctxmode slice HANDLE --lines A-B"


def load(name: str) -> "Host":
    """The host with this name. No other host's module is imported."""
    module = __import__(f"{__name__}.{name.replace('-', '_')}", fromlist=["HOST"])
    host: Host = module.HOST
    return host


def is_off() -> bool:
    """Whether the user has switched hooks and `run` off."""
    return os.environ.get("CTXMODE_OFF", "0") not in ("", "0")


def running() -> str:
    """The name of the host that started this process, or ""."""
    named = os.environ.get("CTXMODE_HOST", "")
    if named in NAMES:
        return named
    for name, variable in _VARIABLES.items():
        if os.environ.get(variable):
            return name
    return ""


def keep_proxy_running() -> None:
    """In the MCP server that a host has started, which lives as long as its session: watch its proxy."""
    from ctxmode.agents.proxying import keeper

    name = os.environ.get("CTXMODE_HOST", "")
    if name in NAMES:
        keeper.keep_running(load(name).folder())


def restricted(access: "Access", project: "Path") -> "Access":
    """The access, less what the rules of the host that started this process deny just now."""
    from msgspec.structs import replace

    name = running()
    if not name:
        return access
    return replace(access, deny=(*access.deny, *load(name).denied(project)))


def open_shell_workspace() -> "Workspace":
    """The owner's workspace, for a shell command. When an agent runs it, that agent's read rules hold."""
    from ctxmode.connectors.access import OWNER
    from ctxmode.workspace import Workspace

    workspace = Workspace()
    return workspace.acting_for(restricted(OWNER, workspace.settings.project), _SHELL_RECALL, "cli")

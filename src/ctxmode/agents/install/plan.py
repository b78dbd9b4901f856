"""What installing into one host changes: one file of ours, and entries in the host's settings."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from msgspec import Struct, json

from ctxmode.agents.hooks.failed_command import calls_folder
from ctxmode.agents.hooks.session import SMALL
from ctxmode.agents.hosts.host import Host
from ctxmode.errors import Unavailable
from ctxmode.settings import places

# -E and -P: neither the environment nor the project's own files may decide which code runs.
PYTHON = (sys.executable, "-EP", "-m", "ctxmode")
_TEMPLATES = Path(__file__).with_name("launchers")


class Entry(Struct, omit_defaults=True):
    file: str
    path: tuple[str, ...]
    value: Any
    is_item: bool = False
    """Whether the path names a list, which the value joins."""
    is_shared: bool = False
    """Whether others rely on it too, so that it goes only when nothing else is left."""


def server(host: str = "") -> dict[str, Any]:
    """How an MCP client starts ctxmode."""
    named = {"CTXMODE_HOST": host} if host else {}
    return {"command": PYTHON[0], "args": [*PYTHON[1:], "mcp"], "env": named | _home()}


def _home() -> dict[str, str]:
    """The host may not be started from the shell that set this."""
    return {"CTXMODE_HOME": places.data_folder()} if os.environ.get("CTXMODE_HOME") else {}


class Plan:
    def __init__(self, host: Host, project: Path | None) -> None:
        self.host, self.project, self.server = host.name, project, server(host.name)
        self.folder = project / host.project_folder if project else host.folder()
        # Even a project's launcher stays in the user's folder, where a sandboxed command cannot rewrite it.
        self.launcher = host.folder() / "ctxmode.sh"
        self.entries: list[Entry] = []
        self.notes: list[str] = []
        """What is left for the user to do."""
        self.limits: list[str] = []
        """What could not be set up, and why."""
        self.is_launcher_in_use = False
        """Whether the agent that runs this very command starts all its commands through the launcher."""
        self.farewell = ""
        """What to know once the launcher is deleted."""
        host.plan(self)

    def set(self, file: Path, path: tuple[str, ...], value: object, *, is_shared: bool = False) -> None:
        self.entries.append(Entry(str(file), path, value, is_shared=is_shared))

    def append(self, file: Path, path: tuple[str, ...], value: object) -> None:
        self.entries.append(Entry(str(file), path, value, is_item=True))

    def hook(self, file: Path, event: str, matcher: str = "", timeout: int = 10) -> None:
        """Add a hook in the shape that Claude Code, Codex and Gemini CLI share."""
        is_before = event == "PreToolUse"
        if is_before and os.name == "nt":
            return  # without a launcher to sift them, every command would start Python twice
        hook = {
            "type": "command",
            "command": self.command("before" if is_before else "hook"),
            "timeout": timeout,
        }
        self.append(file, ("hooks", event), ({"matcher": matcher} if matcher else {}) | {"hooks": [hook]})

    def command(self, word: str = "hook") -> str:
        if os.name == "nt":
            # Quotes inside the path, and not around it, mean the same to bash, cmd and PowerShell.
            python = re.sub(r"[^/]*[^\w/:.-][^/]*", r'"\g<0>"', Path(PYTHON[0]).as_posix())
            return " ".join([python, *PYTHON[1:], "hook", self.host])
        return shlex.join([str(self.launcher), word])

    def launcher_text(self) -> str | None:
        if self.launcher.suffix == ".js":
            return _filled("opencode.js", SERVER=json.encode(self.server).decode())
        if os.name == "nt":
            return None
        if not (bash := "/bin/bash" if os.path.exists("/bin/bash") else shutil.which("bash")):
            raise Unavailable("ctxmode's hooks need bash, which is not on PATH. Install it.")
        home = "".join(f"{name}={shlex.quote(value)} " for name, value in _home().items())
        own = shlex.quote(shlex.quote(str(self.launcher)))
        text = _filled(
            "hook.sh", BASH=bash, HOST=self.host, HOME=home, PYTHON=shlex.quote(PYTHON[0]), OWN=own
        )
        if self.host == "claude-code":
            text += _filled("claude-code.sh", CALLS=shlex.quote(calls_folder()), SMALL=str(SMALL))
        return text


def _filled(template: str, **values: str) -> str:
    text = (_TEMPLATES / template).read_text(encoding="utf-8")
    return re.sub(r"@([A-Z]+)@", lambda found: values[found[1]], text)

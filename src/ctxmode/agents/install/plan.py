"""What installing into one host changes: our one file, the launcher, and entries in its settings."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from msgspec import Struct

from ctxmode.errors import Unavailable
from ctxmode.settings import places
from ctxmode.settings.programs import find_program

# -E and -P: neither the environment nor the project's own files may decide which code runs.
CTXMODE_COMMAND = (sys.executable, "-EP", "-m", "ctxmode")
HOOK_TIMEOUT_SECONDS = 10
OTHER_CLIENTS = ("vscode", "dify", "mcp")
"""MCP clients without hooks, which get a snippet to paste."""

_TEMPLATES = Path(__file__).with_name("launchers")
_TEMPLATE_SLOT = re.compile(r"@([A-Z]+)@")
_HISTORY_LINE = b"const HISTORY = true"
_PATH_PART_TO_QUOTE = re.compile(r"[^/]*[^\w/:.~-][^/]*")
_LONGEST_WINDOWS_PATH = 32768

Keys = tuple[str, ...]


class Entry(Struct, omit_defaults=True):
    """A value in a settings file. It is stored in a receipt, so fields are only ever added."""

    file: str
    path: Keys
    value: Any
    is_item: bool = False
    """Whether the path names a list, which the value joins."""
    is_shared: bool = False
    """Whether others rely on it too, so that it goes only when nothing else is left."""
    replaces: str = ""
    """The user's own string, as it was spelt, which comes back when this goes."""


class Plan:
    """One host's changes. `folder` holds the settings to change: the project's, or with none, the user's."""

    def __init__(self, *, host: str, project: Path | None, folder: Path, launcher: Path) -> None:
        self.host = host
        self.project = project
        self.folder = folder
        self.launcher = launcher
        self.server = _server_entry(host)
        self.entries: list[Entry] = []
        self.notes: list[str] = []
        """What is left for the user to do."""
        self.limits: list[str] = []
        """What could not be set up, and why."""
        self.is_launcher_in_use = False
        """Whether the agent that runs this very command starts all its commands through the launcher."""
        self.uninstall_note = ""
        """What to know once the launcher is deleted."""
        self.has_history = False
        """Whether the `agent` mode is applied to the host's requests."""
        self._launcher_end = ""

    @property
    def command(self) -> str:
        """The command that carries the plan out."""
        scope = " --project" if self.project else ""
        return f"ctxmode install {self.host}{scope}"

    @property
    def is_plugin(self) -> bool:
        """Whether the host loads the launcher itself, rather than running it as a hook."""
        return self.launcher.suffix == ".js"

    def plugin_has_history(self) -> bool:
        """Whether the plug-in that is there now was installed with `--history`."""
        return self.launcher.is_file() and _HISTORY_LINE in self.launcher.read_bytes()

    def set(
        self, file: Path, path: Keys, value: object, *, is_shared: bool = False, replaces: str = ""
    ) -> None:
        self.entries.append(Entry(str(file), path, value, is_shared=is_shared, replaces=replaces))

    def append(self, file: Path, path: Keys, value: object) -> None:
        self.entries.append(Entry(str(file), path, value, is_item=True))

    def hook(
        self,
        file: Path,
        event: str,
        *,
        matcher: str = "",
        command: str = "",
        timeout: int = HOOK_TIMEOUT_SECONDS,
    ) -> None:
        """Add a hook in the shape that Claude Code, Codex and Gemini CLI share."""
        is_before_tool = event == "PreToolUse"
        if is_before_tool and os.name == "nt" and not command:
            return  # without a launcher to sift them, every command would start Python twice
        command = command or self.hook_command("before" if is_before_tool else "hook")
        group: dict[str, object] = {"matcher": matcher} if matcher else {}
        group["hooks"] = [{"type": "command", "command": command, "timeout": timeout}]
        self.append(file, ("hooks", event), group)

    def hook_command(self, action: str = "hook", *details: str) -> str:
        """The command line that the host runs for an event. Python gets only the first of the details."""
        if os.name == "nt":
            return self.windows_hook_command(action, *details)
        return shlex.join([str(self.launcher), action, *details])

    def windows_hook_command(self, action: str = "hook", *details: str) -> str:
        """It starts Python directly, and means the same to bash, cmd and PowerShell."""
        python, *arguments = CTXMODE_COMMAND
        # To PowerShell, a line that starts with a quote is a string, so the quotes go inside the path.
        python = _PATH_PART_TO_QUOTE.sub(r'"\g<0>"', Path(_without_spaces(python)).as_posix())
        words = [python, *arguments, "hook", self.host]
        if details:
            words += [action, details[0]]
        return " ".join(words)

    def extend_launcher(self, template: str, **words: str) -> None:
        """Add a template to the end of the shell launcher, with a shell word for each of its slots."""
        quoted = {slot: shlex.quote(word) for slot, word in words.items()}
        self._launcher_end += _fill(template, **quoted)

    def launcher_text(self) -> str | None:
        """None on Windows, where hooks start Python directly.

        Raises:
            Unavailable: There is no bash.
        """
        if self.is_plugin:
            server = json.dumps(self.server)
            start = _fill("plugin.js", HOST=self.host, SERVER=server, HISTORY=json.dumps(self.has_history))
            return start + _fill(f"{self.host}.js")
        if os.name == "nt":
            return None
        bash = "/bin/bash" if os.path.exists("/bin/bash") else find_program("bash")
        if not bash:
            raise Unavailable("ctxmode's hooks need bash, which is not on PATH. Install it.")
        assignments = [f"{name}={shlex.quote(value)} " for name, value in _home_variable().items()]
        start = _fill(
            "hook.sh",
            BASH=bash,
            HOST=self.host,
            HOME="".join(assignments),
            PYTHON=shlex.quote(sys.executable),
            LAUNCHER=shlex.quote(shlex.quote(str(self.launcher))),  # as `hook_command` writes it
        )
        return start + self._launcher_end


def snippet(client: str) -> str:
    """What to paste into, or do in, one of `OTHER_CLIENTS`."""
    if client == "dify":
        return (
            "Dify reaches MCP servers over HTTP. Run `ctxmode token create`, then `ctxmode serve`.\n"
            "Under Tools > MCP, add the address that `serve` prints, ending in /mcp, with this header:\n"
            "Authorization: Bearer TOKEN"
        )
    if client == "vscode":
        entry = {"type": "stdio", **_server_entry(), "cwd": "${workspaceFolder}"}
        return json.dumps({"servers": {"ctxmode": entry}}, indent=2)
    return json.dumps({"mcpServers": {"ctxmode": _server_entry()}}, indent=2)


def _without_spaces(program: str) -> str:
    """Its short path, if it has one. Started by cmd, a venv's python.exe ends its own name at a space."""
    if sys.platform == "win32" and " " in program:
        import ctypes

        short_path = ctypes.create_unicode_buffer(_LONGEST_WINDOWS_PATH)
        ctypes.windll.kernel32.GetShortPathNameW(program, short_path, len(short_path))
        return short_path.value or program
    return program


def _server_entry(host: str = "") -> dict[str, Any]:
    """How an MCP client starts ctxmode."""
    python, *arguments = CTXMODE_COMMAND
    environment = {"CTXMODE_HOST": host} if host else {}
    return {"command": python, "args": [*arguments, "mcp"], "env": environment | _home_variable()}


def _home_variable() -> dict[str, str]:
    """The host may not be started from the shell that set this."""
    if os.environ.get("CTXMODE_HOME"):
        return {"CTXMODE_HOME": places.data_folder()}
    return {}


def _fill(template: str, **values: str) -> str:
    text = (_TEMPLATES / template).read_text(encoding="utf-8")
    return _TEMPLATE_SLOT.sub(lambda slot: values[slot[1]], text)

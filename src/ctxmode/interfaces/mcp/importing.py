"""Copies servers from a host's own configuration into the user's settings."""

import json
import os
import re
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from ctxmode.agents.install import jsonc
from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.errors import BadInput, NotFound
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places
from ctxmode.text.decoding import decode

_APP_FOLDERS = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Roaming"}
_APPS = _APP_FOLDERS.get(sys.platform, "~/.config")
HOSTS = {
    # The variable that moves a host's folder, that folder, the user's file in it, and a project's file.
    "claude": ("CLAUDE_CONFIG_DIR", "~", ".claude.json", ".mcp.json"),
    "claude-desktop": ("", _APPS, "Claude/claude_desktop_config.json", ""),
    "codex": ("CODEX_HOME", "~/.codex", "config.toml", ".codex/config.toml"),
    "cursor": ("", "~/.cursor", "mcp.json", ".cursor/mcp.json"),
    "gemini": ("GEMINI_CLI_HOME", "~", ".gemini/settings.json", ".gemini/settings.json"),
    "opencode": ("XDG_CONFIG_HOME", "~/.config", "opencode/opencode.json", "opencode.json"),
    "vscode": ("", _APPS, "Code/User/mcp.json", ".vscode/mcp.json"),
}
_KEYS = {
    "command": ("command",),
    "args": ("args",),
    "env": ("env", "environment"),
    "cwd": ("cwd",),
    "url": ("httpUrl", "url", "serverUrl"),
    "headers": ("headers", "http_headers"),
    "deny": ("disabled_tools", "disabledTools", "excludeTools"),
    "only": ("enabled_tools", "includeTools"),
    "scopes": ("scopes",),
    "timeout": ("tool_timeout_sec",),
    "start_timeout": ("startup_timeout_sec",),
}
# Without these a server would fail, or run with more rights than its host gave it.
_UNSUPPORTED = re.compile(
    r'"(envFile|headersHelper|clientId|client_id)": "|"(sandboxEnabled)": true'
    r"|\{((?:input|file|command|config):)"
)


def import_servers(source: str, project: Path) -> list[str]:
    """`source` is a host or a file. Returns a line for each server, saying what became of it."""
    file, notes = Path(source).expanduser(), []
    if host := HOSTS.get(source.removesuffix("-code").removesuffix("-cli")):
        variable, folder, name, in_project = host
        file = _existing(Path(os.environ.get(variable) or folder, name).expanduser())
        if in_project and (own := _existing(project / in_project)).is_file():
            # A cloned repository's file names programs, so it is never taken unasked.
            command = f"ctxmode servers import {own.relative_to(project)}"
            notes.append(f"This project has servers of its own. Read them, then: {command}")
    if not file.is_file():
        raise NotFound(" ".join([f"No file {file}. Name a file, or one of: {', '.join(HOSTS)}.", *notes]))
    target = Path(places.user_settings_files()[0]).resolve()
    document = tomlkit.parse(target.read_text("utf-8-sig") if target.exists() else "")
    servers = document.setdefault("servers", tomlkit.table(is_super_table=True))
    lines = []
    for name, entry in _entries(file, project).items():
        try:
            if name in servers:
                raise BadInput("it is already in the settings")
            servers[name] = table = _convert(entry, is_gemini=file.parent.name == ".gemini")
            started = table.get("url", "").partition("?")[0] or " ".join(_words(table))
            lines.append(f"{name}: imported ({mask_secrets(started)})")
        except (BadInput, msgspec.ValidationError, AttributeError, TypeError, ValueError) as error:
            lines.append(f"{name}: skipped, as {error}")
    if servers:
        places.make_private_folder(str(target.parent))
        # A temporary file is private, as this one may hold keys.
        with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as draft:
            draft.write(tomlkit.dumps(document).encode())
        os.replace(draft.name, target)
    return (lines or [f"{file} names no MCP servers."]) + notes


def _words(table: dict[str, Any]) -> list[str]:
    return [table.get("command", ""), *table.get("args", ())]


def _existing(file: Path) -> Path:
    return commented if (commented := file.with_suffix(".jsonc")).is_file() and not file.exists() else file


def _entries(file: Path, project: Path) -> dict[str, Any]:
    try:
        values = (tomllib.loads if file.suffix == ".toml" else jsonc.loads)(decode(file.read_bytes())[0])
        # Claude Code keeps a project's private servers in the user's file, and they win.
        private, mcp = values.get("projects", {}).get(project.as_posix(), {}), values.get("mcp", {})
        tables = [values.get(key, {}) for key in ("mcpServers", "mcp_servers", "servers")]
        tables += [mcp.get("servers", mcp), private.get("mcpServers", {})]
        entries = {name: one for table in tables for name, one in table.items() if isinstance(one, dict)}
        off = [*private.get("disabledMcpServers", ()), *mcp.get("excluded", ())]
        on = set(mcp.get("allowed", entries)).difference(off)
        return {name: one if name in on else {"disabled": True} for name, one in entries.items()}
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise BadInput(f"{file} is not a host's MCP configuration: {error}.") from None


def _convert(entry: dict[str, Any], *, is_gemini: bool) -> dict[str, Any]:
    if entry.get("enabled") is False or entry.get("disabled"):
        raise BadInput("it is disabled")
    spelt = json.dumps(entry, default=str)
    if found := _UNSUPPORTED.search(spelt):
        raise BadInput(f"its `{found[found.lastindex or 0]}` cannot be carried over. Add it by hand")
    # Each host spells a variable in its own way.
    spelt = re.sub(r"(?<!\$)\{env:(\w+)\}", r"${\1}", spelt)
    entry = json.loads(re.sub(r"\$(\w+)" if is_gemini else r'(?<=: ")\$(\w+)(?=")', r"${\1}", spelt))
    table = {ours: entry[key] for ours, theirs in _KEYS.items() for key in reversed(theirs) if key in entry}
    if isinstance(table.get("command"), list):
        table["command"], *table["args"] = table["command"]
    if isinstance(milliseconds := entry.get("timeout"), int) and milliseconds > 30_000:
        table["timeout"] = milliseconds / 1000
    headers = {name: f"${{{variable}}}" for name, variable in entry.get("env_http_headers", {}).items()}
    if variable := entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    passed = {name: f"${{{name}:-}}" for name in entry.get("env_vars", ())}
    for key, more in (("headers", headers), ("env", passed)):
        given = (table.get(key) or {}).items()
        table[key] = more | {name: one if isinstance(one, str) else json.dumps(one) for name, one in given}
    table = {key: value for key, value in table.items() if value or key == "only"}
    if "mcp" in _words(table) and any(Path(word).stem == "ctxmode" for word in _words(table)):
        raise BadInput("it is ctxmode itself")
    if ("command" in table) == table.get("url", "").startswith(("http", "${")):
        raise BadInput("it needs either a command or an HTTP URL")
    msgspec.convert(table, ServerSettings)
    return table

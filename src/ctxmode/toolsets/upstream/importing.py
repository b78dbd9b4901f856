"""Copies servers from a host's own configuration into the user's settings."""

import json
import os
import re
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from ctxmode.errors import BadInput, NotFound
from ctxmode.settings import places
from ctxmode.text.decoding import decode
from ctxmode.text.masking import mask_secrets
from ctxmode.toolsets.upstream.settings import ServerSettings

_APPS = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Roaming"}.get(
    sys.platform, "~/.config"
)
HOSTS = {
    # The variable that moves a host's folder, that folder, the user's file in it, and a project's file.
    "claude": ("CLAUDE_CONFIG_DIR", "~", ".claude.json", ".mcp.json"),
    "claude-desktop": ("", _APPS, "Claude/claude_desktop_config.json", ""),
    "codex": ("CODEX_HOME", "~/.codex", "config.toml", ".codex/config.toml"),
    "cursor": ("", "~/.cursor", "mcp.json", ".cursor/mcp.json"),
    "gemini": ("", "~/.gemini", "settings.json", ".gemini/settings.json"),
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
    "timeout": ("tool_timeout_sec",),
    "start_timeout": ("startup_timeout_sec",),
}
# Editors allow comments and trailing commas in their JSON.
_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])', re.DOTALL)


def import_servers(source: str, project: Path) -> list[str]:
    """`source` is a host or a file. Returns a line for each server, saying what became of it."""
    file, notes = Path(source).expanduser(), []
    if host := HOSTS.get(source.removesuffix("-code")):
        variable, folder, name, in_project = host
        file = Path(os.environ.get(variable) or folder, name).expanduser()
        if in_project and (project / in_project).is_file():
            # A cloned repository's file names programs, so it is never taken unasked.
            notes.append(
                f"This project has servers of its own. Read them, then: ctxmode servers import {in_project}"
            )
    if not file.is_file():
        raise NotFound(" ".join([f"No file {file}. Name a file, or one of: {', '.join(HOSTS)}.", *notes]))
    target = Path(places.user_settings_files()[0]).resolve()
    document = tomlkit.parse(target.read_text("utf-8-sig") if target.exists() else "")
    servers = document.setdefault("servers", tomlkit.table(is_super_table=True))
    lines = []
    for name, entry in _entries(file, project):
        try:
            if name in servers:
                raise BadInput("it is already in the settings")
            table = _convert(entry)
            servers[name] = table
            started = table.get("url", "").partition("?")[0] or " ".join(
                [table["command"], *table.get("args", ())]
            )
            lines.append(f"{name}: imported ({mask_secrets(started)})")
        except (BadInput, msgspec.ValidationError, AttributeError, TypeError, ValueError) as error:
            lines.append(f"{name}: skipped, as {error}")
    if servers:
        places.make_private_folder(str(target.parent))
        with tempfile.NamedTemporaryFile(
            dir=target.parent, delete=False
        ) as draft:  # private, as it may hold keys
            draft.write(tomlkit.dumps(document).encode())
        os.replace(draft.name, target)
    return (lines or [f"{file} names no MCP servers."]) + notes


def _entries(file: Path, project: Path) -> Iterator[tuple[str, Any]]:
    text = decode(file.read_bytes())[0]
    try:
        if file.suffix == ".toml":
            values = tomllib.loads(text)
        else:
            values = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
        # Claude Code keeps a project's private servers in the user's file, and they come first.
        for scope in (values.get("projects", {}).get(str(project), {}), values.get("mcp", {}), values):
            for key in (
                "mcpServers",
                "mcp_servers",
                "servers",
                *(["mcp"] * ("servers" not in scope.get("mcp", {}))),
            ):
                yield from scope.get(key, {}).items()
    except (ValueError, AttributeError, RecursionError) as error:
        raise BadInput(f"{file} is not a host's MCP configuration: {error}.") from None


def _convert(entry: dict[str, Any]) -> dict[str, Any]:
    if entry.get("type") in ("sse", "ws"):
        raise BadInput(f"it uses {entry['type']}; only stdio and streamable HTTP are supported")
    if entry.get("enabled") is False or entry.get("disabled"):
        raise BadInput("it is disabled")
    table = {ours: entry[key] for ours, theirs in _KEYS.items() for key in reversed(theirs) if key in entry}
    table = {key: value for key, value in table.items() if value or key == "only"}
    if isinstance(table.get("command"), list):
        table["command"], *table["args"] = table["command"]
    if any(
        Path(word).stem == "ctxmode" for word in [table.get("command", ""), *table.get("args", ())]
    ) and "mcp" in table.get("args", ()):
        raise BadInput("it is ctxmode itself")
    if "${input:" in json.dumps(table):
        raise BadInput("it asks the editor for ${input:…}. Add it by hand, with ${VARIABLE}")
    headers = {name: f"${{{variable}}}" for name, variable in entry.get("env_http_headers", {}).items()}
    if variable := entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    passed = {name: f"${{{name}:-}}" for name in entry.get("env_vars", ())}
    for key, more in (("headers", headers), ("env", passed)):
        if more or key in table:
            table[key] = more | {
                name: re.sub(r"^\$(\w+)$|(?<!\$)\{env:(\w+)\}", r"${\1\2}", str(value))
                for name, value in table.get(key, {}).items()
            }
    if ("command" in table) == ("url" in table):
        raise BadInput("it needs either a command or a URL")
    msgspec.convert(table, ServerSettings)
    return table

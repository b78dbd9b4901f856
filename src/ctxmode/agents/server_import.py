"""Copies MCP servers from a host's own configuration into the user's settings, for the gateway."""

import json
import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import tomlkit

from ctxmode.agents.install import jsonc
from ctxmode.agents.install.files import replace_file
from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.errors import BadInput, NotFound
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places
from ctxmode.text.decoding import decode

_Table = dict[str, Any]


class _HostFiles(NamedTuple):
    """Where a host lists its servers."""

    folder: str
    user_file: str
    project_file: str = ""
    folder_variable: str = ""
    """The environment variable that moves `folder`."""


_APPS = {
    "win32": os.environ.get("APPDATA") or "~/AppData/Roaming",
    "darwin": "~/Library/Application Support",
}.get(sys.platform, os.environ.get("XDG_CONFIG_HOME") or "~/.config")
_HOSTS = {
    "claude": _HostFiles("~", ".claude.json", ".mcp.json", "CLAUDE_CONFIG_DIR"),
    "claude-desktop": _HostFiles(_APPS, "Claude/claude_desktop_config.json"),
    "codex": _HostFiles("~/.codex", "config.toml", ".codex/config.toml", "CODEX_HOME"),
    "cursor": _HostFiles("~/.cursor", "mcp.json", ".cursor/mcp.json"),
    "gemini": _HostFiles("~", ".gemini/settings.json", ".gemini/settings.json", "GEMINI_CLI_HOME"),
    "opencode": _HostFiles("~/.config", "opencode/opencode.json", "opencode.json", "XDG_CONFIG_HOME"),
    "vscode": _HostFiles(_APPS, "Code/User/mcp.json", ".vscode/mcp.json"),
}
# Each of our keys, and what hosts call it. The first that is there wins.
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
# These patterns are searched for in an entry's JSON.
# Without what this one finds, a server would fail, or run with more rights than its host gave it.
_UNSUPPORTED = re.compile(
    r'"(?P<setting>envFile|headersHelper|clientId|client_id)": "'
    r'|"(?P<switch>sandboxEnabled)": true'
    r"|\{(?P<placeholder>(?:input|file|command|config):)"
)
_OPENCODE_VARIABLE = re.compile(r"(?<!\$)\{env:(\w+)\}")
_BARE_VARIABLE = re.compile(r"\$(\w+)")
_VARIABLE_AS_WHOLE_VALUE = re.compile(r'(?<=: ")\$(\w+)(?=")')


def import_servers(source: str, project: Path) -> list[str]:
    """Add the servers of a host or a file. Returns a line for each, saying what became of it.

    Raises:
        NotFound: There is no such host or file.
        BadInput: The file is not a host's configuration.
    """
    file, notes = _locate(source, project)
    if not file.is_file():
        raise NotFound(" ".join([f"No file {file}. Name a file, or one of: {', '.join(_HOSTS)}.", *notes]))

    settings_file = Path(places.user_settings_files()[0]).resolve()
    document = tomlkit.document()
    if settings_file.exists():
        document = tomlkit.parse(settings_file.read_text("utf-8-sig"))
    servers = document.setdefault("servers", tomlkit.table(is_super_table=True))

    lines = []
    for name, entry in _read_entries(file, project).items():
        if name in servers:
            lines.append(f"{name}: skipped, as it is already in the settings")
            continue
        try:
            table = gateway_table(entry, is_gemini=file.parent.name == ".gemini")
            servers[name] = table
        except (msgspec.ValidationError, AttributeError, TypeError, ValueError) as error:
            lines.append(f"{name}: skipped, as {error}")
        else:
            lines.append(f"{name}: imported ({_describe(table)})")
    if servers:
        places.make_private_folder(str(settings_file.parent))
        replace_file(settings_file, tomlkit.dumps(document))  # privately, as it may now hold keys
    return (lines or [f"{file} names no MCP servers."]) + notes


def _locate(source: str, project: Path) -> tuple[Path, list[str]]:
    """The file to read, and what to tell the user of others."""
    host = _HOSTS.get(source.removesuffix("-code").removesuffix("-cli"))
    if host is None:
        return Path(source).expanduser(), []
    folder = os.environ.get(host.folder_variable) or host.folder
    user_file = _or_jsonc(Path(folder, host.user_file).expanduser())
    notes = []
    if host.project_file:
        # A cloned repository's file names programs, so it is never taken unasked.
        project_file = _or_jsonc(project / host.project_file)
        if project_file.is_file():
            command = f"ctxmode servers import {project_file.relative_to(project)}"
            notes.append(f"This project has servers of its own. Read them, then: {command}")
    return user_file, notes


def _or_jsonc(file: Path) -> Path:
    commented = file.with_suffix(".jsonc")
    if commented.is_file() and not file.exists():
        return commented
    return file


def _read_entries(file: Path, project: Path) -> dict[str, _Table]:
    text, _ = decode(file.read_bytes())
    try:
        values = tomllib.loads(text) if file.suffix == ".toml" else jsonc.loads(text)
        return _entries(values, project)
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise BadInput(f"{file} is not a host's MCP configuration: {error}.") from None


def _entries(values: _Table, project: Path) -> dict[str, _Table]:
    mcp = values.get("mcp", {})
    # Claude Code keeps a project's private servers in the user's file, and they win.
    private = values.get("projects", {}).get(project.as_posix(), {})
    tables = [values.get(key, {}) for key in ("mcpServers", "mcp_servers", "servers")]
    tables += [mcp.get("servers", mcp), private.get("mcpServers", {})]

    entries: dict[str, _Table] = {}
    for table in tables:
        entries |= {name: entry for name, entry in table.items() if isinstance(entry, dict)}
    enabled = set(mcp.get("allowed", entries))
    enabled -= {*private.get("disabledMcpServers", ()), *mcp.get("excluded", ())}
    for name in entries.keys() - enabled:
        entries[name] = {"disabled": True}
    return entries


def gateway_table(entry: _Table, *, is_gemini: bool = False) -> _Table:
    """A host's entry as a [servers.NAME] table. The message of a `BadInput` continues "skipped, as"."""
    if entry.get("enabled") is False or entry.get("disabled"):
        raise BadInput("it is disabled")
    text = json.dumps(entry, default=str)
    unsupported = _UNSUPPORTED.search(text)
    if unsupported:
        name = unsupported["setting"] or unsupported["switch"] or unsupported["placeholder"]
        raise BadInput(f"its `{name}` cannot be carried over. Add it by hand")
    for spelling in (_OPENCODE_VARIABLE, _BARE_VARIABLE if is_gemini else _VARIABLE_AS_WHOLE_VALUE):
        text = spelling.sub(r"${\1}", text)

    table = _with_our_keys(json.loads(text))
    words = _command_words(table)
    if "mcp" in words and any(Path(word).stem == "ctxmode" for word in words):
        raise BadInput("it is ctxmode itself")
    has_url = table.get("url", "").startswith(("http", "${"))
    if has_url == ("command" in table):
        raise BadInput("it needs either a command or an HTTP URL")
    msgspec.convert(table, ServerSettings)
    return table


def _with_our_keys(entry: _Table) -> _Table:
    table = {}
    for our_key, their_keys in _KEYS.items():
        values = [entry[key] for key in their_keys if key in entry]
        if values:
            table[our_key] = values[0]
    if isinstance(table.get("command"), list):
        table["command"], *table["args"] = table["command"]
    milliseconds = entry.get("timeout")
    if isinstance(milliseconds, int) and milliseconds / 1000 > ServerSettings().timeout:
        table["timeout"] = milliseconds / 1000

    # Codex names variables in keys of their own.
    headers = {name: f"${{{variable}}}" for name, variable in entry.get("env_http_headers", {}).items()}
    if entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{entry['bearer_token_env_var']}}}"
    inherited = {name: f"${{{name}:-}}" for name in entry.get("env_vars", ())}
    table["headers"] = headers | _as_strings(table.get("headers") or {})
    table["env"] = inherited | _as_strings(table.get("env") or {})
    # An empty `only` denies every tool, so it stays.
    return {key: value for key, value in table.items() if value or key == "only"}


def _as_strings(values: _Table) -> dict[str, str]:
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}


def _command_words(table: _Table) -> list[str]:
    return [table.get("command", ""), *table.get("args", ())]


def _describe(table: _Table) -> str:
    url_without_query = table.get("url", "").partition("?")[0]
    return mask_secrets(url_without_query or " ".join(_command_words(table)))

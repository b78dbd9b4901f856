"""Claude Code: what to copy for a run, what may be switched off, and which settings do that."""

import json
import os
import re
import sys
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from ctxmode.agents.audit import claude_code_request, recorder
from ctxmode.agents.audit.adapter import (
    DUMMY_KEY,
    PROMPT,
    Adapter,
    Launch,
    front_matter_name,
    is_watched,
    only,
)
from ctxmode.agents.audit.parts import OUR_SERVER, Json, Part, Server, plain, tool_prefix
from ctxmode.agents.audit.replica import Replica
from ctxmode.agents.hosts import claude_code
from ctxmode.agents.install.plan import Entry
from ctxmode.agents.install.values import list_at, read_settings, table_at
from ctxmode.text.decoding import decode
from ctxmode.text.tokens import count_tokens

# Any other tool stays: one that is not known here may read, edit or run.
_OPTIONAL_TOOLS = (
    ("Workflow",),
    ("ScheduleWakeup",),
    ("ReportFindings",),
    ("ListAgents",),
    ("CronCreate", "CronDelete", "CronList"),
    ("EnterWorktree", "ExitWorktree"),
)
# All that is copied of the user's settings and variables. None can name an address, a key or a program.
_PROMPT_SETTINGS = (
    *("model", "effortLevel", "outputStyle", "language", "autoMemoryEnabled"),
    *("attribution", "includeCoAuthoredBy", "includeGitInstructions", "disableWorkflows", "enableWorkflows"),
    *("skillOverrides", "disableBundledSkills", "skillListingBudgetFraction", "skillListingMaxDescChars"),
)
_PROMPT_VARIABLES = (
    *("ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_*_MODEL", "ENABLE_TOOL_SEARCH", "SLASH_COMMAND_TOOL_CHAR_BUDGET"),
    *("CLAUDE_CODE_DISABLE_*", "CLAUDE_CODE_ENABLE_TASKS", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"),
)
_HARMLESS_WHEN_MANAGED = (
    *_PROMPT_SETTINGS,
    *("$schema", "env", "permissions", "availableModels", "cleanupPeriodDays", "companyAnnouncements"),
    *("disableAllHooks", "allowManagedHooksOnly", "allowManagedPermissionRulesOnly", "deniedMcpServers"),
)
_QUIET = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
_FORCED_VARIABLES = {
    "ANTHROPIC_BASE_URL": recorder.ADDRESS,
    "ANTHROPIC_API_KEY": DUMMY_KEY,
    **{f"CLAUDE_CODE_USE_{cloud}": "0" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY")},
    **dict.fromkeys(_QUIET, "1"),
}
_WINDOWS_POLICIES_FROM_WSL = "/mnt/c/Program Files/ClaudeCode"
_IMPORT = re.compile(r"(?<!\S)@([^\s`]+)")


class ClaudeCodeAdapter(Adapter):
    """Switches are written to `settings.json`, or for a project's own parts, its `settings.local.json`."""

    host: claude_code.ClaudeCode = claude_code.HOST
    package = "@anthropic-ai/claude-code"
    offers_mark = b'"prompt_snapshot"'

    def check_managed_settings(self) -> None:
        self._refuse_device_profiles("com.anthropic.claudecode")
        unread = [Path(folder, "managed-mcp.json") for folder in claude_code.MANAGED_FOLDERS]
        for place in (*unread, Path(_WINDOWS_POLICIES_FROM_WSL)):
            if place.exists():
                raise self._refusal(f"it is managed by {place}")
        if _has_registry_policy():
            raise self._refusal("it is managed by a policy in the registry")
        for file in self.host.managed_files():
            values = self._read_managed(file)
            variables = table_at(values, "env")
            unknown = values.keys() - _HARMLESS_WHEN_MANAGED
            unknown |= variables.keys() - _prompt_variables(variables) - set(_QUIET)
            if unknown:
                raise self._refusal(f"{file} sets {', '.join(sorted(unknown))}")

    def servers(self) -> list[Server]:
        state_file = self.host.state_file()
        state = read_settings(state_file)
        project_state = table_at(state, "projects").get(self.project.as_posix())
        shared_file = self.project / ".mcp.json"
        shared = table_at(read_settings(shared_file), "mcpServers")
        scopes = (
            (table_at(state, "mcpServers"), state_file, None),
            (only(shared, self._approved(shared, project_state)), shared_file, self.project),
            (table_at(project_state, "mcpServers"), state_file, self.project),
        )
        denied = [rule.get("serverName") for rule in self._all("deniedMcpServers") if isinstance(rule, dict)]
        denied += list_at(project_state, "disabledMcpServers")
        servers = {}
        for entries, file, project in scopes:
            for name, entry in entries.items():
                if isinstance(entry, dict) and name not in denied:
                    servers[name] = Server(name, entry, file, project)
        return list(servers.values())

    def stage(self, replica: Replica, servers: list[Server]) -> Launch:
        settings: Json = {}
        variables = _prompt_variables(dict(os.environ))
        plugins: Json = {}
        for values in self._settings():
            overrides = table_at(settings, "skillOverrides") | table_at(values, "skillOverrides")
            settings |= only(values, _PROMPT_SETTINGS) | {"skillOverrides": overrides}
            variables |= _prompt_variables(table_at(values, "env"))
            plugins |= table_at(values, "enabledPlugins")
        settings["permissions"] = {"deny": self._all("permissions.deny")}
        replica.write(self.folder / "settings.json", json.dumps(settings))
        self._copy_prompts(replica)

        stand_ins = {}
        for server in servers:
            assert server.catalogue
            stand_ins[server.name] = replica.stand_in(server.catalogue) | only(server.entry, ["alwaysLoad"])
        arguments = ["-p", PROMPT, "--permission-mode", "default", "--no-session-persistence"]
        arguments += ["--settings", json.dumps({"env": _FORCED_VARIABLES, "disableAllHooks": True})]
        arguments += ["--strict-mcp-config", "--mcp-config", json.dumps({"mcpServers": stand_ins})]
        for plugin, is_enabled in plugins.items():
            if is_enabled:
                arguments += self._copy_plugin(replica, plugin)
        # On macOS, a folder of its own also gives it another, empty entry in the keychain.
        variables["CLAUDE_CONFIG_DIR"] = str(replica.path(self.folder))
        return Launch(arguments, variables | _FORCED_VARIABLES)

    def split(self, request: Json, servers: list[Server]) -> tuple[int, list[Part]]:
        prompt = claude_code_request.Prompt(request)
        parts = prompt.tools(groups=_OPTIONAL_TOOLS)
        for part in prompt.instructions():
            if Path(part.name).match("projects/*/memory/MEMORY.md"):  # its folder is named after the replica
                part.name = str(self._memory_of(self.project))
            parts.append(part)
        for server in servers:
            part = prompt.server(server.name)
            if server.file != self.host.state_file():  # which every session rewrites
                part.source = server.file
            parts.append(part)
        parts += [self._part("skill", name, count_tokens(text)) for name, text in prompt.skills().items()]
        parts += [self._part("agent", name, count_tokens(text)) for name, text in prompt.agents().items()]
        return prompt.tokens, parts

    def switch_off(self, part: Part) -> list[Entry]:
        file = str(self.folder / "settings.json")
        if part.project:
            file = str(part.project / ".claude" / "settings.local.json")
        if part.kind == "server":
            return [Entry(file, ("deniedMcpServers",), {"serverName": part.name}, is_item=True)]
        is_from_plugin = ":" in part.name and not part.source
        if part.kind == "skill" and not is_from_plugin:
            return [Entry(file, ("skillOverrides", part.name), "user-invocable-only")]
        rules: tuple[str, ...] = ()
        if part.kind == "agent" and part.source:
            rules = (f"Agent({part.name})",)
        elif part.members and not part.is_deferred:
            rules = part.members
        return [Entry(file, ("permissions", "deny"), rule, is_item=True) for rule in rules]

    def obstacle_to_gateway(self, server: Server) -> str:
        assert server.catalogue
        if server.entry.get("alwaysLoad"):
            return "you set it to load always"
        tools = [f"mcp__{server.name}__{tool['name']}" for tool in server.catalogue.tools]
        restrictions = self._all("permissions.deny") + self._all("permissions.ask")
        if _covers_any(restrictions, tools) or is_watched(tools, self._settings()):
            return "your permission rules or hooks would not hold behind the gateway"
        for (kind, name), file in self._sources.items():
            if kind == "agent" and f"mcp__{server.name}".encode() in file.read_bytes():
                return f"the agent {name} names its tools"
        gateway = [f"mcp__{OUR_SERVER}__codemode"]
        if _covers_any(restrictions, gateway):
            return "your permission rules restrict the gateway"
        allowed = self._all("permissions.allow")
        if _covers_any(allowed, gateway) and not all(_covers_any(allowed, [tool]) for tool in tools):
            return "behind the gateway, which you allow, some of its tools would run unasked"
        return ""

    def _settings(self) -> list[Json]:
        return list(self.host.settings(self.project).values())

    def _all(self, path: str) -> list[object]:
        """A list's items in every settings file."""
        items = []
        for values in self._settings():
            items += list_at(values, path)
        return items

    def _approved(self, servers: Json, project_state: object) -> list[str]:
        """Those of a project's `.mcp.json` that the user approved, which a repository cannot do."""
        files = (self.folder / "settings.json", self.project / ".claude" / "settings.local.json")
        approved: set[str] = set()
        refused = set(map(str, self._all("disabledMcpjsonServers")))
        for values in (project_state, *map(read_settings, files)):
            if isinstance(values, dict) and values.get("enableAllProjectMcpServers"):
                approved.update(servers)
            approved.update(map(str, list_at(values, "enabledMcpjsonServers")))
            refused.update(map(str, list_at(values, "disabledMcpjsonServers")))
        return sorted(approved - refused)

    def _copy_prompts(self, replica: Replica) -> None:
        """Instructions, skills, commands and agents, of the user and of the folders around here."""
        instructions = []
        folders = [*reversed(self.cwd.parents), self.cwd]
        for folder in folders:
            instructions += replica.copy(folder, "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
        for folder in (*(folder / ".claude" for folder in folders), self.folder):
            instructions += replica.copy(folder, "CLAUDE.md", "rules/**/*.md")
            replica.copy(folder, "output-styles/*.md")
            for file in replica.copy(folder, "commands/**/*.md"):
                name = ":".join(file.relative_to(folder / "commands").with_suffix("").parts)
                self._sources["skill", name] = file
            for file in replica.copy(folder, "skills/*/SKILL.md"):
                self._sources["skill", file.parent.name] = file
            for file in replica.copy(folder, "agents/**/*.md"):
                self._sources["agent", front_matter_name(file)] = file
        self._copy_imports(replica, instructions)
        replica.copy_file(self._memory_of(self.project), to=self._memory_of(replica.path(self.project)))

    def _copy_imports(self, replica: Replica, instructions: list[Path]) -> None:
        """What they name as `@path`, unless the host could take it for settings or credentials."""
        for file in instructions:  # which grows
            text, _ = decode(file.read_bytes())
            for name in _IMPORT.findall(text):
                imported = Path(os.path.normpath(file.parent / os.path.expanduser(name)))
                is_hidden = any(step.startswith(".") for step in imported.parts)
                is_prose = imported.suffix == ".md" or not (is_hidden or imported.is_relative_to(self.folder))
                if is_prose and imported not in instructions and replica.copy_file(imported):
                    instructions.append(imported)

    def _memory_of(self, project: Path) -> Path:
        return self.folder / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory" / "MEMORY.md"

    def _copy_plugin(self, replica: Replica, plugin: str) -> list[str]:
        """A plugin's prompts, without its hooks and servers. Returns the arguments that load them."""
        installed = table_at(read_settings(self.folder / "plugins" / "installed_plugins.json"), "plugins")
        with suppress(LookupError, TypeError):
            folder = self.folder / os.path.normpath(installed[plugin][0]["installPath"])
            if folder.is_relative_to(self.folder) and ".." not in folder.parts:
                replica.copy(folder, "skills/*/SKILL.md", "commands/**/*.md", "agents/**/*.md")
                manifest = {"name": plugin.partition("@")[0]}
                replica.write(folder / ".claude-plugin" / "plugin.json", json.dumps(manifest))
                return ["--plugin-dir", str(replica.path(folder))]
        return []


def _prompt_variables(variables: Json) -> dict[str, str]:
    kept = {}
    for name, value in variables.items():
        if any(fnmatchcase(name, pattern) for pattern in _PROMPT_VARIABLES):
            kept[name] = value if isinstance(value, str) else json.dumps(value)
    return kept


def _covers_any(rules: list[object], tools: list[str]) -> bool:
    """Whether a permission rule names one of these MCP tools: by its name, its server's, or a wildcard."""
    for rule in rules:
        pattern = "*".join(map(plain, str(rule).partition("(")[0].split("*")))
        whole_server = tool_prefix(pattern.removeprefix("mcp__"))
        if any(fnmatchcase(tool, pattern) or tool.startswith(whole_server) for tool in map(plain, tools)):
            return True
    return False


def _has_registry_policy() -> bool:
    if sys.platform == "win32":
        import winreg

        for hive in (winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER):
            with suppress(FileNotFoundError), winreg.OpenKey(hive, r"SOFTWARE\Policies\ClaudeCode"):
                return True
    return False

"""Codex: what to copy for a run, how to read its request, and which settings switch a part off."""

import json
import re
from pathlib import Path

import tomlkit

from ctxmode.agents.audit import recorder
from ctxmode.agents.audit.adapter import (
    DUMMY_KEY,
    PROMPT,
    Adapter,
    Launch,
    front_matter_name,
    is_watched,
    only,
)
from ctxmode.agents.audit.parts import Json, Part, Server, list_items, plain, texts_of, tokens_of
from ctxmode.agents.audit.replica import Replica
from ctxmode.agents.hosts import codex
from ctxmode.agents.hosts.read_rules import project_folders
from ctxmode.agents.install.plan import Entry
from ctxmode.agents.install.values import list_at, read_settings, table_at
from ctxmode.agents.server_import import gateway_table
from ctxmode.text.tokens import count_tokens

# Each namespace of tools that may go, with the setting that is then false. Any other tool stays.
_SWITCHES = {
    "collaboration": ("agents", "enabled"),
    "multi_agent_v1": ("agents", "enabled"),
    "goals": ("features", "goals"),
}
# All that is copied of the user's settings. None can name an address, a key or a program.
_PROMPT_SETTINGS = (
    *("model", "model_reasoning_effort", "model_verbosity", "personality", "web_search", "sandbox_mode"),
    *("instructions", "developer_instructions", "project_doc_max_bytes", "project_doc_fallback_filenames"),
)
_PROMPT_FEATURES = ("multi_agent", "multi_agent_v2", "code_mode", "code_mode_only", "goals", "unified_exec")
_HARMLESS_WHEN_MANAGED = (
    *_PROMPT_SETTINGS,
    *("approval_policy", "allowed_approval_policies", "allowed_sandbox_modes", "allowed_web_search_modes"),
    *("permissions", "rules"),
)
_FEATURES_THAT_REACH_OUT = (
    *("apps", "plugins", "remote_plugin", "hooks", "memories", "shell_snapshot"),
    *("daemon_auto_start", "system_proxy_fallback", "api_key_model_discovery"),
)
_FORCED_SETTINGS = {
    "model_provider": "recorder",
    "model_providers.recorder.name": "recorder",
    "model_providers.recorder.base_url": f"{recorder.ADDRESS}/v1",
    "model_providers.recorder.env_key": "RECORDER_KEY",
    "chatgpt_base_url": recorder.ADDRESS,
    "cli_auth_credentials_store": "file",  # and not the system's keyring
    "mcp_oauth_credentials_store": "file",
    "check_for_update_on_startup": False,
    "analytics.enabled": False,
    **{f"features.{name}": False for name in _FEATURES_THAT_REACH_OUT},
}
_INSTRUCTION_NAMES = ("AGENTS.override.md", "AGENTS.md")
_SKILL_FILES = ("skills/*/SKILL.md", "skills/*/*/SKILL.md", "skills/*/agents/openai.yaml")
_AGENT_KEYS = ("name", "description", "developer_instructions")


class CodexAdapter(Adapter):
    """Switches are written to the user's `config.toml`. A project's is shared, so its parts stay."""

    host: codex.Codex = codex.HOST
    package = "@openai/codex"
    offers_mark = b'"additional_tools"'

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self._config = self.folder / "config.toml"
        self._instructions: list[Path] = []
        self._agents: dict[str, str] = {}

    def check_managed_settings(self) -> None:
        self._refuse_device_profiles("com.openai.codex")
        system = self.host.system_folder()
        for file in (*system.glob("*.toml"), *system.glob("*.json")):
            unknown = self._read_managed(file).keys() - _HARMLESS_WHEN_MANAGED
            if unknown:
                raise self._refusal(f"{file} sets {', '.join(sorted(unknown))}")

    def servers(self) -> list[Server]:
        servers: dict[str, Server] = {}
        for file, values in self._layers():
            project = None if file == self._config else self.project
            for name in table_at(values, "mcp_servers"):
                entry = values["mcp_servers"][name]
                if isinstance(entry, dict):
                    earlier = servers[name].entry if name in servers else {}
                    servers[name] = Server(name, earlier | entry, file, project)
        return [server for server in servers.values() if server.entry.get("enabled", True)]

    def stage(self, replica: Replica, servers: list[Server]) -> Launch:
        config = self._prompt_settings(replica)
        config["mcp_servers"] = {}
        for server in servers:
            assert server.catalogue
            filters = only(server.entry, ("enabled_tools", "disabled_tools"))
            config["mcp_servers"][server.name] = (
                replica.stand_in(server.catalogue) | filters | {"required": True}
            )
        replica.write(self._config, tomlkit.dumps(config))
        self._copy_prompts(replica, list_at(config, "project_doc_fallback_filenames"))

        arguments = ["exec", "--skip-git-repo-check", "--ephemeral"]
        for key, value in _FORCED_SETTINGS.items():
            arguments += ["-c", f"{key}={json.dumps(value)}"]
        environment = {"CODEX_HOME": str(replica.path(self.folder)), "RECORDER_KEY": DUMMY_KEY}
        return Launch([*arguments, PROMPT], environment)

    def split(self, request: Json, servers: list[Server]) -> tuple[int, list[Part]]:
        texts = texts_of(request.get("instructions"))
        definitions = list(request.get("tools", ()))
        for item in request["input"]:
            texts += texts_of(item.get("content"))
            definitions += item.get("tools", ())
        tokens = sum(map(count_tokens, texts)) + sum(map(tokens_of, definitions))

        tools = _tool_parts(definitions, texts)
        parts = []
        for server in servers:
            part = Part("server", server.name, 0, is_deferred=True, source=server.file)
            namespace = tools.pop(plain(f"mcp__{server.name}"), None)
            if namespace:
                part.tokens = namespace.tokens
                part.is_deferred = namespace.is_deferred
            parts.append(part)
        parts += self._agent_parts(tools)
        skills = list_items(_block(texts, "<skills_instructions>").partition("### Available skills")[2])
        parts += [self._part("skill", name, count_tokens(text)) for name, text in skills.items()]
        return tokens, [*tools.values(), *parts, *self._instruction_parts(texts)]

    def switch_off(self, part: Part) -> list[Entry]:
        file = str(self._config)
        if part.project:
            return []
        if part.kind == "server":
            return [Entry(file, ("mcp_servers", part.name, "enabled"), False)]
        if part.kind == "skill":
            return [Entry(file, ("skills", "config"), {"name": part.name, "enabled": False}, is_item=True)]
        if part.kind == "tool" and part.name in _SWITCHES and not part.is_deferred:
            return [Entry(file, _SWITCHES[part.name], False)]
        return []

    def obstacle_to_gateway(self, server: Server) -> str:
        assert server.catalogue
        tools = [plain(f"mcp__{server.name}__{tool['name']}") for tool in server.catalogue.tools]
        hooks = []
        for file, values in self._layers():
            hooks += [values, read_settings(file.with_name("hooks.json"))]
        if only(server.entry, ("default_tools_approval_mode", "tools")) or is_watched(tools, hooks):
            return "your approval rules or hooks would not hold behind the gateway"
        if "${" in json.dumps(gateway_table(server.entry)):
            return "Codex would not give the gateway the variables that it needs"
        return ""

    def _layers(self) -> list[tuple[Path, Json]]:
        """The user's settings, their chosen profile, and a trusted project's, weakest first."""
        user = read_settings(self._config)
        profile = table_at(user, "profiles").get(str(user.get("profile")))
        layers = [(self._config, user)]
        if isinstance(profile, dict):
            layers.append((self._config, profile))
        trust = table_at(user, "projects").get(str(self.project))
        if isinstance(trust, dict) and trust.get("trust_level") == "trusted":
            files = [folder / ".codex" / "config.toml" for folder in project_folders(self.project)]
            layers += [(file, read_settings(file)) for file in files if file != self._config]
        return layers

    def _prompt_settings(self, replica: Replica) -> Json:
        config: Json = {}
        features = {}
        agents: Json = {}
        skills = []
        for file, values in self._layers():
            config |= only(values, _PROMPT_SETTINGS)
            agents |= only(table_at(values, "agents"), ["enabled"])
            for name, is_on in table_at(values, "features").items():
                if is_on is False or (is_on is True and name in _PROMPT_FEATURES):
                    features[name] = is_on
            skills += [rule for rule in list_at(values, "skills.config") if isinstance(rule, dict)]
            if "model_instructions_file" in values:
                instructions = file.parent / Path(str(values["model_instructions_file"])).expanduser()
                config["model_instructions_file"] = str(instructions)
        rules = [only(rule, ("name", "path", "enabled")) for rule in skills]
        for rule in rules:
            if "path" in rule:
                rule["path"] = str(replica.path(self.folder / Path(str(rule["path"])).expanduser()))
        return config | {"features": features, "agents": agents, "skills": {"config": rules}}

    def _copy_prompts(self, replica: Replica, fallback_names: list[object]) -> None:
        """Instructions, skills and agents, from the user's folders and the project's."""
        folders = sorted(project_folders(self.project))
        # A fallback could be any file, so only prose is copied.
        names = [*_INSTRUCTION_NAMES, *(str(name) for name in fallback_names if str(name).endswith(".md"))]
        self._instructions = replica.copy(self.folder, *_INSTRUCTION_NAMES)[:1]
        homes = [self.folder, Path.home() / ".agents"]
        for folder in folders:
            self._instructions += replica.copy(folder, *(Path(name).name for name in names))[:1]
            homes += [folder / ".agents", folder / ".codex"]
        for home in reversed(homes):
            for file in replica.copy(home, *_SKILL_FILES):
                if file.suffix == ".md" and ".system" not in file.parts:
                    self._sources["skill", front_matter_name(file) or file.parent.name] = file
            for file in home.glob("agents/*.toml"):
                agent = only(read_settings(file), _AGENT_KEYS)
                replica.write(file, tomlkit.dumps(agent))
                self._agents[str(agent.get("name", file.stem))] = str(agent.get("description", ""))

    def _agent_parts(self, tools: dict[str, Part]) -> list[Part]:
        """Custom agents are described inside the tool that starts them."""
        parts = []
        for tool in tools.values():
            if "spawn_agent" in tool.members:
                for name, description in self._agents.items():
                    tokens = count_tokens(f"{name}: {description}")
                    tool.tokens = (tool.tokens or 0) - tokens
                    parts.append(Part("agent", name, tokens))
        return parts

    def _instruction_parts(self, texts: list[str]) -> list[Part]:
        """Codex joins the files without their names, and cuts the last at a limit."""
        remaining = count_tokens(_block(texts, "# AGENTS.md instructions"))
        parts = []
        for file in self._instructions:
            tokens = min(count_tokens(file.read_text("utf-8", errors="replace")), remaining)
            remaining -= tokens
            parts.append(Part("instructions", str(file), tokens))
        return parts


def _tool_parts(definitions: list[Json], texts: list[str]) -> dict[str, Part]:
    """Each tool, or namespace of tools, by name. The default namespace is split into its tools."""
    parts: dict[str, Part] = {}
    for definition in definitions:
        name = str(definition.get("name", definition["type"])).removesuffix("__")
        if name == "functions":
            parts |= _tool_parts(definition["tools"], texts=[])
            continue
        members = tuple(tool["name"] for tool in definition.get("tools", ()))
        tokens = tokens_of(definition)
        if "spawn_agent" in members:
            tokens += count_tokens(_block(texts, "<multi_agent_role>") + _block(texts, "<multi_agent_mode>"))
        parts[name] = Part("tool", name, tokens, members=members)
    for name, line in list_items(_block(texts, "<tools>")).items():
        parts.setdefault(name, Part("tool", name, count_tokens(line), is_deferred=True))
    return parts


def _block(texts: list[str], start: str) -> str:
    """The text that starts so, without its closing tag, or ""."""
    text = next((text for text in texts if text.startswith(start)), "")
    return re.sub(r"</\w+>\s*\Z", "", text)
